#include "cve/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "report/footprint.h"
#include "sandbox/temporary.h"

#define SCRATCH "scratch-"
#define JOB_LOCK ".lock"

enum { FACTS_FORMAT = 1 };

/* The benchmark's own tools complain of a folder among the results, so that is the last resort. */
static char *choose_own(const char *results)
{
    g_autofree char *inside = g_build_filename(results, ".weir", NULL);
    g_autofree char *beside = g_strconcat(results, ".weir", NULL);
    g_autofree char *parent = g_path_get_dirname(results);
    struct stat own;
    struct stat above;

    if (access(inside, F_OK) == 0)
        return g_steal_pointer(&inside);
    if (access(beside, F_OK) == 0 || stat(results, &own) != 0 ||
        (stat(parent, &above) == 0 && above.st_dev == own.st_dev && access(parent, W_OK) == 0))
        return g_steal_pointer(&beside);
    return g_steal_pointer(&inside);
}

Store *store_new(const char *results)
{
    Store *store = g_new0(Store, 1);

    store->results = canonical_path(results, NULL);
    store->own = choose_own(store->results);
    return store;
}

static Claim *claim_in(const char *folder, bool wait, WeirError **error)
{
    g_autofree char *path = g_build_filename(folder, "lock", NULL);

    return claim_take(path, wait, error);
}

static void sweep(const Store *store)
{
    g_autoptr(GPtrArray) paths = document_list_folder(store->own, NULL);

    for (guint i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        Claim *claim = NULL;
        if (g_str_has_suffix(path, JOB_LOCK) && (claim = claim_take(path, false, NULL))) {
            claim_release(claim);
        } else if (g_str_has_prefix(path_last_name(path), SCRATCH) &&
                   (claim = claim_in(path, false, NULL))) {
            claim_release(claim);
            temporary_remove_and_free(g_strdup(path));
        }
    }
}

bool store_begin(Store *store, WeirError **error)
{
    g_autofree char *jobs = g_build_filename(store->own, "jobs", NULL);
    const char *folders[] = {store->results, jobs};

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        if (g_mkdir_with_parents(folders[i], ACCESSPERMS) != 0 || access(folders[i], W_OK) != 0)
            return error_set(error, WEIR_STEP_WRITE, folders[i], errno, "cannot write here");
    }

    /* So that no sweep finds a scratch folder before its lock. */
    g_autoptr(Claim) whole = claim_in(store->own, true, error);
    if (!whole)
        return false;
    sweep(store);

    g_autofree char *scratch = g_build_filename(store->own, SCRATCH "XXXXXX", NULL);
    if (!mkdtemp(scratch))
        return error_set(error, WEIR_STEP_WRITE, store->own, errno, "cannot make a folder here");
    store->scratch = g_steal_pointer(&scratch);
    store->claim = claim_in(store->scratch, false, error);
    return store->claim && g_setenv("TMPDIR", store->scratch, true);
}

void store_free(Store *store)
{
    g_clear_pointer(&store->claim, claim_release);
    if (store->scratch) {
        temporary_remove_and_free(store->scratch);
        g_autoptr(Claim) whole = claim_in(store->own, false, NULL);
        if (whole)
            sweep(store);
    }
    g_free(store->own);
    g_free(store->results);
    g_free(store);
}

static char *name_file(const char *folder, const char *tool, const Entry *entry, const char *ending)
{
    g_autofree char *name = g_uri_escape_string(tool, " !$&'()+,;=:@", true);

    return g_strconcat(folder, "/", name, "_", entry->id, ending, NULL);
}

static char *job_path(const Store *store, const char *tool, const Entry *entry, const char *ending)
{
    g_autofree char *jobs = g_build_filename(store->own, "jobs", NULL);

    return name_file(jobs, tool, entry, ending);
}

Claim *store_claim_job(const Store *store, const char *tool, const Entry *entry, WeirError **error)
{
    g_autofree char *path = name_file(store->own, tool, entry, JOB_LOCK);

    return claim_take(path, true, error);
}

char *store_log_path(const Store *store, const char *tool, const Entry *entry, SideName side)
{
    return name_file(store->results, tool, entry,
                     side == PRE ? "_prePatch.json" : "_postPatch.json");
}

char *store_output_path(const Store *store, const char *tool, const Entry *entry)
{
    return job_path(store, tool, entry, ".txt");
}

/* It is written in the scratch folder, since a stray copy among the results would be read. */
static bool publish(const Store *store, const char *path, const GString *text, WeirError **error)
{
    g_autofree char *draft = g_build_filename(store->scratch, path_last_name(path), NULL);
    FILE *stream = fopen(draft, "we");
    bool written = stream && fwrite(text->str, 1, text->len, stream) == text->len;

    if (stream && fclose(stream) == 0 && written && rename(draft, path) == 0)
        return true;
    return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot write");
}

static bool publish_json(const Store *store, const char *path, json_object *value,
                         WeirError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    document_append(text, value, COMPACT);
    if (text->len > (size_t)DOCUMENT_MIB << 20)
        return error_set(error, WEIR_STEP_WRITE, path, 0,
                         "it would be larger than the limit of %d MiB", DOCUMENT_MIB);
    return publish(store, path, text, error);
}

GPtrArray *store_get_log(const Store *store, const char *tool, const Entry *entry, SideName side)
{
    g_autofree char *path = store_log_path(store, tool, entry, side);
    g_autoptr(json_object) log = document_read_found(path, NULL);
    g_autofree char *fault = log ? schema_fault(log, SCHEMA_LOG, false) : NULL;
    GPtrArray *runs = tool_runs_new();

    FOR_ITEMS (run, fault ? NULL : get(log, "runs")) {
        json_object_object_del(run, "alerts");
        if (g_str_equal(get_text(run, "toolID"), tool) &&
            g_str_equal(get_text(run, "CVE"), entry->id) &&
            g_str_equal(get_text(run, "commit"), entry->sides[side].commit))
            g_ptr_array_add(runs, tool_run_from_json(run));
    }
    return runs;
}

bool store_put_log(const Store *store, const char *tool, const Entry *entry, SideName side,
                   const GPtrArray *runs, WeirError **error)
{
    g_autofree char *path = store_log_path(store, tool, entry, side);
    g_autoptr(json_object) log = entry_log(entry, side, runs);

    return publish_json(store, path, log, error);
}

Facts store_get_facts(const Store *store, const char *tool, const Entry *entry)
{
    g_autofree char *path = job_path(store, tool, entry, ".json");
    g_autoptr(json_object) facts = document_read_found(path, NULL);

    if (get_number(facts, "format", 0) != FACTS_FORMAT)
        return (Facts){0};
    return (Facts){get_number(facts, "wall_ms", 0), get_number(facts, "cpu_ms", 0),
                   get_number(facts, "max_rss_kb", 0), get_number(facts, "lines", 0),
                   g_intern_string(get_text(facts, "version"))};
}

bool store_put_job(const Store *store, const char *tool, const Entry *entry, const Facts *facts,
                   const GString *output, WeirError **error)
{
    g_autofree char *facts_path = job_path(store, tool, entry, ".json");
    g_autofree char *output_path = store_output_path(store, tool, entry);
    g_autoptr(json_object) object = json_object_new_object();

    put_number(object, "format", FACTS_FORMAT);
    put_text(object, "version", facts->version);
    put_number(object, "wall_ms", facts->wall_ms);
    put_number(object, "cpu_ms", facts->cpu_ms);
    put_number(object, "max_rss_kb", facts->max_rss_kb);
    put_number(object, "lines", facts->lines);
    return publish(store, output_path, output, error) &&
           publish_json(store, facts_path, object, error);
}
