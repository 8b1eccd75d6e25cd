#include <string.h>

#include "cli/attend.h"
#include "cli/job_options.h"
#include "sandbox/spec.h"

static const Usage usage = {
    .name = "watch",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "Run a command unchanged, and report what it read, wrote, looked for, listed,\n"
               "started and connected to. Without -o, a summary goes to stderr.",
    .examples = "Examples:\n"
                "  weir watch -- make -j2\n"
                "  weir watch -o run.json --exclude /usr -- python3 setup.py build\n"
                "  weir watch --no-observer -- ./unknown-installer\n"
                "  weir watch -o site.d --target site.html -- ./render site.md site.html\n",
    .runs_a_command = true,
};

static void add_spare_rule(WeirSpec *spec, const char *rule)
{
    const char *colon = strchrnul(rule, ':');
    g_autofree char *name = g_strndup(rule, colon - rule);

    weir_spec_spare(spec, name, *colon ? colon + 1 : NULL, false);
}

int command_watch(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_auto(GStrv) spared = NULL;
    g_auto(JobOptions) job = {0};
    g_autofree char *timeout = NULL;
    gboolean no_children = false;
    const GOptionEntry options[] = {
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &no_children,
         "Report the command's own process only", NULL},
        {"spare", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &spared,
         "Leave a server running and unobserved (repeatable)", "NAME[:TEXT]"},
        job_options_timeout(&timeout),
        job_options_no_observer(&job),
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry *tables[] = {outputs_options(outputs), job_options_table(&job), options,
                                    NULL};

    char **command = cli_parse(&usage, tables, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (!*command)
        return cli_misuse(&usage, "no command to watch");

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    weir_spec_set_report_children(spec, !no_children);
    weir_spec_set_observer(spec, !job.no_observer);
    for (char **rule = spared; rule && *rule; rule++)
        add_spare_rule(spec, *rule);
    if (!job_options_apply(&job, &usage, spec) ||
        !job_options_seconds(&usage, "--timeout", timeout, &spec->timeout) ||
        !outputs_check_for_run(outputs, (const char *const *)command))
        return STATUS_WEIR_FAILED;
    return attend(spec, outputs, NULL);
}
