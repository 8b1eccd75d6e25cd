/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Taint on its way from one process to another. For each pipe, socket, file or exec that carries
 * some, writers chain records in the journal, and each reader keeps its own index of that chain.
 */
#pragma once

#include "inputs.h"
#include "options.h"
#include "records.h"

typedef JournalConduit Conduit;

/* Tainted bytes; see OutputRecord. */
typedef struct {
    ULong start;
    UInt length;
    UInt flags;
    UInt count;
    const UInt *bounds;
} Piece;

/* Otherwise only pipes carry taint: taintgrind has no journal, a search empties its own between
 * runs, and formulas stay in their process. */
static inline bool conduits_of_all_kinds(void)
{
    return options.journal >= 0 && !options.input && !options.formulas;
}

/* key tells it from the others of its kind. Both may give NULL. */
Conduit *conduit_find(HopKind kind, ULong key);
Conduit *conduit_make(HopKind kind, ULong key);

/* For a record in hand, whose at and until are set. */
void conduit_link(Conduit *conduit, OutputRecord *record);
/* Says that these offsets hold no taint. */
void conduit_clear(Conduit *conduit, Span bytes);

/* Learns what has been written since the last time, and forgets what lies before floor. */
void conduit_catch_up(Conduit *conduit, ULong floor);
/* Frees what only makes the next read quick. */
void conduit_rest(Conduit *conduit);
void conduits_forked(void);

/* The pieces among some bytes, as of the last catching up. They are recorded as a hop.
 *
 *     for (Crossing c = {.conduit = conduit, .left = bytes, ...}; crossing_next(&c);)
 */
typedef struct {
    Conduit *conduit;
    Span left;
    HopKind kind;
    const HChar *name; /* or NULL */
    Piece piece;

    /* Where it has got to. */
    UInt copied[2];
    struct View *view;
    const struct Slice *slice;
    HopRecord *hop;
} Crossing;

bool crossing_next(Crossing *crossing);

/* The piece's bytes are now at start. */
void piece_taint(const Piece *piece, Addr start);
