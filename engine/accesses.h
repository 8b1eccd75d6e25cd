/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Code that carries taint to and from registers and memory.
 */
#pragma once

#include "values.h"

/* Each reader gives its taint to a new value. */
void access_get(Value *value, Int offset);
void access_put(Int offset, const Value *value);
void access_get_indexed(Value *value, const IRRegArray *array, IRExpr *index, Int bias);
void access_put_indexed(const IRPutI *put, const Value *value);

/* Emit these after the program's own access, so that a bad address faults there. */
void access_load(Value *value, const Value *address, bool guessing);
void access_store(const Value *address, const Value *value);

/* The address, or if the guard is false, one whose masks can be touched whatever it is. */
Value *access_guarded(IRExpr *guard, const Value *address);
