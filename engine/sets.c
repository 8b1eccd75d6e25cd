/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A small set is an array of ranges. A large one is cut in two at the gap whose position has the
 * greatest hash, so its shape depends on its content alone and is balanced. Nodes are interned:
 * a set that grows shares all but a few with what it was.
 */
#include "sets.h"

#include "journal.h"
#include "options.h"

#define BLOCK_NODES (1U << 14)
#define BLOCK_LIMIT (1U << 17)
#define WIDENED_RANGES 4
#define WORK_FOR_A_RANGE 12 /* that is reported */
#define BUDGET (1U << 23)
#define MANY_RANGES 32
#define MEMO_SIZE (1U << 12)

typedef struct {
    UInt count; /* of ranges; 0 while the node is free */
    UInt next;  /* in a bucket, or in the free list */
    UInt hash;
    union {
        UInt bounds[2 * LEAF_RANGES];
        struct {
            Label lower, upper;
            UInt start, gap, end; /* gap is where lower ends */
        };
    };
} Node;

UInt sets_in_use;

static Node *blocks[BLOCK_LIMIT];
static UInt nodes_made = 1; /* node 0 would be the empty set */
static UInt free_nodes;
static ULong work_done;
static bool sets_are_widened;
static UInt *buckets;
static UInt bucket_count;
static ULong *kept; /* a bit for each node, for as many as there are buckets */
static struct {
    Label a, b, merged;
} memo[MEMO_SIZE];

static Node *node_at(UInt index)
{
    return &blocks[index / BLOCK_NODES][index % BLOCK_NODES];
}

static bool is_node(Label label)
{
    return !(UInt)label;
}

static const Node *node_of(Label label)
{
    return node_at(label >> 32);
}

static UInt count_of(Label label)
{
    return is_node(label) ? node_of(label)->count : label_is_range(label) ? 1 : 2;
}

static UInt start_of(Label label)
{
    if (!is_node(label))
        return MIN(range_start(label), range_end(label));

    const Node *node = node_of(label);
    return node->count > LEAF_RANGES ? node->start : node->bounds[0];
}

static UInt end_of(Label label)
{
    if (!is_node(label))
        return MAX(range_start(label), range_end(label));

    const Node *node = node_of(label);
    return node->count > LEAF_RANGES ? node->end : node->bounds[2 * node->count - 1];
}

/* Writes the bounds of every range of a set that is not empty, and returns how many ranges. */
static UInt unfold(Label label, UInt *bounds)
{
    if (label_is_range(label)) {
        bounds[0] = range_start(label);
        bounds[1] = range_end(label);
        return 1;
    }
    if (!is_node(label)) {
        bounds[0] = start_of(label);
        bounds[1] = bounds[0] + 1;
        bounds[3] = end_of(label);
        bounds[2] = bounds[3] - 1;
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

static ULong mix(ULong hash, ULong value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

/* No two positions have the same. */
static UInt priority_of(UInt gap)
{
    gap *= 0x9e3779b1U;
    gap = (gap ^ gap >> 15) * 0x85ebca6bU;
    return gap ^ gap >> 13;
}

static void link_node(UInt index)
{
    Node *node = node_at(index);
    UInt *bucket = &buckets[node->hash & (bucket_count - 1)];

    node->next = *bucket;
    *bucket = index;
}

static void grow_buckets(void)
{
    VG_(free)(buckets);
    VG_(free)(kept);
    bucket_count = MAX(2 * bucket_count, BLOCK_NODES);
    kept = VG_(calloc)("weir.sets", bucket_count / 64, sizeof(*kept));
    buckets = VG_(calloc)("weir.sets", bucket_count, sizeof(*buckets));
    for (UInt index = 1; index < nodes_made; index++) {
        if (node_at(index)->count)
            link_node(index);
    }
}

static Label add_node(UInt count, UInt hash, Node **added)
{
    if (2 * ++sets_in_use > bucket_count)
        grow_buckets();

    UInt index = free_nodes;
    if (index) {
        free_nodes = node_at(index)->next;
    } else {
        index = nodes_made++;
        tl_assert(index / BLOCK_NODES < BLOCK_LIMIT);
        if (!blocks[index / BLOCK_NODES])
            blocks[index / BLOCK_NODES] = allocate_pages(BLOCK_NODES * sizeof(Node));
    }
    *added = node_at(index);
    (*added)->count = count;
    (*added)->hash = hash;
    link_node(index);
    return (Label)index << 32;
}

static UInt first_in_bucket(UInt hash)
{
    return buckets ? buckets[hash & (bucket_count - 1)] : 0;
}

static Label intern_leaf(const UInt *bounds, UInt count)
{
    ULong mixed = 0;
    Node *node;

    for (UInt i = 0; i < count; i++)
        mixed = mix(mixed, label_of_range(bounds[2 * i], bounds[2 * i + 1]));
    for (UInt index = first_in_bucket(mixed); index; index = node->next) {
        UInt same = 0;

        node = node_at(index);
        if (node->hash != (UInt)mixed || node->count != count)
            continue;
        while (same < 2 * count && node->bounds[same] == bounds[same])
            same++;
        if (same == 2 * count)
            return (Label)index << 32;
    }

    Label label = add_node(count, mixed, &node);
    for (UInt i = 0; i < count; i++)
        __builtin_memcpy(node->bounds + 2 * i, bounds + 2 * i, 2 * sizeof(UInt));
    return label;
}

/* The gap between the two must outrank theirs, and together they must be too large for a leaf. */
static Label intern_branch(Label lower, Label upper)
{
    UInt hash = mix(mix(0, lower), upper);
    Node *node;

    for (UInt index = first_in_bucket(hash); index; index = node->next) {
        node = node_at(index);
        if (node->count > LEAF_RANGES && node->lower == lower && node->upper == upper)
            return (Label)index << 32;
    }

    Label label = add_node(count_of(lower) + count_of(upper), hash, &node);
    node->lower = lower;
    node->upper = upper;
    node->start = start_of(lower);
    node->gap = end_of(lower);
    node->end = end_of(upper);
    return label;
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
    if (count == 2 && bounds[1] - bounds[0] == 1 && bounds[3] - bounds[2] == 1)
        return label_of_range(bounds[3], bounds[0]);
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

/* Closes every gap, but for one that is most of the whole. */
static Label close_gaps(UInt *bounds, UInt count)
{
    UInt start = bounds[0], end = bounds[2 * count - 1];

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

void sets_review(void)
{
    if (work_done > BUDGET && !options.exact)
        admit_once(
            &sets_are_widened,
            "some values depend on very many separate ranges of input, so from a certain point "
            "origins may include the bytes between such ranges; --exact-origins takes the time "
            "to keep them apart");
}

static Label hull_if_large(Label label)
{
    return count_of(label) > LEAF_RANGES ? label_of_range(start_of(label), end_of(label)) : label;
}

Label sets_merge(Label a, Label b)
{
    if (a > b) {
        Label swapped = a;

        a = b;
        b = swapped;
    }
    if (range_end(a) - range_start(a) == 1 && range_end(b) - range_start(b) == 1 &&
        range_end(a) < range_start(b))
        return label_of_range(range_end(b), range_start(a));
    if (spans(a, b))
        return a;
    if (spans(b, a))
        return b;

    __auto_type entry = &memo[mix(mix(0, a), b) % MEMO_SIZE];
    if (entry->a != a || entry->b != b) {
        bool small = count_of(a) <= LEAF_RANGES && count_of(b) <= LEAF_RANGES;
        Label merged = small              ? merge_leaves(a, b)
                       : sets_are_widened ? merge_leaves(hull_if_large(a), hull_if_large(b))
                                          : merge_trees(a, b);

        entry->a = a;
        entry->b = b;
        entry->merged = merged;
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
    if (sets_are_widened)
        limit = MIN(limit, LEAF_RANGES);
    if (count_of(label) > MANY_RANGES)
        work_done += (ULong)WORK_FOR_A_RANGE * MIN(count_of(label), limit);
    if (count_of(label) > limit)
        *coarse = true;
    sets_review();
    return unfold_coarsely(label, bounds, limit);
}

static bool is_kept(UInt index)
{
    return kept[index / 64] >> index % 64 & 1;
}

ULong sets_kept(UInt word)
{
    return word < bucket_count / 64 ? kept[word] : 0;
}

void sets_begin_keeping(void)
{
    VG_(memset)(kept, 0, bucket_count / 8);
}

void sets_keep(Label label)
{
    UInt index = label >> 32;

    if (!is_node(label) || !index || index >= nodes_made)
        return;

    Node *node = node_at(index);
    if (is_kept(index) || !node->count)
        return;
    kept[index / 64] |= 1ULL << index % 64;
    if (node->count > LEAF_RANGES) {
        sets_keep(node->lower);
        sets_keep(node->upper);
    }
}

void sets_sweep(void)
{
    VG_(memset)(buckets, 0, bucket_count * sizeof(*buckets));
    VG_(memset)(memo, 0, sizeof(memo));
    free_nodes = sets_in_use = 0;
    for (UInt index = nodes_made - 1; index; index--) {
        Node *node = node_at(index);

        if (is_kept(index)) {
            link_node(index);
            sets_in_use++;
        } else {
            node->count = 0;
            node->next = free_nodes;
            free_nodes = index;
        }
    }
}
