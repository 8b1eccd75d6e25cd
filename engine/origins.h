/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The origins layer: the steps that give each value its labels. Each function takes a value whose
 * masks are set and that is not clean, and sets its view.
 */
#pragma once

#include "values.h"

void origins_of_operation(Value *result);
void origins_of_choice(Value *result);
/* From the value's terms, or if it has none, from all of its operands. */
void origins_of_whole(Value *result);
/* The view is that of the carried bits; adds the origins of steering to the steered ones. */
void origins_steer(Value *result, const Value *steering);
/* One label for all of the terms, which is made whenever the gate is not zero. */
View origins_gather(const Term *terms, UInt count, IRExpr *gate);

/* The terms behind a value whose bytes need not be told apart. */
UInt origins_terms(const Value *value, Term *terms);
