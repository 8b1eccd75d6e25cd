#include "instrument/positions.h"

#include <stdlib.h>

/* Positions that stand for consecutive bytes of one source. */
typedef struct {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t source;
} Run;

struct Positions {
    GArray *runs;
    Run latest;
};

Positions *positions_new(void)
{
    Positions *positions = g_new0(Positions, 1);

    positions->runs = g_array_new(false, false, sizeof(Run));
    return positions;
}

void positions_free(Positions *positions)
{
    g_array_unref(positions->runs);
    g_free(positions);
}

bool positions_add(Positions *positions, const ExtentRecord *record, uint32_t source)
{
    uint64_t end = (uint64_t)record->extent + record->count;
    if (record->extent == EXTENT_UNKNOWN || !record->count || end > EXTENT_LIMIT + 1 ||
        record->offset % EXTENT_SIZE || record->offset > INT64_MAX ||
        positions->runs->len == EXTENT_LIMIT)
        return false;

    Run run = {(uint64_t)record->extent * EXTENT_SIZE, end * EXTENT_SIZE, record->offset, source};
    g_array_append_val(positions->runs, run);
    return true;
}

static int compare_runs(const void *left, const void *right)
{
    const Run *a = left;
    const Run *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static bool carries_on(const Run *run, const Run *next)
{
    return next->start == run->end && next->source == run->source &&
           next->offset == run->offset + (run->end - run->start);
}

bool positions_settle(Positions *positions)
{
    Run *runs = (Run *)positions->runs->data;
    guint kept = 0;
    bool apart = true;

    g_array_sort(positions->runs, compare_runs);
    for (guint i = 0; i < positions->runs->len; i++) {
        if (kept && runs[i].start < runs[kept - 1].end)
            apart = false;
        else if (kept && carries_on(&runs[kept - 1], &runs[i]))
            runs[kept - 1].end = runs[i].end;
        else
            runs[kept++] = runs[i];
    }
    g_array_set_size(positions->runs, kept);
    return apart;
}

/* Between two runs, the gap. */
static Run run_at(const GArray *list, uint64_t position)
{
    const Run *runs = (const Run *)list->data;
    guint low = 0;
    guint high = list->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (runs[middle].end <= position)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < list->len && runs[low].start <= position)
        return runs[low];
    return (Run){position, low < list->len ? runs[low].start : UINT64_MAX, 0, NO_SOURCE};
}

Origin positions_find(Positions *positions, uint64_t start, uint64_t end)
{
    Run *run = &positions->latest;

    if (start < run->start || start >= run->end)
        *run = run_at(positions->runs, start);
    return (Origin){
        .start = run->offset + (start - run->start),
        .length = (uint32_t)(MIN(end, run->end) - start),
        .source = run->source,
    };
}

static int compare_origins(const void *left, const void *right)
{
    const Origin *a = left;
    const Origin *b = right;

    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

size_t origins_settle(Origin *origins, size_t count)
{
    size_t ordered = 1;
    while (ordered < count && compare_origins(&origins[ordered - 1], &origins[ordered]) <= 0)
        ordered++;
    if (ordered < count)
        qsort(origins, count, sizeof *origins, compare_origins);

    size_t kept = MIN(count, 1);
    for (size_t i = 1; i < count; i++) {
        Origin *last = &origins[kept - 1];
        uint64_t length = MAX(origin_end(last), origin_end(&origins[i])) - last->start;
        if (origins[i].source == last->source && origins[i].start <= origin_end(last) &&
            length <= UINT32_MAX)
            last->length = (uint32_t)length;
        else
            origins[kept++] = origins[i];
    }
    return kept;
}
