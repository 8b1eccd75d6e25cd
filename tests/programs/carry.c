/* carry SCENARIO: takes the bytes of the file "in" through threads, signals, processes and faults,
 * and writes them to stdout. tests/test_taint_programs.py says what each must give. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#if defined(__x86_64__)
enum { REG_B = REG_RBX, REG_SI = REG_RSI, REG_DI = REG_RDI };
#else
enum { REG_B = REG_EBX, REG_SI = REG_ESI, REG_DI = REG_EDI };
#endif

enum { THREADS = 4, PAGE = 4096, SCATTERED = 3000 };

/* Keeps a value in a register, and the compiler from knowing anything about it. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

static uint8_t in[1 << 20];
static size_t size;
static volatile uint8_t shared[THREADS];
static volatile sig_atomic_t ticks;
static sigjmp_buf recovery;

static void emit(uint8_t byte)
{
    if (write(STDOUT_FILENO, &byte, 1) != 1)
        err(1, "write");
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(number, &action, NULL);
}

static void *hold_while_others_run(void *argument)
{
    uintptr_t number = (uintptr_t)argument;
    unsigned value = number == 2 ? 7 : in[number];
    /* Valgrind changes threads at system calls, and also after many blocks. */
    for (int round = 0; round < 400000; round++) {
        OPAQUE(value);
        if (round < 20)
            sched_yield();
    }
    shared[number] = value;
    return (void *)(uintptr_t)in[10 + number];
}

static void threads(void)
{
    /* The second lot reuses the identities and the stacks of the first. */
    for (int lot = 0; lot < 2; lot++) {
        pthread_t started[THREADS];
        for (uintptr_t i = 0; i < THREADS; i++)
            pthread_create(&started[i], NULL, hold_while_others_run, (void *)i);
        for (int i = 0; i < THREADS; i++) {
            void *result;
            pthread_join(started[i], &result);
            emit(shared[i]);
            emit((uintptr_t)result);
        }
    }
}

static void look_and_clobber(int number, siginfo_t *information, void *context)
{
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    emit(number);
    emit(information->si_signo);
    emit(saved[REG_B]);
    emit(saved[REG_SI]);
    emit(saved[REG_DI]);
    __asm__ volatile("movd %0, %%xmm3" : : "r"((unsigned)in[9]) : "xmm3");
}

static void rewrite(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information;
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    saved[REG_SI] = in[8];
    saved[REG_DI] = 7;
}

/* Traps with bytes 0 and 1 in general registers, byte 2 in a vector and byte 3 in the flags. */
static void trap(void)
{
    unsigned b = in[0], si = 7, di = in[1], vector = in[2];
    uint8_t carry = in[3];
    __asm__ volatile("movd %3, %%xmm3; cmpb $128, %4; int3; setb %4; movd %%xmm3, %3"
                     : "+b"(b), "+S"(si), "+D"(di), "+c"(vector), "+a"(carry)
                     :
                     : "xmm3", "memory");
    emit(b);
    emit(si);
    emit(di);
    emit(vector);
    emit(carry);
}

static void handler_looks(void)
{
    handle(SIGTRAP, look_and_clobber);
    trap();
}

static void handler_rewrites(void)
{
    handle(SIGTRAP, rewrite);
    trap();
}

static void tick(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information, (void)context;
    shared[0] += in[5];
    ticks++;
}

static void timer(void)
{
    handle(SIGALRM, tick);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    unsigned tainted = in[0], clean = 7;
    while (ticks < 10) {
        OPAQUE(tainted);
        OPAQUE(clean);
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    emit(tainted);
    emit(clean);
    emit(shared[0]);
}

static void forks(void)
{
    unsigned held = in[0];
    OPAQUE(held);
    shared[0] = in[1] ^ in[3];
    pid_t child = fork();
    if (child == 0) {
        emit(held);
        emit(shared[0]);
        shared[0] = in[5];
        emit(shared[0] ^ in[7]);
        execl("/bin/dd", "dd", "if=in", "bs=1", "skip=20", "count=1", "status=none", NULL);
        err(1, "dd");
    }
    waitpid(child, NULL, 0);
    emit(held);
    emit(shared[0]);
}

static void recover(int number, siginfo_t *information, void *context)
{
    (void)number, (void)information, (void)context;
    siglongjmp(recovery, 1);
}

/* Both stores are in one block, and the second faults. */
static void store_twice(volatile uint8_t *first, volatile uint8_t *second, uint8_t value)
{
    if (sigsetjmp(recovery, 1) != 0)
        return;
    *first = value;
    *second = value;
    errx(1, "no fault");
}

static void faults(void)
{
    uint8_t *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page[1] = in[1];
    mprotect(page, PAGE, PROT_READ);
    handle(SIGSEGV, recover);

    store_twice(&shared[0], &page[0], in[0]);
    shared[1] = in[2];
    store_twice(&shared[1], &page[1], 7);
    /* In a 64-bit program, this address differs from a good one only in a high bit. */
    uintptr_t wild = sizeof wild == 8 ? (uintptr_t)&shared[3] + (uintptr_t)(1ULL << 44) : 1;
    store_twice(&shared[2], (uint8_t *)wild, in[3]);
    for (int i = 0; i < 4; i++)
        emit(shared[i]);
    emit(page[0]);
    emit(page[1]);
}

/* Makes millions of short-lived sets, while older ones are held in memory and in a register. */
static void churn(void)
{
    unsigned held = 0, passing = 0;
    for (int i = 0; i < SCATTERED; i++) {
        held ^= in[2 * i];
        shared[0] ^= in[3 * i];
    }
    for (size_t i = 0; i < size; i++) {
        passing = in[i] ^ in[i * 7 % size] ^ in[i * 31 % size] ^ in[i * 127 % size];
        OPAQUE(passing);
        OPAQUE(held);
    }
    emit(held);
    emit(shared[0]);
    emit(passing);
}

/* A loop that is translated while its loads are clean, and has an effect before each. */
static void late(void)
{
    static volatile uint8_t table[64];
    static volatile unsigned rounds;
    uint8_t sum = 0;

    table[40] = in[7];
    for (size_t i = 0; i < sizeof table; i++) {
        rounds++;
        sum += table[i];
        if (i == 39 || i == 40)
            emit(sum);
    }
    emit(rounds == sizeof table ? sum : 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"threads", threads}, {"looks", handler_looks}, {"rewrites", handler_rewrites},
        {"timer", timer},     {"forks", forks},         {"faults", faults},
        {"churn", churn},     {"late", late},
    };
    size = read(open("in", O_RDONLY), in, sizeof in);
    for (size_t i = 0; argc == 2 && i < sizeof scenarios / sizeof *scenarios; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    errx(2, "usage: carry SCENARIO");
}
