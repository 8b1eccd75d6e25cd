#include "policy/learn.h"

#include <sys/stat.h>

#include "cli/attend.h"
#include "cli/job_options.h"
#include "cli/policy_options.h"
#include "policy/compose.h"
#include "policy/file.h"
#include "report/error.h"
#include "report/printable.h"
#include "report/replace.h"
#include "report/words.h"
#include "sandbox/spec.h"

static const Usage usage = {
    .name = "policy learn",
    .operands = "-o POLICY.json [--] COMMAND [ARGUMENT...]",
    .summary = "Run a command, and write a policy under which it can do the same again.\n"
               "Nothing is refused meanwhile, so learn only from code that you trust.\n"
               "The rules that the flags give are kept in the policy.",
    .examples = "Examples:\n"
                "  weir policy learn -o weir.json -- make -j2\n"
                "  weir policy learn -o weir.json --policy weir.json --deny .env -- make test\n",
    .runs_a_command = true,
};

typedef struct {
    const char *path;
    WeirPolicy *policy;
    const Surroundings *surroundings;
} Lesson;

static bool check_destination(const char *path)
{
    g_autoptr(WeirPolicy) earlier = weir_policy_new();
    g_autoptr(WeirError) error = NULL;
    struct stat status;

    if (!replace_check(path, &error)) {
        cli_fail(error);
        return false;
    }
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        weir_policy_load(earlier, path, &error))
        return true;
    cli_say("will not replace what is not a valid policy: %s", error->message);
    return false;
}

/* Only the program is named, since its arguments may hold secrets. */
static char *make_preamble(const WeirOutcome *outcome, const GPtrArray *notes)
{
    g_autofree char *program = g_path_get_basename(outcome->command[0]);
    GString *text = g_string_new("Learned from a run of ");

    printable_append(text, program);
    g_string_append(text, ". Read it before you rely on it.\n"
                          "Relative paths start at this file's folder.");
    for (guint i = 0; i < notes->len; i++)
        g_string_append_printf(text, "\nNot allowed: %s", (const char *)notes->pdata[i]);
    return g_string_free(text, false);
}

static void write_text(FILE *stream, const void *text)
{
    fputs(text, stream);
}

static void tell_result(const char *path, const WeirOutcome *outcome, const GPtrArray *notes)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < notes->len; i++)
        cli_say("not allowed: %s", (const char *)notes->pdata[i]);
    if (outcome->exit.kind != WEIR_EXIT_CODE || outcome->exit.value != 0) {
        words_append_outcome(text, outcome);
        cli_say("the command %s, so the policy may lack what a whole run needs", text->str);
    }

    g_autofree char *flag = policy_spell_flag("--policy", path);
    cli_say("wrote the policy; use it with: weir run %s -- COMMAND", flag);
}

static bool write_policy(const WeirReport *report, void *data)
{
    const Lesson *lesson = data;
    const WeirOutcome *outcome = weir_report_outcome(report);
    guint given = lesson->policy->rules->len;
    g_autoptr(GPtrArray) notes = learn_rules(lesson->policy, report, lesson->surroundings);
    g_autofree char *base = policy_file_base(lesson->path);
    g_autofree char *preamble = make_preamble(outcome, notes);
    g_autofree char *text =
        compose_policy(lesson->policy, &(Composition){base, outcome->cwd, given, preamble, false});
    g_autoptr(WeirError) error = NULL;
    const char *sentence;

    /* The command may have put something there meanwhile. */
    if (!check_destination(lesson->path))
        return false;
    if (!replace_file(lesson->path, write_text, text, &error)) {
        cli_fail(error);
        return false;
    }
    for (size_t i = 0; (sentence = weir_report_incomplete(report, i)); i++)
        cli_say("incomplete: %s", sentence);
    tell_result(lesson->path, outcome, notes);
    return true;
}

int command_learn(char **argv)
{
    g_autoptr(PolicyOptions) rules = policy_options_new();
    g_autofree char *path = NULL;
    g_auto(JobOptions) job = {0};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &path, "Write the policy here", "FILE"},
        job_options_grace(&job),
        job_options_no_observer(&job),
        G_OPTION_ENTRY_NULL,
    };

    char **command = cli_parse(
        &usage, (const GOptionEntry *[]){options, policy_options_table(rules), NULL}, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (!path || !*path)
        return cli_misuse(&usage, "name the policy to write with -o POLICY.json");
    if (!*command)
        return cli_misuse(&usage, "no command to learn from");

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    g_autoptr(WeirPolicy) policy = policy_options_build(rules, &usage);
    if (!policy || !job_options_apply(&job, &usage, spec) || !outputs_check_reachable(path) ||
        !check_destination(path))
        return STATUS_WEIR_FAILED;

    g_auto(GStrv) environment = g_get_environ();
    const Surroundings surroundings = {.environment = environment, .program = *command};
    Lesson lesson = {path, policy, &surroundings};
    g_autoptr(Outputs) outputs = outputs_new();
    outputs_hand_over(outputs, write_policy, &lesson);
    weir_spec_set_policy(spec, policy, WEIR_MODE_AUDIT);
    weir_spec_set_observer(spec, !job.no_observer);
    return attend(spec, outputs, NULL);
}
