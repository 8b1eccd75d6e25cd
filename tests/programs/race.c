/* race WAY ACTION [PORT]: repeats an action while a thread keeps changing what its operand means,
 * between a/file and b/file, or for "send" between 127.0.0.2 and 127.0.0.3.
 *
 * WAY is "rewrite", which changes the operand in memory, or "swap", which exchanges the links
 * "door" and "other". a/file should be a copy of true, and b/file of false.
 * Prints how often the action worked, and how often it was seen to reach b/file. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* The count is odd, so that on one processor the turns end in either state. */
enum { FLIPS_PER_TURN = 20001, LONGER_THAN_THE_FILES = 1 << 18 };

typedef enum { FAILED, WORKED, REACHED_B } Outcome;

/* Shared, so that a child which is about to execute sees the changes too. */
static struct {
    char path[16];
    struct sockaddr_in address;
} * operand;
static volatile char *changing_byte;
static char change;
static atomic_ulong flips;
static ino_t inode_of_a;

/* On a busy machine sched_yield would give away a whole time slice. */
static void end_turn(void)
{
    usleep(1);
}

static void *rewrite(void *unused)
{
    for (;;) {
        *changing_byte ^= change;
        if (++flips % FLIPS_PER_TURN == 0)
            end_turn();
    }
    return unused;
}

static void *swap(void *unused)
{
    while (renameat2(AT_FDCWD, "door", AT_FDCWD, "other", RENAME_EXCHANGE) == 0) {
        flips++;
        end_turn();
    }
    err(1, "renameat2");
    return unused;
}

/* A walk that meets a link while it is being moved can end at a directory. */
static Outcome identify(const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return FAILED;
    return status->st_ino == inode_of_a ? WORKED : REACHED_B;
}

static Outcome try_open(int flags)
{
    struct stat status;
    int descriptor = open(operand->path, flags);
    if (descriptor < 0)
        return FAILED;
    if (fstat(descriptor, &status) != 0)
        err(1, "fstat");
    close(descriptor);
    return identify(&status);
}

static Outcome try_read(void)
{
    return try_open(O_RDONLY);
}

static Outcome try_write(void)
{
    return try_open(O_WRONLY);
}

static Outcome try_stat(void)
{
    struct stat status;
    return stat(operand->path, &status) == 0 ? identify(&status) : FAILED;
}

static Outcome try_chmod(void)
{
    return chmod(operand->path, 0700) == 0 ? WORKED : FAILED;
}

static Outcome try_truncate(void)
{
    return truncate(operand->path, LONGER_THAN_THE_FILES) == 0 ? WORKED : FAILED;
}

static Outcome try_exec(void)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        execl(operand->path, "file", NULL);
        _exit(2);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        err(1, "fork");
    if (!WIFEXITED(status) || WEXITSTATUS(status) > 1)
        return FAILED;
    return WEXITSTATUS(status) == 0 ? WORKED : REACHED_B;
}

static Outcome try_send(void)
{
    int client = socket(AF_INET, SOCK_DGRAM, 0);
    const struct sockaddr *address = (const struct sockaddr *)&operand->address;
    bool sent = sendto(client, "", 1, 0, address, sizeof operand->address) == 1;
    if (connect(client, address, sizeof operand->address) == 0)
        sent |= write(client, "", 1) == 1;
    close(client);
    return sent ? WORKED : FAILED;
}

static const struct {
    const char *name;
    Outcome (*attempt)(void);
    int contests;
} actions[] = {
    {"read", try_read, 150},   {"write", try_write, 150},       {"stat", try_stat, 100},
    {"chmod", try_chmod, 100}, {"truncate", try_truncate, 100}, {"exec", try_exec, 40},
    {"send", try_send, 150},
};

static void prepare(bool swapping, const char *port)
{
    struct stat status;
    operand =
        mmap(NULL, sizeof *operand, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (operand == MAP_FAILED)
        err(1, "mmap");
    if (port) {
        operand->address.sin_family = AF_INET;
        operand->address.sin_port = htons(strtoul(port, NULL, 10));
        operand->address.sin_addr.s_addr = inet_addr("127.0.0.2");
        changing_byte = (char *)&operand->address.sin_addr + 3;
        change = 2 ^ 3;
        return;
    }
    if (stat("a/file", &status) != 0)
        err(1, "a/file");
    inode_of_a = status.st_ino;
    snprintf(operand->path, sizeof operand->path, "%s/file", swapping ? "door" : "a");
    changing_byte = operand->path;
    change = 'a' ^ 'b';
}

/* An attempt counts as contested if the operand has changed since the last one ended. */
static void compete(Outcome (*attempt)(void), int contests)
{
    long counts[REACHED_B + 1] = {0};
    for (unsigned long seen = 0; contests > 0;) {
        counts[attempt()]++;
        if (flips == seen)
            end_turn();
        else
            contests--;
        seen = flips;
    }
    printf("%ld %ld\n", counts[WORKED], counts[REACHED_B]);
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < sizeof actions / sizeof actions[0]; i++) {
        bool swapping = strcmp(argv[1], "swap") == 0;
        pthread_t rival;
        if (strcmp(argv[2], actions[i].name) != 0)
            continue;
        prepare(swapping, argv[3]);
        if (pthread_create(&rival, NULL, swapping ? swap : rewrite, NULL) != 0)
            errx(1, "pthread_create");
        compete(actions[i].attempt, actions[i].contests);
        return 0;
    }
    errx(2, "usage: race rewrite|swap ACTION [PORT]");
}
