/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Telling a static program's own code from the libraries in the same file. Its own is what its
 * debug information covers; without that, all of it is.
 */
#pragma once

#include "core.h"

void own_code_start(void);
bool is_linked_in(Addr instruction);
