/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of the arguments and the environment that an exec hands to the next program.
 */
#pragma once

#include "core.h"

/* Before the call. The lists end with NULL. */
void bequests_leave(Addr path, Addr arguments, Addr environment);
/* At the new program's first instruction. */
void bequests_take(ThreadId thread);
