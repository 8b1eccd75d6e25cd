/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Adding the layers to each block of the program.
 */
#pragma once

#include "core.h"

IRSB *instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word);
void instrument_discard(Addr address, VexGuestExtents extents);
/* Memory that lasts as long as the block being instrumented. */
void *instrument_allocate(SizeT size);
void instrument_start(void);
