/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Cutting what the program puts out into pieces; see OutputRecord. One output is in hand at a time.
 */
#pragma once

#include "pipes.h"

typedef struct {
    UInt site; /* 0 to leave the journal alone */
    const HChar *target;
    JournalStream *pipe; /* if not NULL, it is offered the pieces */
} Destination;

void output_begin(Destination to);
/* Offsets are in the target, and ascend. */
void output_memory(ULong offset, Addr start, SizeT length);
void output_masked(ULong offset, const UChar *masks, const Label *labels, SizeT length);
void output_piece(const Piece *piece);
void output_end(void);

/* If any of a string is tainted, records it as an output that is its own target. */
void output_string(ThreadId thread, SinkKind sink, Addr start);
