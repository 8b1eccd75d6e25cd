/* Turns a saved JSON report back into the model. */
#include <signal.h>

#include "report/error.h"
#include "report/forms.h"
#include "report/json_file.h"
#include "report/printable.h"
#include "report/report.h"

enum { MAX_EXIT_CODE = 255 };

static char *optional_string(JsonCursor *cursor, const char *key)
{
    return field_present(cursor, key) ? field_string(cursor, key) : NULL;
}

static uint64_t optional_count(JsonCursor *cursor, const char *key, uint64_t absent)
{
    return field_present(cursor, key) ? field_integer(cursor, key, 0, UINT64_MAX) : absent;
}

static int optional_word(JsonCursor *cursor, const char *key, const Vocabulary *words, int absent)
{
    return field_present(cursor, key) ? field_word(cursor, key, words) : absent;
}

static uint32_t read_id(JsonCursor *cursor, const char *key)
{
    return (uint32_t)field_integer(cursor, key, 1, UINT32_MAX);
}

static bool is_null(const JsonCursor *cursor, const char *key)
{
    json_object *value;

    return json_object_object_get_ex(cursor->object, key, &value) && !value;
}

/* Fills the exit, limit and cancelled of ending. */
static void read_exit(JsonCursor *cursor, WeirOutcome *ending)
{
    if (is_null(cursor, "exit"))
        return;

    json_object *owner = cursor->object;
    cursor->object = field_of_type(cursor, "exit", json_type_object);
    cursor->member = "exit";
    ending->limit = optional_word(cursor, "limit", &limit_words, WEIR_LIMIT_NONE);
    ending->cancelled = field_present(cursor, "cancelled") && field_flag(cursor, "cancelled");

    bool has_code = field_present(cursor, "code");
    bool has_signal = field_present(cursor, "signal");
    if (has_code && !has_signal) {
        ending->exit.kind = WEIR_EXIT_CODE;
        ending->exit.value = (int)field_integer(cursor, "code", 0, MAX_EXIT_CODE);
    } else if (has_signal && !has_code) {
        ending->exit.kind = WEIR_EXIT_SIGNAL;
        ending->exit.value = (int)field_integer(cursor, "signal", 1, NSIG - 1);
    } else if (has_code || !(ending->limit || ending->cancelled)) {
        field_fail(cursor, NULL, "expected either a code or a signal");
    }
    cursor->object = owner;
    cursor->member = NULL;
}

static void read_process(JsonCursor *cursor, WeirReport *report)
{
    WeirProcess process = {.id = read_id(cursor, "id")};
    const WeirProcess *last = weir_report_process(report, weir_report_process_count(report) - 1);
    if (last && process.id <= last->id)
        field_fail(cursor, "id", "must be above the id before it, %u", last->id);
    process.parent = is_null(cursor, "parent") ? 0 : read_id(cursor, "parent");
    if (process.parent >= process.id)
        field_fail(cursor, "parent", "must be below the process's own id");
    process.pid = (int32_t)field_integer(cursor, "pid", 0, INT32_MAX);

    g_autofree char *path = field_string(cursor, "path");
    g_autofree char *script = optional_string(cursor, "script");
    g_auto(GStrv) argv = field_strings(cursor, "argv");
    process.path = path;
    process.script = script;
    process.argv = (const char *const *)argv;
    process.start_ms = field_ms(cursor, "start_ms");
    process.wall_ms = field_ms(cursor, "wall_ms");
    process.user_ms = field_ms(cursor, "user_ms");
    process.system_ms = field_ms(cursor, "system_ms");
    process.max_rss_kb = field_integer(cursor, "max_rss_kb", 0, UINT64_MAX);
    process.read_bytes = field_integer(cursor, "read_bytes", 0, UINT64_MAX);
    process.write_bytes = field_integer(cursor, "write_bytes", 0, UINT64_MAX);
    process.read_calls = optional_count(cursor, "read_calls", 0);
    process.write_calls = optional_count(cursor, "write_calls", 0);
    process.survivor = optional_word(cursor, "survivor", &survivor_words, WEIR_SURVIVOR_NO);

    WeirOutcome ending = {0};
    read_exit(cursor, &ending);
    process.exit = ending.exit;
    if (!cursor->error)
        report_put_process(report, &process);
}

static void read_access(JsonCursor *cursor, WeirReport *report)
{
    WeirAccess access = {.process = read_id(cursor, "process")};
    access.kind = field_word(cursor, "kind", &access_kind_words);

    g_autofree char *operation = field_string(cursor, "operation");
    g_autofree char *path = field_string(cursor, "path");
    g_autofree char *other_path = optional_string(cursor, "other_path");
    access.operation = operation;
    access.path = path;
    access.other_path = other_path;
    access.type = optional_word(cursor, "type", &file_type_words, WEIR_FILE_UNKNOWN);
    access.exists = field_flag(cursor, "exists");
    access.allowed = field_flag(cursor, "allowed");
    access.count = field_integer(cursor, "count", 0, UINT64_MAX);
    if (access.kind == WEIR_ACCESS_WRITE) {
        access.exists_after = field_flag(cursor, "exists_after");
        access.changed = field_present(cursor, "changed") ? field_flag(cursor, "changed")
                                                          : access.exists || access.exists_after;
    }
    report_add_access(report, &access);
}

static WeirFamily family_by_spelling(const char *address)
{
    if (g_ascii_isdigit(address[0]))
        return WEIR_FAMILY_IPV4;
    return address[0] == '[' ? WEIR_FAMILY_IPV6 : WEIR_FAMILY_UNIX;
}

static void read_connection(JsonCursor *cursor, WeirReport *report)
{
    WeirConnection connection = {.process = read_id(cursor, "process")};
    connection.kind = field_word(cursor, "kind", &connection_kind_words);

    g_autofree char *address = field_string(cursor, "address");
    connection.address = address;
    connection.family = optional_word(cursor, "family", &family_words, family_by_spelling(address));
    connection.allowed = field_flag(cursor, "allowed");
    connection.count = optional_count(cursor, "count", 1);
    report_add_connection(report, &connection);
}

static void read_entries(JsonCursor *cursor, const char *key, WeirReport *report,
                         void (*read_entry)(JsonCursor *cursor, WeirReport *report))
{
    json_object *list = field_of_type(cursor, key, json_type_array);
    JsonCursor entry = {.path = cursor->path, .within = key, .error = cursor->error};

    for (; !entry.error && (size_t)entry.index < json_object_array_length(list); entry.index++) {
        entry.object = json_object_array_get_idx(list, (size_t)entry.index);
        if (json_object_is_type(entry.object, json_type_object))
            read_entry(&entry, report);
        else
            field_fail(&entry, NULL, "expected an object");
    }
    cursor->error = entry.error;
}

/* The model promises printable sentences, which a file need not hold. The escapes that are there
 * already must stay as they are. */
static void read_incomplete(JsonCursor *cursor, WeirReport *report)
{
    g_auto(GStrv) sentences = field_strings(cursor, "incomplete");

    for (char **sentence = sentences; *sentence; sentence++) {
        g_autoptr(GString) safe = g_string_new(NULL);
        printable_append(safe, *sentence);
        g_string_replace(safe, "\\\\", "\\", 0);
        report_add_incomplete(report, safe->str);
    }
}

static void check_format(JsonCursor *cursor)
{
    if (!field_present(cursor, "format")) {
        error_set(&cursor->error, WEIR_STEP_READ, cursor->path, 0,
                  "not a weir report: it has no \"format\" field");
        return;
    }

    unsigned format = read_id(cursor, "format");
    if (format > REPORT_FORMAT)
        field_fail(cursor, "format", "%u is newer than this weir reads (%d); upgrade weir", format,
                   REPORT_FORMAT);
}

static WeirReport *read_report(JsonCursor *cursor)
{
    check_format(cursor);

    g_auto(GStrv) command = field_strings(cursor, "command");
    g_autofree char *cwd = field_string(cursor, "cwd");
    WeirReport *report = report_new((const char *const *)command, cwd);
    WeirOutcome *outcome = report_outcome(report);

    read_exit(cursor, outcome);
    read_incomplete(cursor, report);
    read_entries(cursor, "processes", report, read_process);
    read_entries(cursor, "accesses", report, read_access);
    read_entries(cursor, "connections", report, read_connection);
    if (field_present(cursor, "wall_ms"))
        outcome->wall_ms = field_ms(cursor, "wall_ms");
    else if (weir_report_process_count(report) > 0)
        outcome->wall_ms = weir_report_process(report, 0)->wall_ms;
    report_seal(report);
    return report;
}

WeirReport *weir_report_load(const char *path, WeirError **error)
{
    g_autoptr(json_object) root = json_file_read(path, error);
    if (!root)
        return NULL;

    JsonCursor cursor = {.path = path, .object = root, .index = -1};
    g_autoptr(WeirReport) report = read_report(&cursor);
    if (!cursor.error)
        return g_steal_pointer(&report);
    if (error)
        *error = cursor.error;
    else
        weir_error_free(cursor.error);
    return NULL;
}
