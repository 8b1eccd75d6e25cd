#include "record/recording.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "report/error.h"
#include "report/json_fields.h"
#include "report/json_file.h"
#include "sandbox/descriptor.h"

#define MANIFEST "weir.json"
#define INPUTS "inputs.json"
#define VOCABULARY(...)                                                                            \
    &(Vocabulary)                                                                                  \
    {                                                                                              \
        (const char *const[]){__VA_ARGS__}, G_N_ELEMENTS(((const char *const[]){__VA_ARGS__}))     \
    }

enum {
    FORMAT = 1,
    MOST_MANIFEST_MIB = 64,
    MOST_INPUTS_MIB = 512,
    MOST_MANIFEST_TREE_MIB = 4, /* as much as the kernel lets arguments and environment be */
    MOST_INPUT_TREE_MIB = 1,
    MOST_IMAGES = 1 << 18,
    MOST_ENTRIES = 1 << 21,
    NANOSECONDS = 1000000000,
};

const char *const recording_json_files[] = {
    "files.json", "misc.json", "regs.json", "settings.json", "state.json", MANIFEST, INPUTS, NULL,
};

int recording_open_regular(int pin)
{
    AUTO_CLOSE int owned = pin;
    struct stat status;
    if (owned < 0 || fstat(owned, &status) < 0)
        return -1;

    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", owned);
    errno = 0;
    return S_ISREG(status.st_mode) ? open(route, O_RDONLY | O_CLOEXEC) : -1;
}

int recording_open_file(const Recording *recording, const char *name, WeirError **error)
{
    struct open_how how = {O_PATH | O_CLOEXEC, 0, RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
    int fd =
        recording_open_regular((int)syscall(SYS_openat2, recording->fd, name, &how, sizeof how));
    int number = errno;
    if (fd >= 0)
        return fd;

    g_autofree char *path = g_strconcat(recording->directory, "/", name, NULL);
    if (number == EXDEV)
        error_set(error, WEIR_STEP_READ, path, 0, "this name leads out of the recording");
    else
        error_set(error, WEIR_STEP_READ, path, number,
                  number ? "cannot read" : "not a regular file");
    return -1;
}

static bool has_file(const Recording *self, const char *name)
{
    return faccessat(self->fd, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0 || errno != ENOENT;
}

static json_object *parse(const Recording *self, const char *name, const char *path, int limit_mib,
                          const JsonLists *lists, WeirError **error)
{
    AUTO_CLOSE int fd = recording_open_file(self, name, error);
    if (fd < 0)
        return NULL;

    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autoptr(WeirError) failure = NULL;
    g_autofree char *text = json_file_read(route, "file", limit_mib, &failure);
    if (text)
        return json_file_parse(path, text, lists, error);

    const char *cause = failure->message + strlen(route);
    error_set(error, WEIR_STEP_READ, path, 0, "%s", cause + strspn(cause, ": "));
    return NULL;
}

static bool give_verdict(JsonCursor *cursor, WeirError **error)
{
    g_autoptr(WeirError) fault = g_steal_pointer(&cursor->error);
    bool is_valid = !fault;

    if (fault && error)
        *error = g_steal_pointer(&fault);
    return is_valid;
}

static bool enter_entry(JsonCursor *cursor, const char *list, size_t index, json_object *entry)
{
    cursor->object = entry;
    cursor->within = list;
    cursor->index = (gssize)index;
    if (!json_object_is_type(entry, json_type_object))
        field_fail(cursor, NULL, "expected an object");
    return !cursor->error;
}

/* Before 1970 too. */
static struct timespec read_time(const JsonCursor *cursor, const char *key)
{
    int64_t time = json_object_get_int64(json_object_object_get(cursor->object, key));
    int64_t rest = time % NANOSECONDS;

    return (struct timespec){time / NANOSECONDS - (rest < 0), rest < 0 ? rest + NANOSECONDS : rest};
}

static struct stat read_status(JsonCursor *cursor)
{
    json_object *outer = cursor->object;
    if (!field_present(cursor, "status"))
        return (struct stat){0};

    cursor->object = field_of_type(cursor, "status", json_type_object);
    cursor->member = "status";
    struct stat status = {
        .st_mode = field_optional_count(cursor, "mode", 0),
        .st_uid = field_optional_count(cursor, "uid", 0),
        .st_gid = field_optional_count(cursor, "gid", 0),
        .st_size = (off_t)field_optional_count(cursor, "size", 0),
        .st_blocks = (blkcnt_t)field_optional_count(cursor, "blocks", 0),
        .st_blksize = (blksize_t)field_optional_count(cursor, "blksize", 0),
        .st_nlink = field_optional_count(cursor, "nlink", 1),
        .st_dev = field_optional_count(cursor, "dev", 0),
        .st_ino = field_optional_count(cursor, "ino", 0),
        .st_rdev = field_optional_count(cursor, "rdev", 0),
        .st_atim = read_time(cursor, "atime"),
        .st_mtim = read_time(cursor, "mtime"),
        .st_ctim = read_time(cursor, "ctime"),
    };
    cursor->object = outer;
    cursor->member = NULL;
    return status;
}

static char *read_path(JsonCursor *cursor, const char *key)
{
    char *path = field_string(cursor, key);
    g_autofree char *tidy = g_canonicalize_filename(path, "/");

    if (!g_str_equal(path, tidy) || g_str_has_prefix(path, "//") || strlen(path) >= PATH_MAX)
        field_fail(cursor, key, "expected an absolute path without '.' or '..', of under %d bytes",
                   PATH_MAX);
    return path;
}

static size_t optional_length(JsonCursor *cursor, const char *key, json_object **list)
{
    *list = field_present(cursor, key) ? field_of_type(cursor, key, json_type_array) : NULL;
    return *list ? json_object_array_length(*list) : 0;
}

static void read_stream(JsonCursor *cursor, RecordedStream *stream)
{
    json_object *list = NULL;

    stream->kind =
        field_word(cursor, "kind",
                   VOCABULARY("file", "pipe", "terminal", "null", "socket", "other", "closed"));
    stream->status = read_status(cursor);
    stream->path = field_optional_string(cursor, "path");
    stream->data = field_optional_string(cursor, "data");
    stream->offset = field_optional_count(cursor, "offset", 0);
    stream->rows = field_optional_count(cursor, "rows", 0);
    stream->columns = field_optional_count(cursor, "columns", 0);
    stream->reads = g_array_new(false, false, sizeof(Reads));
    for (size_t i = 0, count = optional_length(cursor, "reads", &list); i < count; i++) {
        json_object *pair = json_object_array_get_idx(list, i);
        if (!json_object_is_type(pair, json_type_array)) {
            field_fail(cursor, "reads", "expected pairs of numbers");
            return;
        }
        Reads reads = {json_object_get_uint64(json_object_array_get_idx(pair, 0)),
                       json_object_get_uint64(json_object_array_get_idx(pair, 1))};
        g_array_append_val(stream->reads, reads);
    }
}

static void read_identity(JsonCursor *cursor, Recording *self)
{
    json_object *list = NULL;
    gid_t group = field_optional_count(cursor, "gid", 0);

    self->parent = (pid_t)(field_optional_count(cursor, "parent_pid", 0) & INT32_MAX);
    self->uid = field_optional_count(cursor, "uid", 0);
    self->umask = field_optional_count(cursor, "umask", S_IWGRP | S_IWOTH) & ACCESSPERMS;
    g_array_append_val(self->groups, group);
    for (size_t i = 0, count = optional_length(cursor, "groups", &list); i < count; i++) {
        group = json_object_get_uint64(json_object_array_get_idx(list, i));
        g_array_append_val(self->groups, group);
    }
}

static void read_run(JsonCursor *cursor, Recording *self)
{
    json_object *root = cursor->object;
    json_object *list = NULL;

    self->program = field_string(cursor, "program");
    self->argv = field_strings(cursor, "argv");
    self->environment = field_strings(cursor, "environment");
    self->cwd = read_path(cursor, "cwd");
    self->has_snapshot_address = field_present(cursor, "snapshot_rva");
    self->snapshot_address = field_optional_count(cursor, "snapshot_rva", 0);
    self->snapshot_api =
        field_present(cursor, "snapshot_api") && field_flag(cursor, "snapshot_api");
    read_identity(cursor, self);

    size_t count = optional_length(cursor, "streams", &list);
    if (count != G_N_ELEMENTS(self->streams))
        field_fail(cursor, "streams", "expected three");
    for (size_t i = 0;
         i < count && enter_entry(cursor, "streams", i, json_object_array_get_idx(list, i)); i++)
        read_stream(cursor, &self->streams[i]);

    *cursor = (JsonCursor){cursor->path, json_object_object_get(root, "exit"), "exit", -1, NULL,
                           cursor->error};
    if (field_present(cursor, "signal"))
        self->exit = (WeirExit){WEIR_EXIT_SIGNAL, (int)field_integer(cursor, "signal", 1, NSIG)};
    else if (field_present(cursor, "code"))
        self->exit = (WeirExit){WEIR_EXIT_CODE, (int)field_integer(cursor, "code", 0, UINT8_MAX)};
}

static void add_image(Recording *self, RecordedImage image)
{
    g_ptr_array_add(self->images, g_memdup2(&image, sizeof image));
}

static void free_image(void *data)
{
    RecordedImage *image = data;

    g_free(image->name);
    g_free(image->path);
    g_free(image->trace);
    g_free(image);
}

typedef struct {
    Recording *recording;
    JsonCursor cursor;
} ManifestReading;

static void take_image(json_object *root, const char *key, size_t index, json_object *entry,
                       void *data)
{
    ManifestReading *reading = data;
    JsonCursor *cursor = &reading->cursor;

    (void)root, (void)key;
    if (enter_entry(cursor, "images", index, entry) && index == MOST_IMAGES)
        field_fail(cursor, NULL, "the limit is %d", MOST_IMAGES);
    if (!cursor->error)
        add_image(reading->recording,
                  (RecordedImage){field_string(cursor, "name"), field_string(cursor, "path"),
                                  field_optional_string(cursor, "trace"),
                                  optional_length(cursor, "threads", &(json_object *){0})});
}

static bool read_manifest(Recording *self, WeirError **error)
{
    g_autofree char *path = g_build_filename(self->directory, MANIFEST, NULL);
    ManifestReading reading = {self, {.path = path}};
    JsonCursor *cursor = &reading.cursor;
    JsonLists lists = {(const char *[]){"images", NULL}, take_image, &reading,
                       .most_tree_mib = MOST_MANIFEST_TREE_MIB};
    g_autoptr(json_object) root = parse(self, MANIFEST, path, MOST_MANIFEST_MIB, &lists, error);
    g_autoptr(WeirError) in_images = g_steal_pointer(&cursor->error);
    if (!root)
        return false;

    *cursor = (JsonCursor){path, root, .index = -1};
    uint64_t format = field_integer(cursor, "format", 1, UINT32_MAX);
    if (format != FORMAT)
        field_fail(cursor, "format", "version %" PRIu64 " needs a newer weir; this one reads %d",
                   format, FORMAT);
    if (!cursor->error)
        cursor->error = g_steal_pointer(&in_images);
    self->is_weirs = true;
    self->complete = field_flag(cursor, "complete");
    if (field_present(cursor, "incomplete"))
        self->incomplete = field_strings(cursor, "incomplete");
    if (self->complete)
        read_run(cursor, self);
    return give_verdict(cursor, error);
}

Recording *recording_open_files(const char *directory, WeirError **error)
{
    int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        error_set(error, WEIR_STEP_READ, directory, errno, "cannot open this recording");
        return NULL;
    }

    Recording *recording = g_new(Recording, 1);
    *recording = (Recording){g_strdup(directory), fd, g_ptr_array_new_with_free_func(free_image),
                             .groups = g_array_new(false, false, sizeof(gid_t))};
    return recording;
}

Recording *recording_open(const char *directory, WeirError **error)
{
    /* In the order in which ARCUS looks. */
    static const char *const traces[] = {"trace.griffin", "trace.griffin.gz", "trace.perf.gz"};
    g_autoptr(Recording) self = recording_open_files(directory, error);
    if (!self || (has_file(self, MANIFEST) && !read_manifest(self, error)))
        return NULL;

    /* ARCUS's users unpack the main trace, since its decoder is slow on a gzip file. */
    RecordedImage *main = self->images->len ? self->images->pdata[0] : NULL;
    if (main && g_strcmp0(main->trace, traces[1]) == 0 && !has_file(self, traces[1]) &&
        has_file(self, traces[0]))
        main->trace[strlen(traces[0])] = '\0';
    for (size_t i = 0; !self->images->len && i < G_N_ELEMENTS(traces); i++) {
        if (has_file(self, traces[i]))
            add_image(self, (RecordedImage){g_strdup("1"), NULL, g_strdup(traces[i]), 0});
    }
    if (self->is_weirs || self->images->len)
        return g_steal_pointer(&self);
    error_set(error, WEIR_STEP_READ, directory, 0,
              "not a recording: it has neither " MANIFEST " nor a trace");
    return NULL;
}

void recording_free(Recording *recording)
{
    for (size_t i = 0; i < G_N_ELEMENTS(recording->streams); i++) {
        g_free(recording->streams[i].path);
        g_free(recording->streams[i].data);
        g_clear_pointer(&recording->streams[i].reads, g_array_unref);
    }
    g_clear_pointer(&recording->stored, g_hash_table_unref);
    g_array_unref(recording->groups);
    g_free(recording->cwd);
    g_strfreev(recording->environment);
    g_strfreev(recording->argv);
    g_free(recording->program);
    g_strfreev(recording->incomplete);
    g_ptr_array_unref(recording->images);
    close(recording->fd);
    g_free(recording->directory);
    g_free(recording);
}

typedef struct {
    JsonCursor cursor;
    JsonLists of_folder;
    size_t index;
    GArray *entries;
    size_t entry_count;
    InputTaker *taker;
    void *data;
} InputsReading;

static void clear_entry(void *entry)
{
    g_free(((RecordedEntry *)entry)->name);
}

static void take_entry(json_object *folder, const char *key, size_t index, json_object *value,
                       void *data)
{
    InputsReading *reading = data;
    JsonCursor *cursor = &reading->cursor;

    (void)folder, (void)key, (void)index;
    cursor->member = "entries";
    if (enter_entry(cursor, "paths", reading->index, value)) {
        RecordedEntry entry = {field_string(cursor, "name"), field_optional_count(cursor, "ino", 1),
                               field_optional_count(cursor, "type", 0)};
        if (!*entry.name || strchr(entry.name, '/') || strlen(entry.name) > NAME_MAX)
            field_fail(cursor, "name", "expected the name of a file");
        if (++reading->entry_count > MOST_ENTRIES)
            field_fail(cursor, NULL, "the limit is %d in all", MOST_ENTRIES);
        g_array_append_val(reading->entries, entry);
    }
    cursor->member = NULL;
}

static const JsonLists *enter_input(json_object *root, const char *key, size_t index, void *data)
{
    InputsReading *reading = data;

    (void)root, (void)key;
    reading->index = index;
    g_array_set_size(reading->entries, 0);
    return &reading->of_folder;
}

static void take_input(json_object *root, const char *key, size_t index, json_object *entry,
                       void *data)
{
    InputsReading *reading = data;
    JsonCursor *cursor = &reading->cursor;

    (void)root, (void)key;
    if (!enter_entry(cursor, "paths", index, entry))
        return;

    g_autofree char *path = read_path(cursor, "path");
    InputType type =
        field_word(cursor, "type", VOCABULARY("file", "directory", "link", "special", "absent"));
    g_autofree char *content = field_optional_string(cursor, "data");
    g_autofree char *left_out = field_optional_string(cursor, "left_out");
    g_autofree char *target = type == INPUT_LINK ? field_string(cursor, "target") : NULL;
    RecordedInput input = {path,
                           type,
                           read_status(cursor),
                           content,
                           left_out,
                           target,
                           field_present(cursor, "entries") ? reading->entries : NULL};
    if (!cursor->error)
        reading->taker(&input, reading->data, &cursor->error);
}

bool recording_read_inputs(const Recording *recording, InputTaker *taker, void *data,
                           WeirError **error)
{
    g_autofree char *path = g_build_filename(recording->directory, INPUTS, NULL);
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(RecordedEntry));
    InputsReading reading = {{.path = path}, .entries = entries, .taker = taker, .data = data};
    JsonLists lists = {(const char *[]){"paths", NULL}, take_input, &reading, enter_input,
                       MOST_INPUT_TREE_MIB};

    g_array_set_clear_func(entries, clear_entry);
    reading.of_folder =
        (JsonLists){(const char *[]){"entries", NULL}, take_entry, .data = &reading};
    g_autoptr(json_object) root = parse(recording, INPUTS, path, MOST_INPUTS_MIB, &lists, error);
    if (!root) {
        weir_error_free(reading.cursor.error);
        return false;
    }

    JsonCursor whole = {path, root, .index = -1, .error = reading.cursor.error};
    field_of_type(&whole, "paths", json_type_array);
    return give_verdict(&whole, error);
}

static bool note_stored(const RecordedInput *input, void *stored, WeirError **error)
{
    (void)error;
    if (input->data)
        g_hash_table_insert(stored, g_strdup(input->path), g_strdup(input->data));
    return true;
}

int recording_open_mapped(Recording *recording, const char *path, uint64_t base)
{
    if (!recording->stored) {
        recording->stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
        recording_read_inputs(recording, note_stored, recording->stored, NULL);
    }

    const char *stored = g_hash_table_lookup(recording->stored, path);
    g_autofree char *at_snapshot = g_strdup_printf("bin/%" PRIx64 "-%s", base, basename(path));
    return recording_open_file(recording, stored ? stored : at_snapshot, NULL);
}
