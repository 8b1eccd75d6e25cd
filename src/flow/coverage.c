#include "flow/coverage.h"

#include <emmintrin.h>

G_STATIC_ASSERT(COVERAGE_SIZE <= UINT16_MAX + 1);

enum { LINE_BYTES = 64, LANE_BYTES = sizeof(__m128i) };

/* 1, 2, 3, 4 to 7, 8 to 15, 16 to 31, 32 to 127, or more. */
static uint8_t class_of(uint8_t count)
{
    if (count <= 3)
        return 1U << (count - 1);
    return count >= 128 ? 128 : 1U << MIN(g_bit_storage(count), 6);
}

/* A bit for each byte that is not zero. Nearly all lines have none. */
static uint64_t used_bytes(const uint8_t *line)
{
    const __m128i *lanes = (const __m128i *)line;
    __m128i any = _mm_loadu_si128(lanes) | _mm_loadu_si128(lanes + 1) | _mm_loadu_si128(lanes + 2) |
                  _mm_loadu_si128(lanes + 3);
    uint64_t zeros = 0;

    if (_mm_movemask_epi8(_mm_cmpeq_epi8(any, _mm_setzero_si128())) == UINT16_MAX)
        return 0;
    for (int i = 0; i < LINE_BYTES / LANE_BYTES; i++) {
        __m128i is_zero = _mm_cmpeq_epi8(_mm_loadu_si128(lanes + i), _mm_setzero_si128());
        zeros |= (uint64_t)_mm_movemask_epi8(is_zero) << i * LANE_BYTES;
    }
    return ~zeros;
}

void trace_read(Trace *trace, const uint8_t counts[COVERAGE_SIZE])
{
    trace->count = 0;
    trace->hits = trace->hash = trace->edge_hash = 0;
    for (uint32_t line = 0; line < COVERAGE_SIZE; line += LINE_BYTES) {
        for (uint64_t used = used_bytes(counts + line); used; used &= used - 1) {
            uint32_t edge = line + __builtin_ctzll(used);
            /* A process that the program left behind may still be writing. */
            uint8_t count = counts[edge] ?: 1;
            uint8_t class = class_of(count);
            trace->edges[trace->count] = edge;
            trace->classes[trace->count++] = class;
            trace->edge_hash = trace->edge_hash * 65599 + edge + 1;
            trace->hits += count;
            trace->hash = trace->hash * 65599 + (edge << 8 | class);
        }
    }
}

News coverage_news(const Coverage *coverage, const Trace *trace)
{
    News news = NEWS_NONE;

    for (uint32_t i = 0; i < trace->count; i++) {
        uint8_t known = __atomic_load_n(&coverage->classes[trace->edges[i]], __ATOMIC_RELAXED);
        if (!known)
            return NEWS_EDGE;
        if (!(known & trace->classes[i]))
            news = NEWS_COUNT;
    }
    return news;
}

News coverage_add(Coverage *coverage, const Trace *trace)
{
    News news = coverage_news(coverage, trace);

    for (uint32_t i = 0; news && i < trace->count; i++) {
        uint8_t *known = &coverage->classes[trace->edges[i]];
        coverage->edges += !__atomic_fetch_or(known, trace->classes[i], __ATOMIC_RELAXED);
    }
    return news;
}
