#include "sandbox/keeper.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/sysmacros.h>

#include "sandbox/descriptor.h"
#include "sandbox/keeper_log.h"
#include "sandbox/procfs.h"

/* A path, as it was at the first look. */
typedef struct {
    mode_t mode;
    ino_t inode;
    bool is_saved; /* its content, or its listing */
} Seen;

static struct {
    GMutex mutex;
    const Scopes *scopes;
    char *recording; /* the folder above the keeper's own */
    uint64_t most_bytes;
    GHashTable *seen;    /* by the path that it had when the run began */
    GHashTable *folders; /* that path, by identity_of */
    GHashTable *linked;  /* the copy of a file with several names, likewise */
    GHashTable *aliases;
} keeper;

bool keeper_init(const WeirSpec *spec, const Scopes *scopes, WeirError **error)
{
    const char *folder = spec->engine.keep_in;
    if (!folder || !*folder)
        return true;

    keeper.scopes = scopes;
    keeper.recording = g_path_get_dirname(folder);
    keeper.most_bytes = spec->engine.most_kept_bytes;
    keeper.seen = g_hash_table_new(g_str_hash, g_str_equal);
    keeper.folders = g_hash_table_new(g_str_hash, g_str_equal);
    keeper.linked = g_hash_table_new(g_str_hash, g_str_equal);
    keeper.aliases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return keeper_log_open(folder, error);
}

bool keeper_is_on(void)
{
    return keeper.seen != NULL;
}

static bool is_below(const char *path, const char *folder)
{
    return g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* Reading these may block or consume, and they are the machine's state, not the command's input. */
static bool is_passed_over(const char *path)
{
    return is_below(path, "/proc") || is_below(path, "/sys") || is_below(path, keeper.recording) ||
           (is_below(path, "/dev") && !is_below(path, "/dev/shm") &&
            !g_str_equal(path, "/dev/shm"));
}

static bool is_excluded(const char *path)
{
    return !(scopes_look_up(keeper.scopes, path).own & WEIR_RIGHT_REPORT);
}

static char *identity_of(const struct stat *status)
{
    return g_strdup_printf("%lx:%lx", status->st_dev, status->st_ino);
}

static Seen *note(const char *origin, const char *path, const struct stat *status)
{
    Seen *seen = g_hash_table_lookup(keeper.seen, origin);
    if (seen)
        return seen;

    g_autofree char *text = S_ISLNK(status->st_mode) ? g_file_read_link(path, NULL) : NULL;
    seen = g_memdup2(&(Seen){status->st_mode, status->st_ino, false}, sizeof *seen);
    g_hash_table_insert(keeper.seen, g_strdup(origin), seen);
    keeper_log((KeptRecord){KEPT_PATH, .status = *status}, (const char *[]){origin, text, NULL});
    return seen;
}

static char *origin_of(const char *path);

/* Folders are known by identity, since the command may rename them with all that they hold. */
static char *origin_of_folder(const char *path)
{
    struct stat status = {0};

    if (lstat(path, &status) < 0)
        status.st_mode = 0;

    g_autofree char *identity = S_ISDIR(status.st_mode) ? identity_of(&status) : NULL;
    const char *known = identity ? g_hash_table_lookup(keeper.folders, identity) : NULL;
    /* With a bind mount, a folder is in two places at once. */
    struct stat there;
    if (known && (g_str_equal(known, path) || lstat(known, &there) < 0 ||
                  there.st_ino != status.st_ino || there.st_dev != status.st_dev))
        return g_strdup(known);

    char *origin = origin_of(path);
    note(origin, path, &status);
    if (identity && !known)
        g_hash_table_insert(keeper.folders, g_steal_pointer(&identity), g_strdup(origin));
    return origin;
}

static char *origin_of(const char *path)
{
    if (g_str_equal(path, "/"))
        return g_strdup(path);

    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *origin = origin_of_folder(folder);
    return g_build_filename(origin, strrchr(path, '/') + 1, NULL);
}

static int open_unnoticed(int pin, int flags)
{
    int fd = procfs_reopen(pin, flags | O_NOATIME);

    return fd < 0 && errno == EPERM ? procfs_reopen(pin, flags) : fd;
}

static int64_t copy_content(int file, const struct stat *status)
{
    if ((uint64_t)status->st_size > keeper.most_bytes)
        return KEPT_TOO_LARGE;
    if (file < 0)
        return KEPT_UNREADABLE;

    /* It may since have been changed by another of its names. */
    g_autofree char *identity = identity_of(status);
    const int64_t *earlier = g_hash_table_lookup(keeper.linked, identity);
    int64_t copy = earlier ? *earlier : keeper_log_copy(file, status->st_size);
    if (!earlier && status->st_nlink > 1)
        g_hash_table_insert(keeper.linked, g_steal_pointer(&identity),
                            g_memdup2(&copy, sizeof copy));
    return copy;
}

static void save_content(const char *origin, const Resolved *file)
{
    int64_t copy = KEPT_EXCLUDED;

    if (!is_excluded(origin) && !is_excluded(file->path->str)) {
        AUTO_CLOSE int pin = resolved_pin(file);
        AUTO_CLOSE int fd = open_unnoticed(pin, O_RDONLY | O_NONBLOCK);
        copy = copy_content(fd, &file->status);
    }
    keeper_log((KeptRecord){KEPT_CONTENT, .value = copy}, (const char *[]){origin, NULL});
}

static void save_listing(const char *origin, const Resolved *folder)
{
    AUTO_CLOSE int pin = resolved_pin(folder);
    int fd = is_excluded(origin) ? -1 : open_unnoticed(pin, O_RDONLY | O_DIRECTORY);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return;

    g_autoptr(GString) text = g_string_new_len(origin, (gssize)strlen(origin) + 1);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        g_string_append_printf(text, "%u %lu %s", entry->d_type, entry->d_ino, entry->d_name);
        g_string_append_c(text, '\0');
    }
    closedir(listing);
    keeper_log_text((KeptRecord){.kind = KEPT_LISTING}, text);
}

static void save_spelling(pid_t tid, const Lookup *lookup, const char *origin)
{
    g_autofree char *entry = lookup->directory == AT_FDCWD
                                 ? g_strdup("cwd")
                                 : g_strdup_printf("fd/%d", lookup->directory);
    g_autofree char *start = *lookup->path == '/' ? g_strdup("/") : procfs_read_link(tid, entry);
    if (!start || *start != '/')
        return;

    char *spelling = g_canonicalize_filename(lookup->path, start);
    if (g_hash_table_add(keeper.aliases, spelling))
        keeper_log((KeptRecord){.kind = KEPT_ALIAS}, (const char *[]){origin, spelling, NULL});
}

typedef enum { WANT_STATUS, WANT_CONTENT, WANT_LISTING } Want;

static void see(pid_t tid, const Lookup *lookup, const Resolved *resolved, Want want)
{
    const char *path = resolved->path->str;
    struct stat status = {0};

    for (guint i = 0; resolved->links && i < resolved->links->len; i++) {
        const char *link = resolved->links->pdata[i];
        if (is_passed_over(link) || lstat(link, &status) < 0)
            continue;
        g_autofree char *origin = origin_of(link);
        note(origin, link, &status);
    }
    if (resolved->naming != NAMED || is_passed_over(path))
        return;

    status = resolved_exists(resolved) ? resolved->status : (struct stat){0};
    /* What a trailing slash made the walk refuse is there all the same. */
    if (resolved->error == ENOTDIR && lstat(path, &status) < 0)
        status.st_mode = 0;

    g_autofree char *origin = origin_of(path);
    Seen *seen = note(origin, path, &status);
    if (S_ISDIR(status.st_mode)) {
        g_autofree char *first_place = origin_of_folder(path);
        seen = g_hash_table_lookup(keeper.seen, first_place);
        if (want == WANT_LISTING && !seen->is_saved && S_ISDIR(seen->mode))
            save_listing(first_place, resolved);
        seen->is_saved |= want == WANT_LISTING;
    } else if (want == WANT_CONTENT && resolved_exists(resolved) && S_ISREG(seen->mode) &&
               S_ISREG(status.st_mode)) {
        if (!seen->is_saved)
            save_content(origin, resolved);
        seen->is_saved = true;
        if (resolved->links)
            save_spelling(tid, lookup, origin);
    }
}

static Want want_of(const Call *call)
{
    switch (call->info->action) {
    case ACTION_OPEN:
        return call_int(call, ARG_OPEN_FLAGS) & O_PATH ? WANT_STATUS : WANT_CONTENT;
    case ACTION_CHANGE:
        return call->info->form == FORM_TRUNCATE || call->info->form == FORM_TRUNCATE64
                   ? WANT_CONTENT
                   : WANT_STATUS;
    case ACTION_EXECUTE:
    case ACTION_REMOVE:
    case ACTION_RENAME:
    case ACTION_LINK:
        return WANT_CONTENT;
    case ACTION_ENUMERATE:
        return WANT_LISTING;
    default:
        return WANT_STATUS;
    }
}

void keeper_see(const Call *call, const Lookup *lookup, const Resolved *resolved)
{
    Action action = call->info->action;
    bool is_recorded = call->task->process->image->own_calls != 0;

    /* A descriptor was seen when it was opened, or is a stream. Any exec may be the awaited one. */
    if ((!is_recorded && action != ACTION_EXECUTE) ||
        (!*lookup->path && action != ACTION_ENUMERATE && action != ACTION_EXECUTE))
        return;

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper.mutex);
    see(call->view.tid, lookup, resolved, is_recorded ? want_of(call) : WANT_STATUS);
}

static void see_path(const Task *task, const char *path)
{
    g_auto(Resolved) resolved = RESOLVED_INIT;
    Lookup lookup = {.directory = AT_FDCWD, .path = path};

    resolve(&(View){task->tid, task->process->record.pid, .own_root = true}, &lookup, &resolved);
    see(task->tid, &lookup, &resolved, WANT_CONTENT);
}

static const char *kind_of_stream(int fd, const struct stat *status)
{
    if (fd < 0)
        return "closed";
    if (S_ISCHR(status->st_mode))
        return isatty(fd) ? "terminal" : status->st_rdev == makedev(1, 3) ? "null" : "other";
    if (S_ISREG(status->st_mode))
        return "file";
    return S_ISFIFO(status->st_mode) ? "pipe" : S_ISSOCK(status->st_mode) ? "socket" : "other";
}

static void see_stream(int pidfd, int number)
{
    AUTO_CLOSE int fd = pidfd_getfd(pidfd, number, 0);
    KeptRecord record = {.kind = KEPT_STREAM};
    g_autoptr(GString) path = g_string_new(NULL);
    struct winsize size = {0};

    if (fd >= 0 && fstat(fd, &record.status) == 0 && S_ISREG(record.status.st_mode)) {
        bool appends = number != STDIN_FILENO && fcntl(fd, F_GETFL) & O_APPEND;
        record.value = appends ? record.status.st_size : lseek(fd, 0, SEEK_CUR);
        procfs_name_descriptor(fd, path);
    }
    if (fd >= 0 && isatty(fd) && ioctl(fd, TIOCGWINSZ, &size) == 0) {
        record.rows = size.ws_row;
        record.columns = size.ws_col;
    }
    keeper_log(record, (const char *[]){kind_of_stream(fd, &record.status),
                                        path->len ? path->str : NULL, NULL});
    if (number == STDIN_FILENO && S_ISREG(record.status.st_mode)) {
        bool is_left_out = *path->str == '/' && is_excluded(path->str);
        int64_t copy = is_left_out ? KEPT_EXCLUDED : copy_content(fd, &record.status);
        keeper_log((KeptRecord){KEPT_STDIN, .value = copy}, (const char *[]){NULL});
    }
}

void keeper_see_start(const Task *task, const char *spelling)
{
    const Image *image = task->process->image;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&keeper.mutex);
    g_autofree char *cwd = procfs_read_link(task->tid, "cwd");
    g_autoptr(GString) status = procfs_read(task->tid, "status");
    g_autoptr(GString) environment = procfs_read(task->tid, "environ");
    AUTO_CLOSE int pidfd = pidfd_open(task->process->record.pid, 0);
    int64_t added = 0;

    while (image->script && image->argv[added] && !g_str_equal(image->argv[added], spelling))
        added++;
    keeper_log((KeptRecord){KEPT_PROGRAM, .value = (int64_t)procfs_number(status, "Umask", 8)},
               (const char *[]){spelling, cwd ? cwd : "/", NULL});
    keeper_log((KeptRecord){KEPT_ARGUMENTS, .value = added}, (const char *const *)image->argv);
    if (environment)
        keeper_log_text(
            (KeptRecord){KEPT_ENVIRONMENT, .value = (int64_t)procfs_number(status, "PPid", 10)},
            environment);
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        see_stream(pidfd, number);
    see_path(task, ".");
    see_path(task, spelling);
    see_path(task, image->path);
}
