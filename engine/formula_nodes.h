/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Hash-consed bit-vector expressions over input bytes. Building one simplifies it, and gives a
 * constant if it cannot vary or the cap on memory is reached.
 */
#pragma once

#include "core.h"
#include "records.h"

typedef struct {
    ULong value; /* in this run */
    UInt node;   /* 0 for a constant */
    UInt width;
} Formula;

typedef struct {
    FormulaNode shape;
    ULong value;
    ULong varying; /* the other bits are the same for every input */
    UInt next;     /* in its bucket */
    UInt number;   /* in the output; 0 until it is written there */
    UShort depth;
    UChar used_as; /* a bit for each kind of event that it has had */
} Node;

typedef struct Table {
    struct Table *next;
    UWord hash;
    Int index;
    UInt number; /* as for a node */
    uint64_t entries[FORMULA_TABLE_SIZE];
} Table;

extern Node *formula_nodes;
extern UInt formula_node_count;
extern XArray *formula_tables; /* of Table *, by a node's c */

/* Counts memory against the cap. False once that is reached. */
bool formula_spend(SizeT size);

static inline Formula formula_constant(ULong value, UInt width)
{
    return (Formula){value & formula_ones(width), 0, width};
}

static inline Formula formula_at(UInt node)
{
    const Node *at = &formula_nodes[node];

    return (Formula){at->value, at->shape.op == FORMULA_CONSTANT ? 0 : node, at->shape.width};
}

static inline const FormulaNode *formula_shape(Formula formula)
{
    static const FormulaNode CONSTANT = {.op = FORMULA_CONSTANT};

    return formula.node ? &formula_nodes[formula.node].shape : &CONSTANT;
}

static inline Formula formula_operand(Formula formula, UInt index)
{
    return formula_at(formula_shape(formula)->operands[index]);
}

static inline ULong formula_varying(Formula formula)
{
    return formula.node ? formula_nodes[formula.node].varying : 0;
}

static inline Table *formula_table_at(UInt index)
{
    return *(Table **)VG_(indexXA)(formula_tables, index);
}

/* A node's value if its operands had these. */
ULong formula_evaluate(const FormulaNode *shape, const ULong *operands);

/* As it stands. It has as many operands as its operator takes. */
Formula formula_make(FormulaNode shape, const Formula *operands);
Formula formula_input(UInt source, ULong offset, UChar value);
/* The index of a table with these entries, or -1. */
Int formula_table(const ULong *entries);
/* The index is eight bits wide. */
Formula formula_entry(UInt table, Formula index, UInt width);

/* formula_algebra.c */

Formula formula_extract(Formula a, UInt low, UInt width);
Formula formula_concat(Formula high, Formula low);
/* Extends or cuts it. */
Formula formula_resize(Formula a, UInt width, bool is_signed);
/* The operands are equally wide. */
Formula formula_binary(FormulaOperator op, Formula a, Formula b);
Formula formula_choose(Formula condition, Formula if_true, Formula if_false);
/* The upper half of the full product. */
Formula formula_high_product(Formula a, Formula b, bool is_signed);
/* The number of zeros before the first one, from either end; none if there is no one. */
Formula formula_count_zeros(Formula a, bool leading, Formula none);

#define FORMULA(op, a, b) formula_binary(FORMULA_##op, a, b)

/* b is a constant as wide as a. */
static inline Formula formula_with(FormulaOperator op, Formula a, ULong b)
{
    return formula_binary(op, a, formula_constant(b, a.width));
}

static inline Formula formula_not(Formula a)
{
    return formula_with(FORMULA_XOR, a, ~0ULL);
}

static inline Formula formula_is_zero(Formula a)
{
    return formula_with(FORMULA_EQUAL, a, 0);
}

static inline Formula formula_bit(Formula a, UInt bit)
{
    return formula_extract(a, bit, 1);
}

static inline Formula formula_sign(Formula a)
{
    return formula_bit(a, a.width - 1);
}
