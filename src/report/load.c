#include "report/load.h"

#include <signal.h>

#include "report/closure.h"
#include "report/error.h"
#include "report/forms.h"
#include "report/hops.h"
#include "report/json_fields.h"
#include "report/json_file.h"
#include "report/load_findings.h"
#include "report/load_flows.h"
#include "report/printable.h"
#include "report/report.h"

enum { MAX_FILE_MIB = 4096, MAX_EXIT_CODE = 255, MAX_LEFT_OUT = 5, MAX_NAME_BYTES = 32 };

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    WeirReport *report;
    const struct List *list; /* that is being read, or NULL for one that the model has not */
    JsonLists range_lists;
    EntryRanges ranges;
    JsonCursor entry;    /* its error is the first fault in any list */
    GPtrArray *left_out; /* names */
} Loading;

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
    g_autofree char *script = field_optional_string(cursor, "script");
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
    process.read_calls = field_optional_count(cursor, "read_calls", 0);
    process.write_calls = field_optional_count(cursor, "write_calls", 0);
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
    g_autofree char *other_path = field_optional_string(cursor, "other_path");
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
    connection.count = field_optional_count(cursor, "count", 1);
    report_add_connection(report, &connection);
}

/* The model promises printable sentences, which a file need not hold. */
static char *read_sentence(JsonCursor *cursor, const char *key)
{
    g_autofree char *sentence = field_string(cursor, key);

    return printable_keeping_escapes(sentence);
}

static void read_refusal(JsonCursor *cursor, WeirReport *report)
{
    WeirRefusal refusal = {.process = read_id(cursor, "process")};
    g_autofree char *action = read_sentence(cursor, "action");
    g_autofree char *target = field_string(cursor, "target");
    g_autofree char *rule = read_sentence(cursor, "rule");
    g_autofree char *remedy =
        field_present(cursor, "remedy") ? read_sentence(cursor, "remedy") : NULL;

    refusal.action = action;
    refusal.target = target;
    refusal.rule = rule;
    refusal.remedy = remedy;
    refusal.count = field_optional_count(cursor, "count", 1);
    report_add_refusal(report, &refusal);
}

static uint32_t read_rights(JsonCursor *cursor)
{
    g_auto(GStrv) names = field_present(cursor, "rights") ? field_strings(cursor, "rights") : NULL;
    uint32_t rights = 0;

    for (size_t bit = 0; names && bit < right_words.count; bit++)
        rights |=
            g_strv_contains((const char *const *)names, right_words.names[bit]) ? 1U << bit : 0;
    return rights;
}

static void read_question(JsonCursor *cursor, WeirReport *report)
{
    WeirQuestion question = {.process = read_id(cursor, "process")};
    g_autofree char *action = read_sentence(cursor, "action");
    g_autofree char *target = field_string(cursor, "target");
    g_autofree char *detail = field_optional_string(cursor, "detail");
    g_autofree char *folder = field_optional_string(cursor, "folder");

    question.id = read_id(cursor, "id");
    question.action = action;
    question.target = target;
    question.detail = detail;
    question.folder = folder;
    question.rights = read_rights(cursor);
    question.answer = field_word(cursor, "answer", &answer_words);
    question.whole_folder =
        field_present(cursor, "whole_folder") && field_flag(cursor, "whole_folder");
    question.is_new_name =
        field_present(cursor, "is_new_name") && field_flag(cursor, "is_new_name");
    if (question.whole_folder && !folder)
        field_fail(cursor, "folder", "this field is missing");
    report_add_question(report, &question);
}

typedef struct List {
    const char *key;
    void (*read_entry)(JsonCursor *cursor, WeirReport *report);
    const char *const *fields;
    bool is_optional;
    /* Instead of read_entry. */
    void (*read_with_ranges)(JsonCursor *cursor, WeirReport *report, const EntryRanges *ranges);
} List;

static const List lists[] = {
    {"accesses", read_access,
     NAMES("process", "kind", "operation", "path", "type", "exists", "allowed", "count",
           "exists_after", "changed", "other_path", "path_hex", "other_path_hex"),
     false, NULL},
    {"processes", read_process,
     NAMES("id", "parent", "pid", "path", "script", "argv", "start_ms", "wall_ms", "user_ms",
           "system_ms", "max_rss_kb", "read_bytes", "write_bytes", "read_calls", "write_calls",
           "exit", "survivor", "path_hex", "script_hex", "argv_hex"),
     false, NULL},
    {"connections", read_connection,
     NAMES("process", "kind", "family", "address", "allowed", "count", "address_hex"), false, NULL},
    {"refusals", read_refusal,
     NAMES("process", "action", "target", "rule", "remedy", "count", "target_hex"), true, NULL},
    {"questions", read_question,
     NAMES("id", "process", "action", "target", "detail", "folder", "rights", "answer",
           "whole_folder", "is_new_name", "target_hex", "detail_hex", "folder_hex"),
     true, NULL},
    {"selectors", load_selector, NAMES("kind", "name", "start", "length", "name_hex"), true, NULL},
    {"sources", NULL, NAMES("name", "size", "read", "unused", "name_hex"), true, load_source},
    {"hops", hops_load, NAMES("from", "to", "via", "name", "bytes", "name_hex"), true, NULL},
    {"flows", NULL,
     NAMES("process", "sink", "target", "start", "end", "copy", "origins", "location", "inside",
           "coarse", "target_hex"),
     true, load_flow},
    {"findings", load_finding,
     NAMES("rule", "cwe", "message", "input", "location", "origins", "stack", "allocated", "freed",
           "check", "found_ms", "input_hex"),
     true, NULL},
};
static const char *const *const list_keys =
    NAMES("accesses", "processes", "connections", "refusals", "questions", "selectors", "sources",
          "hops", "flows", "findings");
static const char *const *const top_fields = NAMES(
    "format", "command", "command_hex", "cwd", "cwd_hex", "exit", "wall_ms", "incomplete",
    "audited", "processes", "accesses", "connections", "refusals", "questions", "taint",
    "network_closed", "search", "solving", "selectors", "sources", "hops", "flows", "findings");
static const char *const *const range_keys = NAMES("origins", "read", "unused");
static const char *const *const exit_fields = NAMES("code", "signal", "limit", "cancelled");

/* within is NULL at the top level. */
static void leave_out(Loading *loading, const char *within, const char *key)
{
    if (loading->left_out->len > MAX_LEFT_OUT)
        return;

    g_autofree char *start = g_strndup(key, MAX_NAME_BYTES);
    g_autoptr(GString) name = g_string_new(within);
    g_string_append(name, within ? "." : "");
    printable_append(name, start);
    if (!g_ptr_array_find_with_equal_func(loading->left_out, name->str, g_str_equal, NULL))
        g_ptr_array_add(loading->left_out, g_strdup(name->str));
}

static void leave_out_unknown(Loading *loading, const char *within, json_object *object,
                              const char *const *known)
{
    if (!json_object_is_type(object, json_type_object))
        return;

    json_object_iter member;
    json_object_object_foreachC(object, member)
    {
        if (!g_strv_contains(known, member.key))
            leave_out(loading, within, member.key);
        else if (g_str_equal(member.key, "exit"))
            leave_out_unknown(loading, "exit", member.val, exit_fields);
    }
}

static WeirReport *start_report(JsonCursor *top)
{
    g_auto(GStrv) command = field_strings(top, "command");
    g_autofree char *cwd = field_string(top, "cwd");

    return report_new((const char *const *)command, cwd);
}

static const JsonLists *enter_entry(json_object *root, const char *key, size_t index, void *data)
{
    Loading *loading = data;
    if (!loading->report) {
        /* What is missing here may yet follow. */
        JsonCursor top = {.object = root, .index = -1};
        loading->report = start_report(&top);
        weir_error_free(top.error);
    }

    const List *list = lists;
    while (list < lists + G_N_ELEMENTS(lists) && !g_str_equal(list->key, key))
        list++;
    loading->list = list < lists + G_N_ELEMENTS(lists) ? list : NULL;
    loading->entry.within = loading->list ? list->key : NULL;
    loading->entry.index = (gssize)index;
    entry_ranges_reset(&loading->ranges);
    return loading->list && list->read_with_ranges ? &loading->range_lists : NULL;
}

static void take_range(json_object *entry G_GNUC_UNUSED, const char *key, size_t index,
                       json_object *object, void *data)
{
    Loading *loading = data;

    loading->entry.object = object;
    if (!loading->entry.error)
        load_range(&loading->entry, loading->report, key, index, &loading->ranges);
}

static void take_entry(json_object *root G_GNUC_UNUSED, const char *key, size_t index G_GNUC_UNUSED,
                       json_object *object, void *data)
{
    Loading *loading = data;
    const List *list = loading->list;
    if (!list) {
        leave_out(loading, NULL, key);
        return;
    }

    JsonCursor *entry = &loading->entry;
    entry->object = object;
    if (!json_object_is_type(object, json_type_object))
        field_fail(entry, NULL, "expected an object");
    if (!entry->error && list->read_entry)
        list->read_entry(entry, loading->report);
    else if (!entry->error)
        list->read_with_ranges(entry, loading->report, &loading->ranges);
    leave_out_unknown(loading, list->key, object, list->fields);
}

static void read_incomplete(JsonCursor *cursor, WeirReport *report)
{
    g_auto(GStrv) sentences = field_strings(cursor, "incomplete");

    for (char **sentence = sentences; *sentence; sentence++) {
        g_autofree char *safe = printable_keeping_escapes(*sentence);
        report_add_incomplete(report, safe);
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

static void finish_report(JsonCursor *top, WeirReport *report)
{
    WeirOutcome *outcome = report_outcome(report);

    read_exit(top, outcome);
    read_incomplete(top, report);
    closure_load(top, report);
    load_taint(top, report);
    load_search(top, report);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        if (!lists[i].is_optional || field_present(top, lists[i].key))
            field_of_type(top, lists[i].key, json_type_array);
    }
    outcome->audited = field_present(top, "audited") && field_flag(top, "audited");
    if (field_present(top, "wall_ms"))
        outcome->wall_ms = field_ms(top, "wall_ms");
    else if (weir_report_process_count(report) > 0)
        outcome->wall_ms = weir_report_process(report, 0)->wall_ms;
    report_seal(report);
}

static bool start_alike(const WeirReport *one, const WeirReport *other)
{
    const WeirOutcome *a = weir_report_outcome(one);
    const WeirOutcome *b = weir_report_outcome(other);

    return g_strv_equal(a->command, b->command) && g_str_equal(a->cwd, b->cwd);
}

/* A fault at the top level comes before one in a list, which a newer format would explain. */
static WeirError *read_report(const char *path, const char *text, Loading *loading)
{
    const JsonLists handed = {list_keys, take_entry, loading, .enter = enter_entry};
    JsonCursor top = {.path = path, .index = -1};
    g_autoptr(json_object) root = top.object = json_file_parse(path, text, &handed, &top.error);
    if (!root)
        return top.error;

    check_format(&top);
    g_autoptr(WeirReport) empty = start_report(&top);
    if (top.error || loading->entry.error)
        return top.error ? top.error : g_steal_pointer(&loading->entry.error);

    /* A report cannot change its command, so lists that came before that are read again. */
    if (!loading->report || !start_alike(loading->report, empty)) {
        weir_report_free(loading->report);
        loading->report = g_steal_pointer(&empty);
        json_object_put(json_file_parse(path, text, &handed, NULL));
    }
    leave_out_unknown(loading, NULL, root, top_fields);
    finish_report(&top, loading->report);
    return top.error;
}

WeirReport *load_report(const char *path, GString *left_out, WeirError **error)
{
    g_autofree char *text = json_file_read(path, "report", MAX_FILE_MIB, error);
    if (!text)
        return NULL;

    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) origins = g_array_new(false, false, sizeof(Origin));
    Loading loading = {.entry.path = path, .left_out = names, .ranges.origins = origins};
    loading.range_lists = (JsonLists){range_keys, take_range, .data = &loading};
    g_autoptr(WeirError) fault = read_report(path, text, &loading);
    g_autoptr(WeirReport) report = loading.report;
    weir_error_free(loading.entry.error);
    entry_ranges_reset(&loading.ranges);
    if (fault) {
        if (error)
            *error = g_steal_pointer(&fault);
        return NULL;
    }
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(left_out, "%s%s", i ? ", " : "",
                               i < MAX_LEFT_OUT ? (char *)names->pdata[i] : "...");
    return g_steal_pointer(&report);
}

WeirReport *weir_report_load(const char *path, WeirError **error)
{
    g_autoptr(GString) left_out = g_string_new(NULL);

    return load_report(path, left_out, error);
}
