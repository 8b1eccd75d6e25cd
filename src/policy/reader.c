#include "policy/reader.h"

#include <string.h>

#include "policy/expand.h"
#include "policy/nearest.h"

enum { MOST_KEYS = 24, SHOWN_BYTES = 60 };

bool reader_fail(Reader *reader, const JsonNode *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    reader->place.at = node->at;
    return scan_fail(&reader->place, what);
}

static char *show(const JsonNode *node)
{
    g_autofree char *start = g_strndup(json_tree_text(node), SHOWN_BYTES);

    return weir_printable(start);
}

bool reader_expect(Reader *reader, const JsonNode *node, json_type type, const char *what)
{
    static const char *const found[] = {
        [json_type_null] = "null",        [json_type_boolean] = "true or false",
        [json_type_double] = "a number",  [json_type_int] = "a number",
        [json_type_object] = "an object", [json_type_array] = "a list",
        [json_type_string] = "a string",
    };

    return node->type == type ||
           reader_fail(reader, node, "expected %s, found %s", what, found[node->type]);
}

bool reader_is_word(const JsonNode *node, const char *word)
{
    g_autofree char *typed = g_strdelimit(g_strdup(json_tree_text(node)), "-", '_');
    g_autofree char *known = g_strdelimit(g_strdup(word), "-", '_');

    return g_ascii_strcasecmp(g_strstrip(typed), known) == 0;
}

int reader_find_word(Reader *reader, const JsonNode *node, const char *what,
                     const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (reader_is_word(node, words[i]))
            return i;
    }

    bool is_close = false;
    const char *nearest = nearest_word(json_tree_text(node), words, &is_close);
    g_autofree char *typed = show(node);
    g_autofree char *all = g_strjoinv(", ", (char **)words);
    if (is_close)
        reader_fail(reader, node, "unknown %s \"%s\"; did you mean \"%s\"?", what, typed, nearest);
    else
        reader_fail(reader, node, "unknown %s \"%s\"; the nearest is \"%s\", of: %s", what, typed,
                    nearest, all);
    return -1;
}

bool reader_take_member(Reader *reader, const JsonNode *value, const Key *key)
{
    if (!key->is_list || value->type != json_type_array)
        return key->read(reader, value);
    for (guint i = 0; i < value->items->len; i++) {
        if (!key->read(reader, value->items->pdata[i]))
            return false;
    }
    return true;
}

bool reader_take_object(Reader *reader, const JsonNode *object, const Key *keys)
{
    const char *names[MOST_KEYS] = {0};
    size_t seen_on_line[MOST_KEYS] = {0};

    if (!reader_expect(reader, object, json_type_object, "an object"))
        return false;
    for (size_t i = 0; keys[i].name; i++)
        names[i] = keys[i].name;
    for (guint i = 0; i < object->items->len; i++) {
        const JsonNode *value = object->items->pdata[i];
        int index = reader_find_word(reader, value->key, "key", names);
        if (index < 0)
            return false;
        if (seen_on_line[index])
            return reader_fail(reader, value->key,
                               "the key \"%s\" appears twice; the first is on line %zu",
                               names[index], seen_on_line[index]);
        seen_on_line[index] = value->key->line;
        if (!reader_take_member(reader, value, &keys[index]))
            return false;
    }
    return true;
}

bool reader_take_flag(Reader *reader, const JsonNode *value, gboolean *flag)
{
    *flag = json_object_get_boolean(value->scalar);
    return reader_expect(reader, value, json_type_boolean, "true or false");
}

bool reader_expect_text(Reader *reader, const JsonNode *value, const char *what)
{
    return reader_expect(reader, value, json_type_string, what) &&
           (*json_tree_text(value) || reader_fail(reader, value, "expected %s, found \"\"", what));
}

char *reader_take_expanded(Reader *reader, const JsonNode *value, const char *what)
{
    if (!reader_expect_text(reader, value, what))
        return NULL;

    g_autofree char *problem = NULL;
    char *text = expand_text(json_tree_text(value), &problem);
    if (!text)
        reader_fail(reader, value, "%s", problem);
    return text;
}

char *reader_from_base(const Reader *reader, const char *path)
{
    return *path == '/' ? g_strdup(path) : g_build_filename(reader->base, path, NULL);
}

char *reader_origin(const Reader *reader, const char *key, const JsonNode *value)
{
    g_autofree char *shown = weir_printable(json_tree_text(value));

    return g_strdup_printf("%s:%zu: %s \"%s\"", reader->name, value->line, key, shown);
}

bool reader_expect_hex(Reader *reader, const JsonNode *value, size_t digits)
{
    const char *text = json_tree_text(value);

    return (value->type == json_type_string && strlen(text) == digits &&
            strspn(text, G_CSET_DIGITS "abcdefABCDEF") == digits) ||
           reader_fail(reader, value, "expected a string of %zu hexadecimal digits", digits);
}

const JsonNode *reader_find_member(const JsonNode *object, const char *key)
{
    for (guint i = 0; object->type == json_type_object && i < object->items->len; i++) {
        const JsonNode *value = object->items->pdata[i];
        if (reader_is_word(value->key, key))
            return value;
    }
    return NULL;
}
