/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Sets of input positions. Equal sets have equal labels.
 */
#pragma once

#include "core.h"

/* 0 is the empty set. One range is (start << 32) | end. Two lone positions are the range that spans
 * them, inside out: (end << 32) | start. Anything else is (node << 32), and lives only while a
 * register or memory holds it: keep no such label past a return to the program. No set holds
 * position 0. */
typedef ULong Label;

/* Added to a label of one range, this moves it on by one position. */
#define LABEL_STEP ((1ULL << 32) | 1)

static inline Label label_of_range(UInt start, UInt end)
{
    return (Label)start << 32 | end;
}

static inline bool label_is_range(Label label)
{
    return (UInt)(label >> 32) < (UInt)label;
}

static inline UInt range_start(Label range)
{
    return range >> 32;
}

static inline UInt range_end(Label range)
{
    return (UInt)range;
}

Label sets_merge(Label a, Label b);

static inline Label label_union(Label a, Label b)
{
    if (a == b || !b)
        return a;
    if (!a)
        return b;
    /* This holds for ranges that touch, and for two lone positions inside a range. */
    if (range_start(a) <= range_end(b) && range_start(b) <= range_end(a))
        return label_of_range(MIN(range_start(a), range_start(b)), MAX(range_end(a), range_end(b)));
    return sets_merge(a, b);
}

/* The most ranges that a set holds without being made of two others. */
#define LEAF_RANGES 6

/* Gives the lower and upper part of a set that has more than LEAF_RANGES. */
bool label_halves(Label label, Label *lower, Label *upper);

/* Writes the start and end of each range, ascending, and returns how many ranges. If the set has
 * more than limit, some gaps are closed and *coarse is set. */
UInt label_ranges(Label label, UInt *bounds, UInt limit, bool *coarse);

/* Sets of many ranges are kept exact until this finds that they have cost too much work. From then
 * on, the gaps in any new set of more than a few are closed. Never with options.exact. */
void sets_review(void);

/* The number of a set's node, or 0. It is used again once the set has been swept. */
static inline UInt label_number(Label label)
{
    return (UInt)label ? 0 : label >> 32;
}

/* Reclaiming: keep every label that is held anywhere, then sweep. A stale label does no harm. */
extern UInt sets_in_use;
void sets_begin_keeping(void);
void sets_keep(Label label);
void sets_sweep(void);
/* After a sweep: a bit for each of 64 numbers, set if its set was kept. */
ULong sets_kept(UInt word);
