/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Whose code an address is in.
 */
#pragma once

#include "core.h"
#include "records.h"

Place place_of(Addr instruction);
/* The instruction that made the call in which a thread is. */
Addr system_call_of(ThreadId thread);
/* Whether it is in the C or C++ library or the loader, and so not the program's own. */
bool in_runtime(Addr instruction);
/* The same, but false throughout a static program. */
bool in_runtime_file(Addr instruction);
