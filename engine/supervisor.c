/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The engine's entry point, and the calls that Valgrind makes on its own account.
 */
#include "supervisor.h"

#include "last_words.h"
#include "program.h"

#define OWN_DESCRIPTORS "/proc/self/fd/"

bool supervised;
bool has_own_root;

static struct {
    Word number;
    UWord path;
} expected = {.number = -1};

Word make_own_call(const UWord *number_and_arguments);

/* The one instruction that makes own calls must stay within OWN_CALLS_SPAN of the entry. */
/* clang-format off */
__asm__(
    ".pushsection .text\n"
    ".globl engine_entry, make_own_call\n"
    "engine_entry:\n"
#if defined(VGA_amd64)
    "    mov %rsp, %rdi\n"
    "    call program_arrive\n"
    "    jmp _start\n"
    "make_own_call:\n"
    "    mov (%rdi), %rax\n"
    "    mov 16(%rdi), %rsi\n"
    "    mov 24(%rdi), %rdx\n"
    "    mov 32(%rdi), %r10\n"
    "    mov 40(%rdi), %r8\n"
    "    mov 48(%rdi), %r9\n"
    "    mov 8(%rdi), %rdi\n"
    "    syscall\n"
    "    ret\n"
#else
    "    mov %esp, %eax\n"
    "    sub $12, %esp\n"
    "    push %eax\n"
    "    call program_arrive\n"
    "    add $16, %esp\n"
    "    jmp _start\n"
    "make_own_call:\n"
    "    push %ebx; push %esi; push %edi; push %ebp\n"
    "    mov 20(%esp), %eax\n"
    "    mov 4(%eax), %ebx\n"
    "    mov 8(%eax), %ecx\n"
    "    mov 12(%eax), %edx\n"
    "    mov 16(%eax), %esi\n"
    "    mov 20(%eax), %edi\n"
    "    mov 24(%eax), %ebp\n"
    "    mov (%eax), %eax\n"
    "    int $0x80\n"
    "    pop %ebp; pop %edi; pop %esi; pop %ebx\n"
    "    ret\n"
#endif
    ".popsection\n");
/* clang-format on */

Word own_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)
{
    return make_own_call((UWord[]){number, a, b, c, d, e, f});
}

Word supervisor_ask(UInt request, const void *buffer, SizeT size, UWord value)
{
    return own_call(__NR_readlink, 0, (UWord)buffer, size, request, value, 0);
}

static UWord path_of_link(UWord number, UWord first, UWord second)
{
    return number == __NR_readlink ? first : number == __NR_readlinkat ? second : 0;
}

void supervisor_expect_call(UInt number, const UWord *arguments)
{
    expected.number = number;
    expected.path = path_of_link(number, arguments[0], arguments[1]);
}

void supervisor_expect_nothing(void)
{
    expected.number = -1;
}

static Word open_own(const HChar *path, UWord flags, UWord mode)
{
    if (program_is_at(path))
        return program_open();
    if (VG_STREQ(path, "/proc/self/maps"))
        return supervisor_ask(ASK_MAPS, NULL, 0, 0);
    return own_call(__NR_open, (UWord)path, flags, mode, 0, 0, 0);
}

static Word read_own_link(const HChar *path, UWord buffer, SizeT size)
{
    SizeT length = sizeof OWN_DESCRIPTORS - 1;
    Word result = -1;

    if (VG_STREQN(length, path, OWN_DESCRIPTORS))
        result =
            supervisor_ask(ASK_NAME, (void *)buffer, size, VG_(strtoll10)(path + length, NULL));
    /* The supervisor cannot reach a process that has made itself undumpable. */
    return result >= 0 ? result : own_call(__NR_readlink, (UWord)path, buffer, size, 0, 0, 0);
}

/* What Valgrind needs for itself comes from the supervisor, so that no policy has to allow it. */
static Word serve(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f)
{
    if (number == __NR_open)
        return open_own((const HChar *)a, b, c);
    if (number == __NR_readlink)
        return read_own_link((const HChar *)a, b, c);
    if (number == __NR_readlinkat && *(const HChar *)b == '/')
        return read_own_link((const HChar *)b, c, d);
    if (number == __NR_write && last_words_take((Int)a, (const HChar *)b, c))
        return c;
    if (number == __NR_exit_group)
        a = last_words_exit_status(a);
    return own_call(number, a, b, c, d, e, f);
}

/* The supervisor answers with a descriptor of the folder. */
static SysRes enter(SysRes folder)
{
    if (sr_isError(folder))
        return folder;

    Word result = own_call(__NR_fchdir, sr_Res(folder), 0, 0, 0, 0, 0);
    own_call(__NR_close, sr_Res(folder), 0, 0, 0, 0, 0);
    return result < 0 ? VG_(mk_SysRes_Error)(-result) : VG_(mk_SysRes_Success)(0);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(SysRes, vgPlain_do_syscall, UWord number, RegWord a, RegWord b, RegWord c, RegWord d,
        RegWord e, RegWord f, RegWord g, RegWord h)
{
    bool is_programs = (Word)number == expected.number &&
                       path_of_link(number, a, b) == expected.path && number != __NR_exit_group;
    if (has_own_root && number == __NR_chdir)
        return enter(__real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h));
    if (!supervised || is_programs)
        return __real_vgPlain_do_syscall(number, a, b, c, d, e, f, g, h);

    Word result = serve(number, a, b, c, d, e, f);
    return (UWord)result > -4096UL ? VG_(mk_SysRes_Error)(-result) : VG_(mk_SysRes_Success)(result);
}
// NOLINTEND(bugprone-reserved-identifier)
