#include "record/stage.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/sendfile.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include "policy/canonical.h"
#include "record/workplace.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

enum { MOST_PATHS = 1 << 20, BYTES_PER_PATH = 4096 };

/* These lead to the machine's own. */
static const char *const portals[] = {"/proc",      "/sys",        "/dev/fd",    "/dev/pts",
                                      "/dev/stdin", "/dev/stdout", "/dev/stderr"};
static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/ptmx"};

typedef struct {
    char *path;
    struct stat status; /* as recorded; a mode of 0 if it was only listed */
    bool is_withheld;
    GVariant *entries; /* or NULL */
} Copy;

struct Stage {
    const Recording *recording;
    Workplace workplace;
    char *root;
    char *private_folder;
    int root_fd;
    uint64_t room; /* half of what was free */
    GPtrArray *copies;
    GHashTable *absent;
    GPtrArray *left_out;
    GVariantBuilder *likenesses;
    char *terminal; /* or NULL */
};

static void free_copy(void *data)
{
    Copy *copy = data;

    g_free(copy->path);
    g_clear_pointer(&copy->entries, g_variant_unref);
    g_free(copy);
}

/* No link is ever followed, so whatever the recording has planted, this stays in the copy. */
static int open_inside(const Stage *self, const char *path, int flags)
{
    struct open_how how = {flags | O_CLOEXEC | O_NOFOLLOW, flags & O_CREAT ? S_IRUSR | S_IWUSR : 0,
                           RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};

    return (int)syscall(SYS_openat2, self->root_fd, path[1] ? path + 1 : ".", &how, sizeof how);
}

static int make_folder(const Stage *self, const char *path)
{
    int fd = open_inside(self, path, O_PATH | O_DIRECTORY);
    if (fd >= 0 || errno != ENOENT)
        return fd;

    g_autofree char *above = g_path_get_dirname(path);
    AUTO_CLOSE int parent = make_folder(self, above);
    if (parent < 0 || mkdirat(parent, basename(path), S_IRWXU) < 0)
        return -1;
    return open_inside(self, path, O_PATH | O_DIRECTORY);
}

static int make_parent(const Stage *self, const char *path)
{
    g_autofree char *above = g_path_get_dirname(path);

    return make_folder(self, above);
}

/* A device or a socket becomes a FIFO, which anyone may make. */
static bool make_node(int parent, const char *name, InputType type, const char *target)
{
    if (type == INPUT_DIRECTORY)
        return mkdirat(parent, name, S_IRWXU) == 0;
    if (type == INPUT_LINK)
        return symlinkat(target, parent, name) == 0;
    return mknodat(parent, name, (type == INPUT_FILE ? S_IFREG : S_IFIFO) | S_IRUSR | S_IWUSR, 0) ==
           0;
}

static bool take_room(Stage *self, uint64_t bytes, WeirError **error)
{
    if (bytes > self->room)
        return error_set(error, WEIR_STEP_WRITE, self->recording->directory, 0,
                         "its files would take more than half of the free space in TMPDIR");
    self->room -= bytes;
    return true;
}

static bool fill(Stage *self, int file, const char *name, WeirError **error)
{
    AUTO_CLOSE int content = recording_open_file(self->recording, name, error);
    struct stat status = {0};
    if (content < 0 || (fstat(content, &status) == 0 && !take_room(self, status.st_size, error)))
        return false;

    ssize_t sent = 1;
    for (off_t left = status.st_size; left > 0 && sent > 0; left -= sent)
        sent = sendfile(file, content, NULL, left);
    return sent >= 0 ||
           error_set(error, WEIR_STEP_WRITE, self->root, errno, "cannot copy a recorded file here");
}

static bool fail_to_make(const Stage *self, const char *path, WeirError **error)
{
    int number = errno;
    g_autofree char *shown = weir_printable(path);
    bool meets_link = number == ELOOP || number == ENOTDIR;

    return error_set(error, WEIR_STEP_WRITE, self->recording->directory, meets_link ? 0 : number,
                     "cannot make the copy of %s%s", shown,
                     meets_link ? ": the recording has a link or a file on the way there" : "");
}

static GVariant *encode_entries(const GArray *entries)
{
    g_auto(GVariantBuilder) list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(ayty)"));

    for (guint i = 0; i < entries->len; i++) {
        const RecordedEntry *entry = &g_array_index(entries, RecordedEntry, i);
        g_variant_builder_add(&list, "(^ayty)", entry->name, entry->inode, entry->type);
    }

    GVariant *encoded = g_variant_ref_sink(g_variant_builder_end(&list));
    g_variant_get_data(encoded); /* packs it */
    return encoded;
}

static bool take_input(const RecordedInput *input, void *data, WeirError **error)
{
    Stage *self = data;
    const char *path = input->path;

    if (self->copies->len + g_hash_table_size(self->absent) == MOST_PATHS)
        return error_set(error, WEIR_STEP_READ, self->recording->directory, 0,
                         "it has more than the limit of %d paths", MOST_PATHS);
    if (input->type == INPUT_ABSENT) {
        g_hash_table_add(self->absent, g_strdup(path));
        return true;
    }
    if (!take_room(self, BYTES_PER_PATH, error))
        return false;

    bool is_folder = input->type == INPUT_DIRECTORY;
    AUTO_CLOSE int place = is_folder ? make_folder(self, path) : make_parent(self, path);
    if (place < 0 || (!is_folder && !make_node(place, basename(path), input->type, input->target)))
        return fail_to_make(self, path, error);

    Copy copy = {g_strdup(path), input->status, input->left_out != NULL,
                 is_folder && input->entries ? encode_entries(input->entries) : NULL};
    g_ptr_array_add(self->copies, g_memdup2(&copy, sizeof copy));
    if (input->left_out && !g_str_equal(input->left_out, "unreadable"))
        g_ptr_array_add(self->left_out, copy.path);
    if (input->type != INPUT_FILE || !input->data)
        return true;

    AUTO_CLOSE int file = open_inside(self, path, O_WRONLY);
    return file < 0 ? fail_to_make(self, path, error) : fill(self, file, input->data, error);
}

static bool add_portals(const Stage *self, const char *const *paths, size_t count,
                        WeirError **error)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_CLOSE int parent = make_parent(self, paths[i]);
        if (parent < 0 || symlinkat(paths[i], parent, basename(paths[i])) < 0)
            return fail_to_make(self, paths[i], error);
    }
    return true;
}

/* What was only listed must be there too, though nothing more is known of it. */
static bool add_listed(Stage *self, const Copy *folder, WeirError **error)
{
    AUTO_CLOSE int parent = open_inside(self, folder->path, O_PATH | O_DIRECTORY);
    const char *name = NULL;
    GVariantIter each;

    g_variant_iter_init(&each, folder->entries);
    for (uint8_t kind; g_variant_iter_next(&each, "(^&ayty)", &name, NULL, &kind);) {
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        InputType type = kind == DT_DIR ? INPUT_DIRECTORY : INPUT_FILE;
        if (g_hash_table_contains(self->absent, path))
            continue;
        if (make_node(parent, name, type, NULL)
                ? !take_room(self, BYTES_PER_PATH, error)
                : errno != EEXIST && !fail_to_make(self, path, error))
            return false;
    }
    return true;
}

/* The copy belongs to whoever replays, who must have the rights that the recorded user had. */
static mode_t mode_of(const Recording *recording, const Copy *copy)
{
    enum { GROUP_SHIFT = 3, OTHER_SHIFT = 6 };
    const struct stat *status = &copy->status;
    mode_t mode = status->st_mode;
    mode_t rights = mode << OTHER_SHIFT;

    for (guint i = 0; i < recording->groups->len; i++) {
        if (g_array_index(recording->groups, gid_t, i) == status->st_gid)
            rights = mode << GROUP_SHIFT;
    }
    if (status->st_uid == recording->uid)
        rights = mode;
    if (recording->uid == 0)
        rights = S_IRUSR | S_IWUSR |
                 (S_ISDIR(mode) || mode & (S_IXUSR | S_IXGRP | S_IXOTH) ? S_IXUSR : 0);
    /* A folder is entered by a descriptor, which takes the right to read it. */
    if (S_ISDIR(mode) && rights & S_IXUSR)
        rights |= S_IRUSR;
    if (copy->is_withheld && !S_ISDIR(mode))
        rights = 0;
    return (rights & S_IRWXU) | (mode & (S_IRWXG | S_IRWXO));
}

static void add_likeness(Stage *self, int fd, const struct stat *status, int when,
                         GVariant *entries)
{
    struct stat own;
    if (!status->st_mode || fstat(fd, &own) < 0)
        return;

    GVariant *likeness = g_variant_new(
        "(ttxx@aym@a(ayty))", own.st_dev, own.st_ino, when ? when : own.st_ctim.tv_sec,
        own.st_ctim.tv_nsec,
        g_variant_new_fixed_array(G_VARIANT_TYPE_BYTE, status, sizeof *status, 1), entries);
    g_variant_get_data(likeness);
    g_variant_builder_add_value(self->likenesses, likeness);
}

static void finish_copy(Stage *self, const Copy *copy)
{
    AUTO_CLOSE int pin = open_inside(self, copy->path, O_PATH);
    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", pin);
    struct stat own;
    if (fstat(pin, &own) < 0 || !copy->status.st_mode)
        return;

    if (!S_ISLNK(own.st_mode)) {
        utimensat(AT_FDCWD, route, (struct timespec[]){copy->status.st_atim, copy->status.st_mtim},
                  0);
        chmod(route, mode_of(self->recording, copy));
    }
    add_likeness(self, pin, &copy->status, 0, copy->entries);
}

static bool build(Stage *self, WeirError **error)
{
    struct statvfs space;

    self->root = g_build_filename(self->workplace.path, "root", NULL);
    self->private_folder = g_build_filename(self->workplace.path, "private", NULL);
    if (mkdir(self->root, S_IRWXU) < 0 || mkdir(self->private_folder, S_IRWXU) < 0 ||
        (self->root_fd = open(self->root, O_PATH | O_CLOEXEC)) < 0 ||
        fstatvfs(self->root_fd, &space) < 0)
        return error_set(error, WEIR_STEP_WRITE, self->root, errno, "cannot make this folder");
    self->room = space.f_blocks ? space.f_bavail * space.f_frsize / 2 : UINT64_MAX;

    if (!add_portals(self, portals, G_N_ELEMENTS(portals), error) ||
        !add_portals(self, devices, G_N_ELEMENTS(devices), error) ||
        !recording_read_inputs(self->recording, take_input, self, error))
        return false;
    for (guint i = 0; i < self->copies->len; i++) {
        const Copy *copy = self->copies->pdata[i];
        if (copy->entries && !add_listed(self, copy, error))
            return false;
    }

    AUTO_CLOSE int directory = make_folder(self, self->recording->cwd);
    return directory >= 0 || fail_to_make(self, self->recording->cwd, error);
}

Stage *stage_new(const Recording *recording, WeirError **error)
{
    Workplace workplace;
    if (!workplace_make(&workplace, error))
        return NULL;

    g_autoptr(Stage) stage = g_new(Stage, 1);
    *stage = (Stage){
        .recording = recording,
        .workplace = workplace,
        .root_fd = -1,
        .copies = g_ptr_array_new_with_free_func(free_copy),
        .absent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .left_out = g_ptr_array_new(),
        .likenesses = g_variant_builder_new(G_VARIANT_TYPE("a" LIKENESS_TYPE)),
    };
    return build(stage, error) ? g_steal_pointer(&stage) : NULL;
}

void stage_free(Stage *stage)
{
    g_variant_builder_unref(stage->likenesses);
    g_ptr_array_unref(stage->left_out);
    g_hash_table_unref(stage->absent);
    g_ptr_array_unref(stage->copies);
    close_fd(&stage->root_fd);
    g_free(stage->terminal);
    g_free(stage->private_folder);
    g_free(stage->root);
    workplace_remove(&stage->workplace);
    g_free(stage);
}

const char *stage_root(const Stage *stage)
{
    return stage->root;
}

const char *stage_private_folder(const Stage *stage)
{
    return stage->private_folder;
}

const GPtrArray *stage_left_out(const Stage *stage)
{
    return stage->left_out;
}

static int open_at_recorded_path(const Stage *self, const char *recorded)
{
    g_autofree char *path = g_canonicalize_filename(recorded, "/");
    AUTO_CLOSE int parent = strlen(path) < PATH_MAX ? make_parent(self, path) : -1;
    AUTO_CLOSE int file = parent < 0 ? -1 : open_inside(self, path, O_RDWR | O_CREAT);
    struct stat status;

    return fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? steal_fd(&file) : -1;
}

int stage_open_stream(Stage *stage, const RecordedStream *stream, bool is_input, WeirError **error)
{
    AUTO_CLOSE int file = stream->path ? open_at_recorded_path(stage, stream->path) : -1;
    off_t size = is_input ? 0 : (off_t)MIN(stream->offset, (uint64_t)stream->status.st_size);

    if (file < 0)
        file = openat(stage->root_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0 || ftruncate(file, size) < 0) {
        error_set(error, WEIR_STEP_WRITE, stage->root, errno, "cannot make a stream's file here");
        return -1;
    }
    if (is_input && stream->data && !fill(stage, file, stream->data, error))
        return -1;
    lseek(file, is_input ? (off_t)stream->offset : size, SEEK_SET);
    return steal_fd(&file);
}

void stage_disguise(Stage *stage, int fd, const struct stat *status, int when)
{
    add_likeness(stage, fd, status, when, NULL);
}

bool stage_set_terminal(Stage *stage, int fd)
{
    AUTO_CLOSE int parent = make_folder(stage, "/dev");
    char name[PATH_MAX];
    if (ttyname_r(fd, name, sizeof name) != 0)
        return false;

    stage->terminal = g_strdup(name);
    return symlinkat(name, parent, "tty") == 0;
}

WeirSpec *stage_spec(Stage *stage)
{
    const Recording *recording = stage->recording;
    WeirSpec *spec = weir_spec_new((const char *const *)recording->argv);
    g_autofree char *directory = g_strconcat(stage->root, recording->cwd, NULL);
    const gid_t *groups = (const gid_t *)recording->groups->data;
    GVariant *other_groups = g_variant_new_fixed_array(G_VARIANT_TYPE_UINT32, groups + 1,
                                                       recording->groups->len - 1, sizeof *groups);

    /* A folder comes before what is in it, and its mode may shut weir out. */
    for (guint i = stage->copies->len; i-- > 0;)
        finish_copy(stage, stage->copies->pdata[i]);
    weir_spec_set_directory(spec, directory);
    weir_spec_set_environment(spec, (const char *const *)recording->environment);
    spec->root =
        (RootSpec){g_strdup(stage->root),
                   g_strdup(recording->program),
                   recording->umask,
                   {recording->uid, groups[0], recording->parent, g_variant_ref_sink(other_groups)},
                   g_variant_ref_sink(g_variant_builder_end(stage->likenesses))};
    return spec;
}

void stage_confine(const Stage *stage, WeirPolicy *policy)
{
    Rule rule = {RULE_SCOPE, .keep = ~0U, .grant = WEIR_RIGHT_REPORT};

    weir_policy_set_defaults(policy, false);
    policy_add_rule(policy, rule, "/", "a replay");
    policy_add_rule(policy, rule_of_write, stage->root, "a replay");
    rule.grant = WEIR_RIGHTS_READING & ~WEIR_RIGHT_EXECUTE;
    policy_add_rule(policy, rule, "/proc", "a replay");
    policy_add_rule(policy, rule, "/sys", "a replay");
    rule.grant = WEIR_RIGHTS_PROBING;
    policy_add_rule(policy, rule, "/dev", "a replay");
    /* Only a default can give the right to write without the right to remove. */
    rule = (Rule){RULE_DEFAULT, .keep = ~0U, .grant = WEIR_RIGHT_READ | RIGHT_WRITE_CONTENT};
    if (stage->terminal)
        policy_add_rule(policy, rule, stage->terminal, "a replay");
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++) {
        if (access(devices[i], F_OK) == 0)
            policy_add_rule(policy, rule, devices[i], "a replay");
    }
}
