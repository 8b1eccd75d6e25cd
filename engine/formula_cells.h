/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Where formulas are kept: a cell for each byte of memory, of a register and of a temporary. Moving
 * data only moves cells. One whose formula disagrees with its byte is stale, and counts as clean.
 */
#pragma once

#include "formula_nodes.h"

#define VECTOR_SIZE 32

/* 0 if it is clean; else a byte of a node, or a byte of input that needed no node yet. */
typedef UInt Cell;

/* An operand or a result. A condition is a byte that holds 0 or 1. */
typedef struct {
    const UChar *bytes;
    Cell *cells;
    UInt size;
    bool is_condition;
} Datum;

/* Up to eight bytes. */
Formula cells_read(const Cell *cells, const UChar *bytes, UInt size);
void cells_write(Cell *cells, Formula formula);

static inline Formula datum_lane(Datum datum, UInt index, UInt size)
{
    Formula lane = cells_read(datum.cells + index * size, datum.bytes + index * size, size);

    return datum.is_condition ? formula_bit(lane, 0) : lane;
}

static inline Formula datum_whole(Datum datum)
{
    return datum_lane(datum, 0, datum.size);
}

/* Up to VECTOR_SIZE bytes. Loading says whether any cell is not clean; else it may set none. */
bool cells_load(Addr start, UInt size, Cell *cells);
void cells_store(Addr start, UInt size, const Cell *cells);

/* The source that an input node names. */
const HChar *cells_source(UInt source);
