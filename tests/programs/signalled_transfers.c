/* Under a stream of signals, calls that do not wait must succeed, and one that does must be
 * interrupted or restarted as its handler asks. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

enum { SIGNALS = 100, INTERVAL_MICROSECONDS = 1000 };

static volatile sig_atomic_t handled;
static volatile sig_atomic_t write_at;
static int ends[2];

static void handle(int number)
{
    (void)number;
    if (++handled == write_at && write(ends[1], "x", 1) != 1)
        _exit(1);
}

static void set_handler(int flags)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handle, .sa_flags = flags}, NULL);
}

static bool transfer(int file)
{
    char byte = 0;
    int word = 0;

    for (int i = 0; i < 2; i++) {
        if (write(file, "x", 1) != 1 || write(ends[1], "x", 1) != 1)
            return false;
    }
    for (int i = 0; i < 2; i++) {
        if (read(ends[0], &byte, 1) != 1)
            return false;
    }
    for (int i = 0; i < 2; i++) {
        if (syscall(SYS_futex, &word, FUTEX_WAKE, 1) != 0)
            return false;
    }
    return syscall(SYS_getpid) > 0;
}

int main(void)
{
    struct timeval interval = {0, INTERVAL_MICROSECONDS};
    int file = open("transfers", O_WRONLY | O_CREAT, 0600);
    bool undisturbed = pipe(ends) == 0;
    char byte = 0;

    set_handler(0);
    setitimer(ITIMER_REAL, &(struct itimerval){interval, interval}, NULL);
    while (undisturbed && handled < SIGNALS)
        undisturbed = transfer(file);
    puts(undisturbed ? "undisturbed" : "disturbed");
    puts(read(ends[0], &byte, 1) < 0 && errno == EINTR ? "interrupted" : "not-interrupted");

    set_handler(SA_RESTART);
    write_at = handled + SIGNALS;
    puts(read(ends[0], &byte, 1) == 1 ? "restarted" : "not-restarted");
    return 0;
}
