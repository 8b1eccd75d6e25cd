#include "sandbox/operands.h"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/user.h>

enum {
    KERNEL_O_LARGEFILE = 0100000, /* libc defines it as 0 here */
    KNOWN_OPEN_FLAGS = O_ACCMODE | O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC | O_APPEND | O_NONBLOCK |
                       O_SYNC | O_ASYNC | O_DIRECT | KERNEL_O_LARGEFILE | O_NOFOLLOW | O_NOATIME |
                       O_CLOEXEC | O_PATH | O_TMPFILE,
    MOUNT_FLAGS_ARGUMENT = 3,
};

static LastComponent last_component(const Call *call, char letter)
{
    int at_flags = call_int(call, ARG_AT_FLAGS);

    if (letter == ARG_NAME)
        return LAST_NAME;
    if (letter == ARG_LINK_PATH)
        return at_flags & AT_SYMLINK_FOLLOW ? LAST_FOLLOW : LAST_KEEP_LINK;
    if (at_flags & AT_SYMLINK_NOFOLLOW || call_int(call, ARG_OWN_FLAGS) & call->info->no_follow)
        return LAST_KEEP_LINK;
    return LAST_FOLLOW;
}

static int add_path(const Call *call, char letter, int directory, uint64_t address,
                    Operands *operands)
{
    char *path = operands->paths[operands->count];
    /* The calls that set times take NULL for the descriptor itself, and readlinkat takes "". */
    bool optional =
        call->info->path_optional &&
        (call->info->action == ACTION_CHANGE ? !address && directory != AT_FDCWD : address != 0);
    bool may_be_empty =
        letter != ARG_NAME && (optional || call_int(call, ARG_AT_FLAGS) & AT_EMPTY_PATH);

    path[0] = '\0';
    int failure = address || !may_be_empty ? call_read_string(call, address, path, PATH_MAX) : 0;
    if (failure || (!path[0] && !may_be_empty))
        return failure ? failure : -ENOENT;
    operands->lookups[operands->count++] =
        (Lookup){.directory = directory, .path = path, .last = last_component(call, letter)};
    return 0;
}

static int read_how(const Call *call, uint64_t address, uint64_t size, struct open_how *how)
{
    static const char zeros[PAGE_SIZE];
    char bytes[PAGE_SIZE];

    if (size < sizeof *how || size > sizeof bytes)
        return size < sizeof *how ? -EINVAL : -E2BIG;

    int failure = call_read(call, address, bytes, size);
    if (failure)
        return failure;
    memcpy(how, bytes, sizeof *how);
    return memcmp(bytes + sizeof *how, zeros, size - sizeof *how) == 0 ? 0 : -E2BIG;
}

static int read_open_flags(const Call *call, struct open_how *how)
{
    const uint64_t *how_and_size = call_find(call, ARG_OPEN_HOW);
    const uint64_t *flags_and_mode = call_find(call, ARG_OPEN_FLAGS);

    if (how_and_size)
        return read_how(call, how_and_size[0], how_and_size[1], how);

    /* The older calls ignore what openat2 refuses. */
    how->flags =
        flags_and_mode ? flags_and_mode[0] & KNOWN_OPEN_FLAGS : O_WRONLY | O_CREAT | O_TRUNC;
    if (how->flags & O_PATH)
        how->flags &= O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC;
    if (how->flags & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY)))
        how->mode = (flags_and_mode ? flags_and_mode[1] : call->arguments[1]) & ALLPERMS;
    return 0;
}

static int read_argument(const Call *call, char letter, uint64_t argument, int *directory,
                         Operands *operands)
{
    switch (letter) {
    case ARG_DIRECTORY:
        *directory = (int)argument;
        return 0;
    case ARG_MOUNT_SOURCE:
        if (!argument || !(call->arguments[MOUNT_FLAGS_ARGUMENT] & (MS_BIND | MS_MOVE)) ||
            call->arguments[MOUNT_FLAGS_ARGUMENT] & MS_REMOUNT)
            return 0;
        return add_path(call, ARG_PATH, *directory, argument, operands);
    case ARG_PATH:
    case ARG_LINK_PATH:
    case ARG_NAME:
        return add_path(call, letter, *directory, argument, operands);
    case ARG_FILE:
        operands->lookups[operands->count++] = (Lookup){.directory = (int)argument, .path = ""};
        return (int)argument < 0 ? -EBADF : 0;
    case ARG_LINK_TEXT: {
        int failure = call_read_string(call, argument, operands->link_text, PATH_MAX);
        return failure || operands->link_text[0] ? failure : -ENOENT;
    }
    default:
        return 0;
    }
}

int operands_read(const Call *call, Operands *operands)
{
    const char *signature = call->info->signature;
    bool is_open = call->info->action == ACTION_OPEN;
    int directory = AT_FDCWD;

    operands->count = 0;
    operands->how = (struct open_how){0};
    int failure = is_open ? read_open_flags(call, &operands->how) : 0;
    for (size_t i = 0; !failure && signature[i]; i++)
        failure = read_argument(call, signature[i], call->arguments[i], &directory, operands);
    if (failure || !is_open)
        return failure;

    uint64_t flags = operands->how.flags;
    operands->lookups[0].in_root = operands->how.resolve & RESOLVE_IN_ROOT;
    if (flags & O_NOFOLLOW || (flags & O_CREAT && flags & O_EXCL))
        operands->lookups[0].last = LAST_KEEP_LINK;
    if (flags & O_CREAT && g_str_has_suffix(operands->paths[0], "/"))
        operands->lookups[0].last = LAST_NAME;
    return 0;
}
