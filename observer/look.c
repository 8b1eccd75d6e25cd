#include "observer/look.h"

#include <asm/stat.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/openat2.h>
#include <linux/stat.h>

#include "observer/kernel.h"
#include "observer/text.h"

enum { TEXT_BYTES = 512, MAGIC_LINK_SIZE = 64, ABSENT = 0, UNSURE = -1 };

/* A memo misses only what is renamed from outside the tree. It lasts about 50 microseconds, hardly
 * longer than a trapped call takes from its look to its effect. Behind a descriptor the file is the
 * same whatever its name, so that memo lasts about a millisecond. */
enum { ROUTE_CYCLES = 1 << 17, BASE_CYCLES = 1 << 21 };

typedef struct {
    const Looking *looking;
    Draft *draft;

    /* What has been walked. It crosses no link, so tidying it as text gives the canonical path. */
    char route[TEXT_BYTES + WORD_BYTES];
    size_t length;

    /* What is left lies at the end of its buffer, so that a link's text can go in front. */
    char *rest;
    char unwalked[TEXT_BYTES];
} Walk;

typedef struct {
    uint64_t cycles;
    uint64_t inode;
    uint64_t mount;
    uint64_t changed;
    uint32_t moves;
} Facts;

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

/* What follows the last "..", or NULL if there is none. */
static const char *after_climbs(const char *text)
{
    const char *after = NULL;

    for (const char *end; *text; text = *end ? end + 1 : end) {
        end = component_end(text);
        if (is_climb(text, end))
            after = end;
    }
    return after;
}

static char *put_number(char *end, unsigned number)
{
    do
        *--end = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    return end;
}

/* The length of the memo's name, or 0 if it is stale. */
static size_t recall(const Looking *looking, const ObserverMemo *memo, uint64_t lifetime)
{
    size_t length = *(const volatile uint32_t *)&memo->length;
    bool is_fresh = looking->cycles - memo->cycles < lifetime && memo->moves == looking->moves;

    return is_fresh && length <= sizeof memo->name ? length : 0;
}

/* A signal may cut this short. */
static void memorise(ObserverMemo *memo, const char *name, size_t length, Facts facts)
{
    if (length > sizeof memo->name)
        return;
    memo->cycles = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    copy(memo->name, name, length);
    memo->length = length;
    memo->inode = facts.inode;
    memo->mount = facts.mount;
    memo->changed = facts.changed;
    memo->moves = facts.moves;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memo->cycles = facts.cycles;
}

static long read_descriptor_link(const Looking *looking, char *name, long room)
{
    char entry[sizeof "/proc/4294967295/fd/4294967295"];
    char *at = entry + sizeof entry - 1;

    *at = '\0';
    at = put_number(at, looking->directory) - 4;
    copy(at, "/fd/", 4);
    at = put_number(at, looking->tid) - 6;
    copy(at, "/proc/", 6);
    return kernel_call(__NR_readlink, (long)at, (long)name, room, 0);
}

static long name_descriptor(const Looking *looking, char *name, long room)
{
    struct statx status;

    status.stx_mask = status.stx_mode = status.stx_ino = status.stx_mnt_id = 0;
    status.stx_ctime.tv_sec = status.stx_ctime.tv_nsec = 0;
    if (kernel_call5(__NR_statx, looking->directory, (long)"", AT_EMPTY_PATH,
                     STATX_TYPE | STATX_INO | STATX_CTIME, (long)&status) < 0 ||
        !S_ISDIR(status.stx_mode))
        return 0;

    ObserverMemo *memo = &looking->log->bases[status.stx_ino % OBSERVER_BASES];
    uint64_t changed = (uint64_t)status.stx_ctime.tv_sec << 32 | status.stx_ctime.tv_nsec;
    long length = (long)recall(looking, memo, BASE_CYCLES);
    if (length > 0 && length < room && memo->inode == status.stx_ino &&
        memo->mount == status.stx_mnt_id && memo->changed == changed)
        return copy(name, memo->name, length) - name;

    length = read_descriptor_link(looking, name, room);
    if (length > 0 && length < room && status.stx_mask & STATX_MNT_ID && looking->may_memorise)
        memorise(
            memo, name, length,
            (Facts){looking->cycles, status.stx_ino, status.stx_mnt_id, changed, looking->moves});
    return length;
}

/* The kernel's name for the directory, without a NUL. Returns its length, or 0. */
static long name_directory(const Looking *looking, char *name, long room)
{
    long length = looking->directory == AT_FDCWD
                      ? kernel_call(__NR_getcwd, (long)name, room, 0, 0) - 1
                      : name_descriptor(looking, name, room);

    if (length <= 0 || length >= room || name[0] != '/')
        return 0;
    /* It may end with " (deleted)". */
    return name[length - 1] == ')' && length > 9 && name[length - 9] == '(' ? 0 : length;
}

/* Takes ".." to be the parent. Returns the new end of the name. */
static char *append_tidied(const char *name, char *at, const char *route)
{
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
    return at;
}

/* Most paths are. What lies beyond the NUL can only make it doubt. */
static bool is_surely_tidy(const char *route, size_t length)
{
    uint64_t odd = 0;

    if (route[0] != '/' || route[length - 1] == '/')
        return false;
    /* A dot differs from a slash in the lowest bit alone. */
    for (size_t i = 0; i < length; i += WORD_BYTES)
        odd |= bytes_that_are(word_at(route + i), '/') &
               bytes_that_are(word_at(route + i + 1) | in_each_byte(1), '/');
    return !odd;
}

static bool add_name(const Looking *looking, const char *route, size_t length, Draft *draft)
{
    char *name = draft->bytes + draft->head.size;
    long room = (long)(sizeof *draft - draft->head.size - length - sizeof "//");
    long base = 0;

    if (room <= 0 || (route[0] != '/' && !(base = name_directory(looking, name, room))))
        return false;

    char *end = is_surely_tidy(route, length)
                    ? copy(name, route, length)
                    : append_tidied(name, base > 1 ? name + base : name, route);
    *end = '\0';
    draft->head.size = end + 1 - draft->bytes;
    return true;
}

static long status_of(const Looking *looking, const char *path, struct stat *status)
{
    status->st_mode = 0;
    status->st_size = 0;
    status->st_dev = 0;
    return kernel_call(__NR_newfstatat, looking->directory, (long)path, (long)status,
                       AT_SYMLINK_NOFOLLOW);
}

/* As the resolver's glance: an open that always fails, and whose errno tells what is there. */
static long open_in_vain(const Looking *looking, const char *path)
{
    struct open_how how = {.flags = O_WRONLY | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS | RESOLVE_CACHED};

    return kernel_call(__NR_openat2, looking->directory, (long)path, (long)&how, sizeof how);
}

/* The text names what is absent only if no ".." comes after the name that is missing. */
static bool can_make_all_climbs(const Looking *looking, char *path)
{
    const char *names = path;

    while (names[0] == '.' && names[1] == '.' && names[2] == '/')
        names += 3;

    char *end = (char *)after_climbs(names);
    if (!end)
        return true;

    char cut = *end;
    *end = '\0';
    long found = open_in_vain(looking, path);
    *end = cut;
    return found == -EISDIR;
}

static int glance(const Looking *looking, char *path)
{
    long found = open_in_vain(looking, path);
    struct stat status;

    if (found == -EISDIR)
        return S_IFDIR;
    if (found == -ENOENT)
        return can_make_all_climbs(looking, path) ? ABSENT : UNSURE;
    if (found != -ENOTDIR || status_of(looking, path, &status) < 0 || S_ISLNK(status.st_mode))
        return UNSURE;
    return (int)(status.st_mode & S_IFMT);
}

static bool extend_route(Walk *walk, const char *end)
{
    size_t length = end - walk->rest;

    if (walk->length + length >= TEXT_BYTES)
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
        !add_name(walk->looking, walk->route, walk->length, walk->draft))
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
        struct stat status;

        while (*name == '/')
            name++;
        if (!extend_route(walk, component_end(name)))
            return UNSURE;
        if (name == walk->rest)
            return S_IFDIR;

        long failure = status_of(walk->looking, walk->route, &status);
        if (failure == -ENOENT && !after_climbs(walk->rest))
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

/* How much of the path, up to a slash, is known to lead through directories alone. */
static size_t known_start(const Looking *looking, const Walk *walk)
{
    const char *path = walk->route;
    const ObserverMemo *memo = &looking->log->route;
    size_t length = path[0] == '/' ? recall(looking, memo, ROUTE_CYCLES) : 0;
    size_t same = common_start(path, memo->name, length < walk->length ? length : walk->length);

    if (same < length || path[same] != '/') {
        while (same > 0 && path[--same] != '/')
            continue;
    }
    /* The kernel must still be asked about one name. */
    return same > 0 && path[same + 1] && path[same + 1] != '/' ? same : 0;
}

/* What rests on the memo is no younger than the memo. */
static void remember_route(const Looking *looking, const Walk *walk, int type, bool was_known)
{
    ObserverMemo *memo = &looking->log->route;

    if (type == S_IFDIR && walk->route[0] == '/' && walk->draft->head.links == 0 &&
        looking->may_memorise)
        memorise(memo, walk->route, walk->length,
                 (Facts){was_known ? memo->cycles : looking->cycles, .moves = looking->moves});
}

/* The kernel reads the set before it finds that there is no such way to change the mask. */
bool look_can_read(const char *byte)
{
    return kernel_call(__NR_rt_sigprocmask, -1, (long)byte & -8, 0, 8) == -EINVAL;
}

bool look_try(Looking *looking, const char *path)
{
    struct stat status;
    long failure = status_of(looking, path, &status);

    /* A kernel may refuse the descriptor before it reads the path, but not with this errno. */
    looking->has_tried = !failure || failure == -ENOENT;
    looking->tried_type = status.st_mode & S_IFMT;
    return looking->has_tried;
}

/* realpath asks about the same directories over and over. The call itself shows that one is still
 * there and no link, and costs less than an lstat. */
static bool repeats_readlink(const Looking *looking, const Walk *walk)
{
    Draft *draft = walk->draft;
    char byte;

    if (walk->route[0] != '/' || !add_name(looking, walk->route, walk->length, draft))
        return false;

    const ObserverRecord *earlier = log_find_alike(looking->log, draft, looking->moves);
    uint16_t type = earlier ? earlier->type : S_IFLNK;
    if ((!type || S_ISDIR(type)) && kernel_call(__NR_readlink, (long)walk->route, (long)&byte, 1,
                                                0) == (type ? -EINVAL : -ENOENT)) {
        draft->head.type = type;
        return true;
    }
    draft->head.size = sizeof draft->head;
    return false;
}

/* Once, since another thread may be changing it. No word is read across the end of a page. */
static bool take_path(Walk *walk, const char *path)
{
    for (size_t length = 0; length < TEXT_BYTES;) {
        size_t offset = (uintptr_t)(path + length) % PAGE_BYTES;
        if (length > 0 && offset == 0 && !look_can_read(path + length))
            return false;

        bool is_whole = offset <= PAGE_BYTES - WORD_BYTES;
        uint64_t word = is_whole ? word_at(path + length) : (uint8_t)path[length] | ~0xffULL;
        uint64_t ends = bytes_that_are(word, '\0');
        /* The last word is filled up with NULs. */
        put_word(walk->route + length, word & (ends ^ (ends - 1)));
        if (ends)
            return (walk->length = length + first_set_byte(ends)) < TEXT_BYTES;
        length += is_whole ? WORD_BYTES : 1;
    }
    return false;
}

bool look_at_path(Looking *looking, const char *path, Draft *draft)
{
    Walk walk;

    walk.looking = looking;
    walk.draft = draft;
    if (!take_path(&walk, path))
        return false;

    size_t known = known_start(looking, &walk);
    bool has_steps = *component_end(walk.route + known + (walk.route[0] == '/'));
    if (!has_steps && looking->reads_link && repeats_readlink(looking, &walk)) {
        remember_route(looking, &walk, draft->head.type, known > 0);
        return true;
    }

    int type = has_steps && looking->may_glance ? glance(looking, walk.route) : UNSURE;
    looking->has_glanced = type != UNSURE;
    if (!has_steps && looking->has_tried && !(S_ISLNK(looking->tried_type) && looking->follows))
        type = looking->tried_type;
    if (type == UNSURE) {
        size_t left = walk.length - known + 1;
        walk.rest = walk.unwalked + sizeof walk.unwalked - left;
        copy(walk.rest, walk.route + known, left);
        walk.length = known;
        type = step_to_end(&walk);
    }
    remember_route(looking, &walk, type, known > 0 && !looking->has_glanced);
    draft->head.type = type;
    return type != UNSURE && add_name(looking, walk.route, walk.length, draft);
}

bool look_at_directory(const Looking *looking, Draft *draft)
{
    draft->head.type = S_IFDIR;
    return looking->directory >= 0 && add_name(looking, "", 0, draft);
}
