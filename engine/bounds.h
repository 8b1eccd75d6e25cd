/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The heap blocks, globals and stack variables that accesses are held to.
 */
#pragma once

#include "core.h"

/* The live object that holds address, as seen from an instruction of the running thread. False if
 * none is known, and always in a run without checks. */
bool bounds_of(Addr address, Addr instruction, Addr stack, Addr *start, Addr *end);
