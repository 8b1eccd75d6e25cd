/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The origins layer's memory: a label for each byte. A label means something only while the byte's
 * bits are tainted, so nothing ever clears one. Use these only with options.origins.
 */
#pragma once

#include "sets.h"

/* The bytes get consecutive positions. Whole pages cost no memory until they are changed. */
void labels_number(Addr start, SizeT length, UInt position);
void labels_read(Addr start, SizeT length, Label *labels);
void labels_write(Addr start, SizeT length, const Label *labels);
void labels_move(Addr from, Addr to, SizeT length);
/* Releases the whole pages in a range that has become clean. */
void labels_release(Addr start, SizeT length);
void labels_keep_all(void);
