/* Any tool that writes SARIF, and the ideal tool that needs no more than the entry. */
#include <string.h>
#include <unistd.h>

#include "cve/code.h"
#include "cve/reach.h"
#include "cve/sarif_reader.h"
#include "policy/rights.h"
#include "report/error.h"

static bool prepare_template(Tool *tool, WeirError **error)
{
    g_autoptr(CommandLine) command = g_ptr_array_new_with_free_func(g_free);

    if (!job_add_words(command, get(tool->options, "command")) || !command->len)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "options.command must be a command; see 'weir cve install sarif'");
    FOR_EACH (const char, word, command)
        reach_installation(tool->readable, word);
    return tool_find_program(tool, command->pdata[0], error);
}

static const char *decline_template(const Job *job)
{
    json_object *extensions = job_option(job, "extensions");
    json_object *cwes = job_option(job, "cwes");
    bool knows_language = !extensions;
    bool has_rules = !cwes;

    FOR_ITEMS (item, extensions) {
        const char *extension = as_text(item) ? as_text(item) : "";
        FOR_EACH (const Weakness, weakness, job->entry->sides[PRE].weaknesses)
            knows_language |= g_ascii_strcasecmp(extension + (*extension == '.'),
                                                 code_weak_extension(weakness)) == 0;
    }
    FOR_ITEMS (cwe, cwes) {
        unsigned number = as_text(cwe) ? cwe_number(as_text(cwe)) : 0;
        has_rules |= job_wants(job, 0, number ? number : (unsigned)json_object_get_int(cwe));
    }
    if (!knows_language)
        return "it has no rules for this language";
    return has_rules ? NULL : "it has no rules for these CWEs";
}

static char *join_cwes(const Entry *entry)
{
    GString *list = g_string_new(NULL);

    FOR_EACH (const char, cwe, entry->cwes) {
        if (cwe_number(cwe))
            g_string_append_printf(list, "%s%u", list->len ? "," : "", cwe_number(cwe));
    }
    return g_string_free(list, false);
}

/* In one pass, so that a value is never taken for a placeholder. values is name, value, ... */
static char *fill_in(const char *word, const char *const *values)
{
    GString *out = g_string_new(NULL);

    while (*word) {
        const char *const *pair = values;
        while (*pair && !g_str_has_prefix(word, *pair))
            pair += 2;
        g_string_append_len(out, *pair ? pair[1] : word, *pair ? -1 : 1);
        word += *pair ? strlen(*pair) : 1;
    }
    return g_string_free(out, false);
}

static void analyse_by_template(Job *job)
{
    const char *file = job_scratch(job, "results.sarif");
    g_autofree char *cwes = join_cwes(job->entry);
    g_autofree char *here = g_get_current_dir();
    const char *values[] = {"{source}",   job->checkout, "{output}", file,    "{scratch}",
                            job->scratch, "{here}",      here,       "{cve}", job->entry->id,
                            "{cwes}",     cwes,          NULL};
    g_autoptr(CommandLine) template = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(CommandLine) command = command_new(job->tool->program, NULL);
    bool to_file = false;

    job_add_words(template, get(job->tool->options, "command"));
    for (guint i = 1; i < template->len; i++) {
        to_file |= strstr(template->pdata[i], "{output}") != NULL;
        /* The tool starts in the checkout, but the config means a file that is here. */
        bool is_here = g_file_test(template->pdata[i], G_FILE_TEST_IS_REGULAR);
        g_ptr_array_add(command, is_here ? g_canonicalize_filename(template->pdata[i], here)
                                         : fill_in(template->pdata[i], values));
    }
    if (!rights_holds_home(here, environ))
        g_ptr_array_add(job->readable, g_strdup(here));

    /* Many tools tell of findings by their exit code, so the log decides. */
    g_autoptr(GString) output = g_string_new(NULL);
    bool by_cwe = g_strcmp0(as_text(job_option(job, "rules")), "cwe") == 0;
    if (job_step(job, (Step){ARGV(command), .output = to_file ? NULL : output, .most_status = 125}))
        sarif_take_alerts(job, to_file ? job_read_json(job, file) : job_parse_json(job, output),
                          (SarifReading){job->checkout, .by_cwe = by_cwe});
}

const Driver driver_sarif = {
    .name = "sarif",
    .purpose = "any tool that writes SARIF, from a command template",
    .languages = LANGUAGES_ALL,
    .families = FAMILIES_ALL,
    .install = "Install the tool, and add an entry like this to \"tools\" in config.json:\n"
               "  \"mytool\": {\"bin\": \"weir\", \"args\": [\"cve\", \"driver\", \"sarif\"],\n"
               "    \"options\": {\"command\": [\"mytool\", \"--sarif={output}\", \"{source}\"]}}",
    .prepare = prepare_template,
    .decline = decline_template,
    .analyse = analyse_by_template,
};

static void report_weaknesses(Job *job)
{
    g_autofree char *rule = g_strconcat("rule-for-", job->entry->id, NULL);

    FOR_EACH (const Weakness, weakness, job->entry->sides[job->side].weaknesses)
        tool_run_add_alert(job->run, rule, weakness->file, weakness->line, NULL);
}

const Driver driver_ideal = {
    .name = "ideal-analysis",
    .purpose = "reports exactly the known weaknesses",
    .languages = LANGUAGES_ALL,
    .families = FAMILIES_ALL,
    .without_sources = true,
    .analyse = report_weaknesses,
};
