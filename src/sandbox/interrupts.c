/* Two things would interrupt a call that runs undisturbed without weir.
 *
 * A trapped call waits for the supervisor, and a signal ends that wait with ERESTARTSYS. At the
 * signal's stop, that becomes ERESTARTNOINTR, so the call is made again after the handler. But a
 * call that can block may have got the same result from the kernel proper, and then EINTR is its
 * due. If the thread's last answered call was such a one, the two cases look alike. So the signal
 * is held back, the call restarts, and the signal is sent again as the call is let through: the
 * kernel then decides, as it would for a signal that came just as the call began.
 *
 * A traced thread is also woken by signals that it ignores. Most calls then restart unnoticed;
 * epoll_wait and a few others fail with EINTR, and are restarted here. */
#include "sandbox/interrupts.h"

#include <errno.h>
#include <linux/audit.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "sandbox/calls.h"
#include "sandbox/dispositions.h"
#include "sandbox/memory.h"
#include "sandbox/procfs.h"

enum { FIRST_QUEUED_SIGNAL = 32, I386_CLOSE = 6, NO_TIMEOUT = -1 };

typedef struct {
    Abi abi;
    int number;
    int error;
    uint64_t arguments[CALL_ARGUMENTS];
} BrokenCall;

typedef struct {
    short numbers[ABI_COUNT];
    int argument;
    bool in_milliseconds; /* else it points to a timespec of two 64-bit words */
    int result;           /* when the time is up */
} TimedWait;

static const TimedWait timed_waits[] = {
    {{SYS_epoll_wait, 256}, 3, true, 0},
    {{SYS_epoll_pwait, 319}, 3, true, 0},
    {{SYS_epoll_pwait2, 441}, 3, false, 0},
    {{SYS_io_getevents, CALL_ABSENT}, 4, false, 0},
    {{SYS_rt_sigtimedwait, 421}, 2, false, -EAGAIN},
    {{SYS_semtimedop, 420}, 3, false, -EAGAIN},
};

/* False unless the thread is on its way out of a call that a signal ended. */
static bool read_broken_call(pid_t tid, BrokenCall *call)
{
    struct user_regs_struct r;
    struct __ptrace_syscall_info info;

    if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0 || (int)r.orig_rax < 0)
        return false;
    int error = (int)-r.rax;
    if ((error != ERESTARTSYS && error != EINTR) ||
        ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof info, &info) < 0)
        return false;

    int number = (int)r.orig_rax;
    if (info.arch == AUDIT_ARCH_I386) {
        *call = (BrokenCall){ABI_I386, number, error, {r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp}};
        for (int i = 0; i < CALL_ARGUMENTS; i++)
            call->arguments[i] &= UINT32_MAX;
        return true;
    }
    *call = (BrokenCall){ABI_X86_64, number, error, {r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9}};
    return (long long)r.rax == -error;
}

static void set_result(pid_t tid, long result)
{
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rax), result);
}

static bool is_job_control(int number)
{
    return number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU ||
           number == SIGCONT;
}

static GSList *find_signal(GSList *list, int number)
{
    while (list && ((const siginfo_t *)list->data)->si_signo != number)
        list = list->next;
    return list;
}

static int hold(Task *task, int number)
{
    Interrupts *state = &task->interrupts;
    siginfo_t info;

    if (ptrace(PTRACE_GETSIGINFO, task->tid, NULL, &info) < 0)
        return number;
    /* Two of a kind would merge when sent again, as they do whenever both are pending. */
    if (number >= FIRST_QUEUED_SIGNAL || !find_signal(state->held, number))
        state->held = g_slist_append(state->held, g_memdup2(&info, sizeof info));
    return 0;
}

void interrupts_release(Task *task)
{
    Interrupts *state = &task->interrupts;

    for (const GSList *each = state->held; each; each = each->next)
        tgkill(task->process->record.pid, task->tid, ((const siginfo_t *)each->data)->si_signo);
    state->returning = g_slist_concat(state->returning, g_steal_pointer(&state->held));
}

void interrupts_note_call(Task *task, int number, bool may_block)
{
    Interrupts *state = &task->interrupts;

    state->blocking_call = may_block ? number : -1;
    state->decisive = state->held != NULL;
    interrupts_release(task);
}

void interrupts_note_broken_wait(Task *task)
{
    task->interrupts.decisive = true;
}

/* The handler must learn who really sent the signal. */
static void restore_sender(Task *task, int number)
{
    Interrupts *state = &task->interrupts;
    GSList *entry = find_signal(state->returning, number);
    if (!entry)
        return;

    ptrace(PTRACE_SETSIGINFO, task->tid, NULL, entry->data);
    g_free(entry->data);
    state->returning = g_slist_delete_link(state->returning, entry);
}

static bool is_ignored(const GString *status, int number)
{
    bool by_default =
        number == SIGCHLD || number == SIGWINCH || number == SIGURG || number == SIGCONT;

    if (procfs_number(status, "SigIgn", 16) & signal_bit(number))
        return true;
    return by_default && !(procfs_number(status, "SigCgt", 16) & signal_bit(number));
}

static const TimedWait *find_timed_wait(const BrokenCall *call)
{
    for (size_t i = 0; i < G_N_ELEMENTS(timed_waits); i++) {
        if (timed_waits[i].numbers[call->abi] == call->number)
            return &timed_waits[i];
    }
    return NULL;
}

static gint64 timeout_microseconds(pid_t tid, const BrokenCall *call, const TimedWait *wait)
{
    uint64_t argument = call->arguments[wait->argument];
    struct timespec span;

    if (wait->in_milliseconds)
        return (int)argument < 0 ? NO_TIMEOUT : (int)argument * G_TIME_SPAN_MILLISECOND;
    if (!argument || memory_read(tid, argument, &span, sizeof span) ||
        (uint64_t)span.tv_sec > INT32_MAX)
        return NO_TIMEOUT;
    return span.tv_sec * G_TIME_SPAN_SECOND + (uint32_t)span.tv_nsec / 1000;
}

/* A restart begins the time-out anew, so a stream of signals must not put it off for ever. */
static void resume_wait(Task *task, const BrokenCall *call, const GString *status)
{
    Interrupts *state = &task->interrupts;
    const TimedWait *wait = find_timed_wait(call);
    gint64 now = g_get_monotonic_time();

    /* In one and the same wait, the thread has since given way only to sleep and to stop. */
    uint64_t switches = procfs_number(status, "voluntary_ctxt_switches", 10);
    gint64 timeout = wait ? timeout_microseconds(task->tid, call, wait) : NO_TIMEOUT;
    bool same_wait = state->wait_switches && switches <= state->wait_switches + 2 &&
                     timeout == state->wait_timeout;
    state->wait_switches = switches;
    state->wait_timeout = timeout;
    if (!same_wait)
        state->wait_deadline = timeout == NO_TIMEOUT ? G_MAXINT64 : now + timeout;

    if (wait && now >= state->wait_deadline) {
        state->wait_switches = 0;
        set_result(task->tid, wait->result);
    } else {
        set_result(task->tid, -ERESTARTNOHAND);
    }
}

int interrupts_note_signal(Task *task, int number)
{
    Interrupts *state = &task->interrupts;
    bool decisive = state->decisive;
    BrokenCall call;

    restore_sender(task, number);
    state->decisive = false;
    /* Sending a stop signal or SIGCONT has effects of its own, so those are never held. */
    if (state->held && !is_job_control(number))
        return hold(task, number);
    interrupts_release(task);
    if (!read_broken_call(task->tid, &call))
        return number;

    if (call.error == EINTR) {
        /* A close that fails has closed its descriptor all the same. */
        bool is_close = call.number == (call.abi == ABI_I386 ? I386_CLOSE : SYS_close);
        g_autoptr(GString) status = procfs_read(task->tid, "status");
        if (status && !is_close && is_ignored(status, number))
            resume_wait(task, &call, status);
    } else if (!decisive && call_is_trapped(call.abi, call.number, call.arguments)) {
        if (state->blocking_call != call.number)
            set_result(task->tid, -ERESTARTNOINTR);
        else if (!is_job_control(number))
            return hold(task, number);
    }
    return number;
}
