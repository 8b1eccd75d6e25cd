/* self_view STEP...: does things that could tell it from a bare run, and prints what came of them.
 * The step "engine" says whether it runs under Valgrind; "exec" takes the rest as a command. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <valgrind/valgrind.h>

enum { THREADS = 600, FRAME_BYTES = 1 << 20, FRAMES = 40, NO_SUCH_CALL = 400 };

static void show_file(const char *path)
{
    FILE *file = fopen(path, "r");

    printf("%s: ", path);
    for (int byte; file && (byte = getc(file)) != EOF;)
        putchar(byte ? byte : '|');
    puts("");
    if (file)
        fclose(file);
}

static void show_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");

    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        printf("descriptor %s\n", entry->d_name);
    if (listing)
        closedir(listing);
}

static void show_signals(void)
{
    sigset_t blocked;
    sigset_t pending;
    struct sigaction action;

    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGSYS; number++) {
        sigaction(number, NULL, &action);
        printf("%d%d%d ", sigismember(&blocked, number), sigismember(&pending, number),
               action.sa_handler == SIG_IGN);
    }
    puts("");
}

static void show(char **argv)
{
    char program[4096] = "";
    struct rlimit stack;

    for (char **word = argv; *word; word++)
        printf("argument %s\n", *word);
    for (char **variable = environ; *variable; variable++)
        printf("variable %s\n", *variable);
    if (readlink("/proc/self/exe", program, sizeof program - 1) > 0)
        printf("program %s\n", program);
    printf("spelled %s\n", (const char *)getauxval(AT_EXECFN));
    getrlimit(RLIMIT_STACK, &stack);
    printf("stack %llu\n", (unsigned long long)stack.rlim_cur);
    show_file("/proc/self/cmdline");
    show_file("/proc/self/environ");
    show_file("/proc/self/comm");
    show_descriptors();
    show_signals();
}

static void change_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    signal(SIGHUP, SIG_IGN);
}

static void *wait_for_all(void *barrier)
{
    pthread_barrier_wait(barrier);
    return NULL;
}

static void start_threads(void)
{
    static pthread_barrier_t barrier;
    pthread_attr_t small;
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 16);
    for (int i = 0; i < THREADS; i++) {
        if (pthread_create(&thread, &small, wait_for_all, &barrier) != 0)
            abort();
    }
    wait_for_all(&barrier);
    puts("all threads ran");
}

static __attribute__((noinline)) int descend(int frames)
{
    volatile char frame[FRAME_BYTES];

    frame[0] = 1;
    return frames ? descend(frames - 1) + frame[0] : 0;
}

/* Each file in the working directory is one that cannot be executed. */
static void fail_to_execute(void)
{
    static char long_word[200000];
    char *none[] = {"name", NULL};
    struct dirent **entries = NULL;
    pid_t child = 0;

    for (int i = 0, count = scandir(".", &entries, NULL, alphasort); i < count; i++) {
        execv(entries[i]->d_name, none);
        printf("%s %s\n", entries[i]->d_name, strerrorname_np(errno));
    }
    memset(long_word, 'x', sizeof long_word - 1);
    execl("/bin/true", "true", long_word, NULL);
    printf("long %s\n", strerrorname_np(errno));
    syscall(SYS_execve, 1, none, none + 1);
    printf("wild %s\n", strerrorname_np(errno));
    printf("spawn %d\n", posix_spawn(&child, "absent", NULL, NULL, none, environ));
}

static void take_step(const char *step, char **argv)
{
    if (strcmp(step, "engine") == 0)
        printf("engine %d\n", RUNNING_ON_VALGRIND != 0);
    else if (strcmp(step, "show") == 0)
        show(argv);
    else if (strcmp(step, "signals") == 0)
        change_signals();
    else if (strcmp(step, "close") == 0)
        closefrom(3);
    else if (strcmp(step, "threads") == 0)
        start_threads();
    else if (strcmp(step, "deep") == 0)
        printf("depth %d\n", descend(FRAMES));
    else if (strcmp(step, "fail") == 0)
        fail_to_execute();
    else if (strcmp(step, "unknown-call") == 0)
        printf("unknown %ld\n", syscall(NO_SUCH_CALL));
    else if (strcmp(step, "odd-clone") == 0 && syscall(SYS_clone, CLONE_FS | SIGCHLD, 0) == 0)
        _exit(0);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "exec") == 0)
            execv(argv[i + 1], argv + i + 2);
        if (strcmp(argv[i], "fexec") == 0)
            fexecve(open(argv[i + 1], O_RDONLY | O_CLOEXEC), argv + i + 2, environ);
        take_step(argv[i], argv);
    }
    return 0;
}
