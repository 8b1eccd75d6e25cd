/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The origins layer's memory: a label for each byte. A label means something only while the byte's
 * bits are tainted, so nothing ever clears one. Use these only with options.origins.
 */
#pragma once

#include "sets.h"

void labels_start(void);

/* The bytes get consecutive positions. Whole pages cost no memory until they are changed. */
void labels_number(Addr start, SizeT length, UInt position);
/* The set of each tainted byte. What is given for a clean one must not be used. */
void labels_read(Addr start, SizeT length, Label *labels);
void labels_write(Addr start, SizeT length, const Label *labels);
/* As they are stored, which may be unsettled: see lanes.h. */
void labels_load(Addr start, SizeT length, Label *labels);
void labels_move(Addr from, Addr to, SizeT length);
/* Releases the whole pages in a range that has become clean. */
void labels_release(Addr start, SizeT length);

extern UInt labels_pages_in_use;
void labels_keep_all(void);

/* The rest is for the quick paths in steps.c. */

#define LABEL_PAGE 4096U
#define LABEL_PAGE_LIMIT (sizeof(Addr) == 8 ? 1UL << 25 : 1UL << 20)

/* 0, the address of a page's labels, or PAGE_NUMBERED with its first position in the high half. */
typedef ULong PageEntry;
#define PAGE_NUMBERED 1

extern PageEntry *labels_directory;

static inline PageEntry *labels_entry(Addr address)
{
    return &labels_directory[address / LABEL_PAGE % LABEL_PAGE_LIMIT];
}

static inline Label numbered_label(PageEntry entry, Addr address)
{
    UInt position = (entry >> 32) + address % LABEL_PAGE;

    return label_of_range(position, position + 1);
}
