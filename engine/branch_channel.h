/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * This image's channel to the host; see records.h.
 */
#pragma once

#include "core.h"
#include "records.h"

extern Switchboard *switchboard;

/* birth is 0 after an exec. In the child of a fork, it says which child this is. */
void channel_open(UInt birth);
/* Whether this is the first image of the run. */
bool channel_is_main(void);

/* Waits while the ring is full. */
void channel_send(MessageKind kind, const void *body, const void *data, SizeT data_size);
/* Waits until the host has dealt with everything. */
void channel_wait(void);
