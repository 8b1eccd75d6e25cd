#include "sandbox/launch.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "report/error.h"
#include "sandbox/calls.h"
#include "sandbox/descriptor.h"
#include "sandbox/dispositions.h"
#include "sandbox/filter.h"
#include "sandbox/tracer.h"

/* The child first tells its listener, or an errno taken from 0 or from CONFINEMENT_FAILED. */
enum { STATUS_NOT_EXECUTED = 127, CONFINEMENT_FAILED = -4096, NOT_TOLD = INT_MIN };

/* Where call rules trap send, nobody could answer it before the listener is known. The child then
 * leaves its word in a shared page, which the supervisor looks at this often. */
static const struct timespec page_interval = {.tv_nsec = 50000};

/* Returns the listener, or an errno negated. */
static int install_filter(const GArray *code)
{
    struct sock_fprog program = {code->len, (struct sock_filter *)code->data};
    /* Without SPEC_ALLOW some kernels would slow the command with mitigations it has not bare. */
    unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;

    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -errno;
    long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                            flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
    if (listener < 0 && errno == EINVAL) /* before Linux 5.19 */
        listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
    return listener < 0 ? -errno : (int)listener;
}

/* send and recv, because write and read would count as the command's. */
static void tell(int channel, int number)
{
    send(channel, &number, sizeof number, MSG_NOSIGNAL);
}

/* The supervisor answers the first call with a descriptor; see stand_in.h. */
static void execute_in_root(const WeirSpec *spec)
{
    umask(spec->root.umask);
    /* Any terminal was made for this run, and a shell expects to be in its foreground. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (isatty(stream) && setsid() >= 0)
            ioctl(stream, TIOCSCTTY, 0);
    }

    int stand_in = execve(spec->root.program, spec->argv, environ);
    char route[sizeof "/proc/self/fd/2147483647"];
    if (stand_in >= 0 && snprintf(route, sizeof route, "/proc/self/fd/%d", stand_in) > 0)
        execve(route, spec->argv, environ);
}

static _Noreturn void become_command(const WeirSpec *spec, const Confinement *confinement,
                                     const GArray *filter, int channel, atomic_int *page,
                                     pid_t supervisor)
{
    int go = 0;

    /* Until it is traced. Its exit would be trapped, so a signal is its only way out. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor)
        _exit(STATUS_NOT_EXECUTED);
    int failure = confinement_enter(confinement);
    int word = failure ? CONFINEMENT_FAILED - failure : install_filter(filter);
    if (page)
        *page = word;
    else
        tell(channel, word);
    recv(channel, &go, sizeof go, 0);
    prctl(PR_SET_PDEATHSIG, 0);

    dispositions_apply(spec->blocked_signals, spec->ignored_signals);
    environ = spec->environment;
    if (spec->root.path)
        execute_in_root(spec);
    else
        execvp(spec->argv[0], spec->argv);
    tell(channel, errno);
    _exit(STATUS_NOT_EXECUTED);
}

static bool explain_filter_failure(int number, WeirError **error)
{
    if (number == EBUSY)
        return error_set(error, WEIR_STEP_SET_UP, NULL, number,
                         "another supervisor (weir itself, WSL or a container's) already listens "
                         "to this process's system calls, and seccomp allows only one");
    return error_set(error, WEIR_STEP_SET_UP, NULL, number,
                     "the kernel or the container does not allow a seccomp filter with a "
                     "listener, which weir needs to see system calls");
}

static int hear(int channel, const atomic_int *page, int pidfd)
{
    struct pollfd news[] = {{channel, POLLIN, 0}, {pidfd, POLLIN, 0}};
    int word = NOT_TOLD;

    while (TEMP_FAILURE_RETRY(
               ppoll(news, G_N_ELEMENTS(news), page ? &page_interval : NULL, NULL)) == 0 &&
           page && *page == NOT_TOLD)
        continue;
    if (page)
        return *page;
    recv(channel, &word, sizeof word, MSG_DONTWAIT);
    return word;
}

static bool take_control(Launched *launched, int listener, bool quiet, WeirError **error)
{
    if (listener == NOT_TOLD)
        return error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                         "the command's process was killed as it installed its seccomp filter");
    if (listener < CONFINEMENT_FAILED)
        return error_set(error, WEIR_STEP_SET_UP, NULL, CONFINEMENT_FAILED - listener,
                         "cannot drop capabilities and enter the Landlock domain");
    if (listener < 0)
        return explain_filter_failure(-listener, error);
    launched->listener = listener;

    int failure = tracer_seize(launched->pid, !quiet);
    if (failure)
        return error_set(error, WEIR_STEP_SET_UP, NULL, failure,
                         "cannot use ptrace, which weir needs to follow processes; a debugger, the "
                         "container or kernel.yama.ptrace_scope is in the way");
    tell(launched->channel, 0);
    return true;
}

bool launch(const WeirSpec *spec, const Confinement *confinement, Launched *launched,
            WeirError **error)
{
    g_autoptr(GArray) filter = filter_build();
    pid_t supervisor = getpid();
    AUTO_CLOSE int pidfd = -1;
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make a socket pair");

    atomic_int *page = NULL;
    if (call_is_ruled(ABI_X86_64, SYS_sendto)) {
        page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED)
            return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot map a shared page");
        *page = NOT_TOLD;
    }

    /* With one descriptor table, the listener needs no sendmsg, which the filter would trap. */
    pid_t pid =
        (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_PIDFD | SIGCHLD, NULL, &pidfd, NULL, 0);
    if (pid == 0)
        become_command(spec, confinement, filter, pair[1], page, supervisor);
    if (pid < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot start a process");

    *launched = (Launched){.pid = pid, .listener = -1, .channel = pair[0]};
    if (take_control(launched, hear(pair[0], page, pidfd), confinement->quiet && !spec->measures,
                     error))
        return true;
    kill(pid, SIGKILL);
    waitpid(pid, NULL, __WALL);
    return false;
}

bool launch_check_exec(const WeirSpec *spec, const Launched *launched, WeirError **error)
{
    const char *name = spec->root.path ? spec->root.program : spec->argv[0];
    int number = 0;

    if (recv(launched->channel, &number, sizeof number, MSG_DONTWAIT) < 0)
        return true;

    bool is_path = strchr(name, '/') != NULL;
    const char *what = "cannot execute";
    if (spec->root.path)
        what = "cannot execute the copy of this program, with its interpreter and loader";
    else if (number == ENOENT && !is_path)
        what = "command not found";
    else if (number == ENOENT && access(name, F_OK) == 0)
        what = "cannot execute its interpreter or loader";
    return error_set(error, WEIR_STEP_EXECUTE, name, number, "%s", what);
}
