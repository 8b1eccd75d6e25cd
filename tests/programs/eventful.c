/* eventful WHAT [NUMBER]: the things that happen to a process while it is recorded. A test counts
 * the calls of mark in the trace. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile long sink;
static volatile sig_atomic_t ticks;
static pthread_barrier_t halfway;

__attribute__((noinline)) static void mark(long value)
{
    sink = value;
}

__attribute__((noinline)) static void *work(void *rounds)
{
    for (long i = 0; i < (long)rounds; i++)
        mark(i);
    return NULL;
}

/* Calls that are far apart make the most bytes of packets. */
static void leap(long rounds)
{
    long (*volatile distant)(long) = labs;
    void (*volatile close_by)(long) = mark;

    while (rounds-- > 0)
        close_by(distant(rounds));
}

static void *work_in_turns(void *rounds)
{
    work((void *)((long)rounds / 2));
    pthread_barrier_wait(&halfway);
    return work((void *)(((long)rounds + 1) / 2));
}

static void threads(long rounds)
{
    pthread_t ids[3];

    pthread_barrier_init(&halfway, NULL, 4);
    for (long i = 0; i < 3; i++)
        pthread_create(&ids[i], NULL, work_in_turns, (void *)(rounds + i + 1));
    work_in_turns((void *)rounds);
    for (long i = 0; i < 3; i++)
        pthread_join(ids[i], NULL);
}

static void family(const char *program)
{
    work((void *)1);
    for (long child = 1; child <= 2; child++) {
        if (fork() == 0) {
            work((void *)(10 * child));
            execl("/nowhere", "nowhere", NULL);
            if (child == 2)
                execl(program, program, "work", "7", NULL);
            _exit(0);
        }
        wait(NULL);
    }
    work((void *)2);
}

static void tick(int number)
{
    mark(number);
    ticks++;
}

/* Signals arrive both in a loop and in a read that is restarted. */
static void timer(long count)
{
    struct itimerval often = {{0, 1000}, {0, 1000}};
    int ends[2];
    char byte;

    signal(SIGALRM, tick);
    setitimer(ITIMER_REAL, &often, NULL);
    while (ticks < count)
        continue;
    if (pipe(ends) == 0 && fork() == 0)
        _exit(usleep(20000) + (int)write(ends[1], "", 1));
    sink = read(ends[0], &byte, 1);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", ticks);
}

/* Two functions of different shapes take turns at one address, and call mark 1 and 3 times. */
static void generate(unsigned char *writable, void *executable, int flips)
{
    static const unsigned char once[] = {0xff, 0xe7};
    static const unsigned char thrice[] = {0x53, 0x48, 0x89, 0xfb, 0xff, 0xd3, 0xeb,
                                           0x00, 0xff, 0xd3, 0xff, 0xd3, 0x5b, 0xc3};

    for (int round = 0; round < 4; round++) {
        if (flips)
            mprotect(writable, 1, PROT_READ | PROT_WRITE);
        memcpy(writable, round % 2 ? thrice : once, round % 2 ? sizeof thrice : sizeof once);
        if (flips)
            mprotect(writable, 1, PROT_READ | PROT_EXEC);
        ((void (*)(void (*)(long)))executable)(mark);
    }
}

static void generate_in(const char *place)
{
    int all = PROT_READ | PROT_WRITE | PROT_EXEC;
    int file = memfd_create("code", 0);
    void *page = mmap(NULL, 1, all, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (strcmp(place, "twin") == 0 && ftruncate(file, 4096) == 0)
        generate(mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0),
                 mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0), 0);
    else
        generate(page, page, strcmp(place, "flipped") == 0);
}

static void show_ids(void)
{
    struct stat made;
    int failure = seteuid(getuid()) | fstat(creat("made", 0600), &made);

    printf("%d %u %u %u %d\n", failure, geteuid(), getgid(), made.st_uid, getppid());
}

static void load(char **libraries)
{
    for (; *libraries; libraries++) {
        void *library = dlopen(*libraries, RTLD_NOW);
        ((void (*)(void (*)(long)))dlsym(library, "run"))(mark);
        dlclose(library);
    }
}

__attribute__((noinline)) static long descend(long depth)
{
    sink = depth ? descend(depth - 1) : 0;
    return sink + 1;
}

__attribute__((noinline)) static void fail(const char *how)
{
    mark(0);
    if (strcmp(how, "segv") == 0)
        *(volatile long *)(sink + sizeof sink) = 1;
    if (strcmp(how, "wild") == 0)
        ((void (*)(void))(sink + 0x41414141))();
    if (strcmp(how, "abort") == 0)
        abort();
    if (strcmp(how, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(how, "spin") == 0 && dprintf(STDOUT_FILENO, "%d\n", getpid()) > 0) {
        for (;;)
            continue;
    }
    mark(1);
}

int main(int argc, char **argv)
{
    const char *what = argv[1];
    long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

    if (strcmp(what, "work") == 0)
        work((void *)number);
    else if (strcmp(what, "leap") == 0)
        leap(number);
    else if (strcmp(what, "threads") == 0)
        threads(number);
    else if (strcmp(what, "family") == 0)
        family(argv[0]);
    else if (strcmp(what, "timer") == 0)
        timer(number);
    else if (strcmp(what, "generate") == 0)
        generate_in(argv[2]);
    else if (strcmp(what, "ids") == 0)
        show_ids();
    else if (strcmp(what, "load") == 0)
        load(argv + 2);
    else if (strcmp(what, "descend") == 0)
        descend(number);
    else
        fail(what);
    return 0;
}
