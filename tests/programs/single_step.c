/* single_step ENTRY PROGRAM: prints each instruction that the program completes from its entry
 * point on, as the processor runs it. Addresses are as in the file, whose entry point is ENTRY. */
#include <elf.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

static unsigned long entry_of(pid_t pid)
{
    char path[64];
    Elf64_auxv_t item = {0};

    snprintf(path, sizeof path, "/proc/%d/auxv", pid);
    FILE *vector = fopen(path, "r");
    while (fread(&item, sizeof item, 1, vector) && item.a_type != AT_ENTRY)
        continue;
    fclose(vector);
    return item.a_un.a_val;
}

static void run_to(pid_t pid, unsigned long address)
{
    struct user_regs_struct registers;
    long original = ptrace(PTRACE_PEEKTEXT, pid, address, NULL);

    ptrace(PTRACE_POKETEXT, pid, address, (original & ~0xffL) | 0xcc);
    ptrace(PTRACE_CONT, pid, NULL, NULL);
    waitpid(pid, NULL, 0);
    ptrace(PTRACE_POKETEXT, pid, address, original);
    ptrace(PTRACE_GETREGS, pid, NULL, &registers);
    registers.rip = address;
    ptrace(PTRACE_SETREGS, pid, NULL, &registers);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    pid_t pid = fork();
    if (pid == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[2], argv + 2);
        _exit(127);
    }
    waitpid(pid, NULL, 0);

    unsigned long entry = entry_of(pid);
    unsigned long bias = entry - strtoul(argv[1], NULL, 0);
    unsigned long previous = 0;
    int status = 0;
    run_to(pid, entry);
    for (long pending = 0;;) {
        struct user_regs_struct registers;
        ptrace(PTRACE_GETREGS, pid, NULL, &registers);
        ptrace(PTRACE_SINGLESTEP, pid, NULL, pending);
        waitpid(pid, &status, 0);

        /* Neither a signal's stop nor its delivery completes one. A rep stops at each round. */
        int signal = WIFSTOPPED(status) && WSTOPSIG(status) != SIGTRAP ? WSTOPSIG(status) : 0;
        if (!pending && !signal && registers.rip != previous) {
            printf("%llx\n", registers.rip - bias);
            previous = registers.rip;
        }
        if (!WIFSTOPPED(status))
            return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        pending = signal;
    }
}
