/* The unit of work: one tool on both commits of one entry. */
#pragma once

#include "cve/job.h"

typedef struct {
    Tool *tool;
    const Entry *entry;
    bool wanted[SIDES];       /* the side has no run yet */
    unsigned statuses[SIDES]; /* a bit for each RunStatus among its runs */
    bool misbehaved;          /* an outside driver failed, whatever it logged */
    char *last_lines;         /* of the output, at the first failure */
    char *warnings;           /* or NULL */
    WeirError *error;         /* why nothing could be recorded */
} Unit;

/* From the runs that the entry has. With retry, a side that only failed is wanted again, and its
 * log is removed. */
Unit *unit_new(const Store *store, Tool *tool, const Entry *entry, bool retry);
void unit_free(Unit *unit);

bool unit_is_done(const Unit *unit);
bool unit_has_failed(const Unit *unit);
bool unit_is_unsupported(const Unit *unit);

/* Takes in the logs that another process has written since. */
void unit_refresh(Unit *unit, const Store *store);
/* These two are PoolWork, with a Site for data. */
void unit_fetch(void *unit, void *site);
void unit_run(void *unit, void *site);
