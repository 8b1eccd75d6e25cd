/* Looks at "subject" in awkward circumstances, which the first argument names. Prints how often it
 * did, and how often it had to wait meanwhile: a trapped call always does. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition))

enum { LOOKS = 2000, PAGE = 4096 };

static atomic_long looks;
static char **rest;

static void fail(const char *what)
{
    fprintf(stderr, "failed: %s\n", what);
    _exit(1);
}

static void look(void)
{
    errno = EDOM;
    CHECK(access("subject", R_OK) == 0 && errno == EDOM);
    looks++;
}

static void plain(void)
{
    for (int i = 0; i < LOOKS; i++)
        look();
}

static void each_call(void)
{
    struct stat status;
    char text[16];

    for (int i = 0; i < LOOKS; i++) {
        look();
        CHECK(close(open("link", O_RDONLY)) == 0);
        CHECK(stat("link", &status) == 0 && S_ISREG(status.st_mode));
        CHECK(readlink("link", text, sizeof text) == (ssize_t)strlen("subject"));
        DIR *directory = opendir(".");
        CHECK(directory && readdir(directory) && closedir(directory) == 0);
    }
}

static void distinct(void)
{
    char name[32];

    for (int i = 0; i < 10 * LOOKS; i++) {
        snprintf(name, sizeof name, "absent-%d", i);
        CHECK(access(name, F_OK) < 0 && errno == ENOENT);
        look();
    }
}

static void no_descriptors(void)
{
    struct rlimit limit = {0, 0};

    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    plain();
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    plain();
    CHECK(open("./subject", O_RDONLY) < 0 && errno == EMFILE);
}

static void children(void)
{
    posix_spawn_file_actions_t actions;
    pid_t child;

    plain();
    if ((child = vfork()) == 0)               /* NOLINT */
        _exit(access("by-vfork", F_OK) == 0); /* NOLINT */
    waitpid(child, NULL, 0);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, 0, "link", O_RDONLY, 0);
    CHECK(posix_spawn(&child, "/bin/true", &actions, NULL, (char *[]){"true", NULL}, NULL) == 0);
    waitpid(child, NULL, 0);
    plain();
}

static pthread_barrier_t all_started;

static void *look_with_others(void *unused)
{
    look();
    pthread_barrier_wait(&all_started);
    for (int i = 0; i < LOOKS / 10; i++)
        look();
    return unused;
}

static void crowd(void)
{
    enum { THREADS = 150 };
    pthread_t threads[THREADS];

    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, look_with_others, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* With room for the call's return address and little more. */
static void small_stack(void)
{
    char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(mprotect(pages, PAGE, PROT_NONE) == 0);
    for (look(); looks < LOOKS; looks++) {
        const char *path = "subject";
        long mode = R_OK;
        __asm__ volatile("mov %%rsp, %%rbx; mov %2, %%rsp; call *%3; mov %%rbx, %%rsp"
                         : "+D"(path), "+S"(mode)
                         : "r"(pages + PAGE + 32), "r"(access)
                         : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
    }
    for (int i = 32; i < PAGE; i++)
        CHECK(pages[PAGE + i] == 0);
}

static void own_filter(void)
{
    enum { LOAD = 0x20, IF_EQUAL = 0x15, RETURN = 0x06, FILTER_MODE = 2 };
    struct {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t operand;
    } steps[] = {{LOAD, 0, 0, 0},
                 {IF_EQUAL, 0, 1, SYS_gettid},
                 {RETURN, 0, 0, 0x80000000 /* kill */},
                 {RETURN, 0, 0, 0x7fff0000 /* allow */}};
    struct {
        unsigned short count;
        void *steps;
    } filter = {4, steps};

    plain();
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(strcmp(*rest, "prctl") == 0 ? prctl(PR_SET_SECCOMP, FILTER_MODE, &filter) == 0
                                      : syscall(SYS_seccomp, 1, 0, &filter) == 0);
    plain();
    CHECK(system("cat subject") == 0); /* NOLINT */
}

static void scribble(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512];

    plain();
    while (fgets(line, sizeof line, maps) && !strstr(line, "weir-observer"))
        continue;
    CHECK(!feof(maps));
    memset((void *)strtoul(line, NULL, 16), 0xa5, 16 * PAGE); /* NOLINT */
    CHECK(mkdir("afterwards", 0700) == 0);
}

#ifdef __GLIBC__
#include <execinfo.h>

static atomic_int signals_taken;
static void *outermost;

static void *outermost_frame(void)
{
    void *frames[32];

    return frames[backtrace(frames, 32) - 1];
}

static void on_timer(int number)
{
    int saved = errno;

    CHECK(number == SIGALRM && outermost_frame() == outermost);
    look();
    signals_taken++;
    errno = saved;
}

/* Most signals come while a call is under way. The timer is set anew, so that calls go on. */
static void signals(void)
{
    int wanted = *rest ? atoi(*rest) : 1500; /* NOLINT */
    char text[16];

    outermost = outermost_frame();
    plain();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer}, NULL);
    for (int i = 0; i < wanted; i++) {
        setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 20 + i % 50}}, NULL);
        while (signals_taken == i) {
            look();
            CHECK(readlink("./.", text, sizeof text) < 0 && errno == EINVAL);
            CHECK(open("link", O_RDONLY) == 3 && close(3) == 0);
        }
    }
}

static atomic_int cleanups;

static void count_cleanup(const int *unused)
{
    (void)unused;
    cleanups++;
}

/* With -fexceptions, only unwinding runs the cleanup. */
static void *open_for_ever(void *opens)
{
    __attribute__((cleanup(count_cleanup))) int guard = 0;

    while (open("absent", O_RDONLY) < 0)
        ++*(atomic_int *)opens;
    return NULL;
}

static void cancellation(void)
{
    for (int i = 0; i < 50; i++) {
        atomic_int opens = 0;
        pthread_t thread;
        void *result = NULL;
        CHECK(pthread_create(&thread, NULL, open_for_ever, &opens) == 0);
        while (opens < 10)
            usleep(50);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        CHECK(result == PTHREAD_CANCELED && cleanups == i + 1);
        look();
    }
}
#endif

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"plain", plain},           {"each-call", each_call},
        {"distinct", distinct},     {"no-descriptors", no_descriptors},
        {"children", children},     {"crowd", crowd},
        {"own-filter", own_filter}, {"small-stack", small_stack},
        {"scribble", scribble},
#ifdef __GLIBC__
        {"signals", signals},       {"cancellation", cancellation},
#endif
    };
    struct rusage usage;

    rest = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) != 0)
            continue;
        scenarios[i].run();
        getrusage(RUSAGE_SELF, &usage);
        printf("%ld %ld\n", looks, usage.ru_nvcsw);
        return 0;
    }
    return 2;
}
