/* What each tool made of each entry, and how the tools compare. */
#pragma once

#include "cve/catalog.h"
#include "cve/store.h"
#include "cve/trail.h"

typedef enum { SCORING_STRICT, SCORING_UPSTREAM } Scoring;
extern const char *const scoring_names[]; /* ends with NULL */

/* From best to worst. */
typedef enum {
    VERDICT_RECOGNISED,
    VERDICT_DETECTED,
    VERDICT_UNDETECTED,
    VERDICT_FAILED,
    VERDICT_MISSING,
    VERDICTS,
} Verdict;
extern const char *const verdict_names[VERDICTS];

/* A rule that fired before the patch. */
typedef struct {
    const char *name;
    unsigned counts[SIDES]; /* over the whole repository */
    bool hit;
} RuleCount;

typedef struct {
    Verdict verdict;
    unsigned statuses[SIDES]; /* a bit for each RunStatus among the side's runs */
    GArray *alerts[SIDES];    /* of Alert: those that count, with the paths that are compared */
    GPtrArray *rules;         /* of RuleCount, by name */
    unsigned weaknesses_hit;
    bool by_counts; /* strict scoring had no diff to follow */
    Facts facts;
} Score;

typedef struct {
    const Entry *entry;
    Score *scores;   /* one for each tool */
    Trail **trails;  /* for each weakness, once asked for */
    int has_sources; /* -1 until asked for */
    double lines;
} ScoreRow;

typedef struct {
    Scoring scoring;
    GPtrArray *tools; /* of ids, sorted */
    GPtrArray *rows;  /* of ScoreRow, in the catalog's order */
} Board;

Board *board_new(const Catalog *catalog, Scoring scoring);
void board_free(Board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

/* Adds times and sizes. store may be NULL; real_names is NULL unless the tools are anonymous. */
void board_add_facts(Board *board, const Store *store, GHashTable *real_names);
size_t board_count_by_counts(const Board *board);
/* A printable line for each verdict in baseline that is better than the board's. */
GPtrArray *board_regressions(const Board *board, const Board *baseline);

bool row_has_sources(ScoreRow *row);
/* Where each weak line went, in order; NULL for one that cannot be followed. */
Trail **row_trails(ScoreRow *row);

bool score_is_unsupported(const Score *score);
/* "CRASH, SUCCESS" */
char *score_spell_statuses(const Score *score, SideName side);
