/* json-c's tree is about ten times the size of its text. So this steps over the punctuation of the
 * outer object and its long lists, and gives json-c one value at a time. */
#include "report/json_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "report/error.h"

enum { CHUNK_BYTES = 64 * 1024 };
#define BYTE_ORDER_MARK "\uFEFF"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* Lets a large or endless file of something else be refused by its beginning. */
static bool could_be_json(const GString *text)
{
    char first = text->str[strspn(text->str, BYTE_ORDER_MARK JSON_BLANKS)];

    return strchr("{/", first) != NULL;
}

static bool refuse_other(const char *path, const char *kind, WeirError **error)
{
    return error_set(error, WEIR_STEP_READ, path, 0, "not a JSON %s: it does not begin with '{'",
                     kind);
}

static bool read_bytes(const char *path, const char *kind, int limit_mib, GString *text,
                       WeirError **error)
{
    const size_t limit = (size_t)limit_mib << 20;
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
            return refuse_other(path, kind, error);
    }
    return error_set(error, WEIR_STEP_READ, path, 0, "larger than the limit of %d MiB", limit_mib);
}

static bool check_text(const char *path, const char *kind, GString *text, WeirError **error)
{
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));

    g_autofree char *not_text = g_strdup_printf("not UTF-8 text, as a JSON %s must be", kind);
    JsonScan scan = {.path = path, .text = text->str, .error = error};
    if (!g_utf8_validate_len(text->str, text->len, &scan.at))
        scan_fail(&scan, not_text);
    else if (strspn(text->str, JSON_BLANKS) == text->len)
        error_set(error, WEIR_STEP_READ, path, 0, "the file is empty");
    else
        return true;
    return false;
}

char *json_file_read(const char *path, const char *kind, int limit_mib, WeirError **error)
{
    GString *text = g_string_new(NULL);
    bool valid =
        read_bytes(path, kind, limit_mib, text, error) && check_text(path, kind, text, error);

    return g_string_free(text, !valid);
}

char *json_file_text(const char *path, const char *kind, GBytes *bytes, WeirError **error)
{
    GString *text =
        g_string_new_len(g_bytes_get_data(bytes, NULL), (gssize)g_bytes_get_size(bytes));
    bool is_other = strlen(text->str) == text->len && !could_be_json(text);
    bool valid = is_other ? refuse_other(path, kind, error) : check_text(path, kind, text, error);

    return g_string_free(text, !valid);
}

static bool take_members(JsonScan *scan, json_object *root, const JsonLists *lists);

static bool scan_entry(JsonScan *scan, const JsonLists *its_lists, json_object **entry)
{
    if (!its_lists || !scan_mark(scan, '{'))
        return scan_value(scan, entry);
    *entry = json_object_new_object();
    return take_members(scan, *entry, its_lists);
}

static bool take_entries(JsonScan *scan, json_object *root, const char *key, const JsonLists *lists)
{
    for (size_t index = 0; !scan_mark(scan, ']'); index++) {
        g_autoptr(json_object) entry = NULL;
        size_t kept = scan->kept;
        const JsonLists *inner = lists->enter ? lists->enter(root, key, index, lists->data) : NULL;
        if (!scan_entry(scan, inner, &entry) || !scan_separator(scan, ']'))
            return false;
        lists->take(root, key, index, entry, lists->data);
        scan->kept = kept;
    }
    return true;
}

static bool take_member(JsonScan *scan, json_object *root, const JsonLists *lists)
{
    const JsonScan at_name = *scan;
    g_autoptr(json_object) name = NULL;
    if (!scan_name(scan, &name))
        return false;

    const char *key = json_object_get_string(name);
    if (json_object_object_get_ex(root, key, NULL))
        return scan_fail(&at_name, "this field appears twice");
    if (!scan_colon(scan))
        return false;

    if (g_strv_contains(lists->keys, key) && scan_mark(scan, '[')) {
        json_object_object_add(root, key, json_object_new_array());
        return take_entries(scan, root, key, lists);
    }

    json_object *value;
    if (!scan_value(scan, &value))
        return false;
    json_object_object_add(root, key, value);
    return true;
}

static bool take_members(JsonScan *scan, json_object *root, const JsonLists *lists)
{
    while (!scan_mark(scan, '}')) {
        if (!take_member(scan, root, lists) || !scan_separator(scan, '}'))
            return false;
    }
    return true;
}

static bool take_document(JsonScan *scan, json_object *root, const JsonLists *lists)
{
    if (!scan_mark(scan, '{'))
        return scan_fail(scan, "expected a JSON object");
    return take_members(scan, root, lists) && scan_end(scan);
}

json_object *json_file_parse(const char *path, const char *text, const JsonLists *lists,
                             WeirError **error)
{
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(JSON_MAX_NESTING);
    g_autoptr(json_object) root = json_object_new_object();
    JsonScan scan = {path,
                     text,
                     text,
                     strchr(text, '\0'),
                     tokener,
                     .error = error,
                     .most_tree_mib = lists->most_tree_mib};

    return take_document(&scan, root, lists) ? g_steal_pointer(&root) : NULL;
}
