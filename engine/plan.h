/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The plan of a block: its steps, and the code that runs them.
 *
 * A call costs the registers that VEX must save around it, even when its guard is false. So
 * generated code only logs masks and addresses, and makes one guarded call before it leaves.
 */
#pragma once

#include "emit.h"
#include "records.h"
#include "steps.h"

/* Where a value's labels are. Only its masks say which of them mean anything, so moving bytes
 * about, or clearing some, takes a new view and no step. */
typedef struct {
    UShort storage; /* 0 for none */
    Short offset;
    UInt bytes; /* a bit for each byte that may be tainted */
} View;

/* A step, before slots and places in the log are given out. */
typedef struct {
    StepKind kind;
    UChar size, lane;
    UChar chunk; /* which eight bytes of each vector in the log */
    View to, a, b;
    IRExpr *gate, *x, *y, *z;
    union {
        Long constant;
        UChar picks[8];
    };
    Addr instruction;
    SinkKind sink;
} Draft;

void plan_begin(void);
View plan_storage(UInt size, UInt bytes);
/* A view of a register, for a step to write. */
View plan_register(Int offset, UInt bytes);
/* A view of a register's present labels. */
View plan_get(Int offset, UInt size, IRExpr *mask);

void plan_add(const Draft *draft);
/* Adds the step once for each eight bytes that have any of these bytes. */
void plan_add_chunks(const Draft *draft, UInt bytes);
/* The next statement may fault. */
void plan_checkpoint(void);
/* The next statement may leave the block, or uses labels itself. */
void plan_flush(void);
/* own is the block's address if it is the program's own code, else 0. */
void plan_end(Addr own);

static inline UInt all_bytes(UInt size)
{
    return ~0U >> (32 - size);
}

static inline View view_from(View view, Int offset)
{
    return (View){view.storage, view.offset + offset,
                  offset < 0 ? view.bytes << -offset : view.bytes >> offset};
}
