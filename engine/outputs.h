/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Cutting what the program puts out into pieces; see OutputRecord. One output is in hand at a time.
 */
#pragma once

#include "conduits.h"

typedef struct {
    UInt site; /* 0 to leave the journal alone */
    const HChar *target;
    Conduit *conduit; /* if not NULL, it gets the pieces too */
    ULong shift;      /* from an offset in the target to one in the conduit */
    XArray *offers;   /* if not NULL, it gets what output_confirm needs */
} Destination;

void output_begin(Destination to);
/* Offsets are in the target, and ascend. */
void output_memory(ULong offset, Addr start, SizeT length);
void output_masked(ULong offset, const UChar *masks, const Label *labels, SizeT length);
void output_piece(const Piece *piece);
void output_end(void);

/* Pieces that were offered to a pipe before the call need not be cut again after it. */
XArray *output_new_offers(void);
/* All of them have been written, so they are output too. to's shift is from the pipe's offsets. */
void output_confirm(const XArray *offers, Destination to);

/* If any of a string is tainted, records it as an output that is its own target. */
void output_string(ThreadId thread, SinkKind sink, Addr start);
