/* Which edges of the program a run took, and which any run has. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "engine/records.h"

/* One run. */
typedef struct {
    uint32_t count;
    uint64_t hits;      /* of all its edges together */
    uint64_t hash;      /* equal for runs with the same edges in the same classes */
    uint64_t edge_hash; /* equal for runs with the same edges */
    uint16_t edges[COVERAGE_SIZE];
    uint8_t classes[COVERAGE_SIZE]; /* for each of edges, one bit: about how often */
} Trace;

/* Starts zeroed. */
typedef struct {
    uint8_t classes[COVERAGE_SIZE];
    uint32_t edges;
} Coverage;

typedef enum { NEWS_NONE, NEWS_COUNT, NEWS_EDGE } News;

void trace_read(Trace *trace, const uint8_t counts[COVERAGE_SIZE]);

/* Needs no lock, even while another thread adds. */
News coverage_news(const Coverage *coverage, const Trace *trace);
News coverage_add(Coverage *coverage, const Trace *trace);
