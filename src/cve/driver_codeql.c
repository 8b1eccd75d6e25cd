/* CodeQL's JavaScript queries, chosen by the entry's CWEs. */
#include <stdlib.h>
#include <string.h>

#include "cve/code.h"
#include "cve/sarif_reader.h"

#define CWE_TAG "external/cwe/cwe-"

enum { COMPILE_SECONDS = 3600 };

static bool prepare_codeql(Tool *tool, WeirError **error)
{
    const char *program = get_text(tool->options, "codeql");

    return tool_find_program(tool, program ? program : "codeql", error);
}

/* Each step has the whole time limit. */
static bool run_codeql(Job *job, Step step)
{
    job->started = g_get_monotonic_time();
    step.directory = job->scratch;
    return job_step(job, step);
}

static json_object *ask(Job *job, const char *const *argv)
{
    g_autoptr(GString) output = g_string_new(NULL);

    return run_codeql(job, (Step){argv, .output = output, .is_query = true})
               ? job_parse_json(job, output)
               : NULL;
}

static char *find_pack(Job *job)
{
    const char *search = get_text(job->tool->options, "searchPath");
    g_autofree char *absolute = search ? g_canonicalize_filename(search, NULL) : NULL;
    g_autoptr(CommandLine) command = command_new(job->tool->program, "resolve", "qlpacks", NULL);

    if (search)
        command_add(command, "--search-path", absolute, NULL);
    command_add(command, "--format", "json", NULL);

    g_autoptr(json_object) packs = ask(job, ARGV(command));
    const char *path = as_text(item_of(get(packs, "codeql-javascript"), 0));
    if (!path)
        path = as_text(item_of(get(packs, "codeql/javascript-queries"), 0));
    if (packs && !path)
        job_fail(job, RUN_CRASH, "codeql has no JavaScript queries; set options.searchPath");
    return path ? g_canonicalize_filename(path, job->scratch) : NULL;
}

/* {"pack": PATH, "queries": [metadata, each with its "path"]} */
static json_object *read_pack(Job *job)
{
    g_autofree char *pack = find_pack(job);
    if (!pack)
        return NULL;
    g_ptr_array_add(job->readable, g_strdup(pack));

    g_autoptr(json_object) memo = json_object_new_object();
    g_autoptr(GPtrArray) files = code_files(pack, LANGUAGE_OTHER);
    json_object *queries = put_list(memo, "queries");
    put_text(memo, "pack", pack);
    FOR_EACH (const char, file, files) {
        if (!g_str_has_suffix(file, ".ql"))
            continue;
        g_autofree char *path = g_build_filename(pack, file, NULL);
        json_object *metadata = ask(job, (const char *[]){job->tool->program, "resolve", "metadata",
                                                          "--format", "json", path, NULL});
        if (!metadata)
            return NULL;
        if (json_object_is_type(put(queries, NULL, metadata), json_type_object))
            put_text(metadata, "path", path);
    }
    return g_steal_pointer(&memo);
}

static bool is_one_of(json_object *query, const char *key, const char *const *values)
{
    return get_text(query, key) && g_strv_contains(values, get_text(query, key));
}

static bool has_tag_of(json_object *query, const Entry *entry)
{
    const char *tags = get_text(query, "tags");
    bool has = false;

    while (tags && (tags = strstr(tags, CWE_TAG))) {
        tags += strlen(CWE_TAG);
        FOR_EACH (const char, cwe, entry->cwes)
            has |= cwe_number(cwe) == strtoul(tags, NULL, 10);
    }
    return has;
}

static bool is_chosen(const Job *job, json_object *query)
{
    json_object *listed = job_option(job, "queries");
    const char *path = get_text(query, "path");
    bool named = false;

    FOR_ITEMS (id, listed)
        named |= as_text(id) && g_strcmp0(as_text(id), get_text(query, "id")) == 0;
    if (listed || !path)
        return named;
    return has_tag_of(query, job->entry) && !strstr(path, "/ql/src/experimental/") &&
           is_one_of(query, "kind", (const char *[]){"problem", "path-problem", NULL}) &&
           is_one_of(query, "precision", (const char *[]){"medium", "high", "very-high", NULL});
}

/* Reading a pack starts codeql for each query, so it is done once for all the jobs. */
static GPtrArray *choose_queries(Job *job)
{
    Tool *tool = job->tool;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tool->lock);
    GPtrArray *paths = g_ptr_array_new();

    if (!tool->memo)
        tool->memo = read_pack(job);
    if (tool->memo)
        g_ptr_array_add(job->readable, g_strdup(get_text(tool->memo, "pack")));
    FOR_ITEMS (query, get(tool->memo, "queries")) {
        if (is_chosen(job, query))
            g_ptr_array_add(paths, (void *)get_text(query, "path"));
    }
    if (tool->memo && !paths->len)
        job_fail(job, RUN_UNSUPPORTED, "codeql has no query for these CWEs");
    return paths;
}

static void analyse_with_codeql(Job *job)
{
    const char *codeql = job->tool->program;
    const char *logs = job_scratch(job, "logs");
    const char *database = job_scratch(job, "database");
    const char *output = job_scratch(job, "results.sarif");
    job_set_variable(job, "HOME", job->scratch);

    g_autoptr(GPtrArray) queries = choose_queries(job);
    g_autoptr(CommandLine) compile = command_new(codeql, "query", "compile", NULL);
    const char *create[] = {codeql,       "database",      "create",      "--logdir",
                            logs,         "--source-root", job->checkout, "--language",
                            "javascript", database,        NULL};
    g_autoptr(CommandLine) analyse =
        command_new(codeql, "database", "analyze", "--logdir", logs, "--format", "sarifv2.1.0",
                    "--output", output, database, NULL);
    FOR_EACH (const char, query, queries) {
        command_add(compile, query, NULL);
        command_add(analyse, query, NULL);
    }
    if (run_codeql(job, (Step){ARGV(compile), .seconds = COMPILE_SECONDS}) &&
        run_codeql(job, (Step){.argv = create}) && run_codeql(job, (Step){.argv = ARGV(analyse)}))
        sarif_take_alerts(
            job, job_read_json(job, output),
            (SarifReading){job->checkout,
                           .displaced_rule = "js/shell-command-constructed-from-input"});
}

const Driver driver_codeql = {
    .name = "codeql",
    .purpose = "CodeQL, for JavaScript and TypeScript",
    .languages = LANGUAGE_JAVASCRIPT | LANGUAGE_TYPESCRIPT | LANGUAGE_WEB | LANGUAGE_NO_SUFFIX,
    .families = FAMILIES_ALL,
    .install = "Read CodeQL's licence, download codeql-bundle-linux64.tar.gz from\n"
               "https://github.com/github/codeql-action/releases, and then:\n"
               "tar -xf codeql-bundle-linux64.tar.gz\n"
               "weir cve install codeql --dir codeql",
    .prepare = prepare_codeql,
    .analyse = analyse_with_codeql,
};
