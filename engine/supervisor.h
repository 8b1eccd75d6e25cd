/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The engine's line to weir's supervisor; see records.h. As taintgrind it has none.
 */
#pragma once

#include "core.h"
#include "records.h"

extern bool supervised;
/* A folder stands in for "/", as in a replay. */
extern bool has_own_root;

/* A call that the report leaves out. Both return an errno negated. */
Word own_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e, UWord f);
Word supervisor_ask(UInt request, const void *buffer, SizeT size, UWord value);

/* Valgrind makes some of the program's calls itself. Those are not its own. */
void supervisor_expect_call(UInt number, const UWord *arguments);
void supervisor_expect_nothing(void);
