/* Moments at which the observer could lose an access or show itself. The argument names one. */
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, SWAPS = 150 };

/* libc is redirected only after a few traps. */
static void warm_up(void)
{
    for (int i = 0; i < 8; i++)
        (void)!access("warm", F_OK);
}

static void print_probe(const char *path)
{
    int failure = access(path, F_OK) < 0 ? errno : 0;
    struct sigaction action;
    sigset_t blocked;

    sigaction(SIGSEGV, NULL, &action);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    printf("%d %d %d\n", failure, action.sa_handler == SIG_IGN, sigismember(&blocked, SIGSEGV));
}

static void block_faults(void)
{
    sigset_t all;

    signal(SIGSEGV, SIG_IGN);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
}

static void pass_bad_pointers(void)
{
    char *pages =
        mmap(NULL, 2 * (size_t)PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    block_faults();
    mprotect(pages + PAGE, PAGE, PROT_NONE);
    print_probe(pages + PAGE);
    pages[PAGE - 2] = 'x';
    print_probe(pages + PAGE - 2);
    pages[PAGE - 1] = 'x';
    print_probe(pages + PAGE - 2);
}

static void forbid_the_counter(void)
{
    block_faults();
    prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
    print_probe("subject");
}

/* An open waits for the lease's holder, who can see that it has begun. */
static int kill_in_open(void)
{
    int fd = open("subject", O_RDWR);

    signal(SIGIO, SIG_IGN);
    if (fcntl(fd, F_SETLEASE, F_WRLCK) < 0)
        return printf("no leases\n") < 0;

    pid_t child = fork();
    if (child == 0) {
        warm_up();
        _exit(open("subject", O_RDONLY));
    }
    while (fcntl(fd, F_GETLEASE) == F_WRLCK)
        sched_yield();
    kill(child, SIGKILL);
    return wait(NULL) < 0;
}

/* One process exchanges a directory and a link. The other keeps looking at that name, and looks
 * through it as soon as it hears that an exchange is over. */
static int look_after_swaps(void)
{
    atomic_int *turn = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char here[PAGE / 2];
    char path[PAGE];

    if (!getcwd(here, sizeof here))
        return 1;
    if (fork() == 0) {
        for (int swap = 0; swap < SWAPS; swap++) {
            renameat2(AT_FDCWD, "directory", AT_FDCWD, "link", RENAME_EXCHANGE);
            for (++*turn; *turn % 2;)
                sched_yield();
        }
        _exit(0);
    }
    for (int swap = 0; swap < SWAPS; swap++, ++*turn) {
        sprintf(path, "%s/directory", here);
        while (*turn % 2 == 0) {
            (void)!access(path, F_OK);
            sched_yield();
        }
        sprintf(path, "%s/directory/after-%d", here, swap);
        (void)!access(path, F_OK);
    }
    return wait(NULL) < 0;
}

int main(int count, char **words)
{
    const char *name = count > 1 ? words[1] : "";

    warm_up();
    if (strcmp(name, "killed") == 0)
        return kill_in_open();
    if (strcmp(name, "swaps") == 0)
        return look_after_swaps();
    if (strcmp(name, "counter") == 0)
        forbid_the_counter();
    else
        pass_bad_pointers();
    return 0;
}
