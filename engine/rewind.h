/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Sparing the fork. A worker that has changed nothing but its memory, and some descriptors and
 * mappings of its own, undoes that in place of exiting, and takes the next order itself.
 */
#pragma once

#include "core.h"

/* In the server, at the call before which it has stopped. */
void rewind_prepare(ThreadId thread);
/* In the child of a fork: whether it is a worker. */
void rewind_allow(bool is_worker);

void rewind_before_call(UInt number, const UWord *arguments);
void rewind_after_call(UInt number, const UWord *arguments, UWord result);

/* For generated code, before a system call: whether to leave for the scheduler instead. */
UWord rewind_is_due(UWord number);
/* Whenever the scheduler has been reached. */
void rewind_if_due(ThreadId thread);
