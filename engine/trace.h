/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the rest of the engine tells taintgrind's trace. With a journal there is no trace, and these
 * do nothing.
 */
#pragma once

#include "core.h"

/* A call ("read", "pread", "recvmsg", "mmap"...) has put tainted bytes at start, from this offset
 * of their source. */
void trace_read(const HChar *call, Addr start, SizeT length, ULong offset);

/* For --file-filter: even clean statements are printed only from the first taint on. Call it while
 * reading options. */
void trace_wait_for_taint(void);

/* TNT_START_PRINT and TNT_STOP_PRINT. */
void trace_start_printing(void);
void trace_stop_printing(void);

/* Writes out the lines held back, so that what happens next comes after them. */
void trace_flush(void);

/* So that the names of registers' values go where the values do. */
void trace_thread_created(ThreadId parent, ThreadId child);
void trace_handler_entered(ThreadId thread);
void trace_handler_left(ThreadId thread);

/* VEX's name for a helper, or without one for an operator. It lasts. */
const HChar *vex_name(const IRCallee *helper, IROp op);

/* Under --head=yes: whether the result of this expression keeps its operands' taint. */
bool head_keeps(const IRExpr *expression);
