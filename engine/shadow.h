/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The bits layer's memory: one taint bit for each bit of the program's.
 */
#pragma once

#include "core.h"

/* Until the first taint, code runs uninstrumented and all memory is clean. */
extern bool shadow_awake;

/* Call it from a system call hook or a client request, before tainting anything. */
void shadow_wake(void);

/* For each new mapping of the program's. The ranges below must be mapped, or have been. */
void shadow_cover(Addr start, SizeT length);

void shadow_taint(Addr start, SizeT length);
void shadow_clear(Addr start, SizeT length);
void shadow_read(Addr start, SizeT length, UChar *masks);
void shadow_write(Addr start, SizeT length, const UChar *masks);
/* The number of clean bytes at start, up to length. */
SizeT shadow_clean_prefix(Addr start, SizeT length);

static inline bool shadow_is_clean(Addr start, SizeT length)
{
    return shadow_clean_prefix(start, length) == length;
}

#if defined(VGA_amd64)
/* An address's masks are at address + SHADOW_BASE, which is mapped for every address below the
 * limit. The base is skewed so that data and their masks do not compete for the same cache sets. */
#define SHADOW_LIMIT (1UL << 37)
#define SHADOW_BASE (0x100000000000UL + 0x5a3840)
#else
/* For generated code, which passes masks through shadow_window. */
extern UChar shadow_window[32];
void shadow_to_window(Addr start, SizeT length);
void shadow_from_window(Addr start, SizeT length);
#endif
