#include "sandbox/operands.h"

#include <fcntl.h>
#include <linux/openat2.h>

#include "sandbox/memory.h"

static bool read_string(const Call *call, uint64_t address, char *text)
{
    return call_could_read(call, memory_read_string(call->view.tid, address, text, PATH_MAX));
}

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

static bool add_path(const Call *call, char letter, int directory, uint64_t address,
                     Operands *operands)
{
    char *path = operands->paths[operands->count];
    bool may_be_empty = letter != ARG_NAME &&
                        (call->info->path_optional || call_int(call, ARG_AT_FLAGS) & AT_EMPTY_PATH);

    path[0] = '\0';
    if ((address && !read_string(call, address, path)) || (!path[0] && !may_be_empty))
        return false;
    operands->lookups[operands->count++] =
        (Lookup){.directory = directory, .path = path, .last = last_component(call, letter)};
    return true;
}

static bool read_open_flags(const Call *call, Operands *operands)
{
    const uint64_t *how_and_size = call_find(call, ARG_OPEN_HOW);
    Lookup *lookup = &operands->lookups[0];
    int flags = O_WRONLY | O_CREAT | O_TRUNC;

    if (how_and_size) {
        struct open_how how;
        if (how_and_size[1] < sizeof how ||
            !call_could_read(call, memory_read(call->view.tid, *how_and_size, &how, sizeof how)))
            return false;
        flags = (int)how.flags;
        lookup->in_root = how.resolve & RESOLVE_IN_ROOT;
    } else if (call_find(call, ARG_OPEN_FLAGS)) {
        flags = call_int(call, ARG_OPEN_FLAGS);
    }

    if (flags & O_PATH)
        flags &= O_PATH | O_NOFOLLOW | O_DIRECTORY;
    if (flags & O_NOFOLLOW || (flags & O_CREAT && flags & O_EXCL))
        lookup->last = LAST_KEEP_LINK;
    operands->open_flags = flags;
    return true;
}

bool operands_read(const Call *call, Operands *operands)
{
    int directory = AT_FDCWD;
    const char *signature = call->info->signature;

    operands->count = 0;
    for (size_t i = 0; signature[i]; i++) {
        uint64_t argument = call->arguments[i];

        switch (signature[i]) {
        case ARG_DIRECTORY:
            directory = (int)argument;
            break;
        case ARG_PATH:
        case ARG_LINK_PATH:
        case ARG_NAME:
            if (!add_path(call, signature[i], directory, argument, operands))
                return false;
            break;
        case ARG_FILE:
            if ((int)argument < 0)
                return false;
            operands->lookups[operands->count++] = (Lookup){.directory = (int)argument, .path = ""};
            break;
        case ARG_LINK_TEXT:
            if (!read_string(call, argument, operands->link_text) || !operands->link_text[0])
                return false;
            break;
        default:
            break;
        }
    }
    return call->info->action != ACTION_OPEN || read_open_flags(call, operands);
}
