/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * VEX has a fixed room for a block's code, and Valgrind gives up on a block that outgrows it.
 */
#pragma once

#include "core.h"

/* Translates fewer and fewer instructions, until the block fits. */
VexTranslateResult translate_to_fit(VexTranslateResult (*translate)(VexTranslateArgs *),
                                    VexTranslateArgs *arguments);
