/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "frames.h"

#include "blame.h"
#include "faults.h"
#include "routines.h"

#define FRAME_LIMIT 8192

CallStack call_stack;

static CallStack *waiting;
static ThreadId running = 1;

/* What follows such a call is chance, and says nothing about the program. */
static struct {
    CallStack stack; /* its top is NULL if there is none */
    Frame frame;
    Label set;
} stray;

static void empty(CallStack *stack)
{
    if (!stack->bottom) {
        stack->bottom = allocate_pages(FRAME_LIMIT * sizeof(Frame));
        stack->bottom->slot = ~(Addr)0;
        stack->last = stack->bottom + FRAME_LIMIT - 1;
    }
    stack->top = stack->bottom;
}

void frames_start(void)
{
    waiting = VG_(calloc)("weir.frames", VG_N_THREADS, sizeof *waiting);
    empty(&call_stack);
}

void frames_switch_to(ThreadId thread)
{
    if (thread == running)
        return;
    waiting[running] = call_stack;
    call_stack = waiting[running = thread];
}

ThreadId frames_thread(void)
{
    return running;
}

void frames_thread_created(ThreadId thread)
{
    empty(thread == running ? &call_stack : &waiting[thread]);
}

/* It keeps the handler's variables from being taken for those of the interrupted function. */
void frames_handler_entered(ThreadId thread)
{
    frames_call(VG_(get_SP)(thread) - VG_STACK_REDZONE_SZB - 1, 0, VG_(get_IP)(thread));
}

static __attribute__((noinline)) Frame *drop_oldest(void)
{
    Frame *first = call_stack.bottom + 1;

    VG_(memmove)(first, first + FRAME_LIMIT / 2, (FRAME_LIMIT / 2 - 1) * sizeof(Frame));
    return call_stack.last - FRAME_LIMIT / 2;
}

void frames_call(Addr slot, Addr back, Addr call)
{
    Frame *frame = frames_innermost(slot + 1);

    if (frame == call_stack.last)
        frame = drop_oldest();
    call_stack.top = ++frame;
    frame->slot = slot;
    frame->back = back;
    frame->call = call;
    frame->jump = 0;
    frame->routine = ROUTINE_NONE;
    frame->resolves = frame->is_awaited = false;
}

void frames_call_through(Addr target)
{
    const Module *module = module_at(target);
    const FunctionEntry *function = module_function(module, target);

    if (stray.stack.top || !module->counts.function_count ||
        (function && function->first_start == target - module->bias))
        return;
    stray.set = blame_set_of_instruction(call_stack.top->call);
    if (stray.set) {
        stray.stack = call_stack;
        stray.frame = *call_stack.top;
    }
}

void frames_raise_stray_call(void)
{
    if (!stray.stack.top)
        return;
    call_stack = stray.stack;
    *call_stack.top = stray.frame;
    stray.stack.top = NULL;
    faults_at(0, stray.frame.slot);
    blame_set(stray.set);
    fault_raise(FAULT_CONTROL, NULL, "call of an address that is made of input bytes");
}

/* Unwinders, coroutines and retpolines do this on purpose, but never with the input's bytes. */
static __attribute__((noinline)) void return_elsewhere(Addr slot, Addr target, Addr instruction)
{
    if (module_at(instruction)->runtime)
        return;
    faults_at(instruction, slot);
    blame_memory(slot, sizeof(Addr));
    if (faults_alarm(0) || !VG_(am_is_valid_for_client)(target, 1, VKI_PROT_EXEC))
        fault_raise(FAULT_CONTROL, NULL, "the return address was overwritten");
}

void frames_return(Addr slot, Addr target, Addr instruction, UWord result)
{
    Frame *frame = call_stack.top = frames_innermost(slot);

    if (frame->slot != slot)
        return;
    if (frame->is_awaited)
        routines_returned(frame, instruction, result);
    if (frame->back != target)
        return_elsewhere(slot, target, instruction);
    if (frame == stray.stack.top && target == stray.frame.back)
        stray.stack.top = NULL;
    call_stack.top = frame - 1;
}

void frames_trace(Addr instruction, Addr stack, Addr *trace, UInt room)
{
    const Frame *frame = frames_innermost(stack);
    UInt count = 0;

    if (instruction)
        trace[count++] = instruction;
    for (; count < room && frame > call_stack.bottom; frame--) {
        if (frame->jump && !modules_in_one_function(frame->jump, instruction))
            trace[count++] = frame->jump;
        if (count < room)
            trace[count++] = instruction = frame->call;
    }
    while (count < room)
        trace[count++] = 0;
}
