#include "sandbox/resolve.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/procfs.h"

enum { MOST_LINKS = 40, PROC_ROOT_INODE = 1, USUAL_PATH_BYTES = 127 };

static const char DELETED_SUFFIX[] = " (deleted)";

typedef struct {
    const View *view;
    LastComponent last;
    Resolved *result; /* its path and its descriptor are where the walk stands */
    const char *rest; /* what is left to walk */
    char *expanded;   /* holds rest, once a link has been spliced into it */
    int root;         /* -1 for the caller's own */
    char *root_path;
    bool at_own_root; /* standing at the caller's "/", which needs no descriptor */
    bool at_nameless;
    int portals;
} Walk;

typedef enum { STEP_ON, STEP_CROSSED_LINK, STEP_DONE } Step;

static int open_path(int directory, const char *path, int flags, uint64_t restrictions)
{
    struct open_how how = {.flags = flags | O_PATH | O_CLOEXEC, .resolve = restrictions};

    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

bool resolve_is_supported(void)
{
    AUTO_CLOSE int root = open_path(AT_FDCWD, "/", 0, 0);

    return root >= 0;
}

static void note_path(GPtrArray **list, const GString *path)
{
    if (!*list)
        *list = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(*list, g_strdup(path->str));
}

/* Appends components as text, taking ".." to be the parent. */
static void append_components(Walk *walk, const char *text, const char *end)
{
    GString *path = walk->result->path;

    while (text < end) {
        const char *slash = memchr(text, '/', end - text) ?: end;
        size_t length = slash - text;

        if (length == 2 && memcmp(text, "..", 2) == 0) {
            if (walk->view->wary)
                note_path(&walk->result->climbed, path);
            const char *parent_end = strrchr(path->str, '/');
            if (parent_end && g_strcmp0(path->str, walk->root_path) != 0)
                g_string_truncate(path, MAX(parent_end - path->str, 1));
        } else if (length > 1 || (length == 1 && *text != '.')) {
            if (path->len > 1)
                g_string_append_c(path, '/');
            g_string_append_len(path, text, (gssize)length);
        }
        text = slash + 1;
    }
}

/* The start of the first ".." component in text, or NULL. */
static const char *find_climb(const char *text)
{
    for (const char *at = text; (at = strstr(at, "..")); at += 2) {
        if ((at == text || at[-1] == '/') && (!at[2] || at[2] == '/'))
            return at;
    }
    return NULL;
}

/* Past a failure, ".." may lead back to a file that exists, and that the call never reached. */
static void append_unless_present(Walk *walk, const char *text)
{
    GString *path = walk->result->path;
    g_autofree char *before = g_strdup(path->str);
    struct stat status;

    append_components(walk, text, strchr(text, '\0'));
    if (lstat(path->str, &status) == 0)
        g_string_assign(path, before);
}

/* Ends a walk that cannot reach its last component. */
static Step fail(Walk *walk, int error)
{
    Resolved *result = walk->result;

    const char *climb = find_climb(walk->rest);
    append_components(walk, walk->rest, climb ? climb : strchr(walk->rest, '\0'));
    if (climb && !walk->view->wary)
        append_unless_present(walk, climb);
    result->cut_short = climb != NULL;
    result->error = error;
    result->status = (struct stat){0};
    close_fd(&result->at);
    return STEP_DONE;
}

static void move_to(Walk *walk, int fd)
{
    replace_fd(&walk->result->at, fd);
    walk->at_own_root = false;
    walk->at_nameless = false;
}

static bool was_deleted(int fd, const GString *path)
{
    struct stat opened;
    struct stat named;

    return g_str_has_suffix(path->str, DELETED_SUFFIX) &&
           (fstat(fd, &opened) < 0 || lstat(path->str, &named) < 0 ||
            opened.st_ino != named.st_ino || opened.st_dev != named.st_dev);
}

/* Moves to a descriptor that was opened through /proc, and takes the kernel's name for it. */
static bool jump_to(Walk *walk, int fd)
{
    Resolved *result = walk->result;

    if (fd < 0) {
        bool hidden = errno == EACCES || errno == EPERM;
        result->naming = hidden ? NAME_HIDDEN : NAMELESS;
        fail(walk, hidden ? EACCES : errno == ENOENT ? EBADF : errno);
        return false;
    }
    move_to(walk, fd);
    if (!procfs_name_descriptor(fd, result->path)) {
        result->naming = NAME_TOO_LONG;
    } else if (was_deleted(fd, result->path)) {
        g_string_truncate(result->path, result->path->len - strlen(DELETED_SUFFIX));
        walk->at_nameless = true;
    } else if (result->path->str[0] != '/') {
        result->naming = NAMELESS;
    }
    return true;
}

static bool jump_to_directory(Walk *walk, int directory)
{
    char entry[sizeof "fd/-2147483648"] = "cwd";

    if (directory != AT_FDCWD)
        snprintf(entry, sizeof entry, "fd/%d", directory);
    return jump_to(walk, procfs_open(walk->view->tid, entry, O_PATH));
}

static void jump_to_root(Walk *walk)
{
    move_to(walk, walk->root < 0 ? -1 : fcntl(walk->root, F_DUPFD_CLOEXEC, 0));
    walk->at_own_root = walk->root < 0;
    g_string_assign(walk->result->path, walk->root < 0 ? "/" : walk->root_path);
}

static const char *last_component(const char *path)
{
    const char *end = strchr(path, '\0');

    while (end > path && end[-1] == '/')
        end--;
    while (end > path && end[-1] != '/')
        end--;
    return end;
}

/* Moves to a directory that the text from rest to end led to. */
static void descend_to(Walk *walk, int fd, const char *end, bool climbed)
{
    append_components(walk, walk->rest, end);
    /* Where ".." led depends on where its directory was at that moment; only the kernel knows. */
    if (climbed && walk->view->wary)
        jump_to(walk, fd);
    else
        move_to(walk, fd);
    walk->rest = end;
}

/* Takes the directories up to end in one call. Returns an errno. */
static int leap_to(Walk *walk, const char *end, bool climbs)
{
    size_t length = end - walk->rest;
    char directories[PATH_MAX];

    if (length == 0)
        return 0;
    if (length >= sizeof directories)
        return ELOOP;
    *(char *)mempcpy(directories, walk->rest, length) = '\0';

    const char *path = walk->at_own_root ? directories : directories + strspn(directories, "/");
    int fd = open_path(walk->result->at, *path ? path : ".", O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (fd < 0)
        return errno;
    descend_to(walk, fd, end, climbs);
    return 0;
}

/* Most paths cross no link, and need no single steps. Returns false if this settles the walk. */
static bool leap(Walk *walk)
{
    const char *last = last_component(walk->rest);
    const char *climbs_end = walk->rest;

    for (const char *climb; (climb = find_climb(climbs_end)) && climb < last;)
        climbs_end = climb + strlen("../");
    /* The kernel would not stop ".." at another task's root, nor tell which step failed. */
    if (climbs_end > walk->rest && (walk->root >= 0 || leap_to(walk, climbs_end, true)))
        return true;

    int failure = leap_to(walk, last, false);
    if (failure && failure != ELOOP)
        fail(walk, failure);
    return !failure || failure == ELOOP;
}

/* /proc/self must lead to the task, and not to whoever walks for it. */
static void spell_self(const Walk *walk, const struct stat *proc, bool thread, char *text)
{
    pid_t pid = walk->view->pid;
    pid_t tid = walk->view->tid;

    if (!procfs_is_ours(proc->st_dev)) {
        g_autoptr(GString) status = procfs_read(tid, "status");
        pid = procfs_innermost_id(status, "NStgid");
        tid = procfs_innermost_id(status, "NSpid");
    }
    if (thread)
        snprintf(text, PATH_MAX, "%d/task/%d", pid, tid);
    else
        snprintf(text, PATH_MAX, "%d", pid);
}

static bool is_in_procfs(const Resolved *link)
{
    struct statfs filesystem;

    return major(link->status.st_dev) == 0 && fstatfs(link->at, &filesystem) == 0 &&
           filesystem.f_type == PROC_SUPER_MAGIC;
}

/* A link such as /proc/1/cwd, which leads to an object rather than to its text. */
static bool is_magic(const Resolved *link)
{
    AUTO_CLOSE int fd = open_path(link->at, link->name, 0, RESOLVE_NO_MAGICLINKS);

    return fd < 0 && (errno == ELOOP || errno == EACCES);
}

/* A nosymfollow mount gives ELOOP, and fs.protected_symlinks gives EACCES for a last link. */
static bool kernel_would_follow(const Walk *walk)
{
    AUTO_CLOSE int fd = open_path(walk->result->at, walk->result->name, 0, 0);
    bool is_last = !walk->rest[strspn(walk->rest, "/")];

    return fd >= 0 || (errno != ELOOP && (errno != EACCES || !is_last));
}

/* In a folder that stands in for "/", a link to its own path leads to the machine's. */
static bool is_portal(const Walk *walk)
{
    const Resolved *link = walk->result;
    const char *root = walk->view->root;
    char text[PATH_MAX] = "";

    return root && S_ISLNK(link->status.st_mode) && g_str_has_prefix(link->path->str, root) &&
           readlinkat(link->at, link->name, text, sizeof text - 1) > 0 &&
           g_str_equal(text, link->path->str + strlen(root));
}

static Step cross_portal(Walk *walk)
{
    GString *path = walk->result->path;
    char *expanded = g_strconcat(path->str + strlen(walk->view->root), walk->rest, NULL);

    g_free(walk->expanded);
    walk->rest = walk->expanded = expanded;
    move_to(walk, -1);
    walk->at_own_root = true;
    g_string_assign(path, "/");
    return ++walk->portals > MOST_LINKS ? fail(walk, ELOOP) : STEP_CROSSED_LINK;
}

/* The result's path is the link's own, and the rest starts after it. */
static Step cross_link(Walk *walk)
{
    Resolved *result = walk->result;

    if (result->links && result->links->len == MOST_LINKS)
        return fail(walk, ELOOP);
    note_path(&result->links, result->path);

    char text[PATH_MAX] = "";
    struct stat directory;
    if (is_in_procfs(result) && fstat(result->at, &directory) == 0) {
        bool thread = g_str_equal(result->name, "thread-self");
        if (directory.st_ino == PROC_ROOT_INODE && (thread || g_str_equal(result->name, "self"))) {
            spell_self(walk, &directory, thread, text);
        } else if (is_magic(result)) {
            int fd = open_path(result->at, result->name, 0, 0);
            if (fd < 0)
                return fail(walk, errno);
            jump_to(walk, fd);
            return STEP_CROSSED_LINK;
        }
    }
    if (!text[0] && readlinkat(result->at, result->name, text, sizeof text - 1) <= 0)
        return fail(walk, ENOENT);
    if (walk->view->wary && !kernel_would_follow(walk))
        return fail(walk, errno);

    char *expanded = g_strconcat(text, walk->rest, NULL);
    g_free(walk->expanded);
    walk->rest = walk->expanded = expanded;
    if (text[0] == '/')
        jump_to_root(walk);
    else
        g_string_truncate(result->path,
                          MAX(strrchr(result->path->str, '/') - result->path->str, 1));
    return STEP_CROSSED_LINK;
}

static Step arrive(Walk *walk, bool wants_directory)
{
    Resolved *result = walk->result;

    if (wants_directory && walk->last != LAST_NAME && !S_ISDIR(result->status.st_mode))
        return fail(walk, ENOTDIR);
    if (walk->at_nameless && (!result->name[0] || g_str_equal(result->name, ".")))
        result->naming = g_str_has_prefix(result->path->str, "/memfd:") ? NAMELESS : NAME_DELETED;
    return STEP_DONE;
}

bool view_owns(const View *view, const char *path)
{
    char *end = NULL;

    return g_str_has_prefix(path, "/proc/") &&
           strtol(path + strlen("/proc/"), &end, 10) == view->pid && (!*end || *end == '/');
}

static Step take_component(Walk *walk)
{
    WITH_OWN_PRIVILEGES_IF(view_owns(walk->view, walk->result->path->str));
    Resolved *result = walk->result;
    const char *name = walk->rest + strspn(walk->rest, "/");
    const char *end = strchrnul(name, '/');
    bool is_last = end[strspn(end, "/")] == '\0';
    bool slash_follows = *(*name ? end : walk->rest) == '/';

    if (walk->at_own_root)
        move_to(walk, open_path(AT_FDCWD, "/", 0, 0));
    if (end - name > NAME_MAX)
        return fail(walk, fstatat(result->at, ".", &result->status, 0) < 0 ? errno : ENAMETOOLONG);
    *(char *)mempcpy(result->name, name, end - name) = '\0';
    if (g_str_equal(result->name, "..") && g_strcmp0(result->path->str, walk->root_path) == 0)
        result->name[1] = '\0';
    if (g_str_equal(result->name, "..") && !(is_last && walk->last == LAST_NAME)) {
        int parent = open_path(result->at, "..", O_DIRECTORY, 0);
        if (parent < 0)
            return fail(walk, errno);
        descend_to(walk, parent, end, true);
        result->name[1] = '\0';
    } else {
        append_components(walk, name, end);
        walk->rest = end;
    }

    if (fstatat(result->at, result->name, &result->status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) <
        0) {
        result->wants_directory |= is_last && slash_follows && errno == ENOENT;
        if (!is_last || errno != ENOENT)
            return fail(walk, errno);
        result->error = ENOENT;
        result->status = (struct stat){0};
        return STEP_DONE;
    }

    result->wants_directory |= is_last && slash_follows;
    bool follows =
        !is_last || walk->last == LAST_FOLLOW || (walk->last == LAST_KEEP_LINK && slash_follows);
    if ((follows || walk->last != LAST_NAME) && is_portal(walk))
        return cross_portal(walk);
    if (S_ISLNK(result->status.st_mode) && follows && *name)
        return cross_link(walk);
    if (is_last)
        return arrive(walk, slash_follows);

    int fd = open_path(result->at, result->name, O_DIRECTORY, RESOLVE_NO_SYMLINKS);
    if (fd < 0)
        return fail(walk, errno);
    move_to(walk, fd);
    return STEP_ON;
}

/* Makes where the walk stands its root. */
static void adopt_root(Walk *walk)
{
    replace_fd(&walk->root, fcntl(walk->result->at, F_DUPFD_CLOEXEC, 0));
    walk->root_path = g_strdup(walk->result->path->str);
}

static bool start(Walk *walk, const Lookup *lookup)
{
    if (lookup->in_root) {
        if (!jump_to_directory(walk, lookup->directory))
            return false;
        adopt_root(walk);
        return true;
    }
    if (walk->view->root) {
        walk->root = open_path(AT_FDCWD, walk->view->root, O_DIRECTORY, RESOLVE_NO_SYMLINKS);
        walk->root_path = g_strdup(walk->view->root);
        if (walk->root < 0)
            return jump_to(walk, -1);
    } else if (walk->view->own_root) {
        if (!jump_to(walk, procfs_open(walk->view->tid, "root", O_PATH)))
            return false;
        adopt_root(walk);
    }
    if (lookup->path[0] != '/')
        return jump_to_directory(walk, lookup->directory);
    jump_to_root(walk);
    return true;
}

/* Settles an absolute path without links in one call, or two for a file. The open always fails,
 * which spares a close, and its errno tells what is there. Since it takes only what the kernel has
 * cached, it sets off no automount. */
static bool glance(Walk *walk, Glance when)
{
    Resolved *result = walk->result;
    struct open_how how = {.flags = O_WRONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_CACHED};
    AUTO_CLOSE int fd = (int)syscall(SYS_openat2, AT_FDCWD, walk->rest, &how, sizeof how);
    int found = fd < 0 ? errno : 0;

    if (found == ENOENT && !find_climb(walk->rest))
        result->error = ENOENT;
    else if (found == EISDIR && when == GLANCE_ALWAYS)
        result->status.st_mode = S_IFDIR;
    else if (found != ENOTDIR || when != GLANCE_ALWAYS || lstat(walk->rest, &result->status) < 0 ||
             S_ISLNK(result->status.st_mode))
        return false;
    g_string_assign(result->path, "/");
    append_components(walk, walk->rest, strchr(walk->rest, '\0'));
    return true;
}

void resolve(const View *view, const Lookup *lookup, Resolved *resolved)
{
    resolved_clear(resolved);
    resolved->path = g_string_sized_new(USUAL_PATH_BYTES);

    Walk walk = {view, lookup->last, resolved, lookup->path, .root = -1};
    if (lookup->glance && lookup->path[0] == '/' && !lookup->in_root && !view->own_root &&
        !view->root && glance(&walk, lookup->glance))
        return;

    Step step = start(&walk, lookup) ? STEP_CROSSED_LINK : STEP_DONE;
    while (step != STEP_DONE) {
        if (step == STEP_CROSSED_LINK && !leap(&walk))
            break;
        step = take_component(&walk);
    }

    close_fd(&walk.root);
    g_free(walk.root_path);
    g_free(walk.expanded);
}

int resolved_pin(const Resolved *resolved)
{
    if (!resolved->name[0])
        return fcntl(resolved->at, F_DUPFD_CLOEXEC, 0);
    return open_path(resolved->at, resolved->name, O_NOFOLLOW, 0);
}

void resolved_clear(Resolved *resolved)
{
    if (resolved->path)
        g_string_free(g_steal_pointer(&resolved->path), true);
    g_clear_pointer(&resolved->links, g_ptr_array_unref);
    g_clear_pointer(&resolved->climbed, g_ptr_array_unref);
    close_fd(&resolved->at);
    resolved->naming = NAMED;
    resolved->error = 0;
    resolved->cut_short = resolved->wants_directory = false;
    resolved->status = (struct stat){0};
    resolved->name[0] = '\0';
}
