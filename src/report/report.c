#include "report/report.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "report/findings.h"
#include "report/flows.h"

enum { STRING_BLOCK_BYTES = 64 * 1024 };

struct WeirReport {
    WeirOutcome outcome;
    GPtrArray *processes;
    GPtrArray *accesses;
    GPtrArray *connections;
    GPtrArray *refusals;
    GPtrArray *questions;
    GPtrArray *incomplete;
    WeirClosure closure; /* without a path unless the network closed */
    const char *root;    /* or NULL */
    WeirTaint *taint;
    GPtrArray *selectors;
    Flows *flows;
    Findings *findings;
    GStringChunk *strings;
    GPtrArray *vectors;
    GHashTable *stamps; /* by written path */

    GHashTable *known_strings;
    GHashTable *known_accesses;
    GHashTable *known_connections;
    GHashTable *known_refusals; /* by program, action and target */
    GHashTable *known_incomplete;
};

static guint hash_access(const void *key)
{
    const WeirAccess *access = key;
    guint hash = g_direct_hash(access->path);

    hash = hash * 31 + g_direct_hash(access->other_path);
    hash = hash * 31 + g_direct_hash(access->operation);
    return hash * 31 + access->process * 65599 + access->kind;
}

static gboolean same_access(const void *left, const void *right)
{
    const WeirAccess *a = left;
    const WeirAccess *b = right;

    return a->path == b->path && a->other_path == b->other_path && a->operation == b->operation &&
           a->process == b->process && a->kind == b->kind && a->exists == b->exists &&
           a->allowed == b->allowed;
}

static guint hash_connection(const void *key)
{
    const WeirConnection *connection = key;

    return g_direct_hash(connection->address) * 31 + connection->process;
}

static gboolean same_connection(const void *left, const void *right)
{
    const WeirConnection *a = left;
    const WeirConnection *b = right;

    return a->address == b->address && a->process == b->process && a->kind == b->kind &&
           a->allowed == b->allowed;
}

/* A set, rather than g_string_chunk_insert_const, so that report_seal can free it. */
const char *report_intern(WeirReport *report, const char *text)
{
    if (!text)
        return NULL;

    char *kept = g_hash_table_lookup(report->known_strings, text);
    if (!kept) {
        kept = g_string_chunk_insert(report->strings, text);
        g_hash_table_add(report->known_strings, kept);
    }
    return kept;
}

static const char *const *intern_vector(WeirReport *report, const char *const *vector)
{
    size_t length = g_strv_length((char **)vector);
    const char **kept = g_new0(const char *, length + 1);

    for (size_t i = 0; i < length; i++)
        kept[i] = report_intern(report, vector[i]);
    g_ptr_array_add(report->vectors, kept);
    return kept;
}

WeirReport *report_new(const char *const *command, const char *cwd)
{
    WeirReport *report = g_new0(WeirReport, 1);

    report->processes = g_ptr_array_new_with_free_func(g_free);
    report->accesses = g_ptr_array_new_with_free_func(g_free);
    report->connections = g_ptr_array_new_with_free_func(g_free);
    report->refusals = g_ptr_array_new_with_free_func(g_free);
    report->questions = g_ptr_array_new_with_free_func(g_free);
    report->incomplete = g_ptr_array_new();
    report->selectors = g_ptr_array_new_with_free_func(g_free);
    report->flows = flows_new(report);
    report->findings = findings_new();
    report->strings = g_string_chunk_new(STRING_BLOCK_BYTES);
    report->vectors = g_ptr_array_new_with_free_func(g_free);
    report->stamps = g_hash_table_new(NULL, NULL);
    report->known_strings = g_hash_table_new(g_str_hash, g_str_equal);
    report->known_accesses = g_hash_table_new(hash_access, same_access);
    report->known_connections = g_hash_table_new(hash_connection, same_connection);
    report->known_refusals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    report->known_incomplete = g_hash_table_new(NULL, NULL);
    report->outcome.command = intern_vector(report, command);
    report->outcome.cwd = report_intern(report, cwd);
    return report;
}

void report_seal(WeirReport *report)
{
    g_clear_pointer(&report->known_strings, g_hash_table_unref);
    g_clear_pointer(&report->known_accesses, g_hash_table_unref);
    g_clear_pointer(&report->known_connections, g_hash_table_unref);
    g_clear_pointer(&report->known_refusals, g_hash_table_unref);
    g_clear_pointer(&report->known_incomplete, g_hash_table_unref);
}

void weir_report_free(WeirReport *report)
{
    if (!report)
        return;
    report_seal(report);
    g_ptr_array_unref(report->processes);
    g_ptr_array_unref(report->accesses);
    g_ptr_array_unref(report->connections);
    g_ptr_array_unref(report->refusals);
    g_ptr_array_unref(report->questions);
    g_ptr_array_unref(report->incomplete);
    g_free(report->taint);
    g_ptr_array_unref(report->selectors);
    flows_free(report->flows);
    findings_free(report->findings);
    g_ptr_array_unref(report->vectors);
    g_hash_table_unref(report->stamps);
    g_string_chunk_free(report->strings);
    g_free(report);
}

WeirOutcome *report_outcome(WeirReport *report)
{
    return &report->outcome;
}

static int compare_id(const void *key, const void *element)
{
    uint32_t wanted = *(const uint32_t *)key;
    uint32_t id = (*(WeirProcess *const *)element)->id;

    return (wanted > id) - (wanted < id);
}

static WeirProcess *find_process(const WeirReport *report, uint32_t id)
{
    const GPtrArray *list = report->processes;
    if (list->len == 0)
        return NULL;

    WeirProcess **found = bsearch(&id, list->pdata, list->len, sizeof(void *), compare_id);
    return found ? *found : NULL;
}

const WeirProcess *report_put_process(WeirReport *report, const WeirProcess *process)
{
    WeirProcess *kept = find_process(report, process->id);
    if (!kept) {
        kept = g_new0(WeirProcess, 1);
        g_ptr_array_add(report->processes, kept);
    }

    bool same_argv = kept->argv && g_strv_equal(kept->argv, process->argv);
    const char *const *argv = same_argv ? kept->argv : intern_vector(report, process->argv);
    *kept = *process;
    kept->path = report_intern(report, process->path);
    kept->script = report_intern(report, process->script);
    kept->argv = argv;
    return kept;
}

static void *append_copy(GPtrArray *list, GHashTable *known, const void *entry, size_t size)
{
    void *copy = g_memdup2(entry, size);

    g_ptr_array_add(list, copy);
    g_hash_table_add(known, copy);
    return copy;
}

const WeirAccess *report_add_access(WeirReport *report, const WeirAccess *access)
{
    WeirAccess key = *access;
    key.path = report_intern(report, access->path);
    key.other_path = report_intern(report, access->other_path);
    key.operation = report_intern(report, access->operation);

    WeirAccess *earlier = g_hash_table_lookup(report->known_accesses, &key);
    if (!earlier)
        return append_copy(report->accesses, report->known_accesses, &key, sizeof key);
    earlier->count += access->count;
    return NULL;
}

const WeirConnection *report_add_connection(WeirReport *report, const WeirConnection *connection)
{
    WeirConnection key = *connection;
    key.address = report_intern(report, connection->address);

    WeirConnection *earlier = g_hash_table_lookup(report->known_connections, &key);
    if (!earlier)
        return append_copy(report->connections, report->known_connections, &key, sizeof key);
    earlier->count += connection->count;
    return NULL;
}

const WeirRefusal *report_add_refusal(WeirReport *report, const WeirRefusal *refusal)
{
    const WeirProcess *process = find_process(report, refusal->process);
    WeirRefusal kept = *refusal;
    kept.action = report_intern(report, refusal->action);
    kept.target = report_intern(report, refusal->target);
    kept.rule = report_intern(report, refusal->rule);
    kept.remedy = report_intern(report, refusal->remedy);

    g_autofree char *key = g_strdup_printf("%p %p %p", process ? (const void *)process->path : NULL,
                                           (const void *)kept.action, (const void *)kept.target);
    WeirRefusal *earlier = g_hash_table_lookup(report->known_refusals, key);
    if (earlier) {
        earlier->count += refusal->count;
        return NULL;
    }

    WeirRefusal *added = g_memdup2(&kept, sizeof kept);
    g_ptr_array_add(report->refusals, added);
    g_hash_table_insert(report->known_refusals, g_steal_pointer(&key), added);
    return added;
}

WeirQuestion *report_add_question(WeirReport *report, const WeirQuestion *question)
{
    WeirQuestion *kept = g_memdup2(question, sizeof *question);

    kept->action = report_intern(report, question->action);
    kept->target = report_intern(report, question->target);
    kept->detail = report_intern(report, question->detail);
    kept->folder = report_intern(report, question->folder);
    g_ptr_array_add(report->questions, kept);
    return kept;
}

const char *report_add_incomplete(WeirReport *report, const char *sentence)
{
    char *kept = (char *)report_intern(report, sentence);

    if (!g_hash_table_add(report->known_incomplete, kept))
        return NULL;
    g_ptr_array_add(report->incomplete, kept);
    return kept;
}

void report_set_closure(WeirReport *report, const WeirClosure *closure)
{
    report->closure = *closure;
    report->closure.path = report_intern(report, closure->path);
    report->closure.cut = intern_vector(report, closure->cut);
}

const WeirClosure *weir_report_closure(const WeirReport *report)
{
    return report->closure.path ? &report->closure : NULL;
}

void report_set_taint(WeirReport *report, const WeirTaint *taint)
{
    g_free(report->taint);
    report->taint = g_memdup2(taint, sizeof *taint);
}

void report_add_selector(WeirReport *report, const WeirSelector *selector)
{
    WeirSelector *kept = g_memdup2(selector, sizeof *selector);

    kept->name = report_intern(report, selector->name);
    g_ptr_array_add(report->selectors, kept);
}

Flows *report_flows(const WeirReport *report)
{
    return report->flows;
}

Findings *report_findings(const WeirReport *report)
{
    return report->findings;
}

WeirFileType report_file_type(mode_t mode)
{
    switch (mode & S_IFMT) {
    case 0:
        return WEIR_FILE_UNKNOWN;
    case S_IFREG:
        return WEIR_FILE_REGULAR;
    case S_IFDIR:
        return WEIR_FILE_DIRECTORY;
    case S_IFLNK:
        return WEIR_FILE_LINK;
    default:
        return WEIR_FILE_SPECIAL;
    }
}

const char *path_below_root(const char *root, const char *path)
{
    if (!root || !path || !g_str_has_prefix(path, root))
        return path;

    const char *rest = path + strlen(root);
    return !*rest ? "/" : *rest == '/' ? rest : path;
}

void report_set_root(WeirReport *report, const char *root)
{
    report->root = report_intern(report, root);
}

const char *report_root(const WeirReport *report)
{
    return report->root ? report->root : "";
}

const char *report_shorten(const WeirReport *report, const char *path)
{
    return path_below_root(report->root, path);
}

char *report_locate(const WeirReport *report, const char *path)
{
    return g_strconcat(report->root && *path == '/' ? report->root : "", path, NULL);
}

static bool is_before(const struct timespec *a, const struct timespec *b)
{
    return a->tv_sec != b->tv_sec ? a->tv_sec < b->tv_sec : a->tv_nsec < b->tv_nsec;
}

uint64_t report_stamp(const struct stat *status)
{
    uint64_t parts[] = {status->st_ino, status->st_size, status->st_ctim.tv_sec,
                        status->st_ctim.tv_nsec};
    uint64_t stamp = 0;

    for (size_t i = 0; status->st_ino && i < G_N_ELEMENTS(parts); i++)
        stamp = stamp * 1000000007 + parts[i];
    return stamp;
}

void report_note_stamp(WeirReport *report, const WeirAccess *write, uint64_t stamp)
{
    /* A write without one, such as a truncation, may fall in the same tick as the last change. */
    if (write->allowed && (!stamp || !g_hash_table_contains(report->stamps, write->path)))
        g_hash_table_insert(report->stamps, (void *)write->path, GSIZE_TO_POINTER(stamp));
}

void report_settle_writes(WeirReport *report, const struct timespec *started)
{
    for (guint i = 0; i < report->accesses->len; i++) {
        WeirAccess *access = report->accesses->pdata[i];
        if (access->kind != WEIR_ACCESS_WRITE)
            continue;

        struct stat status;
        g_autofree char *located = report_locate(report, access->path);
        access->exists_after = lstat(located, &status) == 0;
        access->changed = access->exists != access->exists_after;
        if (access->exists_after) {
            access->type = report_file_type(status.st_mode);
            uint64_t stamp = GPOINTER_TO_SIZE(g_hash_table_lookup(report->stamps, access->path));
            access->changed |=
                stamp ? stamp != report_stamp(&status) : !is_before(&status.st_ctim, started);
        }
        access->changed &= access->allowed || report->outcome.audited;
    }
}

const WeirOutcome *weir_report_outcome(const WeirReport *report)
{
    return &report->outcome;
}

const WeirProcess *weir_report_find_process(const WeirReport *report, uint32_t id)
{
    return find_process(report, id);
}

size_t weir_report_process_count(const WeirReport *report)
{
    return report->processes->len;
}

size_t weir_report_access_count(const WeirReport *report)
{
    return report->accesses->len;
}

size_t weir_report_connection_count(const WeirReport *report)
{
    return report->connections->len;
}

size_t weir_report_refusal_count(const WeirReport *report)
{
    return report->refusals->len;
}

size_t weir_report_question_count(const WeirReport *report)
{
    return report->questions->len;
}

size_t weir_report_incomplete_count(const WeirReport *report)
{
    return report->incomplete->len;
}

static const void *entry_at(const GPtrArray *list, size_t index)
{
    return index < list->len ? list->pdata[index] : NULL;
}

const WeirProcess *weir_report_process(const WeirReport *report, size_t index)
{
    return entry_at(report->processes, index);
}

const WeirAccess *weir_report_access(const WeirReport *report, size_t index)
{
    return entry_at(report->accesses, index);
}

const WeirConnection *weir_report_connection(const WeirReport *report, size_t index)
{
    return entry_at(report->connections, index);
}

const WeirRefusal *weir_report_refusal(const WeirReport *report, size_t index)
{
    return entry_at(report->refusals, index);
}

const WeirQuestion *weir_report_question(const WeirReport *report, size_t index)
{
    return entry_at(report->questions, index);
}

const char *weir_report_incomplete(const WeirReport *report, size_t index)
{
    return entry_at(report->incomplete, index);
}

const WeirTaint *weir_report_taint(const WeirReport *report)
{
    return report->taint;
}

size_t weir_report_selector_count(const WeirReport *report)
{
    return report->selectors->len;
}

const WeirSelector *weir_report_selector(const WeirReport *report, size_t index)
{
    return entry_at(report->selectors, index);
}
