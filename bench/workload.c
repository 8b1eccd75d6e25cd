/* workload MODE COUNT: makes accesses or processes, and does little else.
 *
 * It first prints its pid and waits for its input to end, so that a benchmark can get ready. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void probe(long number)
{
    char name[64];
    snprintf(name, sizeof name, "generated-header-%07ld.h", number);
    if (access(name, F_OK) == 0)
        errx(EXIT_FAILURE, "%s should not exist", name);
}

static void probe_distinct_paths(long count)
{
    for (long i = 0; i < count; i++)
        probe(i);
}

static void probe_one_path(long count)
{
    for (long i = 0; i < count; i++)
        probe(0);
}

static pid_t fork_or_exit(void)
{
    pid_t pid = fork();
    if (pid < 0)
        err(EXIT_FAILURE, "fork");
    return pid;
}

static void fork_in_sequence(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork_or_exit() == 0) {
            probe(i);
            _exit(EXIT_SUCCESS);
        }
        wait(NULL);
    }
}

static void fork_a_crowd(long count)
{
    int gate[2];
    if (pipe(gate) != 0)
        err(EXIT_FAILURE, "pipe");
    for (long i = 0; i < count; i++) {
        if (fork_or_exit() == 0) {
            close(gate[1]);
            probe(i);
            char byte;
            _exit(read(gate[0], &byte, 1) != 0);
        }
    }
    close(gate[1]);
    while (wait(NULL) > 0)
        continue;
}

static const struct {
    const char *name;
    void (*work)(long count);
} modes[] = {
    {"files", probe_distinct_paths},
    {"repeats", probe_one_path},
    {"sequence", fork_in_sequence},
    {"crowd", fork_a_crowd},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        dprintf(STDOUT_FILENO, "%d\n", getpid());
        while (getchar() != EOF)
            continue;
        modes[i].work(strtol(argv[2], NULL, 10));
        return EXIT_SUCCESS;
    }
    errx(EXIT_FAILURE, "usage: workload files|repeats|sequence|crowd COUNT");
}
