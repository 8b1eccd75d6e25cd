/* The inputs that a search has kept, and which to work on next. The caller does the locking. */
#pragma once

#include "flow/coverage.h"

typedef struct {
    GBytes *bytes;
    GArray *hot; /* of uint32_t: offsets that steer the program; NULL until that is known */
    News news;   /* NEWS_NONE: it only got further in a loop, and is kept for one more question */
    GPtrArray *misses; /* of GBytes, from operands_try, until the first pass; or NULL */
    uint32_t edges;
    uint64_t hash;
    uint64_t hits;
    double seconds; /* of one run */

    uint32_t wins;     /* the edges for which it is the shortest input */
    uint32_t children; /* inputs made from it that reached a new edge */
    uint32_t passes;   /* of solving */
    uint32_t delay;    /* in passes, before its first */
    double spent;      /* seconds of mutation */
    bool is_guarded;   /* it passes a test of many bytes at once, such as a checksum */
    bool is_prepared;
    bool is_busy; /* being prepared or solved */
} Entry;

/* Starts zeroed. */
typedef struct {
    GPtrArray *entries;
    uint32_t most_edges; /* of one entry */
    Coverage coverage;
    Entry *shortest[COVERAGE_SIZE];
} Queue;

void queue_init(Queue *queue);
void queue_clear(Queue *queue);

/* The entry lasts as long as the queue. */
Entry *queue_add(Queue *queue, GBytes *bytes, const Trace *trace, News news, double seconds);

/* Each of these gives NULL if there is none. */
Entry *queue_next_to_prepare(const Queue *queue);
Entry *queue_next_to_solve(const Queue *queue);
Entry *queue_next_to_mutate(const Queue *queue);
Entry *queue_any(const Queue *queue, GRand *random);
