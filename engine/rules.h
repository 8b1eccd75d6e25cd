/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * How each of VEX's operators treats its operands, which both layers go by.
 */
#pragma once

#include "core.h"

typedef enum {
    SHAPE_WHOLE,    /* any bit of any operand may change any bit of the result */
    SHAPE_LANES,    /* likewise within each lane */
    SHAPE_LOW_LANE, /* likewise in the lowest lane; the others are the first operand's */

    /* Each bit of the result is one bit of an operand, or is constant. */
    SHAPE_SAME,
    SHAPE_PART, /* lane bytes from the byte at offset, then zeros */
    SHAPE_SIGN_EXTEND,
    SHAPE_JOIN, /* the operands, from highest to lowest */
    SHAPE_SET_LOW,
    SHAPE_INTERLEAVE, /* the lanes of each operand's half number offset */
    SHAPE_ALTERNATE,  /* every other lane of each operand, from lane number offset */
    SHAPE_TOP_BITS,
    SHAPE_PERMUTE,
    SHAPE_SHIFT_LEFT,
    SHAPE_SHIFT_RIGHT,

    SHAPE_AND,
    SHAPE_OR,
    SHAPE_XOR,
    SHAPE_ADD,
    SHAPE_SUBTRACT,
    SHAPE_MULTIPLY,
    SHAPE_EQUAL,
    SHAPE_ORDER,
    SHAPE_RISING,   /* never falls as either operand rises */
    SHAPE_OPPOSING, /* never falls as the first rises or the second falls */
    SHAPE_SATURATE, /* narrows lanes, which are signed, to half their size */
    SHAPE_LEADING_ZEROS,
    SHAPE_TRAILING_ZEROS,
    SHAPE_COUNT_ONES,
} Shape;

typedef struct {
    UChar shape;
    UChar lane; /* in bytes; 0 if the operands are plain integers */
    UChar offset;
    bool is_signed;
} Rule;

Rule rule_of(IROp op);
