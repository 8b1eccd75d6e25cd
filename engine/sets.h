/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Sets of input positions. Equal sets have equal labels.
 *
 * They are exact until those of many ranges have cost too much work. From then on, and never with
 * options.exact, the gaps in any new set of more than a few ranges are closed.
 */
#pragma once

#include "core.h"

/* Positions are above 0 and below 2^31. The commonest sets need no memory:
 *
 *   empty               0
 *   one range           start << 32 | end
 *   two lone positions  end << 32 | start, of the range that spans them
 *   twins               TWINS_FLAG | distance << 37 | (length - 1) << 32 | start
 *
 * Twins are two short ranges of one length, as come from comparing strings. Any other set is
 * node << 32, and lives only while a register or memory holds it: keep no such label past a return
 * to the program. */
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

typedef struct {
    UInt start, length;
    UInt distance; /* from one start to the other */
} Twins;

#define TWINS_FLAG (1ULL << 63)
#define TWINS_LENGTH_LIMIT 32U
#define TWINS_DISTANCE_LIMIT (1U << 26)

/* Of a label that is not a range. Two lone positions count too. */
static inline bool label_is_twins(Label label)
{
    return (UInt)label;
}

static inline Twins twins_of(Label label)
{
    UInt high = label >> 32, start = label;

    if (label & TWINS_FLAG)
        return (Twins){start, high % TWINS_LENGTH_LIMIT + 1,
                       high / TWINS_LENGTH_LIMIT % TWINS_DISTANCE_LIMIT};
    return (Twins){start, 1, high - 1 - start};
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
    if (range_end(a) - range_start(a) == 1 && range_end(b) - range_start(b) == 1)
        return label_of_range(MAX(range_end(a), range_end(b)), MIN(range_start(a), range_start(b)));
    return sets_merge(a, b);
}

/* Neighbouring bytes mostly have neighbouring origins. This takes the lowest of the chosen labels,
 * and those after it that each move on by one position, and gives their union. */
static inline Label labels_take_run(const Label *labels, UInt *chosen)
{
    UInt first = __builtin_ctz(*chosen), count = 1;
    UInt most = __builtin_ctzll(~(ULong)(*chosen >> first));
    Label label = labels[first];

    while (count < most && labels[first + count] == label + count * LABEL_STEP && (UInt)label &&
           !(label & TWINS_FLAG))
        count++;
    *chosen &= ~0ULL << (first + count);
    if (count == 1 || label_is_range(label))
        return label + count - 1;

    UInt lower = range_end(label), upper = range_start(label) - 1;
    return label_union(label_of_range(lower, lower + count), label_of_range(upper, upper + count));
}

/* The most ranges that a set holds without being made of two others. */
#define LEAF_RANGES 6

/* Gives the lower and upper part of a set that has more than LEAF_RANGES. */
bool label_halves(Label label, Label *lower, Label *upper);

/* Writes the start and end of each range, ascending, and returns how many ranges. If the set has
 * more than limit, some gaps are closed and *coarse is set. */
UInt label_ranges(Label label, UInt *bounds, UInt limit, bool *coarse);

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
