/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The C library's routines: the allocator's are replaced, and the arguments of others are checked
 * against what they are defined to touch, however they go about it.
 */
#pragma once

#include "frames.h"
#include "sets.h"
#include "state.h"

/* A routine, at its first instruction. */
typedef struct {
    const ThreadRegisters *registers;
    RoutineKind kind;
    Addr entry;
    Addr stack;
} Entered;

/* What the replacement of a routine leaves for generated code. */
typedef struct {
    UWord result;
    UWord returns; /* else the program's own routine is to run */
} Replaced;
extern Replaced replaced;

/* NULL unless one begins there. */
const RoutineEntry *routine_at(const Module *module, Addr entry);
static inline bool routine_is_replaced(const RoutineEntry *routine)
{
    return !routine->is_resolver && routine->kind <= ROUTINE_USABLE_SIZE;
}

/* For generated code. */
void routines_enter(const ThreadRegisters *registers, const RoutineEntry *routine, Addr entry);
void routines_returned(Frame *frame, Addr instruction, UWord result);
void routines_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result);

UWord routine_argument(const Entered *call, UInt index);
Label routine_argument_origins(const Entered *call, UInt index);

/* allocator.c */
void allocator_replace(const Entered *call);
/* scanning.c: where the call with that stack was to store a string, by conversion; else 0. */
void scanning_begin(const Entered *call, UInt format);
Addr scanning_string(Addr stack, UInt conversion);
/* interpreters.c: text that printf or a shell is about to obey. */
void interpreters_check_format(const HChar *format);
void interpreters_check_exec(ThreadId thread, const HChar *const *arguments);
