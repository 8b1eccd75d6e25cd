/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The code that checks an access. It settles most of those to the heap by itself, and tells
 * bounds.c how the address of any other was made.
 */
#pragma once

#include "modules.h"

void addresses_begin_block(const IRSB *original, const Module *holder);
/* guard may be NULL. */
void addresses_check(Addr instruction, IRExpr *address, IRType type, bool writes, IRExpr *guard);
