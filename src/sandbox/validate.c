#include "sandbox/validate.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "sandbox/descriptor.h"
#include "sandbox/procfs.h"

enum { ON_THE_OBJECT = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH };

static int known_at_flags(const Call *call)
{
    switch (call->info->form) {
    case FORM_STAT:
    case FORM_STAT64:
    case FORM_STATX:
        return ON_THE_OBJECT | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE;
    case FORM_ACCESS:
        return ON_THE_OBJECT | AT_EACCESS;
    case FORM_NONE:
        return call->info->action == ACTION_LINK ? AT_SYMLINK_FOLLOW | AT_EMPTY_PATH : ~0;
    default:
        return ON_THE_OBJECT;
    }
}

/* With an empty path, the kernel gets no further than its checks. */
static int validate_open(const Call *call, const struct open_how *how)
{
    bool could_be_wrong = call_find(call, ARG_OPEN_HOW) ||
                          how->flags & (O_TMPFILE & ~O_DIRECTORY) ||
                          (how->flags & O_CREAT && how->flags & O_DIRECTORY);

    if (!could_be_wrong || syscall(SYS_openat2, -1, "", how, sizeof *how) >= 0)
        return 0;
    return errno == ENOENT ? 0 : -errno;
}

static int validate_node_type(mode_t mode)
{
    if (S_ISDIR(mode))
        return -EPERM;
    return !(mode & S_IFMT) || S_ISREG(mode) || S_ISFIFO(mode) || S_ISSOCK(mode) || S_ISCHR(mode) ||
                   S_ISBLK(mode)
               ? 0
               : -EINVAL;
}

static bool has_bad_value(const Call *call)
{
    int flags = call_int(call, ARG_OWN_FLAGS);
    CallForm form = call->info->form;

    switch (call->info->action) {
    case ACTION_PROBE:
        return form == FORM_ACCESS && (int)call_values(call)[0] & ~(R_OK | W_OK | X_OK);
    case ACTION_READLINK:
        return (int)call_values(call)[1] <= 0;
    case ACTION_CHANGE:
        if (form == FORM_TRUNCATE && call->abi == ABI_X86_64)
            return (int64_t)call_values(call)[0] < 0;
        return (form == FORM_TRUNCATE || form == FORM_TRUNCATE64) &&
               (int)call_values(call)[form == FORM_TRUNCATE64] < 0;
    case ACTION_REMOVE:
        return flags & ~AT_REMOVEDIR;
    case ACTION_RENAME:
        return flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT) ||
               (flags & RENAME_EXCHANGE && flags != RENAME_EXCHANGE);
    default:
        return false;
    }
}

int validate_arguments(const Call *call, const Operands *operands)
{
    if (call_int(call, ARG_AT_FLAGS) & ~known_at_flags(call) || has_bad_value(call))
        return -EINVAL;
    if (call->info->action == ACTION_MAKE && call->info->form != FORM_DIRECTORY)
        return validate_node_type((uint16_t)call_values(call)[0]);
    return call->info->action == ACTION_OPEN ? validate_open(call, &operands->how) : 0;
}

int validate_descriptor(const Call *call, const Operands *operands)
{
    const Lookup *lookup = &operands->lookups[0];
    CallForm form = call->info->form;
    bool by_flag = call_int(call, ARG_AT_FLAGS) & AT_EMPTY_PATH;
    bool needs_open_file = call->info->action == ACTION_IOCTL ||
                           (call->info->action == ACTION_CHANGE &&
                            (!by_flag || form == FORM_SET_XATTR_AT || form == FORM_REMOVE_XATTR));
    if (lookup->path[0] || !needs_open_file)
        return 0;

    g_autofree char *entry = g_strdup_printf("fdinfo/%d", lookup->directory);
    g_autoptr(GString) facts = procfs_read(call->view.tid, entry);
    return procfs_number(facts, "flags", 8) & O_PATH ? -EBADF : 0;
}

/* The kernel walks the path once more, only to say whether the restrictions hold. */
int validate_restrictions(const Call *call, const Operands *operands, const Resolved *file)
{
    static const char self[] = "/proc/self/";
    const Lookup *lookup = &operands->lookups[0];
    uint64_t restrictions = operands->how.resolve;
    g_autofree char *entry = lookup->directory == AT_FDCWD
                                 ? g_strdup("cwd")
                                 : g_strdup_printf("fd/%d", lookup->directory);
    bool names_self = g_str_has_prefix(lookup->path, self) &&
                      !(restrictions & (RESOLVE_NO_SYMLINKS | RESOLVE_IN_ROOT));
    g_autofree char *path =
        names_self ? g_strdup_printf("/proc/%d/%s", call->view.pid, lookup->path + strlen(self))
                   : g_strdup(lookup->path);
    /* A creation with a slash at its end fails before that name is looked at. */
    bool stops_early = operands->how.flags & O_CREAT && g_str_has_suffix(path, "/");
    if (stops_early)
        g_strdelimit(path + MAX(strlen(path), 2) - 1, "/", '\0');

    AUTO_CLOSE int start = procfs_open(call->view.tid, entry, O_PATH);
    struct open_how how = {O_PATH | O_CLOEXEC |
                               (lookup->last == LAST_FOLLOW && !stops_early ? 0 : O_NOFOLLOW),
                           0, restrictions};
    AUTO_CLOSE int pin = (int)syscall(SYS_openat2, start, path, &how, sizeof how);
    struct stat status;

    if (pin < 0)
        return errno == ELOOP || errno == EXDEV || errno == EAGAIN ? -errno : 0;
    if (stops_early || !resolved_exists(file) || file->at < 0 ||
        procfs_is_ours(file->status.st_dev))
        return 0;
    return fstat(pin, &status) == 0 && status.st_ino == file->status.st_ino ? 0 : -EAGAIN;
}
