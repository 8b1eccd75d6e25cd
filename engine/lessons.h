/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What a worker has had to translate and to chain dies with it. So it leaves a list, and the server
 * does the same before it forks the next.
 */
#pragma once

#include "core.h"

/* Whether this process is the one to leave the list. */
void lessons_set_teaching(bool teaching);
/* Its translations are no longer the server's. */
void lessons_diverge(void);
void lessons_learn(ThreadId thread);
