#include "cve/outside.h"

#include <sys/stat.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "report/footprint.h"

/* For starting up, and for a driver that keeps the time itself to write its logs. */
static const double SPARE_SECONDS = 1;

static bool write_inputs(Job *job, const char *path, const char *results)
{
    g_autoptr(json_object) inputs = json_object_new_object();
    g_autoptr(WeirError) error = NULL;

    put_text(inputs, "toolID", job->tool->id);
    put(put_list(inputs, "bcves"), NULL, entry_to_json(job->entry, false));

    json_object *config = put(inputs, "config", settings_to_json(job->site->settings));
    put_text(config, "results", results);
    put_number(get(get(config, "tools"), job->tool->id), "timeout", job->tool->seconds * 1000);
    mkdir(results, ACCESSPERMS);
    return document_save(path, inputs, COMPACT, &error) ||
           job_fail(job, RUN_FRAMEWORK_ERROR, "%s", error->message);
}

/* seen holds the runs so far as text, since a driver may leave a copy of a log behind. */
static void take_log(Job *job, const char *path, GPtrArray *runs[SIDES], GHashTable *seen)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(json_object) log = document_read_found(path, &error);
    g_autofree char *fault = log ? schema_fault(log, SCHEMA_LOG, false) : NULL;
    const char *name = path_last_name(path);

    if (!log)
        job_warn(job, "%s", error->message);
    else if (fault)
        job_warn(job, "%s: not a valid log: %s", name, fault);
    if (!log || (fault && !job->site->settings->lenient))
        return;

    FOR_ITEMS (run, get(log, "runs")) {
        SideName side = entry_side_of(job->entry, get_text(run, "commit"));
        g_autoptr(GString) text = g_string_new(NULL);
        document_append(text, run, COMPACT);
        if (side == SIDES || g_strcmp0(get_text(run, "CVE"), job->entry->id) != 0 ||
            g_strcmp0(get_text(run, "toolID"), job->tool->id) != 0) {
            job_warn(job, "%s: runs[%zu] is of another tool, CVE or commit", name, run_index);
        } else if (g_hash_table_add(
                       seen, g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1))) {
            g_ptr_array_add(runs[side], tool_run_from_json(run));
        }
    }
}

static void take_logs(Job *job, const char *results, GPtrArray *runs[SIDES])
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) paths = document_list_folder(results, NULL);

    for (guint i = 0; paths && i < paths->len; i++) {
        g_autofree char *real = canonical_path(paths->pdata[i], NULL);
        if (canonical_is_within(real, job->scratch))
            take_log(job, paths->pdata[i], runs, seen);
        else
            job_warn(job, "%s: a link to elsewhere", path_last_name(paths->pdata[i]));
    }
}

bool outside_run(Job *job, GPtrArray *runs[SIDES])
{
    const Entry *entry = job->entry;
    const Tool *tool = job->tool;
    g_autofree char *here = g_get_current_dir();

    job_begin_side(job, PRE);
    g_ptr_array_add(job->readable, g_strdup(entry->sides[POST].directory));

    const char *inputs = job_scratch(job, "driver-inputs.json");
    const char *results = job_scratch(job, "results");
    g_autoptr(CommandLine) command = command_new(tool->program, NULL);
    job_add_words(command, get(tool->config, "args"));
    command_add(command, inputs, NULL);

    double seconds = tool->seconds ? SIDES * tool->seconds + SPARE_SECONDS : 0;
    bool ended_well = write_inputs(job, inputs, results) &&
                      job_step(job, (Step){ARGV(command), here, .seconds = seconds});
    take_logs(job, results, runs);

    g_autoptr(ToolRun) whole = job_end_side(job);
    for (SideName side = PRE; side < SIDES; side++) {
        if (runs[side]->len || entry_side_of(entry, entry->sides[side].commit) != side)
            continue;
        if (ended_well)
            job_note(job, "the driver left no valid log for %s", side_names[side]);
        g_ptr_array_add(runs[side], tool_run_new(tool->id, ended_well ? RUN_CRASH : whole->status));
    }
    return ended_well;
}
