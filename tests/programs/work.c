/* work main|threads|killed: uses known amounts of memory, processor time and input and output.
 * "threads" shares the work among threads that end early; "killed" ends with SIGKILL. */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { SHARES = 2, MEMORY = 64 << 20 };
/* For each share. */
enum { BUSY_NS = 150000000, READS = 300, WRITES = 500, BLOCK = 10000 };

static long thread_time_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void *do_share(void *unused)
{
    char block[BLOCK];
    int zero = open("/dev/zero", O_RDWR);
    for (int i = 0; i < READS; i++)
        if (read(zero, block, BLOCK) != BLOCK)
            err(1, "read");
    for (int i = 0; i < WRITES; i++)
        if (write(zero, block, BLOCK) != BLOCK)
            err(1, "write");
    for (long end = thread_time_ns() + BUSY_NS; thread_time_ns() < end;)
        for (volatile int i = 0; i < 1000000; i++)
            continue;
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "main";
    void *memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    /* Given back at once, so that the peak differs from the final size. */
    if (memory == MAP_FAILED || munmap(memory, MEMORY) != 0)
        err(1, "mmap");
    for (int i = 0; i < SHARES; i++) {
        pthread_t thread;
        if (strcmp(mode, "threads") != 0)
            do_share(NULL);
        else if (pthread_create(&thread, NULL, do_share, NULL) || pthread_join(thread, NULL))
            errx(1, "no thread");
    }
    return strcmp(mode, "killed") == 0 ? raise(SIGKILL) : 0;
}
