/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A small set is an array of ranges. A large one is cut in two at the gap whose position has the
 * greatest hash, so its shape depends on its content alone and is balanced. Nodes are interned:
 * a set that grows shares all but a few with what it was.
 */
#include "sets.h"

#include "journal.h"
#include "options.h"
#include "set_nodes.h"

#define WIDENED_RANGES 4
#define WORK_FOR_A_RANGE 12 /* that is reported */
#define BUDGET (1U << 22)
#define MANY_RANGES 32
#define LONG_RANGE 256
#define MEMO_SIZE (1U << 12)

static ULong work_done;
static bool sets_are_widened;
static struct {
    Label a, b, merged;
} memo[MEMO_SIZE];

/* Writes the bounds of every range of a set that is not empty, and returns how many ranges. */
static UInt unfold(Label label, UInt *bounds)
{
    if (label_is_range(label)) {
        bounds[0] = range_start(label);
        bounds[1] = range_end(label);
        return 1;
    }
    if (label_is_twins(label)) {
        Twins twins = twins_of(label);

        bounds[0] = twins.start;
        bounds[1] = bounds[0] + twins.length;
        bounds[2] = bounds[0] + twins.distance;
        bounds[3] = bounds[2] + twins.length;
        return 2;
    }

    const Node *node = node_of(label);
    if (node->count > LEAF_RANGES) {
        unfold(node->upper, bounds + 2 * unfold(node->lower, bounds));
    } else {
        for (UInt i = 0; i < node->count; i++)
            __builtin_memcpy(bounds + 2 * i, node->bounds + 2 * i, 2 * sizeof(UInt));
    }
    return node->count;
}

/* 0 if they need a node, or are not apart. */
static Label label_of_twins(UInt start, UInt length, UInt distance)
{
    if (length >= distance)
        return 0;
    if (length == 1)
        return label_of_range(start + distance + 1, start);
    if (length > TWINS_LENGTH_LIMIT || distance >= TWINS_DISTANCE_LIMIT)
        return 0;
    return TWINS_FLAG | (Label)(distance * TWINS_LENGTH_LIMIT + length - 1) << 32 | start;
}

/* No two positions have the same. */
static UInt priority_of(UInt gap)
{
    gap *= 0x9e3779b1U;
    gap = (gap ^ gap >> 15) * 0x85ebca6bU;
    return gap ^ gap >> 13;
}

/* How many of several ranges lie below their greatest gap. */
static UInt below_top_gap(const UInt *bounds, UInt count)
{
    UInt best = 1;

    for (UInt i = 2; i < count; i++) {
        if (priority_of(bounds[2 * i - 1]) > priority_of(bounds[2 * best - 1]))
            best = i;
    }
    return best;
}

static Label fold(const UInt *bounds, UInt count)
{
    if (count < 2)
        return count ? label_of_range(bounds[0], bounds[1]) : 0;
    if (count == 2 && bounds[1] - bounds[0] == bounds[3] - bounds[2]) {
        Label twins = label_of_twins(bounds[0], bounds[1] - bounds[0], bounds[2] - bounds[0]);

        if (twins)
            return twins;
    }
    if (count <= LEAF_RANGES)
        return intern_leaf(bounds, count);

    UInt below = below_top_gap(bounds, count);
    return intern_branch(fold(bounds, below), fold(bounds + 2 * below, count - below));
}

bool label_halves(Label label, Label *lower, Label *upper)
{
    if (count_of(label) <= LEAF_RANGES)
        return false;
    *lower = node_of(label)->lower;
    *upper = node_of(label)->upper;
    return true;
}

/* Of a set's greatest gap. 0 for one range. */
static UInt rank_of(Label label)
{
    UInt bounds[2 * LEAF_RANGES];

    if (count_of(label) > LEAF_RANGES)
        return priority_of(node_of(label)->gap);

    UInt count = unfold(label, bounds);
    return count > 1 ? priority_of(bounds[2 * below_top_gap(bounds, count) - 1]) : 0;
}

/* Cuts a set of several ranges at its greatest gap. */
static void halve(Label label, Label *lower, Label *upper)
{
    UInt bounds[2 * LEAF_RANGES];

    if (label_halves(label, lower, upper))
        return;

    UInt count = unfold(label, bounds);
    UInt below = below_top_gap(bounds, count);
    *lower = fold(bounds, below);
    *upper = fold(bounds + 2 * below, count - below);
}

static bool is_over_budget(void)
{
    return work_done > BUDGET && !options.exact;
}

static void admit_widening(void)
{
    static bool admitted;

    admit_once(&admitted,
               "some values depend on very many separate ranges of input, so from a certain "
               "point origins may include the bytes between such ranges; --exact-origins "
               "takes the time to keep them apart");
}

/* Closes every gap, but for one that is most of the whole. */
static Label close_gaps(UInt *bounds, UInt count)
{
    UInt start = bounds[0], end = bounds[2 * count - 1];

    admit_widening();
    for (UInt i = 1; i < count; i++) {
        if (bounds[2 * i] - bounds[2 * i - 1] > (end - start) / 2)
            return fold((UInt[]){start, bounds[2 * i - 1], bounds[2 * i], end}, 2);
    }
    return label_of_range(start, end);
}

static Label merge_leaves(Label a, Label b)
{
    UInt first[2 * LEAF_RANGES + 1], second[2 * LEAF_RANGES + 1], merged[4 * LEAF_RANGES];
    const UInt *x = first, *y = second;
    UInt *end = merged;
    UInt first_count = unfold(a, first), second_count = unfold(b, second);

    first[2 * first_count] = second[2 * second_count] = ~0U;
    for (UInt left = first_count + second_count; left; left--) {
        const UInt *range = *x <= *y ? x : y;

        *(range == x ? &x : &y) += 2;
        if (end > merged && range[0] <= end[-1]) {
            end[-1] = MAX(end[-1], range[1]);
        } else {
            *end++ = range[0];
            *end++ = range[1];
        }
    }

    UInt count = (end - merged) / 2;
    return sets_are_widened && count > WIDENED_RANGES ? close_gaps(merged, count)
                                                      : fold(merged, count);
}

/* The union of two sets, of which lower ends where upper starts, or before. */
static Label join(Label lower, Label upper)
{
    Label left, right;

    if (!lower || !upper)
        return lower | upper;
    if (count_of(lower) <= LEAF_RANGES && count_of(upper) <= LEAF_RANGES)
        return merge_leaves(lower, upper);

    UInt gap = end_of(lower) < start_of(upper) ? priority_of(end_of(lower)) : 0;
    UInt lower_rank = rank_of(lower), upper_rank = rank_of(upper);
    if (gap > lower_rank && gap > upper_rank)
        return intern_branch(lower, upper);
    if (lower_rank > upper_rank) {
        halve(lower, &left, &right);
        return intern_branch(left, join(right, upper));
    }
    halve(upper, &left, &right);
    return intern_branch(join(lower, left), right);
}

/* The part of a set from start up to end. */
static Label clip(Label label, UInt start, UInt end)
{
    UInt bounds[2 * LEAF_RANGES], left = 0;
    Label lower, upper;

    if (end_of(label) <= start || start_of(label) >= end)
        return 0;
    if (start_of(label) >= start && end_of(label) <= end)
        return label;
    if (label_halves(label, &lower, &upper))
        return join(clip(lower, start, end), clip(upper, start, end));

    for (UInt i = 0, count = unfold(label, bounds); i < count; i++) {
        bounds[2 * left] = MAX(bounds[2 * i], start);
        bounds[2 * left + 1] = MIN(bounds[2 * i + 1], end);
        left += bounds[2 * left] < bounds[2 * left + 1];
    }
    return fold(bounds, left);
}

static bool spans(Label range, Label label)
{
    return label_is_range(range) && range_start(range) <= start_of(label) &&
           end_of(label) <= range_end(range);
}

static Label merge_trees(Label a, Label b)
{
    if (count_of(b) > LEAF_RANGES && (count_of(a) <= LEAF_RANGES || rank_of(b) > rank_of(a)))
        return merge_trees(b, a);

    const Node *node = node_of(a);
    if (node->count > MANY_RANGES)
        work_done += 2;

    Label lower = label_union(node->lower, clip(b, 0, node->gap));
    Label upper = label_union(node->upper, clip(b, node->gap, ~0U));
    return lower == node->lower && upper == node->upper ? a : join(lower, upper);
}

/* A set that is scattered, or has grown long, becomes one range and needs no more nodes. */
static Label merge_widened(Label a, Label b)
{
    UInt start = MIN(start_of(a), start_of(b)), end = MAX(end_of(a), end_of(b));
    UInt longest = MAX(label_is_range(a) ? range_end(a) - range_start(a) : 0,
                       label_is_range(b) ? range_end(b) - range_start(b) : 0);

    if (longest < LONG_RANGE && count_of(a) <= LEAF_RANGES && count_of(b) <= LEAF_RANGES)
        return merge_leaves(a, b);
    if (longest < end - start)
        admit_widening();
    return label_of_range(start, end);
}

/* The union, if it is twins made of twins or of ranges; else 0. */
static Label merge_to_twins(Label lesser, Label greater)
{
    if (!label_is_twins(lesser) || !label_is_twins(greater) ||
        label_is_range(lesser) != label_is_range(greater))
        return 0;
    if (label_is_range(lesser)) {
        UInt length = range_end(lesser) - range_start(lesser);

        return range_end(greater) - range_start(greater) == length
                   ? label_of_twins(range_start(lesser), length,
                                    range_start(greater) - range_start(lesser))
                   : 0;
    }

    Twins a = twins_of(lesser), b = twins_of(greater);
    UInt start = MIN(a.start, b.start),
         length = MAX(a.start + a.length, b.start + b.length) - start;
    return a.distance == b.distance && length <= a.length + b.length
               ? label_of_twins(start, length, a.distance)
               : 0;
}

Label sets_merge(Label a, Label b)
{
    if (a > b) {
        Label swapped = a;

        a = b;
        b = swapped;
    }

    Label twins = merge_to_twins(a, b);
    if (twins)
        return twins;
    if (sets_are_widened)
        return merge_widened(a, b);
    if (spans(a, b))
        return a;
    if (spans(b, a))
        return b;

    __auto_type entry = &memo[mix(mix(0, a), b) % MEMO_SIZE];
    if (entry->a != a || entry->b != b) {
        bool small = count_of(a) <= LEAF_RANGES && count_of(b) <= LEAF_RANGES;
        Label merged = small ? merge_leaves(a, b) : merge_trees(a, b);

        entry->a = a;
        entry->b = b;
        entry->merged = merged;
        sets_are_widened = is_over_budget();
    }
    return entry->merged;
}

/* Each half gets a share of the limit, and a part with a share of one becomes the range that spans
 * it. */
static UInt unfold_coarsely(Label label, UInt *bounds, UInt limit)
{
    Label lower, upper;

    if (count_of(label) <= limit)
        return unfold(label, bounds);
    if (limit == 1)
        return unfold(label_of_range(start_of(label), end_of(label)), bounds);

    halve(label, &lower, &upper);
    UInt share = MAX((ULong)limit * count_of(lower) / count_of(label), 1);
    UInt used = unfold_coarsely(lower, bounds, share);
    return used + unfold_coarsely(upper, bounds + 2 * used, limit - used);
}

UInt label_ranges(Label label, UInt *bounds, UInt limit, bool *coarse)
{
    if (!label)
        return 0;
    if (sets_are_widened && count_of(label) > LEAF_RANGES) {
        limit = MIN(limit, LEAF_RANGES);
        admit_widening();
    }
    if (count_of(label) > MANY_RANGES)
        work_done += (ULong)WORK_FOR_A_RANGE * MIN(count_of(label), limit);
    if (count_of(label) > limit)
        *coarse = true;
    sets_are_widened = is_over_budget();
    return unfold_coarsely(label, bounds, limit);
}

void sets_sweep(void)
{
    VG_(memset)(memo, 0, sizeof(memo));
    nodes_sweep();
}
