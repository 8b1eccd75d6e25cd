/* Every kind of branch, in a run that is the same each time. libc chooses its routines by the
 * processor, so the program's own code has a section to itself. */
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define OWN __attribute__((noinline, section("own")))

extern const char own_start[] __asm__("__start_own"), own_end[] __asm__("__stop_own");
__attribute__((used)) static const char *const own_bounds[] = {own_start, own_end};

static volatile int sink;
static volatile int zero;
static jmp_buf escape;
static sigjmp_buf recovery;
static char *guarded;

OWN static int short_circuits(const volatile int *values, int count)
{
    int total = 0;

    for (int i = 0; i < count; i++) {
        int a = values[i], b = values[(i * 7 + 3) % count];
        if (a > 3 && b > 5)
            sink = total++;
        if (a == 1 || b == 2 || (a & 1 && b & 2))
            sink = total += 2;
    }
    return total;
}

OWN static void odd_instructions(void)
{
    char from[40] = "the same up to here", to[40];

    for (size_t length = 0; length < sizeof to; length += 13) {
        char *source = from, *target = to;
        size_t count = length;
        __asm__ volatile("rep movsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory");
        source = from, target = to, count = length;
        __asm__ volatile("repe cmpsb" : "+S"(source), "+D"(target), "+c"(count) : : "memory", "cc");
    }
    __asm__ volatile("sub $128, %%rsp\n"
                     "   mov $70, %%ecx\n"
                     "1: nop; loop 1b\n"
                     "   jrcxz 2f; ud2\n"
                     "2: mov $5, %%ecx; jrcxz 2b\n"
                     "3: cmp $2, %%ecx; loopne 3b\n"
                     "4: cmp %%ecx, %%ecx; loope 4b\n"
                     "   xor %%eax, %%eax; jnz 4b; jz 5f\n" /* both are known when translated */
                     "5: call 6f\n"
                     "6: pop %%rax\n"
                     "   call 7f; jmp 8f\n"
                     "7: rep ret\n"
                     "8: lea 9f(%%rip), %%rax; push %%rax; ret\n"
                     "9: lea 10f(%%rip), %%rax; notrack jmp *%%rax\n"
                     "10: push $0; call 11f; bnd jmp 12f\n"
                     "11: ret $8\n"
                     "12: lock incl %0; add $128, %%rsp\n"
                     : "+m"(sink)
                     :
                     : "rax", "rcx", "cc");
}

OWN static int recurse(int depth, int leaves_by_jump)
{
    if (depth == 0 && leaves_by_jump)
        longjmp(escape, 1);
    sink = depth ? recurse(depth - 1, leaves_by_jump) : 0;
    return sink + 1;
}

OWN static int dispatch(int code)
{
    switch (code) {
    case 0:
        return sink + 4;
    case 1:
        return sink * 3;
    case 2:
        return sink ^ 9;
    case 3:
        return recurse(2, 0);
    case 4:
        return sink - 7;
    case 5:
        return sink << 2;
    default:
        return 0;
    }
}

OWN static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

OWN static void handle(int number)
{
    sink = recurse(3, 0);
    if (number == SIGSEGV)
        mprotect(guarded, 1, PROT_READ | PROT_WRITE); /* NOLINT: a bare system call */
    if (number == SIGFPE || number == SIGILL)
        siglongjmp(recovery, 1);
}

OWN static void take_signals(void)
{
    static const int numbers[] = {SIGUSR1, SIGSEGV, SIGFPE, SIGILL};

    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        signal(numbers[i], handle);
    raise(SIGUSR1);
    guarded = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    __asm__ volatile("nop; movb $1, (%%rbx); nop" : : "b"(guarded) : "memory");
    if (!sigsetjmp(recovery, 1))
        __asm__ volatile("mov %1, %%ecx; xor %%edx, %%edx; nop; div %%ecx; mov %%eax, %0"
                         : "=m"(sink)
                         : "m"(zero)
                         : "rax", "rcx", "rdx");
    if (!sigsetjmp(recovery, 1))
        __builtin_trap();
}

OWN int main(void)
{
    int values[] = {5, 1, 9, 2, 7, 3, 8, 6, 4, 0, 11};
    int count = sizeof values / sizeof *values;

    sink = short_circuits(values, count);
    odd_instructions();
    sink = recurse(300, 0);
    if (!setjmp(escape))
        recurse(20, 1);
    for (int i = 0; i < count; i++)
        sink = dispatch(values[i]);
    qsort(values, count, sizeof *values, compare);
    take_signals();
    return 42;
}
