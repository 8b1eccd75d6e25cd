/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The formulas layer: what the rest of the engine tells it. It needs neither of the other layers.
 * Unless options.formulas is set, none of these may be called.
 */
#pragma once

#include "inputs.h"

/* Instrumenting, around each statement that is emitted. */
void formulas_begin_block(const IRSB *original);
void formulas_before(const IRStmt *statement);
void formulas_after(const IRStmt *statement);
void formulas_end_block(const IRSB *original);

/* The bytes of a source are now at start. */
void formulas_input(const Input *input, Span bytes, Addr start);
void formulas_clear(Addr start, SizeT length);
void formulas_move(Addr from, Addr to, SizeT length);

void formulas_register_written(ThreadId thread, Int offset, SizeT size);
void formulas_handler_entered(ThreadId thread);
void formulas_handler_left(ThreadId thread);
/* In the child of a fork, which then records again whatever it uses. */
void formulas_forked(void);
void formulas_finish(void);
