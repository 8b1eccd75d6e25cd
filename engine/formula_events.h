/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Telling the host, or taintgrind's log, where formulas were used. Each function does nothing for a
 * constant, or for a node that has been used so before.
 */
#pragma once

#include "formula_nodes.h"

/* The instruction being followed, and the last call out of the program's own code. */
extern Addr formula_instruction, formula_caller;

/* details may be NULL; else it has the size, and the bounds or the word. */
void formula_event(FormulaEventKind kind, Formula formula, const FormulaEvent *details);
/* Pins whatever decides the formula's value. A state selects a part of a table. */
void formula_pin(Formula formula, bool is_state);

/* An operation on input had no formula. The name must last. */
void formula_note_concrete(const HChar *operation);
void formula_note_cap(void);

/* formula_smt2.c, for when there is no journal. Numbers are those of the output. */
void smt2_node(const Node *node);
void smt2_event(FormulaEventKind kind, const Node *node);
void smt2_concrete(const HChar *operation, ULong count);
void smt2_forked(void);
void smt2_begin(void);
