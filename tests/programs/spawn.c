/* spawn HOW PROGRAM [ARGUMENT...]: starts a program in one of the ways that Linux offers, and exits
 * with its status. Whoever is about to execute it first looks for the file "before-exec". */
#include <err.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *how;
static char **command;
static pthread_t leader;

static bool chosen(const char *name)
{
    return strcmp(how, name) == 0;
}

static _Noreturn void execute(void)
{
    syscall(SYS_access, "before-exec", F_OK);
    execv(command[0], command);
    _exit(127);
}

static _Noreturn void exit_like_child(void)
{
    int status = 0;
    pid_t child;
    while ((child = waitpid(-1, &status, __WALL)) > 0 && WIFSTOPPED(status))
        ptrace(PTRACE_CONT, child, NULL, NULL);
    if (child < 0)
        err(1, "no child");
    _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

static long call_clone3(void)
{
    struct clone_args arguments = {.exit_signal = SIGCHLD};
    return syscall(SYS_clone3, &arguments, sizeof arguments);
}

static long call_clone(long flags)
{
    return syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
}

static long duplicate_process(void)
{
    if (chosen("fork"))
        return syscall(SYS_fork);
    if (chosen("clone-without-signal"))
        return call_clone(0);
    if (chosen("clone-untraced"))
        return call_clone(CLONE_UNTRACED | SIGCHLD);
    if (chosen("clone3"))
        return call_clone3();
    return call_clone(SIGCHLD);
}

static void start_child(void)
{
    pid_t child;
    if (chosen("posix_spawn")) {
        posix_spawn(&child, command[0], NULL, NULL, command, environ);
    } else if (chosen("vfork")) {
        /* NOLINTBEGIN(clang-analyzer-*): vfork is what is under test */
        if (vfork() == 0)
            execute();
        /* NOLINTEND(clang-analyzer-*) */
    } else if (duplicate_process() == 0) {
        if (chosen("traceme") && ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            err(1, "ptrace");
        execute();
    }
}

static void *run_thread(void *unused)
{
    (void)unused;
    if (chosen("thread-fork")) {
        start_child();
        exit_like_child();
    }
    if (chosen("thread-exec-after-leader"))
        pthread_join(leader, NULL);
    execute();
}

int main(int argc, char **argv)
{
    pthread_t thread;
    if (argc < 3)
        errx(2, "usage: spawn HOW PROGRAM [ARGUMENT...]");
    how = argv[1];
    command = argv + 2;
    leader = pthread_self();
    if (strncmp(how, "thread-", strlen("thread-")) != 0) {
        start_child();
        exit_like_child();
    }
    if (pthread_create(&thread, NULL, run_thread, NULL) != 0)
        errx(1, "no thread");
    if (chosen("thread-exec-after-leader"))
        pthread_exit(NULL);
    return pthread_join(thread, NULL);
}
