/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Following taint through a call that moves bytes.
 */
#pragma once

#include "transfers.h"

/* For every call. NULL unless it moves bytes. */
const Transfer *passages_before_call(ThreadId thread, UInt number, const UWord *arguments);
/* False unless the thread has such a call in hand. */
bool passages_after_call(ThreadId thread, SysRes result);
