/* Counting jobs, with a bar for someone at a terminal. */
#pragma once

#include "cve/store.h"

typedef struct {
    const Store *store;
    unsigned total;
    unsigned finished;
    unsigned failed;
    unsigned unsupported;
    gint64 started;
    gint64 drawn; /* 0 unless the bar is on the screen */
    bool has_terminal;
} Tally;

Tally tally_begin(const Store *store, unsigned total);
void tally_draw(Tally *tally);
/* Before anything else is printed. */
void tally_erase(Tally *tally);
void tally_append_elapsed(GString *out, const Tally *tally);
