/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sites.h"

#include "callers.h"
#include "code.h"
#include "journal.h"
#include "state.h"

#define SEEN_SIZE (1U << 14)

/* A site's share of one extent. */
typedef struct Reach {
    struct Reach *next;
    UWord key;
    const Site *site;
    UInt extent;
    UInt full_until; /* every position is reached from this extent up to that one */
    uint64_t *bits;
} Reach;

static VgHashTable *sites;
static VgHashTable *reaches;
/* Large sets that a site has taken in. One that has grown differs from these in a few nodes. */
static struct {
    const Site *site;
    Label set;
} seen[SEEN_SIZE];

void sites_start(void)
{
    sites = VG_(HT_construct)("weir.sites");
    reaches = VG_(HT_construct)("weir.reaches");
}

void sites_forked(void)
{
    /* Left unfreed: the pages stay shared with the parent, and most children exec at once. */
    sites_start();
}

void sites_forget_sets(void)
{
    VG_(memset)(seen, 0, sizeof(seen));
}

void sites_forget_code(Addr start, SizeT length)
{
    VG_(HT_ResetIter)(sites);
    for (Site *site; (site = VG_(HT_Next)(sites));) {
        site->last_called = NULL;
        if (site->instruction - start < length || site->caller - start < length)
            VG_(HT_remove_at_Iter)(sites);
    }
}

static Word compare_sites(const void *first, const void *second)
{
    const Site *a = first, *b = second;

    return a->instruction != b->instruction || a->sink != b->sink || a->caller != b->caller;
}

static UWord key_of(Addr instruction, Addr caller)
{
    return instruction + caller * 65599;
}

static Site *find_site(Addr instruction, SinkKind sink, Addr caller)
{
    static Site wanted;

    wanted.key = key_of(instruction, caller);
    wanted.instruction = instruction;
    wanted.sink = sink;
    wanted.caller = caller;
    return VG_(HT_gen_lookup)(sites, &wanted, compare_sites);
}

static Site *add_site(Addr instruction, SinkKind sink, Addr caller)
{
    Site *site = VG_(calloc)("weir.site", 1, sizeof(*site));

    site->key = key_of(instruction, caller);
    site->instruction = instruction;
    site->sink = sink;
    site->caller = caller;
    VG_(memset)(site->recent_extents, 0xff, sizeof(site->recent_extents));
    VG_(HT_add_node)(sites, site);
    return site;
}

/* caller is 0 if there is none. */
static void record_site(Site *site, Addr caller)
{
    Place place = place_of(site->instruction);
    Place calling_place = caller ? place_of(caller) : (Place){0};
    SiteRecord *record = site->record = journal_begin(RECORD_SITE, sizeof(*record));

    record->site = __atomic_add_fetch(&journal->sites, 1, __ATOMIC_RELAXED);
    record->sink = site->sink;
    record->place = place;
    record->caller = calling_place;
    journal_commit();
}

Site *site_at(Addr instruction, SinkKind sink)
{
    Site *site = find_site(instruction, sink, 0);

    if (!site) {
        site = add_site(instruction, sink, 0);
        if (!in_runtime(instruction))
            record_site(site, 0);
    }
    return site;
}

Site *site_find_for_caller(Site *site, Addr caller)
{
    /* Before the program's first call, the caller is 0, which is also the key of site itself. */
    Addr key = caller ?: 1;
    Site *called = find_site(site->instruction, site->sink, key);

    if (!called) {
        called = add_site(site->instruction, site->sink, key);
        record_site(called, caller);
    }
    return site->last_called = called;
}

bool site_is_reported(Addr instruction, SinkKind sink)
{
    const Site *site = find_site(instruction, sink, 0);

    return site && site->reported;
}

UInt site_of_system_call(ThreadId thread, SinkKind sink)
{
    Site *site = site_at(system_call_of(thread), sink);

    return site_for_caller(site, caller_of(thread))->record->site;
}

static Word compare_reaches(const void *first, const void *second)
{
    const Reach *a = first, *b = second;

    return a->site != b->site || a->extent != b->extent;
}

static Reach *reach_of(const Site *site, UInt extent)
{
    Reach wanted = {.key = (UWord)site * 257 + extent, .site = site, .extent = extent};
    Reach *reach = VG_(HT_gen_lookup)(reaches, &wanted, compare_reaches);

    if (reach)
        return reach;

    ReachRecord *record = journal_begin(RECORD_REACH, sizeof(*record));
    record->site = site->record->site;
    record->extent = extent;
    journal_commit();

    reach = VG_(perm_malloc)(sizeof(*reach), sizeof(UWord));
    *reach = wanted;
    reach->bits = record->bits;
    VG_(HT_add_node)(reaches, reach);
    return reach;
}

/* start and end are in one extent, or end is just past it. */
static void mark(Site *site, UInt start, UInt end)
{
    UInt extent = start / EXTENT_SIZE, slot = extent % RECENT_EXTENTS;

    if (site->recent_extents[slot] != extent) {
        site->recent_bits[slot] = reach_of(site, extent)->bits;
        site->recent_extents[slot] = extent;
    }

    uint64_t *word = &site->recent_bits[slot][start % EXTENT_SIZE / 64];
    uint64_t *last = &site->recent_bits[slot][(end - 1) % EXTENT_SIZE / 64];
    uint64_t bits = ~0ULL << start % 64;
    for (; word < last; bits = ~0ULL)
        *word++ |= bits;
    *word |= bits & ~0ULL >> (63 - (end - 1) % 64);
}

/* Marks whole extents, skipping runs that are known to be full. */
static void mark_extents(Site *site, UInt first, UInt end)
{
    Reach *head = reach_of(site, first);
    UInt extent = first;

    while (extent < end) {
        Reach *reach = reach_of(site, extent);

        if (!reach->full_until) {
            VG_(memset)(reach->bits, 0xff, EXTENT_SIZE / 8);
            reach->full_until = extent + 1;
        }
        extent = reach->full_until;
    }
    head->full_until = extent;
}

static void mark_range(Site *site, UInt start, UInt end)
{
    if (start >= end)
        return;
    if (start / EXTENT_SIZE == (end - 1) / EXTENT_SIZE) {
        mark(site, start, end);
        return;
    }

    UInt first = start / EXTENT_SIZE + 1, last = (end - 1) / EXTENT_SIZE;
    mark(site, start, first * EXTENT_SIZE);
    if (first < last)
        mark_extents(site, first, last);
    mark(site, last * EXTENT_SIZE, end);
}

static void reach_range(Site *site, UInt start, UInt end)
{
    if (start <= site->covered_end && site->covered_start <= end) {
        mark_range(site, start, site->covered_start);
        mark_range(site, site->covered_end, end);
        site->covered_start = MIN(start, site->covered_start);
        site->covered_end = MAX(end, site->covered_end);
        return;
    }
    mark_range(site, start, end);
    if (end - start > 64) {
        site->covered_start = start;
        site->covered_end = end;
    }
}

void site_reach_slowly(Site *site, Label set)
{
    UInt bounds[2 * LEAF_RANGES];
    Label lower, upper;
    bool coarse;

    if (label_is_range(set)) {
        reach_range(site, range_start(set), range_end(set));
        return;
    }
    if (range_end(set)) {
        mark(site, range_end(set), range_end(set) + 1);
        mark(site, range_start(set) - 1, range_start(set));
        return;
    }

    __auto_type entry = &seen[((UInt)(set >> 32) * 0x9e3779b1U + (UWord)site / 64) % SEEN_SIZE];
    if (!set || (entry->site == site && entry->set == set))
        return;
    entry->site = site;
    entry->set = set;
    if (label_halves(set, &lower, &upper)) {
        site_reach_slowly(site, lower);
        site_reach_slowly(site, upper);
        return;
    }
    for (UInt i = 0, count = label_ranges(set, bounds, LEAF_RANGES, &coarse); i < count; i++)
        reach_range(site, bounds[2 * i], bounds[2 * i + 1]);
}
