/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "program.h"

#include "last_words.h"
#include "rlimits.h"
#include "supervisor.h"

#define AT_NULL 0
#define MFD_CLOEXEC 1
#define F_DUPFD_CLOEXEC 1030

extern UWord *VG_(client_auxv);
extern Int VG_(cl_exec_fd);
extern Int VG_(cl_cmdline_fd);

static const HChar *const fixed_options[] = {
    "--tool=weir",
    "--command-line-only=yes",
    "--quiet",
    "--vgdb=no",
    "--run-libc-freeres=no",
    "--run-cxx-freeres=no",
    /* The default lock can starve a thread, and its reads and writes would count as the program's.
     */
    "--fair-sched=yes",
    VG_WORDSIZE == 8 ? "--max-threads=2048" : "--max-threads=500",
};

static const HChar *settings[SETTING_COUNT];
static Int program = -1; /* while Valgrind loads it */
static UWord argument_count;
static UWord variable_count;

static UWord count_words(const UWord *words)
{
    UWord count = 0;

    while (words[count])
        count++;
    return count;
}

/* With the last entry, in words. */
static UWord auxiliary_length(const UWord *vector)
{
    UWord length = 2;

    while (vector[length - 2] != AT_NULL)
        length += 2;
    return length;
}

static UWord *append(UWord *end, const void *words, UWord count)
{
    VG_(memmove)(end, words, count * sizeof *end);
    return end + count;
}

static UWord *append_text(UWord *end, const HChar *text)
{
    *end = (UWord)text;
    return end + 1;
}

static UWord *append_settings(UWord *end, const HChar *text, SizeT size)
{
    UInt index = 0;

    for (const HChar *next = text; next < text + size; next += VG_(strlen)(next) + 1) {
        if (index < SETTING_COUNT)
            settings[index++] = next;
        else if (VG_STREQ(next, "--weir-log=yes"))
            last_words_are_shown = true;
        else
            end = append_text(end, next);
    }
    return end;
}

static Int ask_for_descriptor(UInt request)
{
    static const HChar message[] = "the process has no descriptor left for the engine";
    Word fd = supervisor_ask(request, NULL, 0, 0);

    if (fd < 0) {
        supervisor_ask(TELL_FAILURE, message, sizeof message, 0);
        own_call(__NR_exit_group, STATUS_ENGINE_FAILED, 0, 0, 0, 0, 0);
    }
    return fd;
}

__attribute__((noreturn)) static void start_valgrind(UWord *stack)
{
#if defined(VGA_amd64)
    __asm__ volatile("mov %0, %%rsp; jmp _start" : : "r"(stack) : "memory");
#else
    __asm__ volatile("mov %0, %%esp; jmp _start" : : "r"(stack) : "memory");
#endif
    __builtin_unreachable();
}

/* Valgrind gets the program's variables as further arguments, so that it neither obeys nor changes
 * them. It moves to a stack of its own at once, which leaves this frame intact. */
__attribute__((used)) void program_arrive(UWord *stack)
{
    static HChar journal_option[32];
    static HChar stack_option[48];
    Word size = supervisor_ask(ASK_SETTINGS, NULL, 0, 0);
    if (size < 0)
        return;

    HChar *text = VG_(memset)(__builtin_alloca(size), 0, size);
    supervised = true;
    supervisor_ask(ASK_SETTINGS, text, size, 0);
    VG_(sprintf)(stack_option, "--main-stacksize=%lu", rlimits_arrive());
    VG_(sprintf)(journal_option, "--weir-journal=%d", ask_for_descriptor(ASK_JOURNAL));
    program = ask_for_descriptor(ASK_PROGRAM);

    const UWord *arguments = stack + 1;
    argument_count = stack[0];
    const UWord *variables = arguments + argument_count + 1;
    variable_count = count_words(variables);
    const UWord *auxiliary = variables + variable_count + 1;

    UWord most = (auxiliary - stack) + auxiliary_length(auxiliary) + COUNT_OF(fixed_options) + 16;
    for (Word i = 0; i < size; i++)
        most += !text[i];
    UWord *vector = __builtin_alloca(most * sizeof *vector);
    UWord *end = append_text(vector + 1, "weir-engine");
    end = append(end, fixed_options, COUNT_OF(fixed_options));
    end = append_text(end, stack_option);
    end = append_text(end, journal_option);
    end = append_settings(end, text, size);
    if (!last_words_are_shown)
        end = append_text(end, "--log-fd=-1");
    end = append_text(end, "--");
    end = append_text(end, settings[SETTING_SPELLING]);
    end = append(end, arguments, argument_count);
    end = append(end, variables, variable_count);
    vector[0] = end - vector - 1;
    end = append_text(end, NULL);
    end = append_text(end, "VALGRIND_LAUNCHER=/");
    end = append_text(end, NULL);
    append(end, auxiliary, auxiliary_length(auxiliary));

    own_call(__NR_prctl, VKI_PR_SET_NAME, (UWord)settings[SETTING_NAME], 0, 0, 0, 0);
    start_valgrind(vector);
}

bool program_is_at(const HChar *path)
{
    return program >= 0 && VG_STREQ(path, settings[SETTING_PATH]);
}

Word program_open(void)
{
    return own_call(__NR_fcntl, program, F_DUPFD_CLOEXEC, 0, 0, 0, 0);
}

/* Valgrind serves the program's /proc/self/cmdline from a file. */
static void restore_command_line(HChar **arguments)
{
    const HChar *last = arguments[argument_count - 1];
    SizeT size = last + VG_(strlen)(last) + 1 - arguments[0];

    VG_(close)(VG_(cl_cmdline_fd));
    VG_(cl_cmdline_fd) =
        VG_(safe_fd)(own_call(__NR_memfd_create, (UWord) "cmdline", 0, 0, 0, 0, 0));
    VG_(write)(VG_(cl_cmdline_fd), arguments[0], size);
}

void program_restore(UInt added_arguments)
{
    UWord *variables = (UWord *)VG_(client_envp);
    UWord *stack = variables - (argument_count + variable_count + 3);
    const UWord *auxiliary = VG_(client_auxv);
    HChar *preload = (HChar *)variables[0];

    tl_assert(stack[0] == 1 + argument_count + variable_count);
    VG_(memset)(preload, 0, VG_(strlen)(preload));
    stack[0] = argument_count;
    UWord *end = append_text(append(stack + 1, stack + 2, argument_count), NULL);
    VG_(client_envp) = (HChar **)end;
    VG_(client_auxv) = append_text(end + variable_count, NULL);
    append(VG_(client_auxv), auxiliary, auxiliary_length(auxiliary));

    XArray *own_arguments = VG_(args_for_client);
    VG_(dropTailXA)(own_arguments, variable_count);
    VG_(dropHeadXA)(own_arguments, MIN(1 + added_arguments, argument_count));
    if (argument_count > 0)
        restore_command_line((HChar **)stack + 1);
    VG_(close)(program);
    program = -1;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(const HChar *, vgPlain_find_executable, const HChar *name)
{
    return supervised ? settings[SETTING_PATH] : __real_vgPlain_find_executable(name);
}

/* The kernel has judged that already. Valgrind would also refuse a setuid file. */
WRAPPER(Int, vgPlain_check_executable, Bool *is_setuid, const HChar *path, Bool allow_setuid)
{
    return supervised ? 0 : __real_vgPlain_check_executable(is_setuid, path, allow_setuid);
}

/* The program may have no folder in which to write. */
WRAPPER(Int, vgPlain_mkstemp, const HChar *purpose, HChar *path)
{
    if (!supervised)
        return __real_vgPlain_mkstemp(purpose, path);

    Word fd = own_call(__NR_memfd_create, (UWord)purpose, MFD_CLOEXEC, 0, 0, 0, 0);
    *path = '\0';
    return fd < 0 ? -1 : VG_(safe_fd)(fd);
}

WRAPPER(Int, vgPlain_unlink, const HChar *path)
{
    return supervised && !*path ? 0 : __real_vgPlain_unlink(path);
}

/* The host names addresses, and reading symbols is most of Valgrind's start-up. */
WRAPPER(ULong, vgPlain_di_notify_mmap, Addr start, Bool is_valgrinds, Int fd)
{
    if (supervised && !last_words_are_shown)
        return 0;
    return __real_vgPlain_di_notify_mmap(start, is_valgrinds, fd);
}

/* It would leave a vgcore file in the working directory. */
WRAPPER(void, vgPlain_make_coredump, ThreadId thread, const void *signal, ULong limit)
{
    if (!supervised)
        __real_vgPlain_make_coredump(thread, signal, limit);
}
// NOLINTEND(bugprone-reserved-identifier)
