/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The steps that report a tainted branch, address or jump.
 */
#pragma once

#include "values.h"

/* guard is NULL, or says whether the instruction really uses the value. */
void sinks_add(Addr instruction, SinkKind sink, const Value *value, IRExpr *guard);
