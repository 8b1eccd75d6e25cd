/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Sinks, and the input that has reached each.
 */
#pragma once

#include "records.h"
#include "sets.h"

typedef struct Site Site;

/* The site of an instruction. In the C runtime there is one for each call from the program. */
Site *site_at(Addr instruction, SinkKind sink);
Site *site_for_current_caller(Site *site);
SiteRecord *site_record(Site *site);
void site_reach(Site *site, const Label *labels, ULong mask);

/* The number of the site of the system call that the running thread is making. */
UInt site_of_system_call(ThreadId thread, SinkKind sink);

void sites_forget_code(Addr start, SizeT length);
void sites_forget_sets(void);
void sites_forked(void);
