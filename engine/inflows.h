/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of bytes that come from a descriptor. Those that the run itself put there tainted keep
 * their origins; of the rest, those of a source get their own.
 */
#pragma once

#include "descriptors.h"

typedef struct {
    Descriptor *from;
    const HChar *call;
    ULong start;      /* of the bytes, in the source if it is one */
    Conduit *conduit; /* or NULL; it has been caught up with */
    ULong at;         /* of the bytes, in that */
} Inflow;

/* For the bytes of a regular file from an offset on. */
Inflow inflow_of_file(Descriptor *file, ULong start, const HChar *call);

/* The next bytes are now in memory. */
void inflow_taint(Inflow *inflow, Addr start, ULong length);
/* The next bytes have gone to an offset of the output in hand. */
void inflow_relay(Inflow *inflow, ULong to, ULong length);
