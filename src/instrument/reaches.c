#include "instrument/reading.h"

enum { WORD_BITS = 64, EXTENT_WORDS = EXTENT_SIZE / WORD_BITS };

/* An extent's bytes that reached a sink. Many instructions and extents may share one page. */
typedef struct {
    uint32_t sink;
    uint32_t source; /* NO_SOURCE only says that the sink was reached */
    uint64_t offset;
    const uint64_t *bits; /* in the journal */
} Page;

struct Reaches {
    Reading *reading;
    GArray *pages;
    size_t budget;
};

Reaches *reaches_new(Reading *reading)
{
    Reaches *reaches = g_new(Reaches, 1);

    *reaches = (Reaches){reading, g_array_new(false, false, sizeof(Page)), ORIGIN_LIMIT};
    return reaches;
}

void reaches_free(Reaches *reaches)
{
    g_array_unref(reaches->pages);
    g_free(reaches);
}

void reaches_take_sink(Reaches *reaches, const Sink *sink)
{
    g_array_append_vals(reaches->pages, &(Page){.sink = sink->index, .source = NO_SOURCE}, 1);
}

void reaches_take(Reaches *reaches, const Sink *sink, uint32_t extent, const uint64_t *bits)
{
    uint64_t position = (uint64_t)extent * EXTENT_SIZE;
    Origin origin = positions_find(reaches->reading->positions, position, position + 1);

    if (origin.source == NO_SOURCE)
        reaches->reading->losses |= LOSS_UNKNOWN_ORIGIN;
    g_array_append_vals(reaches->pages, &(Page){sink->index, origin.source, origin.start, bits}, 1);
}

static int compare_pages(const void *left, const void *right)
{
    const Page *a = left;
    const Page *b = right;

    if (a->sink != b->sink)
        return a->sink < b->sink ? -1 : 1;
    if (a->source != b->source)
        return a->source < b->source ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The first bit from position on that differs from those of usual, or else EXTENT_SIZE. */
static uint32_t next_change(const uint64_t *bits, uint32_t position, uint64_t usual)
{
    for (; position < EXTENT_SIZE; position = (position | (WORD_BITS - 1)) + 1) {
        uint64_t changes = (bits[position / WORD_BITS] ^ usual) >> position % WORD_BITS;
        if (changes)
            return position + (uint32_t)__builtin_ctzll(changes);
    }
    return EXTENT_SIZE;
}

static void add_origins(Reaches *reaches, const Page *page, const uint64_t *bits)
{
    for (uint32_t end = 0, start; (start = next_change(bits, end, 0)) < EXTENT_SIZE;) {
        if (!reaches->budget) {
            reaches->reading->losses |= LOSS_TOO_MANY_ORIGINS;
            return;
        }
        reaches->budget--;
        end = next_change(bits, start, UINT64_MAX);
        flows_add_origin(reaches->reading->flows,
                         (Origin){page->offset + start, end - start, page->source});
    }
}

void reaches_finish(Reaches *reaches)
{
    Flows *flows = reaches->reading->flows;
    const Page *pages = (const Page *)reaches->pages->data;
    guint count = reaches->pages->len;

    g_array_sort(reaches->pages, compare_pages);
    for (guint first = 0, next = 0; first < count; first = next) {
        const Page *page = &pages[first];
        uint64_t bits[EXTENT_WORDS] = {0};

        for (; next < count && compare_pages(page, &pages[next]) == 0; next++) {
            for (size_t i = 0; page->source != NO_SOURCE && i < EXTENT_WORDS; i++)
                bits[i] |= pages[next].bits[i];
        }
        if (first == 0 || page[-1].sink != page->sink)
            flows_append(flows, flows->sinks->pdata[page->sink], &(FlowDraft){0});
        add_origins(reaches, page, bits);
    }
}
