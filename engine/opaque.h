/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Instructions that VEX runs in a helper of its own, such as cpuid, pcmpistri, aesenc and fxsave.
 * All that the helper writes is tainted by all that it reads.
 */
#pragma once

#include "values.h"

/* Emit this after the call. Defines the call's result, if it has one. */
void opaque_follow(const IRDirty *call);
