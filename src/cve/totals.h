/* Each tool's verdicts added up. */
#pragma once

#include "cve/score.h"

/* A share in per cent, with its 95% Wilson interval. */
typedef struct {
    double value;
    double low;
    double high;
} Rate;

typedef struct {
    const char *tool;
    guint column; /* in the board */
    unsigned entries;
    unsigned counts[VERDICTS];
    unsigned percentages[VERDICTS]; /* whole, and 100 together */
    unsigned unsupported;           /* among the failed */
    Rate detection;                 /* the first two verdicts */
    Rate recognition;
    double alerts_per_kloc; /* before the patch; negative if no size is known */
    Facts facts;            /* times are sums, and memory is the most */
} Total;

/* Of Total, best first. Upstream's scoring counts only the entries that some tool detected. */
GPtrArray *totals_rank(const Board *board);
bool totals_count_row(const Board *board, const ScoreRow *row);
/* A sentence for each thing that a reader of the totals should know. */
GPtrArray *totals_notes(const Board *board);
