/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Keeping the registers' taint across threads, signals and system calls.
 */
#pragma once

#include "core.h"

void threads_track(void);
void threads_start(void);
void threads_switch_to(ThreadId thread);
void threads_forked(ThreadId survivor);
/* Frees the sets that nothing holds. Only between runs of steps, and worth it once
 * lanes_weight has come to threads_collect_at. */
extern ULong threads_collect_at;
void threads_collect_sets(void);
