/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Paying for the program's start only once. The process stops before the first call that concerns
 * its input, and becomes a server. Workers that it forks go on from there, one at a time.
 */
#pragma once

#include "core.h"

/* Whether the fork in progress is the server's. */
extern bool server_is_forking;
/* Whether this program is the one that stopped, and not one that a wrapper starts for each run. */
extern bool server_is_own_image;

/* In the server, it returns only in each new worker. */
void server_before_call(ThreadId thread, UInt number, const UWord *arguments);
void server_after_call(UInt number, const UWord *arguments, UWord result);
/* In the child of any fork. */
void server_forked(void);
/* In a worker, once there is an order. */
void server_begin_run(void);
