/* The broker's changes of size, mode, owner, times and attributes. */
#include <fcntl.h>
#include <linux/fs.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/procfs.h"
#include "sandbox/xattr.h"

enum { FILE_SETATTR = 469, FILE_ATTRIBUTES_BYTES = 24 };

static rlim_t file_size_limit(const Call *call)
{
    WITH_OWN_PRIVILEGES;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};

    prlimit(call->view.pid, RLIMIT_FSIZE, NULL, &limit);
    return limit.rlim_cur;
}

static long set_size(const Call *call, const Resolved *file, const char *route, off_t size)
{
    if (S_ISREG(file->status.st_mode) && size > file->status.st_size &&
        (rlim_t)size > file_size_limit(call)) {
        tgkill(call->view.pid, call->view.tid, SIGXFSZ);
        return -EFBIG;
    }
    return result_of(truncate(route, size));
}

/* The first 32-bit calls had ids of 16 bits. */
static uint32_t widen_id(const Call *call, uint64_t id)
{
    if (call->abi != ABI_I386 || call->info->form != FORM_OWNER)
        return id;
    return (uint16_t)id == UINT16_MAX ? UINT32_MAX : (uint16_t)id;
}

static int read_words(const Call *call, uint64_t address, int64_t *words, size_t count)
{
    if (call->abi != ABI_I386 || call->info->form == FORM_NANOSECONDS64)
        return call_read(call, address, words, count * sizeof *words);

    int32_t narrow[4] = {0};
    int failure = call_read(call, address, narrow, count * sizeof *narrow);
    for (size_t i = 0; i < count; i++)
        words[i] = narrow[i];
    return failure;
}

static long set_times(const Call *call, const char *route, uint64_t address)
{
    CallForm form = call->info->form;
    struct timespec times[2];
    int64_t words[4];

    if (!address)
        return result_of(utimensat(AT_FDCWD, route, NULL, 0));

    int failure = read_words(call, address, words, form == FORM_SECONDS ? 2 : 4);
    for (int i = 0; !failure && i < 2; i++) {
        if (form == FORM_SECONDS)
            times[i] = (struct timespec){words[i], 0};
        else
            times[i] = (struct timespec){words[2 * i], words[2 * i + 1]};
        if (form == FORM_NANOSECONDS64)
            times[i].tv_nsec = (uint32_t)times[i].tv_nsec;
        if (form == FORM_MICROSECONDS && (uint64_t)times[i].tv_nsec >= G_USEC_PER_SEC)
            failure = -EINVAL;
        else if (form == FORM_MICROSECONDS)
            times[i].tv_nsec *= 1000;
    }
    return failure ? failure : result_of(utimensat(AT_FDCWD, route, times, 0));
}

static long set_attribute(const Call *call, const char *route, const uint64_t *values)
{
    char name[XATTR_NAME_MAX + 1];
    XattrArguments given = {0};
    int failure = xattr_read_name(call, values[0], name);
    if (failure || call->info->form == FORM_REMOVE_XATTR)
        return failure ? failure : result_of(removexattr(route, name));

    if (call->info->form == FORM_SET_XATTR)
        given = (XattrArguments){values[1], MIN(values[2], UINT32_MAX), values[3]};
    else if ((failure = xattr_read_arguments(call, values[1], values[2], &given)))
        return failure;
    if (given.size > XATTR_SIZE_MAX)
        return -E2BIG;

    g_autofree char *value = g_malloc(given.size + 1);
    failure = call_read(call, given.value, value, given.size);
    return failure ? failure
                   : result_of(setxattr(route, name, value, given.size, (int)given.flags));
}

static long set_file_attributes(const Call *call, const char *route, const uint64_t *values)
{
    char attributes[FILE_ATTRIBUTES_BYTES];
    int failure = values[1] < sizeof attributes
                      ? -EINVAL
                      : call_read(call, values[0], attributes, sizeof attributes);

    return failure ? failure
                   : result_of(
                         syscall(FILE_SETATTR, AT_FDCWD, route, attributes, sizeof attributes, 0));
}

/* What chattr does. */
static long set_flags(const Call *call, int pin, mode_t mode)
{
    bool extended = (uint32_t)call->arguments[1] == IOCTL_SET_EXTENDED_FLAGS;
    struct fsxattr flags = {0};
    if (!S_ISREG(mode) && !S_ISDIR(mode))
        return -ENOTTY;

    int failure =
        call_read(call, call->arguments[2], &flags, extended ? sizeof flags : sizeof(int));
    AUTO_CLOSE int fd = failure ? -1 : procfs_reopen(pin, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return failure ? failure : -errno;
    return result_of(ioctl(fd, extended ? IOCTL_SET_EXTENDED_FLAGS : IOCTL_SET_FLAGS, &flags));
}

long broker_change(const Call *call, const Resolved *file)
{
    const uint64_t *values = call_values(call);
    AUTO_CLOSE int pin = resolved_pin(file);
    Route route = route_to_pin(pin);

    if (pin < 0)
        return -errno;
    switch (call->info->form) {
    case FORM_TRUNCATE:
        return set_size(call, file, route.text,
                        call->abi == ABI_I386 ? (int32_t)values[0] : (off_t)values[0]);
    case FORM_TRUNCATE64:
        return set_size(call, file, route.text, (off_t)(values[0] | values[1] << 32));
    case FORM_MODE:
        return result_of(chmod(route.text, (uint16_t)values[0]));
    case FORM_OWNER:
    case FORM_OWNER32:
        return result_of(chown(route.text, widen_id(call, values[0]), widen_id(call, values[1])));
    case FORM_SECONDS:
    case FORM_MICROSECONDS:
    case FORM_NANOSECONDS:
    case FORM_NANOSECONDS64:
        return set_times(call, route.text, values[0]);
    case FORM_SET_XATTR:
    case FORM_SET_XATTR_AT:
    case FORM_REMOVE_XATTR:
        return set_attribute(call, route.text, values);
    case FORM_FILE_ATTRIBUTES:
        return set_file_attributes(call, route.text, values);
    default:
        return set_flags(call, pin, file->status.st_mode);
    }
}
