#include "cve/job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "cve/checkout.h"
#include "cve/code.h"
#include "cve/family.h"
#include "policy/canonical.h"
#include "policy/policy.h"
#include "report/error.h"
#include "report/footprint.h"
#include "report/words.h"
#include "sandbox/temporary.h"

/* Tells a 'weir cve driver' that a wrapper script started that it is in the sandbox already. */
#define CONFINED "WEIR_CVE_CONFINED"

enum { MOST_COMMANDS = 20, LONGEST_VERSION = 80 };

void job_init(Job *job, const Site *site, Tool *tool, const Entry *entry)
{
    *job = (Job){site,
                 tool,
                 entry,
                 family_wanted(entry),
                 .output = g_string_new(NULL),
                 .warnings = g_string_new(NULL)};
    if (g_strcmp0(as_text(job_option(job, "rules")), "all") == 0)
        job->wanted = FAMILIES_ALL;
}

void job_clear(Job *job)
{
    g_string_free(job->output, true);
    g_string_free(job->warnings, true);
}

const char *job_decline(const Job *job)
{
    const Driver *driver = job->tool->driver;

    if (!driver)
        return NULL;
    if (!(code_languages(job->entry) & driver->languages))
        return "it has no rules for this language";
    if (!(job->wanted & driver->families))
        return "it has no rules for these CWEs";
    return driver->decline ? driver->decline(job) : NULL;
}

void job_begin_side(Job *job, SideName side)
{
    job->side = side;
    job->checkout = job->entry->sides[side].directory;
    job->readable = g_ptr_array_new_with_free_func(g_free);
    job->started = g_get_monotonic_time();
    job->run = tool_run_new(job->tool->id, RUN_SUCCESS);
    job->commands = g_string_new(NULL);
    job->command_count = job->dropped = 0;
}

ToolRun *job_end_side(Job *job)
{
    ToolRun *run = g_steal_pointer(&job->run);

    if (job->command_count > MOST_COMMANDS)
        g_string_append_printf(job->commands, "# and %u more\n",
                               job->command_count - MOST_COMMANDS);
    if (job->command_count)
        run->reproduction =
            g_strdup_printf("# in a checkout of %s\nsrc=$PWD tmp=$(mktemp -d)\n%s",
                            job->entry->sides[job->side].commit, job->commands->str);
    if (job->dropped)
        job_note(job, "left out %u of the alerts, which have no line in the checkout",
                 job->dropped);
    if (run->status != RUN_SUCCESS) {
        g_ptr_array_set_size(run->alerts, 0);
        run->has_alerts = false;
    }
    g_string_free(g_steal_pointer(&job->commands), true);
    g_clear_pointer(&job->readable, g_ptr_array_unref);
    g_clear_pointer(&job->environment, g_strfreev);
    g_clear_pointer(&job->scratch, temporary_remove_and_free);
    return run;
}

json_object *job_option(const Job *job, const char *key)
{
    json_object *own = get(get(job->tool->information, job->entry->id), key);

    return own ? own : get(job->tool->options, key);
}

bool job_add_words(CommandLine *command, json_object *value)
{
    g_auto(GStrv) words = NULL;

    if (as_text(value) && *as_text(value) &&
        !g_shell_parse_argv(as_text(value), NULL, &words, NULL))
        return false;
    for (char **word = words; word && *word; word++)
        command_add(command, *word, NULL);
    FOR_ITEMS (item, value) {
        if (!as_text(item))
            return false;
        command_add(command, as_text(item), NULL);
    }
    return as_text(value) || json_object_is_type(value, json_type_array);
}

static void begin_line(GString *output)
{
    if (output->len && output->str[output->len - 1] != '\n')
        g_string_append_c(output, '\n');
}

G_GNUC_PRINTF(2, 0) static void note(Job *job, const char *format, va_list arguments)
{
    begin_line(job->output);
    g_string_append(job->output, "weir: ");
    g_string_append_vprintf(job->output, format, arguments);
    g_string_append_c(job->output, '\n');
}

void job_note(Job *job, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    note(job, format, arguments);
    va_end(arguments);
}

void job_warn(Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    job_note(job, "%s", line);
    g_string_append_printf(job->warnings, "%s\n", line);
}

bool job_fail(Job *job, RunStatus status, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    note(job, format, arguments);
    va_end(arguments);
    if (job->run->status == RUN_SUCCESS)
        job->run->status = status;
    return false;
}

const char *job_scratch(Job *job, const char *name)
{
    if (!job->scratch) {
        job->scratch = g_build_filename(job->site->store->scratch, "job-XXXXXX", NULL);
        if (!mkdtemp(job->scratch))
            job_fail(job, RUN_FRAMEWORK_ERROR, "cannot make %s: %s", job->scratch,
                     g_strerror(errno));
    }

    g_autofree char *path = g_build_filename(job->scratch, name, NULL);
    return g_intern_string(path);
}

void job_set_variable(Job *job, const char *name, const char *value)
{
    job->environment =
        g_environ_setenv(job->environment ? job->environment : g_get_environ(), name, value, true);
}

/* So that it reads the same wherever it ran. */
static void append_portably(GString *out, const Job *job, const char *word)
{
    const char *folders[][2] = {{job->scratch, "\"$tmp\""}, {job->checkout, "\"$src\""}};

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        const char *found = strstr(word, folders[i][0]);
        if (!found)
            continue;
        g_autofree char *before = g_strndup(word, found - word);
        const char *after = found + strlen(folders[i][0]);
        if (*before)
            append_portably(out, job, before);
        g_string_append(out, folders[i][1]);
        if (*after)
            append_portably(out, job, after);
        return;
    }
    words_append_for_shell(out, word);
}

static void note_command(Job *job, const Step *step)
{
    begin_line(job->output);
    g_string_append(job->output, "$ ");
    words_append_command(job->output, step->argv);
    g_string_append_c(job->output, '\n');
    if (step->is_query || ++job->command_count > MOST_COMMANDS)
        return;

    if (step->directory) {
        g_string_append(job->commands, "cd ");
        append_portably(job->commands, job, step->directory);
        g_string_append(job->commands, " && ");
    }
    for (const char *const *word = step->argv; *word; word++) {
        append_portably(job->commands, job, *word);
        g_string_append_c(job->commands, word[1] ? ' ' : '\n');
    }
}

static WeirPolicy *make_policy(Job *job)
{
    const Settings *settings = job->site->settings;
    WeirPolicy *policy = tool_policy(job->tool, NULL);
    g_autofree char *clones = checkout_clones_folder(settings, job->entry);

    /* Read-only even inside what the tool's options let it write. */
    if (get(get(job->tool->options, "weir"), "write")) {
        weir_policy_protect(policy, settings->places[PLACE_SOURCES]);
        weir_policy_allow_reading(policy, job->site->store->results);
        weir_policy_allow_reading(policy, job->site->store->own);
    }
    weir_policy_allow_reading(policy, job->checkout);
    weir_policy_allow_reading(policy, clones);
    FOR_EACH (const char, path, job->readable)
        weir_policy_allow_reading(policy, path);
    weir_policy_allow_writing(policy, job->scratch);
    return policy;
}

static bool judge_ending(Job *job, const Step *step, const Ending *ending)
{
    const char *name = path_last_name(step->argv[0]);

    job->exit_code = ending->exit.value;
    if (ending->overflowed)
        return job_fail(job, RUN_CRASH, "%s wrote more than the limit of %d MiB", name,
                        CAPTURE_MIB);
    if (!ending->limit && ending->exit.kind == WEIR_EXIT_CODE &&
        ending->exit.value <= step->most_status)
        return true;

    g_autoptr(GString) how = g_string_new(NULL);
    words_append_outcome(
        how,
        &(WeirOutcome){.exit = ending->exit, .limit = ending->limit, .wall_ms = ending->wall_ms});
    return job_fail(job, ending->limit == WEIR_LIMIT_TIME ? RUN_TIMEOUT : RUN_CRASH, "%s %s", name,
                    how->str);
}

bool job_step(Job *job, Step step)
{
    double used = (double)(g_get_monotonic_time() - job->started) / G_USEC_PER_SEC;
    double left = job->tool->seconds ? MAX(job->tool->seconds - used, 0.001) : 0;
    bool is_nested = g_getenv(CONFINED) && prctl(PR_GET_SECCOMP) > 0;

    job_set_variable(job, "XDG_CACHE_HOME", job_scratch(job, "cache"));
    if (!step.is_weir)
        job_set_variable(job, CONFINED, "1");
    if (job->run->status != RUN_SUCCESS)
        return false;
    note_command(job, &step);

    g_autoptr(WeirPolicy) policy = step.is_weir || is_nested ? NULL : make_policy(job);
    g_autoptr(WeirError) error = NULL;
    Child child = {
        .argv = step.argv,
        .directory = step.directory ? step.directory : job->checkout,
        .environment = job->environment,
        .seconds = step.seconds ? step.seconds : left,
        .output = step.output,
        .errors = step.errors,
        .log = job->output,
        .policy = policy,
        .supervisor = job->site->supervisor,
    };
    Ending ending;
    bool ran = child_run(&child, &ending, &error);

    job->facts.wall_ms += ending.wall_ms;
    job->facts.cpu_ms += ending.cpu_ms;
    job->facts.max_rss_kb = MAX(job->facts.max_rss_kb, (double)ending.max_rss_kb);
    if (step.errors)
        g_string_append(job->output, step.errors->str);
    child_trim_log(job->output);
    job->stopped |= ending.stopped;
    if (job->stopped)
        return job_fail(job, RUN_FRAMEWORK_ERROR, "stopped");
    if (!ran)
        return job_fail(job, error->step == WEIR_STEP_EXECUTE ? RUN_CRASH : RUN_FRAMEWORK_ERROR,
                        "%s", error->message);
    return judge_ending(job, &step, &ending);
}

json_object *job_read_json(Job *job, const char *path)
{
    g_autoptr(WeirError) error = NULL;
    json_object *value = document_read_found(path, &error);

    if (!value)
        job_fail(job, RUN_CRASH, "no usable output: %s", error->message);
    return value;
}

json_object *job_parse_json(Job *job, const GString *text)
{
    g_autoptr(WeirError) error = NULL;
    json_object *value = document_parse("stdout", text->str, &error);

    if (!value) {
        g_autofree char *last = child_last_lines(text->str, 5);
        g_string_append(job->output, last);
        job_fail(job, RUN_CRASH, "no usable output: %s", error->message);
    }
    return value;
}

bool job_ask_version(Job *job)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *argv[] = {job->tool->program, "--version", NULL};

    if (job->facts.version)
        return true;
    if (!job_step(job, (Step){argv, .output = text, .most_status = 255, .is_query = true}))
        return false;
    g_string_truncate(text, MIN(strcspn(text->str, "\n"), LONGEST_VERSION));
    job->facts.version = g_intern_string(g_strstrip(text->str));
    return true;
}

bool job_wants(const Job *job, unsigned families, unsigned cwe)
{
    bool named = false;

    FOR_EACH (const char, name, job->entry->cwes)
        named |= cwe && cwe_number(name) == cwe;
    return named || job->wanted == FAMILIES_ALL ||
           job->wanted & (families | family_of_cwe(cwe)) & ~FAMILY_OTHER;
}

char *job_relative(const char *root, const char *path)
{
    g_autofree char *whole = g_canonicalize_filename(path, root);
    if (canonical_is_within(whole, root))
        return g_strdup(path_relative(whole, root));

    g_autofree char *real_root = canonical_path(root, NULL);
    g_autofree char *real = canonical_path(whole, NULL);
    return canonical_is_within(real, real_root) ? g_strdup(path_relative(real, real_root)) : NULL;
}

void job_alert(Job *job, const char *root, const char *rule, const char *path, double line,
               const char *url)
{
    g_autofree char *file = path && line >= 1 ? job_relative(root, path) : NULL;

    if (file)
        tool_run_add_alert(job->run, rule, file, line, url);
    else
        job->dropped++;
}

bool job_is_weak_file(const Job *job, const char *path)
{
    const Side *side = &job->entry->sides[PRE];
    g_autofree char *file = job_relative(job->checkout, path);
    bool is_weak = false;

    FOR_EACH (const Weakness, weakness, side->weaknesses)
        is_weak |= g_strcmp0(file, side_normal_path(side, weakness->file)) == 0;
    return is_weak;
}

bool job_unreadable(Job *job, const char *path)
{
    g_autofree char *file = job_relative(job->checkout, path);

    return !job_is_weak_file(job, path) ||
           job_fail(job, RUN_CRASH, "the tool could not analyse %s, the weak file", file);
}
