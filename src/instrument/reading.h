/* Turning a journal's records into flows: what the files that do so share. */
#pragma once

#include "instrument/positions.h"
#include "instrument/symbols.h"
#include "instrument/walk.h"

/* The ways in which the report may fall short of the run. */
typedef enum {
    LOSS_DAMAGE = 1 << 0,
    LOSS_UNKNOWN_ORIGIN = 1 << 1,
    LOSS_COARSE = 1 << 2,
    LOSS_PROCESS = 1 << 3,
    LOSS_TOO_MANY_ORIGINS = 1 << 4,
    LOSS_TOO_MANY_PLACES = 1 << 5,
} Loss;

enum {
    /* A short record can stand for a great many ranges, so these are what is counted: once for
     * outputs, and once for branches, addresses and jumps. */
    ORIGIN_LIMIT = 1 << 26,
    /* On each of names, sites and sinks. */
    PLACE_LIMIT = 1 << 20,
};

typedef struct {
    WeirReport *report;
    Flows *flows;
    Positions *positions;
    unsigned losses;
} Reading;

/* Reads every record into the report. */
void reading_take_all(Walk *walk, WeirReport *report);

/* The pieces of output records. */
typedef struct Pieces Pieces;
Pieces *pieces_new(Reading *reading);
void pieces_free(Pieces *pieces);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pieces, pieces_free)
void pieces_take(Pieces *pieces, Sink *sink, const OutputRecord *record, RecordTail words);

/* The input that reached branches, addresses and jumps. reaches_finish gives each sink one flow. */
typedef struct Reaches Reaches;
Reaches *reaches_new(Reading *reading);
void reaches_free(Reaches *reaches);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Reaches, reaches_free)
void reaches_take_sink(Reaches *reaches, const Sink *sink);
void reaches_take(Reaches *reaches, const Sink *sink, uint32_t extent, const uint64_t *bits);
void reaches_finish(Reaches *reaches);

/* The hops between processes. chain_finish adds them to the report. */
typedef struct Chain Chain;
Chain *chain_new(Reading *reading);
void chain_free(Chain *chain);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Chain, chain_free)
/* An image took in taint, or wrote some. */
void chain_take_input(Chain *chain, uint32_t process, uint32_t image);
void chain_take_output(Chain *chain, uint32_t process, uint32_t image);
/* Its name must last until chain_finish. */
void chain_take_hop(Chain *chain, const WeirHop *hop, uint32_t from_image);
void chain_finish(Chain *chain);

/* Says in the incomplete list what a note or a loss means to the user. */
void notes_take(WeirReport *report, const WeirProcess *process, const NoteRecord *note,
                const char *text, const WeirLocation *location);
void notes_admit(WeirReport *report, unsigned losses);
