/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Two ways in which a program would notice Valgrind: its descriptors in /proc/self/fd, and a
 * posix_spawn that cannot fail.
 */
#pragma once

#include "core.h"

void disguise_before_call(ThreadId thread, UInt number, const UWord *arguments);
void disguise_after_call(UInt number, const UWord *arguments, SysRes result);
