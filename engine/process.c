/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The engine's part in exec. Under the supervisor the program's own call goes to the kernel, and
 * the supervisor puts a new engine in. As taintgrind, Valgrind does as it does for any tool.
 */
#include <valgrind.h>

#include "disguise.h"
#include "hooks.h"
#include "journal.h"
#include "kernel.h"
#include "last_words.h"
#include "options.h"
#include "program.h"
#include "rlimits.h"
#include "supervisor.h"

#define MAY_BLOCK (1 << 1)

/* The core's SyscallTableEntry. words are the call's number, then its arguments. */
typedef struct {
    void (*before)(ThreadId thread, void *layout, UWord *words, void *status, UWord *flags);
    void (*after)(ThreadId thread, UWord *words, void *status);
} CallHandlers;

extern Int VG_(cl_exec_fd);
Addr VG_(am_get_advisory_client_simple)(Addr start, SizeT length, Bool *has_room);

bool process_is_first_image = true;

static UInt added_arguments;

bool process_option(const HChar *argument)
{
    if (VG_XACT_CLO(argument, "--weir-first-image=no", process_is_first_image, false))
        return true;
    if (VG_XACT_CLO(argument, "--weir-own-root=yes", has_own_root, true))
        return true;
    return VG_BINT_CLO(argument, "--weir-added-arguments", added_arguments, 0, 1000);
}

void process_pass_option(const HChar *option)
{
    if (supervised)
        supervisor_ask(TELL_OPTION, option, VG_(strlen)(option), 0);
    else
        VG_(addToXA)(VG_(args_for_valgrind), &option);
}

void process_start(void)
{
    if (options.journal >= 0)
        options.journal = VG_(safe_fd)(options.journal);
    if (supervised) {
        last_words_start();
        rlimits_start();
        program_restore(added_arguments);
    } else if (process_is_first_image) {
        process_pass_option("--weir-first-image=no");
    }
}

void process_before_call(ThreadId thread, UInt number, UWord *arguments)
{
    if (!supervised)
        return;
    last_words_forget();
    disguise_before_call(thread, number, arguments);
    rlimits_before_call(number, arguments);
    supervisor_expect_call(number, arguments);
}

void process_after_call(ThreadId thread, UInt number, UWord *arguments, SysRes result)
{
    (void)thread;
    if (!supervised)
        return;
    supervisor_expect_nothing();
    disguise_after_call(number, arguments, result);
    rlimits_after_call(number, arguments, result);
}

static bool names_own_program(const HChar *path)
{
    HChar by_number[32];

    VG_(sprintf)(by_number, "/proc/%d/exe", VG_(getpid)());
    for (SizeT i = 0; i < sizeof by_number; i++) {
        if (!VG_(am_is_valid_for_client)((Addr)path + i, 1, VKI_PROT_READ))
            return false;
        if (!path[i])
            return VG_STREQ(path, by_number) || VG_STREQ(path, "/proc/self/exe") ||
                   VG_STREQ(path, "/proc/thread-self/exe");
    }
    return false;
}

/* Under a root of its own, the supervisor answers an exec with the file to execute in its place. A
 * failure is left to the call itself, which gets the same answer. */
static void execute_stand_in(UWord *words, UWord *path)
{
    static HChar route[32];
    Word file = own_call(words[0], words[1], words[2], words[3], words[4], words[5], 0);
    if (file < 0)
        return;

    VG_(sprintf)(route, "/proc/self/fd/%ld", file);
    *path = (UWord)route;
    if (words[0] == __NR_execveat)
        words[5] = 0;
}

/* As a call that may block, it is made with the program's own signal mask. */
static void hand_exec_to_kernel(ThreadId thread, void *layout, UWord *words, void *status,
                                UWord *flags)
{
    static HChar own_program[32];
    UWord *path = &words[words[0] == __NR_execve ? 1 : 2];

    (void)thread, (void)layout, (void)status;
    if (names_own_program((const HChar *)*path)) {
        VG_(sprintf)(own_program, "/proc/self/fd/%d", VG_(cl_exec_fd));
        *path = (UWord)own_program;
    }
    if (has_own_root)
        execute_stand_in(words, path);
    *flags |= MAY_BLOCK;
}

static const CallHandlers *ring_handlers;

/* The kernel maps the ring of io_setup where it likes, which is beyond the reach of the masks. */
static void move_ring(ThreadId thread, UWord *words, void *status)
{
    struct vki_aio_ring **ring = (struct vki_aio_ring **)words[2];
    SizeT size = VG_PGROUNDUP(sizeof **ring + (*ring)->nr * sizeof(struct vki_io_event));
    Bool has_room;
    Addr low = VG_(am_get_advisory_client_simple)(0, size, &has_room);

    if (has_room && kernel_call(__NR_mremap, (Addr)*ring, size, size,
                                VKI_MREMAP_MAYMOVE | VKI_MREMAP_FIXED, low) == (Word)low)
        *ring = (struct vki_aio_ring *)low;
    ring_handlers->after(thread, words, status);
}

static void hand_to_kernel(ThreadId thread, void *layout, UWord *words, void *status, UWord *flags)
{
    (void)thread, (void)layout, (void)words, (void)status;
    *flags |= MAY_BLOCK;
}

/* Calls that are newer than some Valgrinds, and that leave the program's memory alone. */
static bool is_plain(UInt number)
{
    enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434, PIDFD_GETFD = 438, FCHMODAT2 = 452 };

    return number == PIDFD_SEND_SIGNAL || number == PIDFD_OPEN || number == PIDFD_GETFD ||
           number == OPENAT2 || number == FCHMODAT2;
}

static void admit_unknown_call(UInt number)
{
    static bool admitted[1024];
    HChar sentence[200];

    if (number >= COUNT_OF(admitted) || admitted[number])
        return;
    admitted[number] = true;
    VG_(sprintf)
    (sentence,
     "The command tried %ssystem call %u, which Valgrind %d.%d does not know, and "
     "was told that there is none (ENOSYS). A weir built with a newer Valgrind may run it.",
     VG_WORDSIZE == 4 ? "32-bit " : "", number, __VALGRIND_MAJOR__, __VALGRIND_MINOR__);
    journal_note(NOTE_INCOMPLETE, 0, (Place){0}, sentence);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(const CallHandlers *, vgModuleLocal_get_linux_syscall_entry, UInt number)
{
    static const CallHandlers exec = {.before = hand_exec_to_kernel};
    static const CallHandlers plain = {.before = hand_to_kernel};
    static CallHandlers setup;
    const CallHandlers *handlers = __real_vgModuleLocal_get_linux_syscall_entry(number);

    if (supervised && (number == __NR_execve || number == __NR_execveat))
        return &exec;
    if (number == __NR_io_setup) {
        ring_handlers = handlers;
        setup = (CallHandlers){handlers->before, move_ring};
        return &setup;
    }
    if (!handlers && is_plain(number))
        return &plain;
    if (supervised && !handlers)
        admit_unknown_call(number);
    return handlers;
}
// NOLINTEND(bugprone-reserved-identifier)
