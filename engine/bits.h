/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint masks of the block being instrumented.
 */
#pragma once

#include "emit.h"

/* The integer or vector type that holds the mask of a value. */
IRType mask_type(IRType type);

void bits_begin(const IRSB *original);
/* The mask of one of the original block's atoms: zeros() if it can never be tainted. */
IRExpr *bits_of(const IRExpr *atom);
void bits_define(IRTemp temporary, IRExpr *mask);
