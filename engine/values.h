/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the layers know of each value in the block being instrumented.
 */
#pragma once

#include "bits.h"
#include "plan.h"
#include "rules.h"

#define OPERAND_LIMIT 8

typedef struct Value Value;

/* Some bits of a value. */
typedef struct {
    const Value *value;
    IRExpr *mask;
} Term;

struct Value {
    IRExpr *atom;
    IRType type; /* of the mask */
    UInt size;

    IROp op; /* Iop_INVALID unless an operator made it */
    Rule rule;
    UInt operand_count;
    Value *operands[OPERAND_LIMIT];
    IRExpr *loaded_from; /* the address, if it was loaded */
    Addr loaded_by;      /* the instruction */

    /* Where a condition, a count or an index steers the result, mask is carried | steered. */
    IRExpr *mask;
    IRExpr *carried;
    IRExpr *steered;
    IRExpr *carries; /* of a sum: the bits at which its least and greatest possible values differ */

    View view;
    bool from_lanes; /* it comes from the top bits of a vector */
    /* If every tainted byte has the same origins, they are these. */
    UInt term_count;
    Term terms[OPERAND_LIMIT];
};

void values_begin(const IRSB *original);
/* A clean value, until the layers say otherwise. */
Value *value_new(IRExpr *atom);
void value_define(IRTemp temporary, Value *value);
Value *value_of(const IRExpr *atom);

static inline bool value_is_clean(const Value *value)
{
    return is_zeros(value->mask);
}

/* Whether the two are equal whatever the input. */
bool values_match(const Value *a, const Value *b);
