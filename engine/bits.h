/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The bits layer: code that works out the taint mask of each value.
 */
#pragma once

#include "emit.h"

struct Value;

/* The integer or vector type that holds the mask of a value. */
IRType mask_type(IRType type);
/* The mask of one of the original block's atoms: zeros() if it can never be tainted. */
IRExpr *bits_of(const IRExpr *atom);

/* These set the masks of a value whose operands are filled in, and not all clean. */
void bits_of_operation(struct Value *result);
/* The operands are the condition, the value if it is true, and the value if not. */
void bits_of_choice(struct Value *result);
void bits_of_whole(struct Value *result);
