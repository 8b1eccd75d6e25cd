/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Steering how VEX turns machine code into blocks, once there is taint to follow.
 */
#pragma once

#include "core.h"

/* Whether blocks are lifted for speed, rather than for a layer that shows or counts statements. */
bool lifting_is_tuned(void);
/* Whether the block being instrumented may be left at a load of this instruction, and the
 * instruction then run again. */
bool lifting_can_restart(Addr instruction);
/* Takes out the writes of flags that the following code overwrites unread. */
void lifting_drop_dead_flags(IRSB *block, Addr address);
