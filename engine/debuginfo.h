/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Having Valgrind read only the debug information that is needed, and surviving what it cannot
 * read.
 */
#pragma once

#include "core.h"

/* Before options are read, so that --read-var-info=no can overrule it. */
void debuginfo_prepare(void);

/* Newer Valgrinds put off reading a file until one of its code addresses is looked up. */
void debuginfo_catch_up(void);
bool debuginfo_has_variables(void);
/* Valgrind's sentence on the variable at an address, good until the next call; or NULL. */
HChar *debuginfo_describe(Addr address);
