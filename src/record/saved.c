#include "record/saved.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "record/capture.h"
#include "report/forms.h"
#include "sandbox/descriptor.h"
#include "sandbox/temporary.h"

#define LOG CAPTURE_KEPT "/" KEPT_LOG

typedef struct {
    char *path;
    struct stat status;
    char *target;
    char *data;
    const char *left_out;
    GStrv entries;
    GSList *spellings;
} Path;

typedef struct {
    Saved *saved;
    Store *store;
    GHashTable *by_path;
    GHashTable *hashed; /* the name in files/ of each copy, by its number */
} Collector;

static void free_path(void *data)
{
    Path *path = data;

    g_free(path->path);
    g_free(path->target);
    g_free(path->data);
    g_strfreev(path->entries);
    g_slist_free_full(path->spellings, g_free);
    g_free(path);
}

static char *file_of_copy(Collector *self, int64_t number)
{
    void *key = GSIZE_TO_POINTER(number);

    if (number <= 0)
        return NULL;
    if (!g_hash_table_contains(self->hashed, key)) {
        g_autofree char *name = g_strdup_printf(CAPTURE_KEPT "/%" PRId64, number);
        g_hash_table_insert(self->hashed, key, store_by_hash(self->store, name, "files"));
    }
    return g_strdup(g_hash_table_lookup(self->hashed, key));
}

static void take_content(Collector *self, Path *path, int64_t copy)
{
    Saved *saved = self->saved;

    g_free(path->data);
    path->data = file_of_copy(self, copy);
    if (copy > 0) {
        saved->file_count++;
        saved->file_bytes += path->status.st_size;
    } else if (copy == KEPT_TOO_LARGE) {
        path->left_out = "too large";
        g_ptr_array_add(saved->too_large, path->path);
    } else {
        path->left_out = copy == KEPT_EXCLUDED ? "excluded" : "unreadable";
    }
}

static void take_about_path(Collector *self, const KeptRecord *record, char **strings)
{
    Path *path = g_hash_table_lookup(self->by_path, strings[0]);

    if (!path && record->kind == KEPT_PATH) {
        path = g_new(Path, 1);
        *path = (Path){g_strdup(strings[0]), record->status, .target = g_strdup(strings[1])};
        g_ptr_array_add(self->saved->paths, path);
        g_hash_table_insert(self->by_path, path->path, path);
    } else if (path && record->kind == KEPT_CONTENT) {
        take_content(self, path, record->value);
    } else if (path && record->kind == KEPT_LISTING && !path->entries) {
        path->entries = g_strdupv(strings + 1);
    } else if (path && record->kind == KEPT_ALIAS && strings[1]) {
        path->spellings = g_slist_prepend(path->spellings, g_strdup(strings[1]));
    }
}

static void take_stream(Saved *saved, const KeptRecord *record, char **strings)
{
    for (size_t i = 0; i < G_N_ELEMENTS(saved->streams); i++) {
        if (!saved->streams[i].kind) {
            saved->streams[i] = (SavedStream){*record, g_strdup(strings[0]), g_strdup(strings[1])};
            return;
        }
    }
}

static void take_record(Collector *self, const KeptRecord *record, char **strings)
{
    Saved *saved = self->saved;

    if (record->kind < KEPT_PROGRAM && strings[0]) {
        take_about_path(self, record, strings);
    } else if (record->kind == KEPT_PROGRAM && !saved->program && strings[0] && strings[1]) {
        saved->program = g_strdup(strings[0]);
        saved->cwd = g_strdup(strings[1]);
        saved->umask = record->value;
    } else if (record->kind == KEPT_ARGUMENTS) {
        g_strfreev(saved->argv);
        saved->argv = g_strdupv(strings);
        saved->added_arguments = MIN((uint64_t)record->value, g_strv_length(strings));
    } else if (record->kind == KEPT_ENVIRONMENT) {
        g_strfreev(saved->environment);
        saved->environment = g_strdupv(strings);
        saved->parent_pid = record->value;
    } else if (record->kind == KEPT_STREAM && strings[0]) {
        take_stream(saved, record, strings);
    } else if (record->kind == KEPT_STDIN && !saved->stdin_data) {
        saved->stdin_data = file_of_copy(self, record->value);
        if (record->value == KEPT_TOO_LARGE)
            g_ptr_array_add(saved->too_large, "stdin");
    }
}

static bool take_next(Collector *self, FILE *log)
{
    KeptRecord record;
    if (fread(&record, sizeof record, 1, log) != 1)
        return false;

    g_autofree char *text = g_try_malloc0(record.text_size + (size_t)1);
    if (!text || fread(text, 1, record.text_size, log) != record.text_size)
        return false;

    g_autoptr(GPtrArray) strings = g_ptr_array_new_null_terminated(1, NULL, true);
    for (char *next = text; next < text + record.text_size; next += strlen(next) + 1)
        g_ptr_array_add(strings, next);
    take_record(self, &record, (char **)strings->pdata);
    return true;
}

Saved *saved_collect(Store *store)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) hashed = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *piped = store_path(store, CAPTURE_STDIN);
    Saved *saved = g_new(Saved, 1);
    Collector collector = {saved, store, by_path, hashed};
    int fd = store_open(store, LOG, O_RDONLY);
    FILE *log = fd < 0 ? NULL : fdopen(fd, "r");
    int failure = EIO;

    *saved = (Saved){
        .argv = g_new0(char *, 1),
        .environment = g_new0(char *, 1),
        .paths = g_ptr_array_new_with_free_func(free_path),
        .too_large = g_ptr_array_new(),
    };
    if (log && fread(&failure, sizeof failure, 1, log) == 1 && !failure) {
        while (take_next(&collector, log))
            continue;
    } else {
        errno = failure;
        store_fail(store, "files");
    }
    if (log)
        fclose(log);
    if (!saved->stdin_data && access(piped, F_OK) == 0)
        saved->stdin_data = store_by_hash(store, CAPTURE_STDIN, "files");
    temporary_remove_and_free(store_path(store, CAPTURE_KEPT));
    return saved;
}

void saved_free(Saved *saved)
{
    g_free(saved->program);
    g_free(saved->cwd);
    g_strfreev(saved->argv);
    g_strfreev(saved->environment);
    for (size_t i = 0; i < G_N_ELEMENTS(saved->streams); i++) {
        g_free(saved->streams[i].kind);
        g_free(saved->streams[i].path);
    }
    g_free(saved->stdin_data);
    g_ptr_array_unref(saved->paths);
    g_ptr_array_unref(saved->too_large);
    g_free(saved);
}

static void put_time(GString *out, const char *key, struct timespec time)
{
    const int64_t second = 1000000000;
    int64_t seconds = CLAMP(time.tv_sec, INT64_MIN / second + 1, INT64_MAX / second - 1);

    g_string_append_printf(out, IN_ENTRY "\"%s\": %" PRId64, key, seconds * second + time.tv_nsec);
}

void saved_put_status(GString *out, const struct stat *status)
{
    g_string_append(out, IN_ENTRY "\"status\": ");
    json_put_integer(out, "{", "mode", status->st_mode);
    json_put_integer(out, IN_ENTRY, "uid", status->st_uid);
    json_put_integer(out, IN_ENTRY, "gid", status->st_gid);
    json_put_integer(out, IN_ENTRY, "size", status->st_size);
    json_put_integer(out, IN_ENTRY, "blocks", status->st_blocks);
    json_put_integer(out, IN_ENTRY, "blksize", status->st_blksize);
    json_put_integer(out, IN_ENTRY, "nlink", status->st_nlink);
    json_put_integer(out, IN_ENTRY, "dev", status->st_dev);
    json_put_integer(out, IN_ENTRY, "ino", status->st_ino);
    json_put_integer(out, IN_ENTRY, "rdev", status->st_rdev);
    put_time(out, "atime", status->st_atim);
    put_time(out, "mtime", status->st_mtim);
    put_time(out, "ctime", status->st_ctim);
    g_string_append_c(out, '}');
}

static void put_entries(GString *out, char **entries)
{
    g_string_append(out, IN_ENTRY "\"entries\": [");
    for (char **entry = entries; *entry; entry++) {
        char *rest = *entry;
        g_string_append(out, entry == entries ? "\n      " : ",\n      ");
        json_put_integer(out, "{", "type", strtoull(rest, &rest, 10));
        json_put_integer(out, IN_ENTRY, "ino", strtoull(rest, &rest, 10));
        json_put_string(out, IN_ENTRY, "name", rest + (*rest != '\0'));
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static const char *type_of(mode_t mode)
{
    if (S_ISREG(mode) || S_ISDIR(mode))
        return S_ISREG(mode) ? "file" : "directory";
    return S_ISLNK(mode) ? "link" : mode ? "special" : "absent";
}

void saved_write_inputs(const Saved *saved, Store *store)
{
    g_autoptr(GString) out = g_string_new("{\n  \"paths\": [");

    for (guint i = 0; i < saved->paths->len; i++) {
        const Path *path = saved->paths->pdata[i];
        g_string_append(out, i ? ",\n    " : "\n    ");
        json_put_string(out, "{", "path", path->path);
        json_put_string(out, IN_ENTRY, "type", type_of(path->status.st_mode));
        json_put_string(out, IN_ENTRY, "data", path->data);
        json_put_string(out, IN_ENTRY, "left_out", path->left_out);
        json_put_string(out, IN_ENTRY, "target", path->target);
        if (path->status.st_mode)
            saved_put_status(out, &path->status);
        if (path->entries)
            put_entries(out, path->entries);
        g_string_append_c(out, '}');
    }
    store_text(store, "inputs.json", g_string_append(out, "\n  ]\n}\n"));
}

static void put_file(GString *out, GHashTable *listed, const char *name, const char *data,
                     bool is_concrete)
{
    if (!g_hash_table_add(listed, (void *)name))
        return;
    g_string_append(out, g_hash_table_size(listed) > 1 ? ",\n    " : "\n    ");
    json_append_string(out, name);
    json_put_string(out, ": {", "data", data);
    g_string_append_printf(out, IN_ENTRY "\"symbolic\": %s}", is_concrete ? "false" : "true");
}

void saved_write_files(const Saved *saved, Store *store, bool is_concrete)
{
    g_autoptr(GString) out = g_string_new("{\n  \"files\": {");
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);

    for (guint i = 0; i < saved->paths->len; i++) {
        const Path *path = saved->paths->pdata[i];
        /* As in ARCUS, whose analysis could not get through a symbolic locale. */
        bool concrete = is_concrete || g_str_has_prefix(path->path, "/usr/lib/locale/");
        if (!path->data)
            continue;
        put_file(out, listed, path->path, path->data, concrete);
        for (const GSList *each = path->spellings; each; each = each->next)
            put_file(out, listed, each->data, path->data, concrete);
    }
    g_string_append(out, "\n  },\n  \"cwd\": ");
    json_append_string(out, saved->cwd);
    store_text(store, "files.json", g_string_append(out, "\n}\n"));
}
