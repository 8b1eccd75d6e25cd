/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The input behind a fault. In a run without origins, there is none.
 */
#pragma once

#include "records.h"
#include "sets.h"
#include "state.h"

/* Input has reached a branch, an address, a divisor or a jump. */
void blame_notice(Addr instruction, SinkKind sink, Label set);

/* Each of these adds to the blame. */
void blame_set(Label set);
void blame_memory(Addr start, SizeT length);
/* Whatever has just reached that instruction. */
void blame_instruction(Addr instruction);

Label blame_set_of_instruction(Addr instruction);
Label blame_set_of_memory(Addr start, SizeT length);
Label blame_set_of_register(const ThreadRegisters *registers, Int offset);

void blame_clear(void);
bool blame_is_empty(void);
/* Fills in the ranges, and returns the last branch that those bytes passed, or 0. */
Addr blame_settle(FaultAccount *account, Addr faulty_instruction);
/* Where a tainted byte of memory is in the input, if it comes from just one place. */
bool blame_offset(Addr address, ULong *offset);
