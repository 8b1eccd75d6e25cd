/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Guessing that registers and loads are clean, so that no code is made for what they lead to.
 *
 * A block checks each guess before it relies on it. If one is wrong, the block is left at the start
 * of that instruction, and is translated again without it.
 */
#pragma once

#include "core.h"

void guesses_start(void);
/* Emits the check of the registers. */
void guesses_begin_block(const IRSB *original, Addr address, ThreadId thread);
/* Once each of the block's statements has been followed. */
void guesses_note(const IRStmt *statement);

bool register_is_clean(Int offset, UInt size);
void register_set(Int offset, UInt size, bool clean);

/* If it guesses that the load just emitted is clean, it emits the check and returns true. */
bool guess_load(IRExpr *mask);

/* Between blocks, once their steps are done. */
void guesses_learn(ThreadId thread);
