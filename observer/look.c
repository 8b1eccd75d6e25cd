#include "observer/look.h"

#include <asm/stat.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/openat2.h>
#include <linux/stat.h>

#include "observer/kernel.h"

enum { TEXT_BYTES = 512, MAGIC_LINK_SIZE = 64, ABSENT = 0, UNSURE = -1 };

typedef struct {
    const Looking *looking;
    Draft *draft;

    /* What has been walked. It crosses no link, so tidying it as text gives the canonical path. */
    char route[TEXT_BYTES];
    size_t length;

    /* What is left lies at the end of its buffer, so that a link's text can go in front. */
    char *rest;
    char unwalked[TEXT_BYTES];
} Walk;

static size_t length_of(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

static char *copy(char *to, const char *from, size_t length)
{
    while (length-- > 0)
        *to++ = *from++;
    return to;
}

static const char *component_end(const char *text)
{
    while (*text && *text != '/')
        text++;
    return text;
}

static bool is_climb(const char *name, const char *end)
{
    return end - name == 2 && name[0] == '.' && name[1] == '.';
}

static bool climbs(const char *text)
{
    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = component_end(text);
        if (is_climb(text, end))
            return true;
    }
    return false;
}

static char *put_number(char *end, unsigned number)
{
    do
        *--end = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return end;
}

/* The kernel's name for the directory, without a NUL. Returns its length, or 0. */
static long name_directory(const Looking *looking, char *name, long room)
{
    long length = 0;

    if (looking->directory == AT_FDCWD) {
        length = kernel_call(__NR_getcwd, (long)name, room, 0, 0) - 1;
    } else {
        char entry[sizeof "/proc/4294967295/fd/4294967295"];
        char *at = entry + sizeof entry - 1;
        *at = '\0';
        at = put_number(at, looking->directory) - 4;
        copy(at, "/fd/", 4);
        at = put_number(at, looking->tid) - 6;
        copy(at, "/proc/", 6);
        length = kernel_call(__NR_readlink, (long)at, (long)name, room, 0);
    }
    if (length <= 0 || length >= room || name[0] != '/')
        return 0;
    /* It may end with " (deleted)". */
    return name[length - 1] == ')' && length > 9 && name[length - 9] == '(' ? 0 : length;
}

static bool add_name(const Looking *looking, const char *route, Draft *draft)
{
    char *name = draft->bytes + draft->head.size;
    long room = (long)(sizeof *draft - draft->head.size - length_of(route) - sizeof "//");
    long length = 0;

    if (room <= 0 || (route[0] != '/' && !(length = name_directory(looking, name, room))))
        return false;

    char *at = length > 1 ? name + length : name;
    for (const char *end; *route; route = *end ? end + 1 : end) {
        end = component_end(route);
        if (is_climb(route, end)) {
            while (at > name && *--at != '/')
                continue;
        } else if (end - route > 1 || (end > route && *route != '.')) {
            *at++ = '/';
            at = copy(at, route, end - route);
        }
    }
    if (at == name)
        *at++ = '/';
    *at++ = '\0';
    draft->head.size = at - draft->bytes;
    return true;
}

static long status_of(const Looking *looking, const char *path, struct stat *status)
{
    return kernel_call(__NR_newfstatat, looking->directory, (long)path, (long)status,
                       AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH);
}

/* As the resolver's glance: an open that always fails, and whose errno tells what is there. */
static int glance(const Looking *looking, const char *path)
{
    struct open_how how = {.flags = O_WRONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_CACHED};
    long found = kernel_call(__NR_openat2, looking->directory, (long)path, (long)&how, sizeof how);
    struct stat status = {0};

    if (found == -EISDIR)
        return S_IFDIR;
    if (found == -ENOENT) {
        while (path[0] == '.' && path[1] == '.' && path[2] == '/')
            path += 3;
        return climbs(path) ? UNSURE : ABSENT;
    }
    if (found != -ENOTDIR || status_of(looking, path, &status) < 0 || S_ISLNK(status.st_mode))
        return UNSURE;
    return (int)(status.st_mode & S_IFMT);
}

static bool extend_route(Walk *walk, const char *end)
{
    size_t length = end - walk->rest;

    if (walk->length + length >= sizeof walk->route)
        return false;
    *copy(walk->route + walk->length, walk->rest, length) = '\0';
    walk->length += length;
    walk->rest += length;
    return true;
}

/* Links in /proc may not lead where their text says. They also misstate their size. */
static bool cross_link(Walk *walk, const struct stat *link)
{
    long size = link->st_size;
    bool may_be_magic = size == MAGIC_LINK_SIZE && !(link->st_dev & 0xfff00);

    if (size <= 0 || size >= walk->rest - walk->unwalked || may_be_magic ||
        walk->draft->head.links++ == OBSERVER_MOST_LINKS ||
        kernel_call(__NR_readlinkat, walk->looking->directory, (long)walk->route,
                    (long)walk->unwalked, size + 1) != size ||
        !add_name(walk->looking, walk->route, walk->draft))
        return false;

    while (size > 0)
        *--walk->rest = walk->unwalked[--size];
    while (walk->length > 0 && (*walk->rest == '/' || walk->route[walk->length - 1] != '/'))
        walk->length--;
    return true;
}

static int step_to_end(Walk *walk)
{
    for (;;) {
        const char *name = walk->rest;
        struct stat status = {0};

        while (*name == '/')
            name++;
        if (!extend_route(walk, component_end(name)))
            return UNSURE;
        if (name == walk->rest)
            return S_IFDIR;

        long failure = status_of(walk->looking, walk->route, &status);
        if (failure == -ENOENT && !climbs(walk->rest))
            return extend_route(walk, walk->rest + length_of(walk->rest)) ? ABSENT : UNSURE;
        if (failure)
            return UNSURE;
        if (S_ISLNK(status.st_mode) && (*walk->rest || walk->looking->follows)) {
            if (!cross_link(walk, &status))
                return UNSURE;
        } else if (!*walk->rest) {
            return (int)(status.st_mode & S_IFMT);
        } else if (!S_ISDIR(status.st_mode)) {
            return UNSURE;
        }
    }
}

bool look_at_path(const Looking *looking, const char *path, Draft *draft)
{
    Walk walk;
    size_t length = 0;

    /* Once, since another thread may be changing it. */
    while ((walk.route[length] = path[length])) {
        if (++length == sizeof walk.route)
            return false;
    }

    bool has_steps = *component_end(walk.route);
    int type = has_steps && looking->may_glance ? glance(looking, walk.route) : UNSURE;
    if (type == UNSURE) {
        walk.looking = looking;
        walk.draft = draft;
        walk.length = 0;
        walk.rest = walk.unwalked + sizeof walk.unwalked - (length + 1);
        copy(walk.rest, walk.route, length + 1);
        type = step_to_end(&walk);
    }
    draft->head.type = type;
    return type != UNSURE && add_name(looking, walk.route, draft);
}

bool look_at_directory(const Looking *looking, Draft *draft)
{
    struct stat status = {0};

    draft->head.type = S_IFDIR;
    return looking->directory >= 0 && status_of(looking, "", &status) == 0 &&
           S_ISDIR(status.st_mode) && add_name(looking, "", draft);
}
