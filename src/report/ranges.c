#include "report/ranges.h"

#include <stdlib.h>

enum { LEAST_BATCH = 64 };

void ranges_clear(Ranges *ranges)
{
    g_free(ranges->items);
    *ranges = (Ranges){0};
}

static void append(Ranges *ranges, WeirRange range)
{
    if (ranges->count == ranges->capacity) {
        ranges->capacity = MAX(4, 2 * ranges->capacity);
        ranges->items = g_renew(WeirRange, ranges->items, ranges->capacity);
    }
    ranges->items[ranges->count++] = range;
}

/* range starts no lower than any item. */
static void append_settled(Ranges *ranges, WeirRange range)
{
    WeirRange *top = ranges->count ? &ranges->items[ranges->count - 1] : NULL;

    if (top && range.start <= top->end)
        top->end = MAX(top->end, range.end);
    else
        append(ranges, range);
    ranges->settled = ranges->count;
}

static int compare_start(const void *left, const void *right)
{
    const WeirRange *a = left;
    const WeirRange *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

void ranges_settle(Ranges *ranges)
{
    if (ranges->settled == ranges->count)
        return;

    const WeirRange *old = ranges->items;
    WeirRange *added = ranges->items + ranges->settled;
    const WeirRange *old_end = added;
    const WeirRange *added_end = ranges->items + ranges->count;
    Ranges merged = {0};

    qsort(added, ranges->count - ranges->settled, sizeof *added, compare_start);
    while (old < old_end || added < added_end) {
        bool take_old = added == added_end || (old < old_end && old->start <= added->start);
        append_settled(&merged, take_old ? *old++ : *added++);
    }
    g_free(ranges->items);
    *ranges = merged;
}

/* How many settled items start at or below position. */
static size_t count_up_to(const Ranges *ranges, uint64_t position)
{
    size_t low = 0;
    size_t high = ranges->settled;

    if (high && ranges->items[high - 1].start <= position)
        return high;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Programs mostly work near the highest byte so far, where the items can be kept in order. */
static bool add_near_the_top(Ranges *ranges, size_t below, WeirRange range)
{
    WeirRange above[8];
    size_t count = ranges->count - below;

    if (ranges->settled < ranges->count || count > G_N_ELEMENTS(above))
        return false;
    for (size_t i = 0; i < count; i++)
        above[i] = ranges->items[below + i];
    ranges->count = below;
    append_settled(ranges, range);
    for (size_t i = 0; i < count; i++)
        append_settled(ranges, above[i]);
    return true;
}

void ranges_add_apart(Ranges *ranges, uint64_t start, uint64_t end)
{
    size_t below = count_up_to(ranges, start);

    if (below && end <= ranges->items[below - 1].end)
        return;
    if (add_near_the_top(ranges, below, (WeirRange){start, end}))
        return;
    append(ranges, (WeirRange){start, end});
    if (ranges->count >= 2 * ranges->settled + LEAST_BATCH)
        ranges_settle(ranges);
}

uint64_t ranges_bytes(const Ranges *ranges)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < ranges->count; i++)
        bytes += ranges->items[i].end - ranges->items[i].start;
    return bytes;
}

Ranges ranges_without(const Ranges *ranges, const Ranges *removed)
{
    Ranges left = {0};
    size_t next = 0;

    for (size_t i = 0; i < ranges->count; i++) {
        WeirRange rest = ranges->items[i];
        for (; next < removed->count && removed->items[next].start < rest.end; next++) {
            WeirRange cut = removed->items[next];
            if (cut.start > rest.start)
                append_settled(&left, (WeirRange){rest.start, cut.start});
            rest.start = MAX(rest.start, cut.end);
            if (cut.end > rest.end)
                break;
        }
        if (rest.start < rest.end)
            append_settled(&left, rest);
    }
    return left;
}
