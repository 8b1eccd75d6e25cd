/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The account of a signal that ends the program. One that it handles is no fault.
 */
#include "blame.h"
#include "faults.h"
#include "frames.h"
#include "options.h"

#define LOWEST_MAPPING (64U << 10)
#define STACK_REACH (64U << 10)
#define ERROR_CODE_WRITES 2
#define SI_KERNEL 0x80

typedef void Handler(Int signal, vki_siginfo_t *info, struct vki_ucontext *context);

Latest latest;

static Handler *core_handler;
/* What the kernel said of the latest SIGSEGV or SIGBUS. */
static struct {
    Int code;
    Addr address;
    bool writes;
} refused;

static void note_refusal(Int signal, vki_siginfo_t *info, struct vki_ucontext *context)
{
    refused.code = info->si_code;
    refused.address = (Addr)info->_sifields._sigfault._addr;
    refused.writes = context->uc_mcontext.err & ERROR_CODE_WRITES;
    core_handler(signal, info, context);
}

static void bad_jump(Addr target, Addr stack)
{
    const Frame *frame = frames_innermost(stack);

    /* The frame of a call that led nowhere would name the instruction twice. */
    faults_at(latest.jump, frame->call == latest.jump ? frame->slot + 1 : stack);
    blame_instruction(latest.jump);
    if (!blame_is_empty())
        fault_raise(FAULT_CONTROL, NULL, "jump to an address that is made of input bytes");
    if (target < LOWEST_MAPPING)
        fault_raise(FAULT_NULL, NULL, "call through a null pointer");
    fault_raise(options.origins ? FAULT_CRASH : FAULT_CONTROL, NULL,
                "jump to an address that holds no code");
}

static void bad_access(Addr stack)
{
    /* The processor names no address that is not canonical. */
    if (refused.code == SI_KERNEL && options.origins && latest.address >> (VG_WORDSIZE * 6 - 1)) {
        refused.address = latest.address;
        refused.writes = latest.writes;
    } else if (refused.code == SI_KERNEL || refused.code <= 0) {
        return;
    }

    const HChar *access = refused.writes ? "write" : "read";
    const Frame *frame = frames_innermost(stack);
    if (refused.address < LOWEST_MAPPING)
        fault_raise(FAULT_NULL, NULL, "%s at address %lu", access, refused.address);
    if (refused.address < stack + STACK_REACH && stack - STACK_REACH < refused.address &&
        refused.address <= frame->slot)
        fault_raise(FAULT_CRASH, NULL, "the stack ran out");
    if (VG_(am_is_valid_for_client)(refused.address, 1, VKI_PROT_READ))
        fault_raise(FAULT_CRASH, NULL, "%s of memory that does not allow it", access);
    fault_raise(refused.writes ? FAULT_WRITE : FAULT_READ, NULL, "%s where no memory is mapped",
                access);
}

/* Any other is most likely one that Valgrind cannot run. */
static bool is_meant_to_trap(const UChar *code)
{
    code += code[0] == 0x67;
    return code[0] == 0x0f && (code[1] == 0x0b || code[1] == 0xb9);
}

void crashes_explain(Int signal)
{
    Addr instruction = VG_(get_IP)(frames_thread()), stack = VG_(get_SP)(frames_thread());

    if (signal == VKI_SIGSEGV && !VG_(am_is_valid_for_client)(instruction, 1, VKI_PROT_EXEC))
        bad_jump(instruction, stack);
    faults_at(instruction, stack);
    blame_instruction(instruction);
    switch (signal) {
    case VKI_SIGSEGV:
    case VKI_SIGBUS:
        bad_access(stack);
        fault_raise(FAULT_CRASH, NULL, "the program was killed by %s",
                    signal == VKI_SIGBUS ? "SIGBUS" : "SIGSEGV");
    case VKI_SIGABRT:
        fault_raise(FAULT_CRASH, NULL, "the program aborted");
    case VKI_SIGFPE:
        fault_raise(FAULT_CRASH, NULL, "a quotient overflowed, or arithmetic trapped (SIGFPE)");
    case VKI_SIGILL:
        if (!is_meant_to_trap((const UChar *)instruction))
            return;
        __attribute__((fallthrough));
    case VKI_SIGTRAP:
        fault_raise(FAULT_CRASH, NULL, "the program ran a trap instruction");
    }
}

// NOLINTBEGIN(bugprone-reserved-identifier)
/* Valgrind tells a tool nothing about a bad access, so the engine hears of it first. */
WRAPPER(Int, vgPlain_sigaction, Int signal, const vki_sigaction_toK_t *action,
        vki_sigaction_fromK_t *old)
{
    vki_sigaction_toK_t own;

    if (!options.checks || (signal != VKI_SIGSEGV && signal != VKI_SIGBUS))
        return __real_vgPlain_sigaction(signal, action, old);
    if (action && action->ksa_handler != VKI_SIG_DFL && action->ksa_handler != VKI_SIG_IGN) {
        own = *action;
        core_handler = (Handler *)(void *)action->ksa_handler;
        own.ksa_handler = (void *)note_refusal;
        action = &own;
    }

    Int result = __real_vgPlain_sigaction(signal, action, old);
    if (old && (void *)old->ksa_handler == (void *)note_refusal)
        old->ksa_handler = (void *)core_handler;
    return result;
}
// NOLINTEND(bugprone-reserved-identifier)
