#include "cli/attend.h"
#include "cli/job_options.h"
#include "cli/policy_options.h"
#include "sandbox/spec.h"

static const Usage usage = {
    .name = "run",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "Run a command with no more than it is allowed, and say why anything was refused.\n"
               "With no flags it can read the system's folders and the working directory, and\n"
               "write a private TMPDIR. Flags repeat, and the most specific path wins.",
    .examples = "Examples:\n"
                "  weir run --write . --deny .env --connect 127.0.0.1:5432 -- npm test\n"
                "  weir run --write . --ask ~ -- ./install.sh\n"
                "  weir run --write . --secret ~/.aws --connect '*:443' -- ./build.sh\n"
                "  weir run --write . --observer -o run.json -- make\n"
                "  weir run --audit --write build -- make\n"
                "  weir run --policy weir.json --quiet --memory 2G -- make -j2\n",
    .runs_a_command = true,
};

int command_run(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_autoptr(PolicyOptions) rules = policy_options_new();
    g_auto(JobOptions) job = {0};
    gboolean audit = false;
    gboolean quiet = false;
    gboolean observer = false;
    const GOptionEntry modes[] = {
        {"audit", 0, 0, G_OPTION_ARG_NONE, &audit,
         "Report what would be refused, and refuse nothing", NULL},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &quiet, "Enforce the same, faster, with no summary",
         NULL},
        {"observer", 0, 0, G_OPTION_ARG_NONE, &observer,
         "Report faster, but let a hostile program hide its reads", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry *tables[] = {policy_options_table(rules), modes, outputs_options(outputs),
                                    job_options_table(&job), NULL};

    char **command = cli_parse(&usage, tables, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (!*command)
        return cli_misuse(&usage, "no command to run");
    if (audit && quiet)
        return cli_misuse(&usage, "--audit only reports and --quiet only enforces; choose one");

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    g_autoptr(WeirPolicy) policy = policy_options_build(rules, &usage);
    if (!policy || !job_options_apply(&job, &usage, spec) ||
        !outputs_check_for_run(outputs, (const char *const *)command) ||
        !outputs_check(outputs, policy_options_files(rules)))
        return STATUS_WEIR_FAILED;

    outputs_set_quiet(outputs, quiet);
    weir_spec_set_observer(spec, observer);
    WeirMode enforcing = quiet ? WEIR_MODE_QUIET : WEIR_MODE_ENFORCE;
    return attend_confined(spec, policy, rules, outputs, audit ? WEIR_MODE_AUDIT : enforcing);
}
