/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Writing flat IR. Each function appends statements to the block being made and returns an atom.
 */
#pragma once

#include "core.h"

#define WORD_TYPE (sizeof(Addr) == 8 ? Ity_I64 : Ity_I32)

void emit_begin(const IRSB *original);
IRSB *emit_end(void);

void emit(IRStmt *statement);
IRType type_of(const IRExpr *expression);
/* A temporary with the expression's value. */
IRExpr *assign(IRExpr *expression);
/* These two fold what they can, and compute nothing twice. */
IRExpr *unop(IROp op, IRExpr *a);
IRExpr *binop(IROp op, IRExpr *a, IRExpr *b);

IRExpr *word(HWord value);
IRExpr *integer(IRType type, ULong value);
IRExpr *zeros(IRType type);
IRExpr *ones(IRType type);
bool is_zeros(const IRExpr *atom);

/* For any integer or vector type. */
IRExpr *bit_and(IRExpr *a, IRExpr *b);
IRExpr *bit_or(IRExpr *a, IRExpr *b);
IRExpr *bit_xor(IRExpr *a, IRExpr *b);
IRExpr *bit_not(IRExpr *a);
IRExpr *choose(IRExpr *condition, IRExpr *if_true, IRExpr *if_false);
/* An Ity_I1: whether any bit is set. */
IRExpr *any_bit(IRExpr *a);
/* A host word that is zero just if a is. */
IRExpr *squeeze(IRExpr *a);
/* Every bit of the result is the Ity_I1. */
IRExpr *fill(IRType type, IRExpr *bit);
/* An integer of up to 64 bits, zero-extended or cut to another such type. */
IRExpr *resize(IRType type, IRExpr *a);

IRExpr *load_at(IRType type, const void *address);
void store_at(void *address, IRExpr *value);

/* A call of a C function, already emitted, whose guard and effects may still be set. guard may be
 * NULL. The function may read and write the engine's own memory. */
IRDirty *emit_call(IRExpr *guard, const HChar *name, void *function, IRExpr **arguments);
#define CALL(guard, function, arguments) emit_call(guard, #function, function, arguments)
