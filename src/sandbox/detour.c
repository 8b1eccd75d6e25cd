#include "sandbox/detour.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "engine/records.h"

enum { I386_CODE_SEGMENT = 0x23 };

/* Both ask for the engine's file, and call execveat on it with the arguments and the environment
 * that the kernel has put on the stack. The NULL after the arguments serves as the empty path. */
/* clang-format off */
__asm__(
    ".pushsection .rodata\n"
    "detour_x86_64:\n"
    "    mov $89, %eax\n" /* readlink */
    "    xor %edi, %edi\n"
    "    mov $" G_STRINGIFY(ASK_ENGINE_FILE) ", %r10d\n"
    "    syscall\n"
    "    test %eax, %eax\n"
    "    js 1f\n"
    "    mov %eax, %edi\n"
    "    pop %rcx\n"
    "    mov %rsp, %rdx\n"
    "    lea (%rdx, %rcx, 8), %rsi\n"
    "    lea 8(%rsi), %r10\n"
    "    mov $0x1000, %r8d\n" /* AT_EMPTY_PATH */
    "    mov $322, %eax\n"    /* execveat */
    "    syscall\n"
    "1:  neg %eax\n"
    "    mov %eax, %edx\n"
    "    mov $89, %eax\n"
    "    xor %edi, %edi\n"
    "    mov $" G_STRINGIFY(TELL_NOT_EXECUTED) ", %r10d\n"
    "    syscall\n"
    "    mov $231, %eax\n" /* exit_group */
    "    mov $" G_STRINGIFY(STATUS_ENGINE_FAILED) ", %edi\n"
    "    syscall\n"
    ".org detour_x86_64 + " G_STRINGIFY(OWN_CALLS_SPAN) "\n"

    ".code32\n"
    "detour_i386:\n"
    "    mov $85, %eax\n"
    "    xor %ebx, %ebx\n"
    "    mov $" G_STRINGIFY(ASK_ENGINE_FILE) ", %esi\n"
    "    int $0x80\n"
    "    test %eax, %eax\n"
    "    js 1f\n"
    "    mov %eax, %ebx\n"
    "    pop %ecx\n"
    "    mov %esp, %edx\n"
    "    lea (%edx, %ecx, 4), %ecx\n"
    "    lea 4(%ecx), %esi\n"
    "    mov $0x1000, %edi\n"
    "    mov $358, %eax\n"
    "    int $0x80\n"
    "1:  neg %eax\n"
    "    mov %eax, %edx\n"
    "    mov $85, %eax\n"
    "    xor %ebx, %ebx\n"
    "    mov $" G_STRINGIFY(TELL_NOT_EXECUTED) ", %esi\n"
    "    int $0x80\n"
    "    mov $252, %eax\n"
    "    mov $" G_STRINGIFY(STATUS_ENGINE_FAILED) ", %ebx\n"
    "    int $0x80\n"
    ".org detour_i386 + " G_STRINGIFY(OWN_CALLS_SPAN) "\n"
    ".code64\n"
    ".popsection\n");
/* clang-format on */

extern const char detour_x86_64[OWN_CALLS_SPAN] __attribute__((visibility("hidden")));
extern const char detour_i386[OWN_CALLS_SPAN] __attribute__((visibility("hidden")));

int detour_read_start(pid_t tid, Start *start)
{
    struct user_regs_struct registers;

    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
        return errno;
    *start = (Start){registers.cs == I386_CODE_SEGMENT ? ABI_I386 : ABI_X86_64, registers.rip};
    return 0;
}

int detour_plant(pid_t tid, const Start *start, uint64_t *code)
{
    const char *detour = start->abi == ABI_I386 ? detour_i386 : detour_x86_64;

    /* The entry itself may be too near the end of its mapping. */
    *code = start->entry & PAGE_MASK;
    for (size_t at = 0; at < OWN_CALLS_SPAN; at += sizeof(long)) {
        long word = 0;
        memcpy(&word, detour + at, sizeof word);
        if (ptrace(PTRACE_POKETEXT, tid, *code + at, word) < 0)
            return errno;
    }
    return ptrace(PTRACE_POKEUSER, tid, offsetof(struct user, regs.rip), *code) < 0 ? errno : 0;
}
