/* Streams a report as JSON, one entry a line. */
#include <string.h>

#include "report/closure.h"
#include "report/forms.h"
#include "report/hops.h"
#include "report/words.h"

#define TOP_LEVEL ",\n  "

enum { MS_DECIMALS = 3 };

static inline void append_key(GString *out, const char *separator, const char *key)
{
    words_append_text(out, separator, strlen(separator));
    g_string_append_c(out, '"');
    words_append_text(out, key, strlen(key));
    words_append_text(out, "\": ", strlen("\": "));
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
}

/* Sixteen bytes at a time, since most of a report is paths. */
static const char *skip_plain(const char *text, const char *end)
{
    for (signed char __attribute__((vector_size(16))) bytes; end - text >= 16; text += 16) {
        uint64_t odd[2];
        memcpy(&bytes, text, sizeof bytes);
        bytes = (bytes < ' ') | (bytes > '~') | (bytes == '"') | (bytes == '\\');
        memcpy(odd, &bytes, sizeof odd);
        if (odd[0] | odd[1])
            break;
    }
    while (is_plain(*text))
        text++;
    return text;
}

static bool acts_on_a_terminal(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);

    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT ||
           type == G_UNICODE_LINE_SEPARATOR || type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

static void append_escaped(GString *out, gunichar character)
{
    g_autofree gunichar2 *units = g_ucs4_to_utf16(&character, 1, NULL, NULL, NULL);

    for (const gunichar2 *unit = units; *unit; unit++)
        g_string_append_printf(out, "\\u%04x", *unit);
}

/* Appends the character at text, which is not plain, and returns the next. */
static const char *append_special(GString *out, const char *text, bool *exact)
{
    static const char named[] = "\"\\\n\r\t";
    const char *found = strchr(named, *text);
    gunichar character = g_utf8_get_char_validated(text, -1);

    if (!g_unichar_validate(character)) {
        g_string_append(out, "\uFFFD");
        *exact = false;
        return text + 1;
    }
    if (found)
        g_string_append_printf(out, "\\%c", "\"\\nrt"[found - named]);
    else if (acts_on_a_terminal(character))
        append_escaped(out, character);
    else
        g_string_append_unichar(out, character);
    return g_utf8_next_char(text);
}

bool json_append_string(GString *out, const char *text)
{
    bool exact = true;

    g_string_append_c(out, '"');
    for (const char *end = text + strlen(text); text < end;) {
        const char *start = text;
        text = skip_plain(text, end);
        words_append_text(out, start, text - start);
        if (*text)
            text = append_special(out, text, &exact);
    }
    g_string_append_c(out, '"');
    return exact;
}

static void append_hex(GString *out, const char *text)
{
    static const char digits[] = "0123456789abcdef";

    g_string_append_c(out, '"');
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        g_string_append_c(out, digits[*byte >> 4]);
        g_string_append_c(out, digits[*byte & 15]);
    }
    g_string_append_c(out, '"');
}

void json_put_string(GString *out, const char *separator, const char *key, const char *text)
{
    if (!text)
        return;
    append_key(out, separator, key);
    if (json_append_string(out, text))
        return;
    g_string_append_printf(out, "%s\"%s_hex\": ", *separator == '{' ? IN_ENTRY : separator, key);
    append_hex(out, text);
}

void json_put_strings(GString *out, const char *separator, const char *key,
                      const char *const *words)
{
    bool exact = true;

    append_key(out, separator, key);
    g_string_append_c(out, '[');
    for (size_t i = 0; words[i]; i++) {
        g_string_append(out, i ? IN_ENTRY : "");
        exact &= json_append_string(out, words[i]);
    }
    if (!exact) {
        g_string_append_printf(out, "]%s\"%s_hex\": [", separator, key);
        for (size_t i = 0; words[i]; i++) {
            g_string_append(out, i ? IN_ENTRY : "");
            append_hex(out, words[i]);
        }
    }
    g_string_append_c(out, ']');
}

void json_put_integer(GString *out, const char *separator, const char *key, uint64_t number)
{
    append_key(out, separator, key);
    words_append_integer(out, number);
}

static void put_ms(GString *out, const char *separator, const char *key, double ms)
{
    append_key(out, separator, key);
    words_append_decimal(out, ms, MS_DECIMALS);
}

static inline void put_flag(GString *out, const char *separator, const char *key, bool flag)
{
    append_key(out, separator, key);
    words_append_text(out, flag ? "true" : "false", flag ? strlen("true") : strlen("false"));
}

static void put_exit(GString *out, const char *separator, const WeirOutcome *ending)
{
    append_key(out, separator, "exit");

    const char *next = "{";
    if (ending->exit.kind != WEIR_EXIT_UNKNOWN) {
        const char *key = ending->exit.kind == WEIR_EXIT_CODE ? "code" : "signal";
        json_put_integer(out, next, key, (uint64_t)ending->exit.value);
        next = IN_ENTRY;
    }
    if (ending->limit != WEIR_LIMIT_NONE) {
        json_put_string(out, next, "limit", limit_words.names[ending->limit]);
        next = IN_ENTRY;
    }
    if (ending->cancelled) {
        put_flag(out, next, "cancelled", true);
        next = IN_ENTRY;
    }
    g_string_append(out, *next == '{' ? "null" : "}");
}

static void put_taint(GString *out, const WeirTaint *taint)
{
    if (!taint)
        return;
    append_key(out, TOP_LEVEL, "taint");
    put_flag(out, "{", "origins", taint->origins);
    put_flag(out, IN_ENTRY, "pointers", taint->pointers);
    g_string_append_c(out, '}');
}

static void append_incomplete(GString *out, const WeirReport *report, size_t index)
{
    json_append_string(out, weir_report_incomplete(report, index));
}

static void append_process(GString *out, const WeirReport *report, size_t index)
{
    const WeirProcess *process = weir_report_process(report, index);

    json_put_integer(out, "{", "id", process->id);
    append_key(out, IN_ENTRY, "parent");
    if (process->parent)
        words_append_integer(out, process->parent);
    else
        g_string_append(out, "null");
    json_put_integer(out, IN_ENTRY, "pid", (uint64_t)process->pid);
    json_put_string(out, IN_ENTRY, "path", process->path ? process->path : "");
    json_put_string(out, IN_ENTRY, "script", process->script);
    json_put_strings(out, IN_ENTRY, "argv", process->argv);
    put_ms(out, IN_ENTRY, "start_ms", process->start_ms);
    put_ms(out, IN_ENTRY, "wall_ms", process->wall_ms);
    put_ms(out, IN_ENTRY, "user_ms", process->user_ms);
    put_ms(out, IN_ENTRY, "system_ms", process->system_ms);
    json_put_integer(out, IN_ENTRY, "max_rss_kb", process->max_rss_kb);
    json_put_integer(out, IN_ENTRY, "read_bytes", process->read_bytes);
    json_put_integer(out, IN_ENTRY, "write_bytes", process->write_bytes);
    json_put_integer(out, IN_ENTRY, "read_calls", process->read_calls);
    json_put_integer(out, IN_ENTRY, "write_calls", process->write_calls);
    put_exit(out, IN_ENTRY, &(WeirOutcome){.exit = process->exit});
    json_put_string(out, IN_ENTRY, "survivor", survivor_words.names[process->survivor]);
    g_string_append_c(out, '}');
}

static void append_access(GString *out, const WeirReport *report, size_t index)
{
    const WeirAccess *access = weir_report_access(report, index);

    json_put_integer(out, "{", "process", access->process);
    json_put_string(out, IN_ENTRY, "kind", access_kind_words.names[access->kind]);
    json_put_string(out, IN_ENTRY, "operation", access->operation);
    json_put_string(out, IN_ENTRY, "path", access->path);
    json_put_string(out, IN_ENTRY, "other_path", access->other_path);
    json_put_string(out, IN_ENTRY, "type", file_type_words.names[access->type]);
    put_flag(out, IN_ENTRY, "exists", access->exists);
    if (access->kind == WEIR_ACCESS_WRITE) {
        put_flag(out, IN_ENTRY, "exists_after", access->exists_after);
        put_flag(out, IN_ENTRY, "changed", access->changed);
    }
    put_flag(out, IN_ENTRY, "allowed", access->allowed);
    json_put_integer(out, IN_ENTRY, "count", access->count);
    g_string_append_c(out, '}');
}

static void append_connection(GString *out, const WeirReport *report, size_t index)
{
    const WeirConnection *connection = weir_report_connection(report, index);

    json_put_integer(out, "{", "process", connection->process);
    json_put_string(out, IN_ENTRY, "kind", connection_kind_words.names[connection->kind]);
    json_put_string(out, IN_ENTRY, "family", family_words.names[connection->family]);
    json_put_string(out, IN_ENTRY, "address", connection->address);
    put_flag(out, IN_ENTRY, "allowed", connection->allowed);
    json_put_integer(out, IN_ENTRY, "count", connection->count);
    g_string_append_c(out, '}');
}

static void append_refusal(GString *out, const WeirReport *report, size_t index)
{
    const WeirRefusal *refusal = weir_report_refusal(report, index);

    json_put_integer(out, "{", "process", refusal->process);
    json_put_string(out, IN_ENTRY, "action", refusal->action);
    json_put_string(out, IN_ENTRY, "target", refusal->target);
    json_put_string(out, IN_ENTRY, "rule", refusal->rule);
    json_put_string(out, IN_ENTRY, "remedy", refusal->remedy);
    json_put_integer(out, IN_ENTRY, "count", refusal->count);
    g_string_append_c(out, '}');
}

static void append_question(GString *out, const WeirReport *report, size_t index)
{
    const WeirQuestion *question = weir_report_question(report, index);
    g_autoptr(GPtrArray) rights = g_ptr_array_new_null_terminated(1, NULL, true);

    for (size_t bit = 0; bit < right_words.count; bit++) {
        if (question->rights & 1U << bit)
            g_ptr_array_add(rights, (void *)right_words.names[bit]);
    }
    json_put_integer(out, "{", "id", question->id);
    json_put_integer(out, IN_ENTRY, "process", question->process);
    json_put_string(out, IN_ENTRY, "action", question->action);
    json_put_string(out, IN_ENTRY, "target", question->target);
    json_put_string(out, IN_ENTRY, "detail", question->detail);
    if (question->is_new_name)
        put_flag(out, IN_ENTRY, "is_new_name", true);
    json_put_string(out, IN_ENTRY, "folder", question->folder);
    if (rights->len)
        json_put_strings(out, IN_ENTRY, "rights", (const char *const *)rights->pdata);
    json_put_string(out, IN_ENTRY, "answer", answer_words.names[question->answer]);
    put_flag(out, IN_ENTRY, "whole_folder", question->whole_folder);
    g_string_append_c(out, '}');
}

static void write_report(const WeirReport *report, bool is_whole, FILE *stream)
{
    const struct {
        const char *key;
        size_t count;
        void (*append_entry)(GString *out, const WeirReport *report, size_t index);
    } lists[] = {
        {"incomplete", weir_report_incomplete_count(report), append_incomplete},
        {"processes", weir_report_process_count(report), append_process},
        {"accesses", is_whole ? weir_report_access_count(report) : 0, append_access},
        {"connections", weir_report_connection_count(report), append_connection},
        {"refusals", weir_report_refusal_count(report), append_refusal},
        {"questions", weir_report_question_count(report), append_question},
        {"selectors", weir_report_selector_count(report), json_append_selector},
        {"findings", weir_report_finding_count(report), json_append_finding},
        {"sources", weir_report_source_count(report), json_append_source},
        {"hops", weir_report_hop_count(report), hops_append_json},
    };
    const WeirOutcome *outcome = weir_report_outcome(report);
    g_autoptr(GString) out = g_string_new(JSON_OPENING);

    words_append_integer(out, REPORT_FORMAT);
    json_put_strings(out, TOP_LEVEL, "command", outcome->command);
    json_put_string(out, TOP_LEVEL, "cwd", outcome->cwd);
    put_exit(out, TOP_LEVEL, outcome);
    put_ms(out, TOP_LEVEL, "wall_ms", outcome->wall_ms);
    put_flag(out, TOP_LEVEL, "audited", outcome->audited);
    closure_put_json(out, TOP_LEVEL, report);
    put_taint(out, weir_report_taint(report));
    if (weir_report_search(report)) {
        append_key(out, TOP_LEVEL, "search");
        json_append_search(out, weir_report_search(report));
    }
    if (*report_solving(report)) {
        append_key(out, TOP_LEVEL, "solving");
        json_append_solving(out, *report_solving(report));
    }
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        append_key(out, TOP_LEVEL, lists[list].key);
        for (size_t i = 0; i < lists[list].count; i++) {
            g_string_append(out, i ? ",\n    " : "[\n    ");
            lists[list].append_entry(out, report, i);
            form_flush(out, stream);
        }
        g_string_append(out, lists[list].count ? "\n  ]" : "[]");
    }
    append_key(out, TOP_LEVEL, "flows");
    if (is_whole)
        json_write_flows(report, out, stream);
    g_string_append(out, is_whole ? "\n}\n" : "[]}");
    form_flush(out, stream);
}

void json_write(const WeirReport *report, FILE *stream)
{
    write_report(report, true, stream);
}

void json_write_outline(const WeirReport *report, FILE *stream)
{
    write_report(report, false, stream);
}
