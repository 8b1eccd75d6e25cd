/* The broker's stat, access, readlink and reading of attributes. */
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/likeness.h"
#include "sandbox/procfs.h"
#include "sandbox/root.h"
#include "sandbox/xattr.h"

enum { ON_THE_OBJECT = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH };

typedef struct __attribute__((packed)) {
    uint64_t device;
    uint32_t padding;
    uint32_t short_inode;
    uint32_t mode;
    uint32_t links;
    uint32_t user;
    uint32_t group;
    uint64_t special_device;
    uint32_t more_padding;
    int64_t size;
    uint32_t block_size;
    uint64_t blocks;
    uint32_t times[3][2];
    uint64_t inode;
} I386Stat64;

static long give_stat64(const Call *call, uint64_t address, const struct stat *status)
{
    /* The kernel leaves the padding as it was. */
    I386Stat64 before = {0};
    call_read(call, address, &before, sizeof before);

    I386Stat64 narrow = {
        .padding = before.padding,
        .more_padding = before.more_padding,
        .device = status->st_dev,
        .short_inode = status->st_ino,
        .mode = status->st_mode,
        .links = status->st_nlink,
        .user = status->st_uid,
        .group = status->st_gid,
        .special_device = status->st_rdev,
        .size = status->st_size,
        .block_size = status->st_blksize,
        .blocks = status->st_blocks,
        .times = {{status->st_atim.tv_sec, status->st_atim.tv_nsec},
                  {status->st_mtim.tv_sec, status->st_mtim.tv_nsec},
                  {status->st_ctim.tv_sec, status->st_ctim.tv_nsec}},
        .inode = status->st_ino,
    };

    return call_write(call, address, &narrow, sizeof narrow);
}

long broker_give_status(const Call *call, uint64_t address, struct stat status)
{
    likeness_apply(call, &status);
    if (call->abi == ABI_I386)
        return give_stat64(call, address, &status);
    return call_write(call, address, &status, sizeof status);
}

static long give_statx(const Call *call, const Resolved *file, unsigned mask, uint64_t address)
{
    int flags = call_int(call, ARG_AT_FLAGS) | ON_THE_OBJECT | AT_NO_AUTOMOUNT;
    struct statx status;

    /* A copy is known by its inode, and a change by its time. */
    if (statx(file->at, file->name, flags, mask | (call->view.root ? STATX_BASIC_STATS : 0),
              &status) < 0)
        return -errno;
    if (call->view.root)
        likeness_apply_statx(call, &status);
    return call_write(call, address, &status, sizeof status);
}

static long give_link_text(const Call *call, const Resolved *link, uint64_t address, int size)
{
    WITH_OWN_PRIVILEGES_IF(view_owns(&call->view, link->path->str));
    char text[PATH_MAX];
    long length = 0;

    if (!S_ISLNK(link->status.st_mode))
        return link->at >= 0 && !*link->name && !link->links && call->info->path_optional ? -ENOENT
                                                                                          : -EINVAL;
    if (g_str_equal(link->path->str, "/proc/self"))
        length = snprintf(text, sizeof text, "%d", call->view.pid);
    else if (g_str_equal(link->path->str, "/proc/thread-self"))
        length = snprintf(text, sizeof text, "%d/task/%d", call->view.pid, call->view.tid);
    else if ((length = readlinkat(link->at, link->name, text, sizeof text)) < 0)
        return -errno;

    if (call->view.root && procfs_is_ours(link->status.st_dev) && length < (long)sizeof text) {
        text[length] = '\0';
        root_shorten(call->view.root, text);
        length = (long)strlen(text);
    }
    length = MIN(length, size);
    int failure = call_write(call, address, text, length);
    return failure ? failure : length;
}

/* Without a name, it lists the names. */
static long give_attribute(const Call *call, const Resolved *file, const uint64_t *name_address,
                           uint64_t address, size_t size)
{
    char name[XATTR_NAME_MAX + 1];
    int failure = name_address ? xattr_read_name(call, *name_address, name) : 0;
    if (failure)
        return failure;

    size = MIN(size, XATTR_SIZE_MAX);
    AUTO_CLOSE int pin = resolved_pin(file);
    g_autofree char *value = g_malloc(size + 1);
    long length = result_of(name_address ? getxattr(route_to_pin(pin).text, name, value, size)
                                         : listxattr(route_to_pin(pin).text, value, size));
    failure = length > 0 && size > 0 ? call_write(call, address, value, length) : 0;
    return failure ? failure : length;
}

long broker_inspect(const Call *call, const Resolved *file)
{
    const uint64_t *values = call_values(call);
    CallForm form = call->info->form;
    XattrArguments arguments;
    int failure = 0;

    switch (form) {
    case FORM_STAT:
    case FORM_STAT64:
        return broker_give_status(call, values[0], file->status);
    case FORM_STATX:
        return give_statx(call, file, values[0], values[1]);
    case FORM_ACCESS:
        /* The thread already has the ids that the caller asked about. */
        return result_of(syscall(SYS_faccessat2, file->at, file->name, (int)values[0],
                                 ON_THE_OBJECT | AT_EACCESS));
    case FORM_GET_XATTR:
        return give_attribute(call, file, values, values[1], values[2]);
    case FORM_GET_XATTR_AT:
        failure = xattr_read_arguments(call, values[1], values[2], &arguments);
        return failure ? failure
                       : give_attribute(call, file, values, arguments.value, arguments.size);
    case FORM_LIST_XATTR:
        return give_attribute(call, file, NULL, values[0], values[1]);
    default:
        return give_link_text(call, file, values[0], (int)values[1]);
    }
}

void broker_inspect_descriptor(Call *call, int number)
{
    char entry[sizeof "fd/-2147483648"] = "cwd";

    if (number != AT_FDCWD)
        snprintf(entry, sizeof entry, "fd/%d", number);

    g_auto(Resolved) file = {.at = procfs_open(call->view.tid, entry, O_PATH)};
    if (file.at < 0 || fstat(file.at, &file.status) < 0)
        broker_fail(call, errno == ENOENT ? -EBADF : -errno);
    else
        call_answer(call, broker_inspect(call, &file));
}
