#include "policy/amend.h"

#include <string.h>

#include "policy/call_rules.h"
#include "policy/compose.h"
#include "policy/file.h"
#include "policy/reader.h"
#include "report/error.h"
#include "report/forms.h"
#include "report/json_file.h"

#define INDENT "  "

/* Places are in text, so of two insertions the later must be made first. */
typedef struct {
    const char *text;
    GString *out;
} Draft;

static void insert(Draft *draft, const char *place, const char *text)
{
    g_string_insert(draft->out, place - draft->text, text);
}

static const char *start_of(const JsonNode *item)
{
    return item->key ? item->key->at : item->at;
}

/* The line ending and the indentation before an item, or NULL if it does not begin a line. */
static char *break_before(const Draft *draft, const JsonNode *item)
{
    const char *start = start_of(item);
    const char *first = start;

    while (first[-1] == ' ' || first[-1] == '\t')
        first--;
    if (*--first != '\n')
        return NULL;
    first -= first > draft->text && first[-1] == '\r';
    return g_strndup(first, start - first);
}

/* That of the last item which begins a line. */
static char *break_in(const Draft *draft, const JsonNode *parent)
{
    char *line_break = NULL;

    for (guint i = parent->items->len; !line_break && i-- > 0;)
        line_break = break_before(draft, parent->items->pdata[i]);
    return line_break;
}

/* A comment at the end of a line stays with what it follows. */
static const char *past_remark(const char *place)
{
    const char *next = place + strspn(place, " \t");
    const char *closing = g_str_has_prefix(next, "/*") ? strstr(next + 2, "*/") : NULL;

    if (closing)
        return past_remark(closing + 2);
    if (!g_str_has_prefix(next, "//"))
        return place;

    const char *end = strchrnul(next, '\n');
    return end - (end[-1] == '\r');
}

/* item may have several lines, which are joined if there is no line_break. */
static char *lay_out(const char *lead, const char *item, const char *line_break, const char *tail)
{
    GString *text = g_string_new(item);

    if (!line_break)
        g_string_replace(text, "\n" INDENT, "", 0);
    g_string_replace(text, "\n", line_break ? line_break : "", 0);
    g_string_prepend(text, line_break ? line_break : lead);
    return g_string_free(g_string_append(text, tail), false);
}

static void append_item(Draft *draft, const JsonNode *parent, const char *item)
{
    if (parent->items->len == 0) {
        g_autofree char *only = lay_out("", item, NULL, "");
        insert(draft, parent->at + 1, only);
        return;
    }

    const JsonNode *last = parent->items->pdata[parent->items->len - 1];
    JsonScan rest = {.at = last->end, .end = parent->end};
    bool has_comma = scan_mark(&rest, ',');
    const char *place = has_comma ? rest.at : last->end;
    g_autofree char *line_break = break_in(draft, parent);
    g_autofree char *text = lay_out(" ", item, line_break, has_comma ? "," : "");

    insert(draft, line_break ? past_remark(place) : place, text);
    if (!has_comma)
        insert(draft, last->end, ",");
}

static void append_member(Draft *draft, const JsonNode *object, const char *key, const char *entry)
{
    g_autofree char *member = g_strdup_printf("\"%s\": [\n" INDENT "%s\n]", key, entry);

    append_item(draft, object, member);
}

static void append_entry(Draft *draft, const JsonNode *object, const char *key, const char *entry)
{
    const JsonNode *list = reader_find_member(object, key);

    if (!list) {
        append_member(draft, object, key, entry);
    } else if (list->type == json_type_array) {
        append_item(draft, list, entry);
    } else {
        g_autofree char *rest = g_strconcat(", ", entry, "]", NULL);
        insert(draft, list->end, rest);
        insert(draft, list->at, "[");
    }
}

static void prepend_entry(Draft *draft, const JsonNode *list, const char *entry)
{
    if (list->type != json_type_array) {
        g_autofree char *opening = g_strconcat("[", entry, ", ", NULL);
        insert(draft, list->end, "]");
        insert(draft, list->at, opening);
        return;
    }

    g_autofree char *line_break = break_before(draft, list->items->pdata[0]);
    g_autofree char *text = lay_out("", entry, line_break, line_break ? "," : ", ");
    insert(draft, line_break ? past_remark(list->at + 1) : list->at + 1, text);
}

static const JsonNode *first_entry(const JsonNode *list)
{
    if (!list || list->type != json_type_array)
        return list;
    return list->items->len ? list->items->pdata[0] : NULL;
}

static void add_call(Draft *draft, const JsonNode *root, const char *line)
{
    g_autofree char *escaped = call_pattern_of_line(line);
    g_autoptr(GString) pattern = g_string_new(NULL);
    json_append_string(pattern, escaped);

    g_autofree char *group =
        g_strdup_printf("{\"action\": \"allow\", \"patterns\": [%s]}", pattern->str);
    const JsonNode *calls = reader_find_member(root, "calls");
    const JsonNode *groups = calls ? reader_find_member(calls, "groups") : NULL;
    const JsonNode *first = first_entry(groups);
    if (!calls) {
        g_autofree char *member =
            g_strdup_printf("\"calls\": {\"groups\": [\n" INDENT "%s\n]}", group);
        append_item(draft, root, member);
    } else if (!first) {
        append_entry(draft, calls, "groups", group);
    } else if (reader_is_word(reader_find_member(first, "action"), "allow")) {
        append_entry(draft, first, "patterns", pattern->str);
    } else {
        prepend_entry(draft, groups, group);
    }
}

/* Not an entry of "read" or "write": those give more than was asked, or take the rest away. */
static void add_scope(Draft *draft, const JsonNode *root, const WeirQuestion *question,
                      const Composition *how)
{
    const Rule rule = {
        question->whole_folder ? RULE_SCOPE : RULE_PATH,
        .path = (char *)(question->whole_folder ? question->folder : question->target),
        .keep = ~0U,
        .grant = question->rights,
    };
    g_autofree char *entry = compose_scope(&rule, how);

    append_entry(draft, root, "scopes", entry);
}

static void add_address(Draft *draft, const JsonNode *root, const WeirQuestion *question,
                        const Composition *how)
{
    bool serves = g_str_equal(question->action, "bind") || g_str_equal(question->action, "listen");
    bool is_unix = strchr("/@", *question->target);
    g_autofree char *entry = compose_address(question->target, how);

    append_entry(draft, root, serves && !is_unix ? "listen" : "connect", entry);
}

GBytes *amend_policy(const char *path, GBytes *bytes, const WeirQuestion *question,
                     WeirError **error)
{
    if (!g_utf8_validate(question->whole_folder ? question->folder : question->target, -1, NULL)) {
        error_set(error, WEIR_STEP_WRITE, path, 0, "JSON cannot hold a name that is not UTF-8");
        return NULL;
    }

    g_autofree char *text = json_file_text(path, "policy", bytes, error);
    g_autoptr(JsonNode) root = text ? json_tree_parse(path, text, error) : NULL;
    if (!root)
        return NULL;

    g_autofree char *base = policy_file_base(path);
    const Composition how = {.base = base, .cwd = base, .is_resolved = true};
    Draft draft = {text, g_string_new(text)};
    if (g_str_equal(question->action, "call"))
        add_call(&draft, root, question->target);
    else if (question->rights)
        add_scope(&draft, root, question, &how);
    else
        add_address(&draft, root, question, &how);

    size_t mark_bytes = g_bytes_get_size(bytes) - strlen(text);
    g_string_prepend_len(draft.out, g_bytes_get_data(bytes, NULL), (gssize)mark_bytes);

    g_autoptr(GBytes) amended = g_string_free_to_bytes(draft.out);
    g_autoptr(WeirPolicy) trial = weir_policy_new();
    return policy_load_bytes(trial, path, amended, error) ? g_steal_pointer(&amended) : NULL;
}
