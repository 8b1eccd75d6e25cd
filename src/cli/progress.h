/* Saying that a long run is getting on. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct {
    gint64 started;
    gint64 due; /* 0 if nothing is to be shown */
} Progress;

/* A log waits longer for its first line than a terminal, above all if no summary will follow. */
void progress_begin(Progress *progress, bool has_summary);

/* Prints a line if one is due. Returns the milliseconds until the next, or -1. */
int progress_advance(Progress *progress, WeirRun *run);
