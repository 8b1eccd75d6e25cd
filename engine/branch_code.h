/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Keeping the host's copy of the program's code the same as what runs.
 */
#pragma once

#include "core.h"

void branch_code_start(void);
/* The child has its parent's translations, and a trace of its own. */
void branch_code_forked(void);

/* Before and after a block is translated. The second may end the run of packets. */
void branch_code_meet(Addr address);
void branch_code_cover(Addr start, SizeT length);
/* Sends the page, if the host has none there. False if nothing can be executed there. */
bool branch_code_ensure(Addr address);
/* The range has been mapped anew, or may now be written. */
void branch_code_forget(Addr start, SizeT length);

/* The start of the lowest mapping of the file that is mapped at address. */
Addr branch_code_base(Addr address);
/* Valgrind lends the program a page of the engine's own file. */
bool branch_code_is_engines(const NSegment *segment);
/* Of the program's memory. Returns how much of it could be read. */
SizeT branch_code_read(void *copy, Addr start, SizeT length);
