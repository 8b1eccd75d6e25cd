/* The commands of 'weir cve' that start tools: run and driver. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cve_options.h"
#include "cli/cve_tally.h"
#include "cli/places.h"
#include "cve/checkout.h"
#include "cve/slurm.h"
#include "policy/quantity.h"
#include "report/error.h"
#include "report/words.h"

static const Usage run_usage = {
    .name = "cve run",
    .operands = "SELECTOR...",
    .summary = "Run each tool on both commits of each entry, in weir's sandbox. What has a result\n"
               "already is skipped. Exits with 1 if a job has failed.",
    .examples = "Examples:\n"
                "  weir cve run --tool cppcheck --tool weir-hunt '*'\n"
                "  weir cve run --tool eslint --shard 2/8 year:2020\n"
                "  weir cve run --tool codeql --slurm --slurm-option=--mem=8G '*'\n",
};

static const Usage driver_usage = {
    .name = "cve driver",
    .operands = "NAME INPUTS.json",
    .summary = "Run a built-in driver by the benchmark's protocol, for its own runner.",
    .examples =
        "Example, in the tools of a config.json:\n"
        "  \"cppcheck\": {\"bin\": \"weir\", \"args\": [\"cve\", \"driver\", \"cppcheck\"]}\n",
};

static void tell_failure(const Store *store, const Unit *unit, const char *when)
{
    g_autoptr(GString) how = g_string_new(unit->error ? unit->error->message : NULL);
    g_autofree char *path = store_output_path(store, unit->tool->id, unit->entry);

    for (SideName side = PRE; side < SIDES && !unit->error; side++) {
        for (RunStatus status = RUN_TIMEOUT; status_names[status]; status++) {
            if (unit->statuses[side] & 1U << status)
                g_string_append_printf(how, "%s%s in %s", how->len ? ", " : "",
                                       status_names[status], side_names[side]);
        }
    }
    cli_say("%s on %s: %s%s", shown(unit->tool->id), unit->entry->id,
            how->len ? how->str : "the driver failed, though its logs are kept", when);
    if (unit->last_lines)
        fputs(unit->last_lines, stderr);
    if (unit->last_lines && (strcasestr(unit->last_lines, "permission denied")))
        fputs("    (the sandbox refuses what the tool's options.weir does not allow)\n", stderr);
    if (!unit->error && access(path, F_OK) == 0)
        fprintf(stderr, "    (all of the output is in %s)\n", shown(path));
}

static void notice_unit(void *item, void *data)
{
    Tally *tally = data;
    const Unit *unit = item;

    if (unit && (unit_is_done(unit) || unit->error)) {
        tally->finished++;
        tally->unsupported += unit_is_unsupported(unit);
        if (unit_has_failed(unit)) {
            tally->failed++;
            tally_erase(tally);
            tell_failure(tally->store, unit, "");
        } else if (unit->warnings) {
            tally_erase(tally);
            cli_say("%s on %s: warning:", shown(unit->tool->id), unit->entry->id);
            fputs(unit->warnings, stderr);
        }
    }
    tally_draw(tally);
}

typedef struct {
    Site site;
    GPtrArray *tools;
    unsigned jobs;
    bool retry;
    unsigned shard; /* from 0 */
    unsigned shards;
    const SlurmRequest *slurm; /* or NULL */
} Campaign;

static void summarise(Tally *tally, unsigned earlier, unsigned earlier_failures)
{
    g_autoptr(GString) line = g_string_new(NULL);

    tally_erase(tally);
    if (tally->finished < tally->total)
        g_string_append_printf(line, "stopped after %u of ", tally->finished);
    words_append_count(line, tally->total, "job");
    tally_append_elapsed(g_string_append(line, " in "), tally);
    g_string_append_printf(line, ": %u succeeded",
                           tally->finished - tally->failed - tally->unsupported);
    if (tally->unsupported)
        g_string_append_printf(line, ", %u had no rules", tally->unsupported);
    if (tally->failed)
        g_string_append_printf(line, ", %u failed", tally->failed);
    if (earlier)
        g_string_append_printf(line, "; %u done before", earlier);
    if (earlier_failures)
        g_string_append_printf(line, ", of which %u failed", earlier_failures);
    if (tally->finished < tally->total)
        g_string_append(line, "; the same command goes on from here");
    else if (tally->failed || earlier_failures)
        g_string_append(line, "; --retry-failed runs failures again");
    cli_say("%s", line->str);
}

/* A tool that is not installed is left out, so that it leaves no failures behind. */
static bool is_ready(Tool *tool)
{
    g_autoptr(WeirError) error = NULL;

    if (!tool_prepare(tool, &error))
        cli_say("cannot run %s: %s", shown(tool->id), error->message);
    return !error;
}

static int conduct(const Campaign *campaign, const Catalog *catalog)
{
    const Site *site = &campaign->site;
    g_autoptr(GPtrArray) units = g_ptr_array_new_with_free_func((GDestroyNotify)unit_free);
    unsigned earlier = 0;
    unsigned earlier_failures = 0;
    unsigned ready = 0;

    FOR_EACH (Tool, tool, campaign->tools) {
        if (!is_ready(tool))
            continue;
        ready++;
        FOR_EACH (const Entry, entry, catalog->entries) {
            size_t place = (size_t)tool_index * catalog->entries->len + entry_index;
            if (place % campaign->shards != campaign->shard)
                continue;
            Unit *unit = unit_new(site->store, tool, entry, campaign->retry);
            g_ptr_array_add(units, unit);
            if (unit_is_done(unit)) {
                earlier++;
                earlier_failures += unit_has_failed(unit);
                if (unit_has_failed(unit))
                    tell_failure(site->store, unit, " (in an earlier run)");
                g_ptr_array_remove_index(units, units->len - 1);
            }
        }
    }
    if (!ready)
        return EXIT_FAILURE;

    g_autoptr(WeirError) error = NULL;
    Tally tally = tally_begin(site->store, units->len);
    Onlooker onlooker = {notice_unit, &tally};
    if (campaign->slurm) {
        /* A cluster's nodes often have no way out to the internet. */
        pool_run(units, campaign->jobs, unit_fetch, (void *)site, (Onlooker){0});
        slurm_run(site, units, campaign->slurm, onlooker, &error);
    } else {
        pool_run(units, campaign->jobs, unit_run, (void *)site, onlooker);
    }
    tally_erase(&tally);
    if (error && !stop_within(0))
        return cli_fail(error);
    summarise(&tally, earlier, earlier_failures);
    return tally.failed || earlier_failures || ready < campaign->tools->len ? EXIT_FAILURE
                                                                            : EXIT_SUCCESS;
}

static int run_campaign(Campaign campaign, Catalog *catalog)
{
    const Settings *settings = campaign.site.settings;
    g_autofree char *weir = cve_own_path();
    g_autofree char *supervisor = cli_supervisor_path();
    g_autoptr(WeirError) error = NULL;
    Store *store = store_new(settings->places[PLACE_RESULTS]);

    campaign.site.weir = weir;
    campaign.site.supervisor = supervisor;
    campaign.site.store = store;
    stop_defer();
    int status =
        store_begin(store, &error) && catalog_read_results(catalog, settings, false, &error)
            ? conduct(&campaign, catalog)
            : cli_fail(error);
    store_free(store);
    checkout_tidy(settings);
    stop_obey();
    return status;
}

static int serve_task(const char *file)
{
    g_autofree char *weir = cve_own_path();
    g_autofree char *supervisor = cli_supervisor_path();
    g_autoptr(WeirError) error = NULL;

    stop_defer();
    bool served =
        slurm_serve(file, (Site){.weir = weir, .supervisor = supervisor}, cli_say, &error);
    stop_obey();
    return served ? EXIT_SUCCESS : cli_fail(error);
}

static bool parse_shard(const char *text, Campaign *campaign)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);

    return g_strv_length(parts) == 2 && quantity_parse_count(parts[0], &campaign->shard) &&
           quantity_parse_count(parts[1], &campaign->shards) && campaign->shard-- >= 1 &&
           campaign->shard < campaign->shards;
}

/* seconds and bytes are 0 where the config decides. */
static GPtrArray *make_tools(const Settings *settings, char **ids, double seconds, uint64_t bytes)
{
    g_autoptr(GPtrArray) tools = g_ptr_array_new_with_free_func((GDestroyNotify)tool_free);

    for (char **id = ids; *id; id++) {
        g_autoptr(WeirError) error = NULL;
        if (g_strv_contains((const char *const *)id + 1, *id))
            continue;
        Tool *tool = tool_new(settings, *id, NULL, &error);
        if (!tool) {
            cli_fail(error);
            return NULL;
        }
        tool->seconds = seconds ? seconds : tool->seconds;
        tool->memory = bytes ? bytes : tool->memory;
        g_ptr_array_add(tools, tool);
    }
    return g_steal_pointer(&tools);
}

int cve_run(char **argv)
{
    g_auto(CveOptions) options = {0};
    g_auto(GStrv) ids = NULL;
    g_auto(GStrv) sbatch_options = NULL;
    g_autofree char *timeout = NULL;
    g_autofree char *memory = NULL;
    g_autofree char *shard = NULL;
    g_autofree char *task = NULL;
    gboolean retry = false;
    gboolean slurm = false;
    int tasks = SLURM_TASKS;
    const GOptionEntry own[] = {
        OPTION_TEXTS("tool", &ids, "A configured tool or a built-in driver; repeatable", "ID"),
        OPTION_FLAG("retry-failed", &retry, "Run again what crashed, timed out or had no sources"),
        OPTION_TEXT("timeout", &timeout, "For each commit, over the config's", "SECONDS"),
        OPTION_TEXT("memory", &memory, "For each job (default: half of the machine's)", "SIZE"),
        OPTION_TEXT("shard", &shard, "Do only part I of N, counting from 1", "I/N"),
        OPTION_FLAG("slurm", &slurm, "Submit the jobs as a Slurm array, and wait"),
        OPTION_TEXTS("slurm-option", &sbatch_options, "Pass this to sbatch; repeatable", "OPTION"),
        {"slurm-tasks", 0, 0, G_OPTION_ARG_INT, &tasks, "The largest array (default 1000)", "N"},
        {"task", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &task, NULL, NULL},
        G_OPTION_ENTRY_NULL,
    };
    unsigned takes = TAKES_CONFIG | TAKES_ENTRIES | TAKES_SOURCES | TAKES_RESULTS | TAKES_JOBS;
    if (!cve_parse(&options, &run_usage, takes, own, argv))
        return STATUS_WEIR_FAILED;
    if (task)
        return serve_task(task);

    SlurmRequest request = {(const char *const *)sbatch_options, tasks};
    Campaign campaign = {
        .jobs = options.jobs, .retry = retry, .shards = 1, .slurm = slurm ? &request : NULL};
    double seconds = 0;
    uint64_t bytes = 0;
    if (!ids)
        return cli_misuse(&run_usage, "no --tool given; 'weir cve tools' lists them");
    if (timeout &&
        !(quantity_parse_seconds(timeout, &seconds) && seconds > 0 && seconds <= MOST_TOOL_SECONDS))
        return cli_misuse(&run_usage, "--timeout takes " SECONDS_FORM ", not '%s'", timeout);
    if (memory && !quantity_parse_size(memory, &bytes))
        return cli_misuse(&run_usage, "--memory takes " SIZE_FORM ", not '%s'", memory);
    if (shard && !parse_shard(shard, &campaign))
        return cli_misuse(&run_usage, "--shard takes I/N with I from 1 to N, not '%s'", shard);
    if (tasks < 1)
        return cli_misuse(&run_usage, "--slurm-tasks must be at least 1");
    if (!slurm && (sbatch_options || tasks != SLURM_TASKS))
        return cli_misuse(&run_usage, "Slurm's options need --slurm");

    g_autoptr(Catalog) catalog = cve_load_entries(&options, NULL);
    g_autoptr(GPtrArray) tools = catalog ? make_tools(options.settings, ids, seconds, bytes) : NULL;
    if (!tools)
        return STATUS_WEIR_FAILED;
    if (!catalog->entries->len)
        cli_say("no entry is selected");
    campaign.site.settings = options.settings;
    campaign.tools = tools;
    return run_campaign(campaign, catalog);
}

/* Here the caller decides where the checkouts are. */
static Catalog *read_given_entries(const Settings *settings, json_object *list, const char *path)
{
    Catalog *catalog = catalog_new();

    FOR_ITEMS (item, list) {
        g_autofree char *place = g_strdup_printf("%s: bcves[%zu]", shown(path), item_index);
        Entry *entry = catalog_read_entry(settings, item, place);
        if (!entry)
            continue;
        for (Side *side = entry->sides; side < entry->sides + SIDES; side++) {
            g_autofree char *absolute = g_canonicalize_filename(
                side->named_directory ? side->named_directory : side->directory, NULL);
            side->directory = g_intern_string(absolute);
            g_ptr_array_set_size(side->runs, 0);
        }
        catalog_add(catalog, entry);
    }
    return catalog;
}

int cve_driver(char **argv)
{
    g_auto(CveOptions) options = {0};
    g_autoptr(WeirError) error = NULL;
    g_autoptr(GPtrArray) names = driver_names();
    if (!cve_parse(&options, &driver_usage, TAKES_JOBS, NULL, argv))
        return STATUS_WEIR_FAILED;
    if (g_strv_length(options.operands) != 2)
        return cli_misuse(&driver_usage, "expected a driver's name and its inputs");

    const char *path = options.operands[1];
    const Driver *driver = driver_find(options.operands[0]);
    if (!driver)
        return cli_unknown(&driver_usage, "driver", options.operands[0],
                           (const char *const *)names->pdata);

    g_autoptr(json_object) inputs = document_read(path, &error);
    const char *id = get_text(inputs, "toolID");
    if (inputs && !(id && json_object_is_type(get(inputs, "bcves"), json_type_array)))
        error_set(&error, WEIR_STEP_READ, path, 0, "expected toolID, bcves and config");
    if (error ||
        !(options.settings = settings_from_json(get(inputs, "config"), path, cli_say, &error)))
        return cli_fail(error);

    g_autoptr(Catalog) catalog = read_given_entries(options.settings, get(inputs, "bcves"), path);
    g_autoptr(GPtrArray) tools = g_ptr_array_new_with_free_func((GDestroyNotify)tool_free);
    g_ptr_array_add(tools, tool_new(options.settings, id, driver, NULL));
    return run_campaign(
        (Campaign){{options.settings, .trusts_folders = true}, tools, options.jobs, .shards = 1},
        catalog);
}
