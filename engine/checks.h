/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The layer for a host that runs many inputs: edge coverage, and the checks that find faults. Use
 * it only if options.input is set.
 */
#pragma once

#include "core.h"

/* The sum of a number for each block that has run, so equal differences mean equal paths. */
extern UWord path_clock;
extern UWord previous_block;

bool checks_option(const HChar *argument);
void checks_start(void);

/* Gives the block that the other layers are to follow. */
IRSB *checks_prepare(IRSB *original, Addr address);
void checks_begin_block(void);
/* Just before each statement is emitted. */
void checks_statement(const IRStmt *statement);
/* After every other layer. */
void checks_end_block(const IRSB *original);

void checks_before_call(ThreadId thread, UInt number, const UWord *arguments);
void checks_after_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result);
