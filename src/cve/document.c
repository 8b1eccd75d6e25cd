#include "cve/document.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "report/error.h"
#include "report/forms.h"
#include "report/replace.h"

#define BYTE_ORDER_MARK "\uFEFF"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

static bool read_bytes(const char *path, int limit_mib, GString *text, WeirError **error)
{
    const size_t limit = (size_t)limit_mib << 20;
    g_autoptr(FILE) stream = fopen(path, "re");
    struct stat status;
    char chunk[16 * 1024];

    if (!stream || fstat(fileno(stream), &status) != 0)
        return error_set(error, WEIR_STEP_READ, path, errno, "cannot read");
    while (MAX((size_t)status.st_size, text->len) <= limit) {
        size_t length = fread(chunk, 1, sizeof chunk, stream);
        if (ferror(stream))
            return error_set(error, WEIR_STEP_READ, path, errno, "cannot read");
        if (memchr(chunk, '\0', length))
            return error_set(error, WEIR_STEP_READ, path, 0, "not UTF-8 text, as JSON must be");
        g_string_append_len(text, chunk, (gssize)length);
        if (feof(stream))
            return true;
    }
    return error_set(error, WEIR_STEP_READ, path, 0, "larger than the limit of %d MiB", limit_mib);
}

char *document_text(const char *path, int limit_mib, WeirError **error)
{
    GString *text = g_string_new(NULL);
    bool read = read_bytes(path, limit_mib, text, error);

    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    return g_string_free(text, !read);
}

static bool begin_scan(JsonScan *scan)
{
    scan->end = strchr(scan->text, '\0');
    if (!g_utf8_validate(scan->text, -1, &scan->at))
        return scan_fail(scan, "not UTF-8 text, as JSON must be");
    scan->at = scan->text;
    scan_skip_blanks(scan);
    if (scan->at == scan->end)
        return error_set(scan->error, WEIR_STEP_READ, scan->path, 0, "it is empty");
    return strchr("{[", *scan->at) || scan_fail(scan, "not JSON: expected '{' or '['");
}

json_object *document_parse(const char *name, const char *text, WeirError **error)
{
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(JSON_MAX_NESTING);
    g_autoptr(json_object) root = NULL;
    JsonScan scan = {.path = name, .text = text, .tokener = tokener, .error = error};

    return begin_scan(&scan) && scan_value(&scan, &root) && scan_end(&scan) ? g_steal_pointer(&root)
                                                                            : NULL;
}

json_object *document_read(const char *path, WeirError **error)
{
    g_autofree char *text = document_text(path, DOCUMENT_MIB, error);

    return text ? document_parse(path, text, error) : NULL;
}

json_object *document_read_found(const char *path, WeirError **error)
{
    struct stat status;

    if (stat(path, &status) != 0 || S_ISREG(status.st_mode))
        return document_read(path, error);
    error_set(error, WEIR_STEP_READ, path, 0,
              S_ISDIR(status.st_mode) ? "a folder, not a file" : "not a regular file");
    return NULL;
}

bool document_read_list(const char *path, ItemReader *take, void *data, WeirError **error)
{
    g_autofree char *text = document_text(path, EXPORT_MIB, error);
    g_autoptr(json_tokener) tokener = json_tokener_new_ex(JSON_MAX_NESTING);
    JsonScan scan = {.path = path, .text = text, .tokener = tokener, .error = error};

    if (!text || !begin_scan(&scan))
        return false;
    if (!scan_mark(&scan, '['))
        return scan_fail(&scan, "expected a list");
    for (size_t index = 0; !scan_mark(&scan, ']'); index++) {
        g_autoptr(json_object) item = NULL;
        if (!scan_value(&scan, &item) || !scan_separator(&scan, ']'))
            return false;
        take(item, index, data);
    }
    return scan_end(&scan);
}

GPtrArray *document_list_folder(const char *folder, WeirError **error)
{
    DIR *directory = opendir(folder);
    if (!directory) {
        error_set(error, WEIR_STEP_READ, folder, errno, "cannot list");
        return NULL;
    }

    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    for (const struct dirent *item; (item = readdir(directory));) {
        if (!g_str_equal(item->d_name, ".") && !g_str_equal(item->d_name, ".."))
            g_ptr_array_add(paths, g_build_filename(folder, item->d_name, NULL));
    }
    closedir(directory);
    g_ptr_array_sort(paths, compare_texts);
    return paths;
}

static void break_line(GString *out, int depth)
{
    if (depth != COMPACT)
        g_string_append_printf(out, "\n%*s", 2 * depth, "");
}

static void append_members(GString *out, json_object *value, int depth)
{
    int inner = depth == COMPACT ? COMPACT : depth + 1;
    size_t count = 0;

    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, key, member)
        {
            g_string_append(out, count++ ? "," : "");
            break_line(out, inner);
            json_append_string(out, key);
            g_string_append(out, depth == COMPACT ? ":" : ": ");
            document_append(out, member, inner);
        }
    }
    FOR_ITEMS (item, value) {
        g_string_append(out, count++ ? "," : "");
        break_line(out, inner);
        document_append(out, item, inner);
    }
    if (count)
        break_line(out, depth);
}

void document_append(GString *out, json_object *value, int depth)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    json_type type = json_object_get_type(value);

    if (type == json_type_object || type == json_type_array) {
        g_string_append_c(out, type == json_type_object ? '{' : '[');
        append_members(out, value, depth);
        g_string_append_c(out, type == json_type_object ? '}' : ']');
    } else if (type == json_type_string) {
        json_append_string(out, as_text(value));
    } else if (type == json_type_boolean) {
        g_string_append(out, json_object_get_boolean(value) ? "true" : "false");
    } else if (type == json_type_int) {
        g_string_append_printf(out, "%" PRId64, json_object_get_int64(value));
    } else if (is_number(value)) {
        g_string_append(
            out, g_ascii_formatd(digits, sizeof digits, "%.15g", json_object_get_double(value)));
    } else {
        g_string_append(out, "null");
    }
}

static void write_text(FILE *stream, const void *data)
{
    const GString *text = data;

    fwrite(text->str, 1, text->len, stream);
}

bool document_save_text(const char *path, const GString *text, WeirError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, ACCESSPERMS) != 0)
        return error_set(error, WEIR_STEP_WRITE, folder, errno, "cannot make this folder");
    return replace_file(path, write_text, text, error);
}

bool document_save(const char *path, json_object *value, int depth, WeirError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    document_append(text, value, depth);
    g_string_append(text, depth == COMPACT ? "" : "\n");
    return document_save_text(path, text, error);
}

json_object *get(json_object *object, const char *key)
{
    return json_object_object_get(object, key);
}

const char *as_text(json_object *value)
{
    return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

const char *get_text(json_object *object, const char *key)
{
    return as_text(get(object, key));
}

/* json-c also reads NaN and Infinity. */
bool is_number(json_object *value)
{
    return json_object_is_type(value, json_type_int) ||
           (json_object_is_type(value, json_type_double) &&
            __builtin_isfinite(json_object_get_double(value)));
}

double get_number(json_object *object, const char *key, double absent)
{
    json_object *value = get(object, key);

    return is_number(value) ? json_object_get_double(value) : absent;
}

size_t length_of(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

json_object *item_of(json_object *list, size_t index)
{
    return index < length_of(list) ? json_object_array_get_idx(list, index) : NULL;
}

json_object *put(json_object *parent, const char *key, json_object *value)
{
    if (key)
        json_object_object_add(parent, key, value);
    else
        json_object_array_add(parent, value);
    return value;
}

json_object *put_object(json_object *parent, const char *key)
{
    return put(parent, key, json_object_new_object());
}

json_object *put_list(json_object *parent, const char *key)
{
    return put(parent, key, json_object_new_array_ext(1));
}

void put_text(json_object *parent, const char *key, const char *text)
{
    if (text)
        put(parent, key, json_object_new_string(text));
}

void put_number(json_object *parent, const char *key, double number)
{
    put(parent, key, json_object_new_double(number));
}

void put_flag(json_object *parent, const char *key, bool flag)
{
    put(parent, key, json_object_new_boolean(flag));
}

int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *shown(const char *text)
{
    g_autofree char *printable = weir_printable(text);

    return g_intern_string(printable);
}
