/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The heap blocks, globals and stack variables that accesses are held to.
 *
 * Variables have no red zones, so an address alone never shows that an access has left one. What
 * does is a length, a walk across its edge, or an index that is added to its address.
 */
#pragma once

#include "heap.h"
#include "modules.h"

typedef struct {
    Addr start;
    SizeT size;
    const VariableEntry *variable; /* NULL for a heap block */
    bool is_local;
    UInt key; /* of a variable: the same in every run */
} Object;

typedef enum {
    BASE_NONE,     /* the address has no index */
    BASE_FIXED,    /* first is a constant, or at a constant place in the frame */
    BASE_POINTERS, /* the address is a constant plus first plus second, of which one is an index */
} BaseKind;

/* An instruction's access, and its recent past. */
typedef struct {
    Addr instruction;
    UInt key;
    UShort size;
    UChar base;
    bool writes;
    bool unoptimised;
    UChar steady; /* how many accesses in a row were in one variable, at the stride and the lap */
    Word displacement; /* 32-bit code finds a global at this distance from a base of its own */
    Addr last;
    Word stride;
    UWord clock;
    UWord lap;
    Addr last_start; /* of the variable that held the last */
} Access;

/* The live object that holds address, as seen from an instruction of the running thread. False if
 * none is known, and always in a run without checks. */
bool bounds_of(Addr address, Addr instruction, Addr stack, Addr *start, Addr *end);

/* For generated code. */
void bounds_check_heap(Access *access, Addr address, Addr stack);
void bounds_check_repeat(Access *access, Addr address, Addr stack, UWord count);
void bounds_check(Access *access, Addr address, Addr stack, Addr first, Addr second);

/* For a routine that the program has called, after faults_at: the bytes that may be used from start
 * on, or ~0 if that is not known. */
SizeT bounds_room(Addr start, Addr stack);
/* The size bytes at start are more than that. */
__attribute__((noreturn)) void bounds_raise(Addr start, SizeT size, bool writes, Addr stack);
