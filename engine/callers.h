/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Keeping Scratch.caller, so that a sink in the C runtime can name the program's own line without
 * unwinding the stack. Each call that may leave a module of the program's stores its address. The
 * runtime saves that around its own indirect calls, any of which may be a callback.
 */
#pragma once

#include "core.h"

void callers_start(void);
Addr caller_of(ThreadId thread);
void callers_begin_block(Addr address);
/* Emit this after each IMark. */
void callers_instruction(Addr address, UInt length);
void callers_end_block(IRJumpKind kind);
