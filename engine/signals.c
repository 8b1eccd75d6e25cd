/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What Valgrind does not tell a tool about signals: that it copies the general registers to a
 * handler's context and back, and where a program died.
 */
#include "branches.h"
#include "callers.h"
#include "code.h"
#include "faults.h"
#include "journal.h"
#include "labels.h"
#include "options.h"
#include "shadow.h"
#include "steps.h"

#define FOR_FATAL_SIGNAL 3 /* the core's VgSrc_FatalSig */
#define SAVED(field, guest)                                                                        \
    {                                                                                              \
        offsetof(struct vki_sigcontext, field), STATE_OFFSET(values.guest_##guest)                 \
    }

static const struct {
    Int in_context;
    Int in_state;
} saved[] = {
#if defined(VGA_amd64)
    SAVED(rax, RAX), SAVED(rbx, RBX), SAVED(rcx, RCX), SAVED(rdx, RDX), SAVED(rsi, RSI),
    SAVED(rdi, RDI), SAVED(rbp, RBP), SAVED(r8, R8),   SAVED(r9, R9),   SAVED(r10, R10),
    SAVED(r11, R11), SAVED(r12, R12), SAVED(r13, R13), SAVED(r14, R14), SAVED(r15, R15),
#else
    SAVED(eax, EAX), SAVED(ebx, EBX), SAVED(ecx, ECX), SAVED(edx, EDX),
    SAVED(esi, ESI), SAVED(edi, EDI), SAVED(ebp, EBP),
#endif
};

static Place last_place;

/* The frame starts at the stack pointer. 0 if it is not there. */
static Addr context_of(ThreadId thread, bool has_information)
{
    /* A return address comes first, and on x86 the handler's arguments. */
    Addr context = VG_(get_SP)(thread) + (sizeof(Addr) == 8 ? 8 : has_information ? 16 : 8);

    if (sizeof(Addr) == 4 && has_information)
        context += sizeof(vki_siginfo_t);
    if (sizeof(Addr) == 8 || has_information)
        context += offsetof(struct vki_ucontext, uc_mcontext);
    return VG_(am_is_valid_for_client)(context, sizeof(struct vki_sigcontext), VKI_PROT_READ)
               ? context
               : 0;
}

static bool is_crash(Int signal)
{
    return signal == VKI_SIGSEGV || signal == VKI_SIGBUS || signal == VKI_SIGFPE ||
           signal == VKI_SIGILL || signal == VKI_SIGTRAP || signal == VKI_SIGABRT;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(void, vgPlain_sigframe_create, ThreadId thread, Bool on_other_stack, Addr top,
        const void *information, const void *interrupted, void *handler, UInt flags,
        const void *blocked, void *restorer)
{
    UChar masks[STATE_SIZE];

    VG_(get_shadow_regs_area)(thread, masks, 1, 0, sizeof masks);
    __real_vgPlain_sigframe_create(thread, on_other_stack, top, information, interrupted, handler,
                                   flags, blocked, restorer);

    Addr context = shadow_awake ? context_of(thread, flags & VKI_SA_SIGINFO) : 0;
    for (UInt i = 0; context && i < COUNT_OF(saved); i++) {
        Addr at = context + saved[i].in_context;

        shadow_write(at, sizeof(UWord), masks + saved[i].in_state);
        if (options.origins && !shadow_is_clean(at, sizeof(UWord)))
            labels_write(at, sizeof(UWord), &slots[SLOT_REGISTERS + saved[i].in_state]);
    }
}

WRAPPER(void, vgPlain_sigframe_destroy, ThreadId thread, Bool has_information)
{
    Addr context = shadow_awake ? context_of(thread, has_information) : 0;

    __real_vgPlain_sigframe_destroy(thread, has_information);
    for (UInt i = 0; context && i < COUNT_OF(saved); i++) {
        Addr at = context + saved[i].in_context;
        UChar masks[sizeof(UWord)];

        shadow_read(at, sizeof masks, masks);
        VG_(set_shadow_regs_area)(thread, 1, saved[i].in_state, sizeof masks, masks);
        if (options.origins && !shadow_is_clean(at, sizeof masks))
            labels_load(at, sizeof masks, &slots[SLOT_REGISTERS + saved[i].in_state]);
    }
}

/* A recording's trace shows where its program ended. */
static bool reports_faults(void)
{
    return options.journal >= 0 && !branch_options.wanted;
}

/* The thread is known here, and the signal only later. */
WRAPPER(void, vgPlain_nuke_all_threads_except, ThreadId thread, Int reason)
{
    if (reason == FOR_FATAL_SIGNAL && reports_faults()) {
        Addr instruction = VG_(get_IP)(thread);

        last_place =
            place_of(in_runtime(instruction) ? caller_of(thread) ?: instruction : instruction);
        /* The thread is gone when the crash is explained. */
        if (options.checks && options.origins)
            steps_finish(thread);
    }
    __real_vgPlain_nuke_all_threads_except(thread, reason);
}

WRAPPER(void, vgPlain_kill_self, Int signal)
{
    if (options.checks)
        crashes_explain(signal);
    if (reports_faults() && is_crash(signal))
        journal_note(NOTE_FAULT, signal, last_place, "");
    __real_vgPlain_kill_self(signal);
}
// NOLINTEND(bugprone-reserved-identifier)
