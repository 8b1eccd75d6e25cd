/* Makes client requests. It is C and C++ at once. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <weir/taint.h>
#include <weir/taintgrind.h>

/* As a program built with one of Taintgrind's own headers does it. */
#define RAW(code, a, b, c) VALGRIND_DO_CLIENT_REQUEST_EXPR(0, code, a, b, c, 0, 0)

static unsigned char bytes[16];
static volatile int counter;

static void print_masks(const char *label, const void *start, size_t size)
{
    unsigned char masks[sizeof bytes] = {0};

    printf("%s %d ", label, weir_taint_masks(start, size, masks));
    for (size_t i = 0; i < size; i++)
        printf("%02x", masks[i]);
    printf("\n");
}

static void native(void)
{
    static WeirTaintOrigin origins[2];

    printf("before %d\n", weir_taint_any(bytes, sizeof bytes));
    weir_taint_mark(bytes, 4, "key");
    weir_taint_mark(bytes + 4, 2, NULL);
    weir_taint_mark(bytes + 6, 2, "key");
    weir_taint_mark((void *)8, 100, "nowhere");
    weir_taint_mark(bytes, (size_t)-1, "everything");
    weir_taint_clear(bytes + 1, 1);
    bytes[8] = bytes[0] & 0x0c;
    print_masks("masks", bytes, 10);
    printf("any %d %d\n", weir_taint_any(bytes + 1, 1), weir_taint_any(bytes + 8, 8));

    size_t count = weir_taint_origins(bytes, sizeof bytes, origins, 2);
    printf("origins %zu", count);
    for (size_t i = 0; i < count && i < 2; i++)
        printf(" %s:%d:%d", origins[i].source, (int)origins[i].start, (int)origins[i].end);
    printf("\n");
    if (write(STDERR_FILENO, bytes, 10) != 10)
        _exit(1);
}

static void macros(void)
{
    unsigned long mask = 0;

    TNT_TAINT(bytes, 2)
    TNT_TAINT_NAMED(bytes + 2, 1, "new");
    TNT_MAKE_MEM_TAINTED(bytes + 4, 2);
    TNT_MAKE_MEM_TAINTED_NAMED(bytes + 6, 1, "old")
    TNT_TAINT_NAMED(bytes + 7, 1, NULL);
    TNT_UNTAINT(bytes, 1);
    TNT_MAKE_MEM_UNTAINTED(bytes + 4, 1);
    print_masks("masks", bytes, 9);
    for (size_t size = 1; size <= 4; size++) {
        TNT_IS_TAINTED(mask, bytes, size);
        printf("%lx\n", mask);
    }
}

static void __attribute__((noinline)) shown(void)
{
    counter++;
}

static void __attribute__((noinline)) hidden(void)
{
    counter--;
}

static void era(int untaint, int start, int stop)
{
    RAW(start, 0, 0, 0);
    shown();
    RAW(stop, 0, 0, 0);
    hidden();
    RAW(11, bytes, 4, 0);
    RAW(untaint, bytes + 1, 2, 0);
    print_masks("masks", bytes, 4);
}

static void sandbox(void)
{
    int shared = open("/dev/zero", O_RDWR);
    int kept = open("/dev/null", O_RDWR);
    long moved = 0;

    TNT_SHARED_FD(shared, 1);
    TNT_SHARED_VAR("counter", 3);
    TNT_ALLOW_SYSCALL(SYS_read);
    TNT_ALLOW_SYSCALL(SYS_write);
    TNT_CREATE_SANDBOX();
    TNT_ENTER_PERSISTENT_SANDBOX();
    moved += read(shared, bytes, 1) + write(shared, bytes, 1);
    TNT_ENTER_CALLGATE();
    moved += write(kept, bytes, 1);
    TNT_EXIT_CALLGATE();
    TNT_UPDATE_SHARED_VAR(counter, 7);
    TNT_EXIT_PERSISTENT_SANDBOX();
    TNT_ENTER_EPHEMERAL_SANDBOX();
    moved += read(kept, bytes, 1);
    syscall(SYS_getppid);
    TNT_EXIT_EPHEMERAL_SANDBOX();
    close(open("/dev/full", O_RDONLY));
    TNT_STACKTRACE();
    printf("%ld %d %d\n", moved, counter, SYS_getppid);
}

int main(int count, char **words)
{
    const char *what = words[count - 1];

    if (!strcmp(what, "native"))
        native();
    else if (!strcmp(what, "macros"))
        macros();
    else if (!strcmp(what, "sandbox"))
        sandbox();
    else if (!strcmp(what, "2014"))
        era(12, 13, 14);
    else if (!strcmp(what, "2015"))
        era(13, 14, 15);
    else
        era(13, 15, 16);
    return 0;
}
