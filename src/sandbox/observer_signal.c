/* The labels are those of observer/entry.S. */
#include "sandbox/observer_signal.h"

#include <sys/ptrace.h>
#include <sys/user.h>

#include "sandbox/memory.h"
#include "sandbox/observer_plant.h"
#include "sandbox/observer_sites.h"

typedef struct user_regs_struct Registers;

enum { CARRY_FLAG = 1 };

static bool release_frame(const Task *task, uint64_t frame)
{
    return memory_write(task->tid, frame + FRAME_TAKEN, &(uint32_t){0}, sizeof(uint32_t)) == 0;
}

static Eviction leave_trampoline(const Task *task, Registers *r)
{
    uint8_t trampoline[TRAMPOLINE_BYTES];
    size_t offset = r->rip % TRAMPOLINE_BYTES;

    if (memory_read(task->tid, r->rip - offset, trampoline, sizeof trampoline))
        return EVICTION_FAILED;
    r->rip = sites_retrace(trampoline, r->rip - offset, offset);
    return EVICTION_UNDONE;
}

/* Every register is the program's; rcx says where it is bound, and r11 may be a frame. */
static Eviction leave_doorway(const Task *task, Registers *r, bool holds_frame)
{
    r->rip = r->rcx;
    return !holds_frame || release_frame(task, r->r11) ? EVICTION_UNDONE : EVICTION_FAILED;
}

static void restore(Registers *r, const ObserverFrame *frame)
{
    unsigned long long *arguments[] = {&r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9};
    unsigned long long *kept[] = {&r->rbx, &r->rbp, &r->r12, &r->r13, &r->r14, &r->r15};

    for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++) {
        *arguments[i] = frame->arguments[i];
        *kept[i] = frame->kept[i];
    }
    r->rsp = frame->stack;
}

static void publish(ObserverLogs *logs, const ObserverFrame *frame)
{
    if (frame->counter < sizeof *logs && frame->counter % sizeof(uint32_t) == 0)
        g_atomic_int_add((int *)((char *)logs + frame->counter), (int)frame->amount);
}

static Eviction leave_stack(const Task *task, Registers *r, ObserverLogs *logs)
{
    const ObserverHeader *label = plant_header();
    uint64_t code = task->process->observed.code;
    uint64_t at = r->rip - code;
    uint64_t top = code - (code - r->rsp) / OBSERVER_STACK_BYTES * OBSERVER_STACK_BYTES;
    ObserverFrame frame;

    if (memory_read(task->tid, top - sizeof frame, &frame, sizeof frame) ||
        !release_frame(task, top - sizeof frame))
        return EVICTION_FAILED;
    restore(r, &frame);
    if (at < label->called || at > label->released) {
        r->rax = frame.number;
        r->orig_rax = -1; /* so that the kernel does not restart a call of the observer's own */
        r->rip = frame.site;
        return EVICTION_UNDONE;
    }
    if (at < label->published)
        publish(logs, &frame);
    r->rip = r->rcx = at < label->leave ? frame.site + SYSCALL_BYTES : r->rcx;
    return EVICTION_FINISHED;
}

Eviction observer_evict(const Task *task, ObserverLogs *logs)
{
    const ObserverHeader *label = plant_header();
    uint64_t code = task->process->observed.code;
    Registers r;

    if (!code || ptrace(PTRACE_GETREGS, task->tid, NULL, &r) < 0)
        return EVICTION_NEEDLESS;

    uint64_t at = r.rip - code;
    Eviction eviction;
    if (at < label->enter || at >= OBSERVER_CODE_BYTES)
        return EVICTION_NEEDLESS;
    if (at >= plant_trampolines_offset())
        eviction = leave_trampoline(task, &r);
    else if (at < label->saved)
        eviction = leave_doorway(
            task, &r, at >= label->taken || (at == label->tried && !(r.eflags & CARRY_FLAG)));
    else if (at == label->releasing || at == label->released)
        eviction = leave_doorway(task, &r, at == label->releasing);
    else
        eviction = leave_stack(task, &r, logs);
    if (eviction != EVICTION_FAILED)
        ptrace(PTRACE_SETREGS, task->tid, NULL, &r);
    return eviction;
}
