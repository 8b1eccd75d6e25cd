/* Sets of byte ranges. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* Starts zeroed. Memory follows the size of the set, however often a range is added. */
typedef struct {
    WeirRange *items;
    size_t count;
    size_t settled; /* the items below this ascend, and do not touch */
    size_t capacity;
} Ranges;

void ranges_clear(Ranges *ranges);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Ranges, ranges_clear)

void ranges_add_apart(Ranges *ranges, uint64_t start, uint64_t end);

/* The range must not be empty. Most only lengthen the highest one, or lie within it. */
static inline void ranges_add(Ranges *ranges, uint64_t start, uint64_t end)
{
    WeirRange *top = ranges->settled ? &ranges->items[ranges->settled - 1] : NULL;

    if (top && top->start <= start && start <= top->end)
        top->end = MAX(top->end, end);
    else
        ranges_add_apart(ranges, start, end);
}

/* Makes all the items ascend without touching. Call it before reading them. */
void ranges_settle(Ranges *ranges);

/* These take settled sets. */
uint64_t ranges_bytes(const Ranges *ranges);
Ranges ranges_without(const Ranges *ranges, const Ranges *removed);

/* For reading only. */
static inline Ranges ranges_view(const WeirRange *items, size_t count)
{
    return (Ranges){.items = (WeirRange *)items, .count = count, .settled = count};
}
