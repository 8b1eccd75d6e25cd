/* The broker's open. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/procfs.h"
#include "sandbox/secrets.h"
#include "sandbox/touch.h"
#include "sandbox/waits.h"

enum { TTY_MAJOR = 5, PTY_MAJOR = 136, FIELDS_BEFORE_TERMINAL = 4 };

static int open_at(int directory, const char *name, const struct open_how *how)
{
    return (int)syscall(SYS_openat2, directory, name, how, sizeof *how);
}

static dev_t terminal_of(pid_t pid)
{
    g_autoptr(GString) stat = procfs_read(pid, "stat");
    const char *field = stat ? strrchr(stat->str, ')') : NULL;

    for (int i = 0; field && i <= FIELDS_BEFORE_TERMINAL; i++)
        field = strchr(field + 1, ' ');
    return field ? (dev_t)strtol(field, NULL, 10) : 0;
}

/* /dev/tty is the terminal of whoever opens it. */
static int open_terminal(const Call *call, int flags)
{
    dev_t terminal = terminal_of(call->view.pid);

    if (terminal && terminal == terminal_of(getpid()))
        return (int)result_of(open("/dev/tty", flags));
    if (major(terminal) != PTY_MAJOR)
        return -ENXIO;

    g_autofree char *path = g_strdup_printf("/dev/pts/%u", minor(terminal));
    return (int)result_of(open(path, flags));
}

static int open_pinned(const Resolved *file, struct open_how how)
{
    if (!*file->name)
        return procfs_reopen(file->at, (int)how.flags & ~(O_NOFOLLOW | O_CREAT));
    how.resolve = RESOLVE_NO_SYMLINKS;
    return open_at(file->at, file->name, &how);
}

static int open_file(Call *call, const Resolved *file, struct open_how how)
{
    WITH_OWN_PRIVILEGES_IF(!(how.flags & (O_ACCMODE | O_TRUNC)) &&
                           view_owns(&call->view, file->path->str));
    mode_t type = file->status.st_mode & S_IFMT;

    if (type == S_IFCHR && file->status.st_rdev == makedev(TTY_MAJOR, 0))
        return open_terminal(call, (int)how.flags & ~O_CREAT);
    if (type == S_IFIFO && !(how.flags & O_NONBLOCK))
        return (int)WAIT_FOR_CALLER(call, open_pinned(file, how));
    return (int)result_of(open_pinned(file, how));
}

/* A file and a directory need different rights, and one may have been swapped for the other. */
static bool is_as_judged(int fd, const Resolved *file, uint64_t flags, unsigned rights)
{
    unsigned both = WEIR_RIGHT_READ | WEIR_RIGHT_LIST;
    struct stat status;

    return (rights & both) == both || (flags & O_TMPFILE) == O_TMPFILE ||
           (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode) == S_ISDIR(file->status.st_mode));
}

/* Such a descriptor cannot be handed over, but one for reading serves nearly all its purposes. */
static bool stand_in_for_path(const Resolved *file, unsigned rights, struct open_how *how)
{
    mode_t mode = file->status.st_mode;

    how->flags &= ~O_PATH;
    return (S_ISDIR(mode) && rights & WEIR_RIGHT_LIST) ||
           (S_ISREG(mode) && rights & WEIR_RIGHT_READ);
}

void broker_open(Call *call, const Operands *operands, const Resolved *file)
{
    struct open_how how = operands->how;
    unsigned rights = touch_standing(call, file).own;

    if (how.flags & O_PATH && !stand_in_for_path(file, rights, &how)) {
        call_answer(call, -ENOSYS);
        return;
    }

    if (how.flags & O_CREAT && !(rights & WEIR_RIGHT_WRITE)) {
        how.flags &= ~O_CREAT;
        how.mode = 0;
    }
    if (how.mode) {
        AUTO_CLOSE int pin = (how.flags & O_TMPFILE) == O_TMPFILE ? resolved_pin(file) : -1;
        how.mode = broker_mask_mode(call, pin >= 0 ? pin : file->at, how.mode);
    }
    how.flags |= O_CLOEXEC | O_NOCTTY;

    int fd = open_file(call, file, how);
    if (fd >= 0 && !is_as_judged(fd, file, how.flags, rights)) {
        close(fd);
        fd = -EACCES;
    }
    if (fd >= 0 && (how.flags & O_ACCMODE) != O_WRONLY && !secrets_admit_opened(call, file, fd)) {
        close(fd);
        return;
    }
    call->only_reads = (how.flags & O_ACCMODE) == O_RDONLY;
    call_answer_descriptor(call, fd, operands->how.flags & O_CLOEXEC);
}
