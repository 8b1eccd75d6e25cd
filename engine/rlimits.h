/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Valgrind only pretends to set some resource limits. These make that hold up under the supervisor.
 */
#pragma once

#include "core.h"

/* Before Valgrind starts. Returns how large the main stack is to be. */
SizeT rlimits_arrive(void);
void rlimits_start(void);

void rlimits_before_call(UInt number, const UWord *arguments);
void rlimits_after_call(UInt number, const UWord *arguments, SysRes result);
