/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The heap that replaces the program's: each block has a red zone on either side, and a freed one
 * waits a long while before its memory is used again.
 */
#pragma once

#include "sets.h"

#define HEAP_SIZE (VG_WORDSIZE == 8 ? (SizeT)(16ULL << 30) : (SizeT)768 << 20)
#define HEAP_GRANULE_BITS 4
#define HEAP_TRACE_DEPTH 12

typedef struct {
    Addr chunk; /* where its first red zone begins */
    Addr start;
    SizeT size;
    UInt next; /* in the quarantine or a free list */
    UChar size_class;
    bool is_freed;
    Label size_origins;
    Addr allocated[HEAP_TRACE_DEPTH];
    Addr freed[HEAP_TRACE_DEPTH];
} Block;

extern Addr heap_start;
/* For each granule, how many bytes from its start on may be used, or fewer. The first is 0. */
extern UChar *heap_usable;

static inline bool heap_holds(Addr address)
{
    return address - heap_start < HEAP_SIZE;
}

void heap_reserve(void);
/* NULL if there is no room. alignment is a power of two. */
Block *heap_allocate(SizeT size, SizeT alignment, bool zeroed);
void heap_free(Block *block);
/* The block, live or freed, in whose chunk the address lies; past them all, the last or NULL. */
Block *heap_block_near(Addr address);

/* For rewind.c: the parts of memory that hold all of the heap's state, which only ever grow. */
typedef struct {
    Addr start;
    SizeT size;
} Region;
#define HEAP_REGIONS 4
void heap_regions(Region *regions);
/* All the address space that it has taken. */
bool heap_owns(Addr address);
