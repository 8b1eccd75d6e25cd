/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The formulas of what VEX computes. Each function that returns a bool sets the result's cells, or
 * returns false if it has no formula for this case.
 */
#pragma once

#include "formula_cells.h"

/* Counts the runs of blocks, for formula_counted. */
extern UInt formula_clock;

/* Like VEX's own, and it lasts. */
const HChar *formula_operator_name(IROp op);
bool formula_operate(IROp op, Datum result, const Datum *operands);
/* Also false if the formula disagrees with what the processor gave. */
bool formula_set_lane(Datum result, UInt index, Formula lane);

/* formula_helpers.c: VEX's pure helper functions. */
bool formula_call(const HChar *helper, Datum result, const Datum *operands);

/* formula_strings.c */
/* pcmpistri, with its immediate operand. */
bool formula_compare_strings(UInt control, Datum result, Datum text, Datum pattern);
/* Notes it if one of two vectors holds a word of the input, and the other a constant string. */
void formula_note_word(Datum a, Datum b);

/* formula_lookups.c */
/* The formula is the position of a bit, which string routines go on to use as an index. */
void formula_counted(Formula position);
/* A load whose address varies. has_cells says that the result's are those at its present address.
 */
bool formula_look_up(Formula address, Datum result, bool has_cells);

/* formula_searches.c, at the entry of strchr or memchr and at each return in the C library. If the
 * first gives true, the routine's own byte is to be made clean. */
bool formula_begin_search(Formula text, Formula byte, Formula length, bool ends_at_nul, Addr stack);
void formula_end_search(Datum result, Addr stack);
