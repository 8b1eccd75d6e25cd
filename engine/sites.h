/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Sinks, and the input that has reached each.
 */
#pragma once

#include "records.h"
#include "sets.h"

/* A site's share of one extent. */
typedef struct {
    uint64_t *bits;  /* NULL until some of it is reached */
    UInt full_until; /* every position is reached from this extent up to that one */
} Reach;

typedef struct Site {
    struct Site *next;
    UWord key;
    Addr instruction;
    SinkKind sink;
    /* In the C runtime, a site with no record stands for one site for each caller. */
    SiteRecord *record;
    bool reported;
    Addr caller;
    struct Site *last_called;
    Reach *reaches; /* of extent_count extents, from first_extent on */
    UInt first_extent, extent_count;
    /* So that reaching the same input again is quick: a range, and a bit for each large set. One
     * that has grown differs from those in a few nodes. */
    UInt covered_start, covered_end;
    ULong *taken;
    UInt taken_words;
    struct Site *next_taker;
} Site;

void sites_start(void);

Site *site_at(Addr instruction, SinkKind sink);
Site *site_find_for_caller(Site *site, Addr caller);
/* Whether taint has reached the one site of an instruction in the program's own code. */
bool site_is_reported(Addr instruction, SinkKind sink);
void site_reach_slowly(Site *site, Label set);

static inline Site *site_for_caller(Site *site, Addr caller)
{
    if (site->record)
        return site;
    if (site->last_called && site->last_called->caller == caller)
        return site->last_called;
    return site_find_for_caller(site, caller);
}

static inline void site_reach(Site *site, Label set)
{
    UInt position = range_start(set), index = position / EXTENT_SIZE - site->first_extent;

    if (range_end(set) - position == 1 && index < site->extent_count && site->reaches[index].bits)
        site->reaches[index].bits[position % EXTENT_SIZE / 64] |= 1ULL << position % 64;
    else
        site_reach_slowly(site, set);
}

/* The number of the site of the system call that a thread is making. */
UInt site_of_system_call(ThreadId thread, SinkKind sink);

void sites_forget_code(Addr start, SizeT length);
void sites_forget_sets(void);
void sites_forked(void);
