#include "policy/json_tree.h"

#include <string.h>

typedef struct {
    JsonScan scan;
    const char *counted; /* line is that of this place */
    size_t line;
} Parser;

void json_tree_free(JsonNode *node)
{
    if (!node)
        return;
    json_object_put(node->scalar);
    g_clear_pointer(&node->items, g_ptr_array_unref);
    json_tree_free(node->key);
    g_free(node);
}

const char *json_tree_text(const JsonNode *node)
{
    return node->scalar ? json_object_get_string(node->scalar) : "";
}

static JsonNode *start_node(Parser *parser)
{
    JsonNode *node = g_new0(JsonNode, 1);

    scan_skip_blanks(&parser->scan);
    for (; parser->counted < parser->scan.at; parser->counted++)
        parser->line += *parser->counted == '\n';
    node->at = parser->scan.at;
    node->line = parser->line;
    return node;
}

/* json-c goes on over the blanks and comments that follow. */
static const char *end_of_scalar(const char *start)
{
    if (*start != '"' && *start != '\'')
        return start + strcspn(start, JSON_BLANKS ",]}/");

    const char *at = start + 1;
    while (*at && *at != *start)
        at += *at == '\\' && at[1] ? 2 : 1;
    return at + (*at != '\0');
}

static bool take_scalar(Parser *parser, JsonNode *node, bool (*take)(JsonScan *, json_object **))
{
    const JsonScan before = parser->scan;
    if (!take(&parser->scan, &node->scalar))
        return false;

    /* JSON has one kind of number, so 1.0 is 1. */
    double number = json_object_get_double(node->scalar);
    if (json_object_is_type(node->scalar, json_type_double) && number >= 0 &&
        number < (double)INT64_MAX && number == (double)(int64_t)number) {
        json_object_put(node->scalar);
        node->scalar = json_object_new_int64((int64_t)number);
    }
    node->end = end_of_scalar(node->at);
    node->type = json_object_get_type(node->scalar);
    return (size_t)json_object_get_string_len(node->scalar) <= strlen(json_tree_text(node)) ||
           scan_fail(&before, "a string cannot hold \\u0000");
}

static bool take_node(Parser *parser, JsonNode *node, int depth);

static bool take_item(Parser *parser, JsonNode *parent, int depth)
{
    g_autoptr(JsonNode) key = parent->type == json_type_object ? start_node(parser) : NULL;
    if (key && !(take_scalar(parser, key, scan_name) && scan_colon(&parser->scan)))
        return false;

    JsonNode *item = start_node(parser);
    item->key = g_steal_pointer(&key);
    g_ptr_array_add(parent->items, item);
    return take_node(parser, item, depth + 1);
}

static bool take_node(Parser *parser, JsonNode *node, int depth)
{
    JsonScan *scan = &parser->scan;
    if (*scan->at != '{' && *scan->at != '[')
        return take_scalar(parser, node, scan_value);
    if (depth == JSON_MAX_NESTING) {
        g_autofree char *problem =
            g_strdup_printf("a value nests deeper than the limit of %d levels", depth);
        return scan_fail(scan, problem);
    }

    char closing = *scan->at++ == '{' ? '}' : ']';
    node->type = closing == '}' ? json_type_object : json_type_array;
    node->items = g_ptr_array_new_with_free_func((GDestroyNotify)json_tree_free);
    while (!scan_mark(scan, closing)) {
        if (!take_item(parser, node, depth) || !scan_separator(scan, closing))
            return false;
    }
    node->end = scan->at;
    return true;
}

JsonNode *json_tree_parse_start(const char *path, const char *text, bool *has_more,
                                WeirError **error)
{
    g_autoptr(json_tokener) tokener = json_tokener_new();
    Parser parser = {{path, text, text, strchr(text, '\0'), tokener, .error = error}, text, 1};
    g_autoptr(JsonNode) root = start_node(&parser);

    if (*root->at != '{') {
        scan_fail(&parser.scan, "expected a JSON object");
        return NULL;
    }
    if (!take_node(&parser, root, 0))
        return NULL;
    if (has_more) {
        scan_skip_blanks(&parser.scan);
        *has_more = parser.scan.at < parser.scan.end;
    }
    return has_more || scan_end(&parser.scan) ? g_steal_pointer(&root) : NULL;
}

JsonNode *json_tree_parse(const char *path, const char *text, WeirError **error)
{
    return json_tree_parse_start(path, text, NULL, error);
}
