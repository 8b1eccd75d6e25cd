/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "set_nodes.h"

UInt sets_in_use;
Node *node_blocks[BLOCK_LIMIT];

static UInt nodes_made = 1; /* node 0 would be the empty set */
static UInt free_nodes;
static UInt *buckets;
static UInt bucket_count;
static ULong *kept; /* a bit for each node, for as many as there are buckets */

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
    buckets = VG_(malloc)("weir.sets", bucket_count * sizeof(*buckets));
    prefer_huge_pages(buckets, bucket_count * sizeof(*buckets));
    VG_(memset)(buckets, 0, bucket_count * sizeof(*buckets));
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
        if (!node_blocks[index / BLOCK_NODES])
            node_blocks[index / BLOCK_NODES] = allocate_dense(BLOCK_NODES * sizeof(Node));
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

Label intern_leaf(const UInt *bounds, UInt count)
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

Label intern_branch(Label lower, Label upper)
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

void nodes_sweep(void)
{
    VG_(memset)(buckets, 0, bucket_count * sizeof(*buckets));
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
