/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The calls that each thread is in, kept as they are made. That needs no unwinding, and still holds
 * when the program has overwritten its stack.
 */
#pragma once

#include "modules.h"

typedef struct {
    Addr slot; /* of the return address */
    Addr back; /* that address; 0 for a signal's frame */
    Addr call;
    Addr jump;        /* the latest that may have been a tail call, or 0 */
    UChar routine;    /* the RoutineKind that the call entered */
    bool resolves;    /* it entered that routine's resolver instead */
    bool is_awaited;  /* routines_returned is due */
    Addr destination; /* the routine's buffer, and what else bounds its output */
    UWord amount;
} Frame;

typedef struct {
    Frame *bottom; /* below the first, with a slot above every address */
    Frame *top;
    Frame *last;
} CallStack;

extern CallStack call_stack; /* of the running thread */

void frames_start(void);
void frames_switch_to(ThreadId thread);
ThreadId frames_thread(void); /* the last that ran */
void frames_thread_created(ThreadId thread);
void frames_handler_entered(ThreadId thread);

/* For generated code, at the end of a block. */
void frames_call(Addr slot, Addr back, Addr call);
void frames_call_through(Addr target); /* after that, for a pointer, in a run with origins */
void frames_return(Addr slot, Addr target, Addr instruction, UWord result);

/* The innermost frame that longjmp or an exception has not left. */
static inline Frame *frames_innermost(Addr stack)
{
    Frame *frame = call_stack.top;

    while (frame->slot < stack)
        frame--;
    return frame;
}

/* If a call that the input sent astray has not returned, raises that as the fault. */
void frames_raise_stray_call(void);

/* Fills trace with the instruction and the calls that led to it, and zeros after those. */
void frames_trace(Addr instruction, Addr stack, Addr *trace, UInt room);
