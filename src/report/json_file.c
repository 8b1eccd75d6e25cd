/* json-c's tree is about ten times the size of its text. So this steps over the punctuation of the
 * outer object and its long lists, and gives json-c one value at a time. */
#include "report/json_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "report/error.h"

enum {
    MAX_FILE_MIB = 4096,
    MAX_VALUE_MIB = 64, /* above the longest command line, however it is escaped */
    MAX_NESTING = 32,
    CHUNK_BYTES = 64 * 1024,
};
#define BYTE_ORDER_MARK "\uFEFF"
#define BLANKS " \t\r\n"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

typedef struct {
    const char *path;
    const char *text;
    const char *at;
    const char *end;
    json_tokener *tokener;
    WeirError **error;
} Parser;

static bool fail(const Parser *parser, const char *what)
{
    size_t line = 1;
    const char *line_start = parser->text;

    for (const char *byte = parser->text; byte < parser->at; byte++) {
        if (*byte == '\n') {
            line++;
            line_start = byte + 1;
        }
    }
    return error_set(parser->error, WEIR_STEP_READ, parser->path, 0, "line %zu, column %ld: %s",
                     line, g_utf8_pointer_to_offset(line_start, parser->at) + 1,
                     parser->at == parser->end ? "the JSON ends too early" : what);
}

/* Lets a large or endless file of something else be refused by its beginning. */
static bool could_be_json(const GString *text)
{
    char first = text->str[strspn(text->str, BYTE_ORDER_MARK BLANKS)];

    return strchr("{/", first) != NULL;
}

static bool read_bytes(const char *path, GString *text, WeirError **error)
{
    const size_t limit = (size_t)MAX_FILE_MIB << 20;
    g_autoptr(FILE) stream = fopen(path, "re");
    struct stat status;
    if (!stream || fstat(fileno(stream), &status) != 0)
        return error_set(error, WEIR_STEP_READ, path, errno, "cannot read");

    g_autofree char *chunk = g_malloc(CHUNK_BYTES);
    while (MAX((size_t)status.st_size, text->len) <= limit) {
        size_t length = fread(chunk, 1, CHUNK_BYTES, stream);
        if (ferror(stream))
            return error_set(error, WEIR_STEP_READ, path, errno, "cannot read");
        g_string_append_len(text, chunk, (gssize)length);
        if (length == 0 || memchr(chunk, '\0', length))
            return true;
        if (text->len == length && !could_be_json(text))
            return error_set(error, WEIR_STEP_READ, path, 0,
                             "not a JSON report: it does not begin with '{'");
    }
    return error_set(error, WEIR_STEP_READ, path, 0, "larger than the limit of %d MiB",
                     MAX_FILE_MIB);
}

char *json_file_read(const char *path, WeirError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!read_bytes(path, text, error))
        return NULL;
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));

    Parser parser = {.path = path, .text = text->str, .error = error};
    if (!g_utf8_validate_len(text->str, text->len, &parser.at))
        fail(&parser, "not UTF-8 text, as a JSON report must be");
    else if (strspn(text->str, BLANKS) == text->len)
        error_set(error, WEIR_STEP_READ, path, 0, "the file is empty");
    else
        return g_string_free(g_steal_pointer(&text), false);
    return NULL;
}

static void skip_blanks_and_comments(Parser *parser)
{
    for (;;) {
        const char *at = parser->at += strspn(parser->at, BLANKS);
        size_t left = (size_t)(parser->end - at);
        const char *closing;

        if (at[0] == '/' && at[1] == '/')
            parser->at = strchrnul(at, '\n');
        else if (at[0] == '/' && at[1] == '*' && (closing = memmem(at + 2, left - 2, "*/", 2)))
            parser->at = closing + 2;
        else
            return;
    }
}

static bool take_mark(Parser *parser, char mark)
{
    skip_blanks_and_comments(parser);
    if (*parser->at != mark)
        return false;
    parser->at++;
    return true;
}

/* *value is NULL for a JSON null. */
static bool take_value(Parser *parser, json_object **value)
{
    int length = (int)MIN(parser->end - parser->at, MAX_VALUE_MIB << 20);

    json_tokener_reset(parser->tokener);
    *value = json_tokener_parse_ex(parser->tokener, parser->at, length);

    enum json_tokener_error fault = json_tokener_get_error(parser->tokener);
    g_autofree char *problem = NULL;
    if (fault == json_tokener_continue && parser->at + length < parser->end) {
        problem = g_strdup_printf("a value is larger than the limit of %d MiB", MAX_VALUE_MIB);
        return fail(parser, problem);
    }
    parser->at += json_tokener_get_parse_end(parser->tokener);
    if (fault == json_tokener_error_depth)
        problem = g_strdup_printf("a value nests deeper than the limit of %d levels", MAX_NESTING);
    else if (fault != json_tokener_success)
        problem = g_strconcat("not valid JSON: ", json_tokener_error_desc(fault), NULL);
    return !problem || fail(parser, problem);
}

/* What follows an item: a comma, or else the closing mark, which is left for the caller. */
static bool take_separator(Parser *parser, char closing)
{
    return take_mark(parser, ',') || *parser->at == closing ||
           fail(parser, closing == ']' ? "not valid JSON: expected ',' or ']'"
                                       : "not valid JSON: expected ',' or '}'");
}

static bool take_entries(Parser *parser, json_object *root, const char *key, const JsonLists *lists)
{
    for (size_t index = 0; !take_mark(parser, ']'); index++) {
        g_autoptr(json_object) entry = NULL;
        if (!take_value(parser, &entry) || !take_separator(parser, ']'))
            return false;
        lists->take(root, key, index, entry, lists->data);
    }
    return true;
}

static bool take_member(Parser *parser, json_object *root, const JsonLists *lists)
{
    const Parser at_name = *parser;
    g_autoptr(json_object) name = NULL;
    if (*parser->at != '"')
        return fail(parser, "not valid JSON: expected a name in double quotes");
    if (!take_value(parser, &name))
        return false;

    const char *key = json_object_get_string(name);
    if (json_object_object_get_ex(root, key, NULL))
        return fail(&at_name, "this field appears twice");
    if (!take_mark(parser, ':'))
        return fail(parser, "not valid JSON: expected ':'");

    if (g_strv_contains(lists->keys, key) && take_mark(parser, '[')) {
        json_object_object_add(root, key, json_object_new_array());
        return take_entries(parser, root, key, lists);
    }

    json_object *value;
    if (!take_value(parser, &value))
        return false;
    json_object_object_add(root, key, value);
    return true;
}

static bool take_document(Parser *parser, json_object *root, const JsonLists *lists)
{
    if (!take_mark(parser, '{'))
        return fail(parser, "expected a JSON object");
    while (!take_mark(parser, '}')) {
        if (!take_member(parser, root, lists) || !take_separator(parser, '}'))
            return false;
    }
    skip_blanks_and_comments(parser);
    return parser->at == parser->end || fail(parser, "more text follows the JSON object");
}

json_object *json_file_parse(const char *path, const char *text, const JsonLists *lists,
                             WeirError **error)
{
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_NESTING);
    g_autoptr(json_object) root = json_object_new_object();
    Parser parser = {path, text, text, strchr(text, '\0'), tokener, error};

    return take_document(&parser, root, lists) ? g_steal_pointer(&root) : NULL;
}
