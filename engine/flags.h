/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of the condition flags. VEX keeps the last arithmetic operation and its operands, and
 * calls a helper when it needs a flag that it cannot work out while translating.
 */
#pragma once

#include "values.h"

/* If the function is one of those helpers, sets the result's mask and terms. */
bool flags_follow(Value *result, const IRCallee *function);
