/* One confined engine that has stopped before its input, and runs the program on from there. */
#pragma once

#include "instrument/journal.h"
#include "instrument/scratch.h"

typedef struct {
    Target *target;
    const Scratch *scratch;
    RunMode mode;
    const int *cancelled; /* atomic */

    Journal *journal;
    Exchange *exchange;
    WeirRun *run;
    uint32_t order;
    uint32_t questions;   /* as many as have been answered */
    uint32_t tables_used; /* bytes */
    const char *modules[MODULE_SLOTS];
    guint bindings_version;
    gint64 answering_time; /* microseconds that no limit counts */
    gint64 next_tick;
} Server;

/* Returns once the program has come to its input, or NULL. The error is not set if it was
 * cancelled. */
Server *server_start(Target *target, const Scratch *scratch, RunMode mode, const int *cancelled,
                     WeirError **error);
void server_free(Server *server);

/* Runs the input that is in the scratch folder. RUN_EXITED means only that the run is over, and the
 * exchange says how. After RUN_LOST or RUN_OUT_OF_MEMORY, the server has gone. */
RunEnd server_run(Server *server, double seconds);
