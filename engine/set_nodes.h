/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The interned nodes behind sets that do not fit in a label. Only sets.c uses this.
 */
#pragma once

#include "sets.h"

#define BLOCK_NODES (1U << 14)
#define BLOCK_LIMIT (1U << 17)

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

extern Node *node_blocks[BLOCK_LIMIT];

static inline Node *node_at(UInt index)
{
    return &node_blocks[index / BLOCK_NODES][index % BLOCK_NODES];
}

static inline bool is_node(Label label)
{
    return !(UInt)label;
}

static inline const Node *node_of(Label label)
{
    return node_at(label >> 32);
}

static inline UInt count_of(Label label)
{
    return is_node(label) ? node_of(label)->count : label_is_range(label) ? 1 : 2;
}

static inline UInt start_of(Label label)
{
    if (!is_node(label))
        return MIN(range_start(label), range_end(label));

    const Node *node = node_of(label);
    return node->count > LEAF_RANGES ? node->start : node->bounds[0];
}

static inline UInt end_of(Label label)
{
    if (label_is_range(label))
        return range_end(label);
    if (label_is_twins(label)) {
        Twins twins = twins_of(label);

        return twins.start + twins.distance + twins.length;
    }

    const Node *node = node_of(label);
    return node->count > LEAF_RANGES ? node->end : node->bounds[2 * node->count - 1];
}

static inline ULong mix(ULong hash, ULong value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 32;
}

Label intern_leaf(const UInt *bounds, UInt count);
/* The gap between the two must outrank theirs, and together they must be too large for a leaf. */
Label intern_branch(Label lower, Label upper);
/* Frees the nodes that were not kept. */
void nodes_sweep(void);
