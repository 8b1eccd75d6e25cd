/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Writing flat IR. Each function appends statements to the block being made and returns an atom.
 */
#pragma once

#include "core.h"

#define WORD_TYPE (sizeof(Addr) == 8 ? Ity_I64 : Ity_I32)

void emit_begin(const IRSB *original);
IRSB *emit_end(void);
Int emit_count(void);
/* Empties the block and returns its statements, so that they can be emitted with others between. */
IRStmt **emit_again(void);

void emit(IRStmt *statement);
IRType type_of(const IRExpr *expression);
UInt size_of(IRType type);
/* The operator for an integer type, given the one for Ity_I8. */
IROp sized(IROp byte_op, IRType type);
/* A temporary with the expression's value. */
IRExpr *assign(IRExpr *expression);
/* These two fold what they can, and compute nothing twice. */
IRExpr *unop(IROp op, IRExpr *a);
IRExpr *binop(IROp op, IRExpr *a, IRExpr *b);

IRExpr *word(HWord value);
IRExpr *integer(IRType type, ULong value);
/* A value of lane bytes, repeated to fill an integer or a vector. */
IRExpr *repeated(IRType type, UInt lane, ULong value);
IRExpr *zeros(IRType type);
IRExpr *ones(IRType type);
bool is_zeros(const IRExpr *atom);
bool constant_of(const IRExpr *atom, ULong *value);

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
/* The word that the call just emitted returns, or 0 if its guard is false. */
IRExpr *result_of(IRDirty *call);
/* A call that is passed IRExpr_GSPTR() must say what it does with it. */
void touches_registers(IRDirty *call, Int offset, Int size);
