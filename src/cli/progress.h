/* Telling someone at a terminal that a long run is getting on. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct {
    gint64 started;
    gint64 due; /* 0 if nothing is to be shown */
} Progress;

/* Shows nothing unless stderr is a terminal. */
void progress_begin(Progress *progress);

/* Prints a line if one is due. Returns the milliseconds until the next, or -1. */
int progress_advance(Progress *progress, WeirRun *run);
