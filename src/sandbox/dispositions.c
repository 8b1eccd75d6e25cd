#include "sandbox/dispositions.h"

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Raw calls, because libc hides two signals, which its posix_spawn leaves ignored. */
typedef struct {
    sighandler_t handler;
    unsigned long flags;
    void *restorer;
    uint64_t mask;
} KernelSigaction;

/* The supervisor inherits every other disposition, and passes it on untouched. */
static const int disturbed[] = {SIGCHLD, 32, 33};

uint64_t dispositions_blocked(void)
{
    uint64_t blocked = 0;

    syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    return blocked;
}

uint64_t dispositions_ignored(void)
{
    uint64_t ignored = 0;

    for (size_t i = 0; i < sizeof disturbed / sizeof *disturbed; i++) {
        int number = disturbed[i];
        KernelSigaction action = {0};
        syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
        if (action.handler == SIG_IGN)
            ignored |= signal_bit(number);
    }
    return ignored;
}

void dispositions_apply(uint64_t blocked, uint64_t ignored)
{
    for (size_t i = 0; i < sizeof disturbed / sizeof *disturbed; i++) {
        int number = disturbed[i];
        KernelSigaction action = {.handler = ignored & signal_bit(number) ? SIG_IGN : SIG_DFL};
        syscall(SYS_rt_sigaction, number, &action, NULL, sizeof action.mask);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof blocked);
}
