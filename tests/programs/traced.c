/* Cases for taintgrind's trace: traced CASE [FILE]. Tests find lines by their comments. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../include/weir/taintgrind.h"

typedef unsigned char Vector __attribute__((vector_size(16)));

static const char *path;
unsigned char window[64];
struct {
    int count;
    short cells[4];
} record;
volatile int sink;

static int classify(int number)
{
    if (number == 0) /* is zero */
        return 0;
    if (number < 0) /* is negative */
        return -1;
    return 1; /* positive */
}

static void sign(void)
{
    TNT_START_PRINT(); /* starts */
    int a = 1000;
    TNT_MAKE_MEM_TAINTED_NAMED(&a, sizeof a, "number");
    int result = classify(a); /* passes a */
    TNT_STOP_PRINT();         /* stops */
    sink = a;
    exit(result);
}

static void toggle(void)
{
    for (int i = 0; i < 3; i++) {
        TNT_START_PRINT();
        sink = 0x5150 + i; /* while printing */
        TNT_STOP_PRINT();
        sink = 0x7170 + i;
    }
}

static void file(void)
{
    sink = 0x4321; /* before the read */
    if (read(path ? open(path, O_RDONLY) : 0, window, 32) != 32)
        abort();
    sink = (short)(signed char)window[0]; /* first byte */
    for (int i = 1; i < 32; i++)
        sink = window[i]; /* other bytes */
    sink = 0x1234;        /* after the read */
}

static void arrived(const char *route, long result)
{
    if (result < 0)
        abort();
    sink = window[0] + route[0]; /* arrival */
    TNT_UNTAINT(window, sizeof window);
}

/* Each route delivers the next byte of the file. */
static void routes(void)
{
    int fd = open(path, O_RDONLY), other = open(path, O_RDONLY), pair[2];
    struct iovec one = {window, 1};
    struct msghdr message = {.msg_iov = &one, .msg_iovlen = 1};
    union {
        struct stat status;
        char bytes[sizeof(struct stat)];
    } reused;

    arrived("readv", readv(fd, &one, 1));
    arrived("dup", read(dup(fd), window, 1));
    arrived("high", read(dup2(fd, 700), window, 1));
    arrived("preadv", preadv(other, &one, 1, 3));
    window[0] = ((char *)mmap(NULL, 8, PROT_READ, MAP_PRIVATE, fd, 0))[4];
    arrived("mmap", 0);
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || write(pair[0], "xy", 2) != 2)
        abort();
    arrived("recvmsg", recvmsg(pair[1], &message, 0));
    arrived("second end", read(pair[1], window, 1));
    if (read(other, reused.bytes, sizeof reused) < 0 || fstat(fd, &reused.status))
        abort();
    sink = reused.status.st_mode; /* overwritten */
}

static void fill(char *bytes, int value)
{
    bytes[2] = value; /* in the caller's frame */
}

static void first_owner(int value)
{
    char apples[8];

    fill(apples, value);
}

static void second_owner(int value)
{
    char pears[8];

    fill(pears, value);
}

static void names(void)
{
    int a_name_of_more_than_sixteen_letters = 7, row[4];
    int *heap = malloc(sizeof *heap);

    TNT_TAINT(&a_name_of_more_than_sixteen_letters, sizeof(int));
    row[2] = a_name_of_more_than_sixteen_letters; /* local element */
    record.cells[3] = row[2];                     /* global member */
    *heap = record.cells[3];                      /* heap */
    for (int i = 0; i < 2; i++) {
        first_owner(*heap);
        second_owner(*heap);
    }
    printf("%lx\n", (unsigned long)heap);
}

static void *returns_at_once(void *argument)
{
    return argument;
}

static void kinds(void)
{
    unsigned index = 3, expected = 3, counter = 0;
    void *(*function)(void *) = returns_at_once;
    Vector vector = {1, 2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xee};
    volatile long double extended;

    TNT_TAINT(&index, sizeof index);
    TNT_TAINT(&function, sizeof function);
    TNT_TAINT((char *)&vector + 15, 1);
    sink = index & 8;                                 /* masks */
    sink = index + 5;                                 /* adds */
    sink = index >> 1;                                /* shifts */
    sink = window[index];                             /* looks up */
    window[index] = 9;                                /* stores a constant */
    window[index] = index;                            /* stores through itself */
    sink = index > 2 ? classify(1) : 0;               /* branches */
    function(NULL);                                   /* calls */
    *(volatile Vector *)&vector = vector;             /* moves a vector */
    extended = index;                                 /* goes through the x87 */
    sink = extended;                                  /* comes back */
    __sync_bool_compare_and_swap(&counter, 0, index); /* swaps */
    __sync_bool_compare_and_swap(&counter, 0, index); /* fails to swap */
    __asm__("cmp $1, %1; cmovne %2, %0" : "+r"(expected) : "r"(index), "r"(0) : "cc"); /* selects */
    __asm__ volatile("add $1, %0; jmp 1f; 1: adc $0, %0" : "+r"(index) : : "cc");      /* carries */
    sink = expected;
}

static volatile unsigned secret = 1;

static void handle(int signal_number)
{
    sink = secret * signal_number;
}

/* The value stays in a register while other threads and the handler use that register too. */
static void *hold_in_register(void *argument)
{
    register unsigned held __asm__("edx") = secret + (long)argument;

    for (int i = 0; i < 20; i++) {
        long number = i % 2 ? SYS_sched_yield : SYS_kill;

#ifdef __x86_64__
        __asm__ volatile("syscall"
                         : "+a"(number), "+d"(held)
                         : "D"(record.count), "S"(SIGUSR1)
                         : "rcx", "r11", "memory");
#else
        __asm__ volatile("int $0x80"
                         : "+a"(number), "+d"(held)
                         : "b"(record.count), "c"(SIGUSR1)
                         : "memory");
#endif
        sink = held; /* held */
    }
    return NULL;
}

static void threads(void)
{
    pthread_t others[3];

    TNT_TAINT(&secret, sizeof secret);
    signal(SIGUSR1, handle);
    record.count = getpid();
    hold_in_register(NULL);
    for (long i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, hold_in_register, (char *)NULL + 100 * (i + 1));
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

static void forks(void)
{
    TNT_TAINT(&secret, sizeof secret);
    sink = secret; /* before the fork */
    fork();
    for (int i = 0; i < 2000; i++)
        sink = secret + i; /* after the fork */
    if (wait(NULL) > 0)
        execl("/bin/true", "true", NULL);
}

static void crashes(void)
{
    TNT_TAINT(&secret, sizeof secret);
    sink = secret; /* before speaking */
    fputs("the program speaks\n", stderr);
    sink = secret; /* before the fault */
    *(volatile int *)(long)window[0] = 0;
}

static void avx512(void)
{
    __asm__ volatile(".byte 0x62, 0xf1, 0x7d, 0x48, 0xef, 0xc0"); /* vpxord */
}

static void traps(void)
{
    __builtin_trap();
}

static void asks(void)
{
    unsigned long long mask = 0;

    TNT_TAINT(window + 1, 1);
    TNT_IS_TAINTED(mask, window, 3);
    printf("%llx\n", mask);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {
        {"sign", sign},       {"toggle", toggle}, {"file", file},       {"routes", routes},
        {"names", names},     {"kinds", kinds},   {"threads", threads}, {"forks", forks},
        {"crashes", crashes}, {"avx512", avx512}, {"traps", traps},     {"asks", asks},
    };

    path = argv[2];
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (argc > 1 && !strcmp(argv[1], cases[i].name))
            cases[i].run();
    return 0;
}
