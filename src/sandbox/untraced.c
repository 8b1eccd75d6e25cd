#include "sandbox/untraced.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "sandbox/descriptor.h"
#include "sandbox/procfs.h"

/* The first version of struct pidfd_info; Linux 6.15 fills in the status. */
typedef struct {
    uint64_t mask;
    uint64_t cgroup;
    uint32_t ids[11];
    int32_t wait_status;
} PidfdInfo;

#define GET_PIDFD_INFO _IOWR(0xFF, 11, PidfdInfo)
enum { INFO_HAS_EXIT = 1 << 3 };

/* Closing one end of a pipe signals the owner of the other, and the kernel closes both when the
 * supervisor dies, however it dies. Either may go first, so both ends are armed. */
static void tether(Process *process)
{
    if (pipe2(process->tether, O_CLOEXEC) < 0)
        return;
    for (int end = 0; end < 2; end++) {
        fcntl(process->tether[end], F_SETOWN, process->record.pid);
        fcntl(process->tether[end], F_SETSIG, SIGKILL);
        fcntl(process->tether[end], F_SETFL, O_ASYNC);
    }
}

bool untraced_hold(Process *process)
{
    process->pidfd = pidfd_open(process->record.pid, 0);
    if (process->pidfd < 0)
        return false;
    tether(process);
    return true;
}

void untraced_release(Process *process)
{
    close_fd(&process->pidfd);
    close_fd(&process->tether[0]);
    close_fd(&process->tether[1]);
}

void untraced_kill(const Process *process)
{
    pidfd_send_signal(process->pidfd, SIGKILL, NULL, 0);
}

static WeirExit exit_of_status(int status)
{
    if (WIFSIGNALED(status))
        return (WeirExit){WEIR_EXIT_SIGNAL, WTERMSIG(status)};
    return (WeirExit){WEIR_EXIT_CODE, WEXITSTATUS(status)};
}

WeirExit untraced_exit(const Process *process)
{
    /* A zombie's status is the last field of stat. It reads as 0 without the right to trace it, so
     * then the code given to exit_group counts. */
    g_autoptr(GString) stat = procfs_read(process->record.pid, "stat");
    const char *last_field = stat ? strrchr(stat->str, ' ') : NULL;
    int status = last_field ? (int)strtol(last_field, NULL, 10) : 0;
    bool still_zombie = last_field && pidfd_send_signal(process->pidfd, 0, NULL, 0) == 0;
    if (still_zombie && (status != 0 || process->record.exit.kind == WEIR_EXIT_UNKNOWN))
        return exit_of_status(status);

    PidfdInfo info = {.mask = INFO_HAS_EXIT};
    if (ioctl(process->pidfd, GET_PIDFD_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT)
        return exit_of_status(info.wait_status);
    return (WeirExit){WEIR_EXIT_UNKNOWN, 0};
}
