/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The main image's snapshots: one at a chosen instruction, and then one at each PLT stub.
 */
#pragma once

#include "core.h"

/* Only in the main image. */
void snapshot_start(void);
void snapshot_forked(void);
void snapshot_add_stubs(const HChar *path, Addr base);
void snapshot_remove_stubs(Addr base);

/* Whether the instruction must start a block, which calls snapshot_arrive first. */
bool snapshot_is_wanted_at(Addr address);
/* Whether a block that starts here could run on into such an instruction. */
bool snapshot_is_near(Addr address);
void snapshot_arrive(Addr address);
