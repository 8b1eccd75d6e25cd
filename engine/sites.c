/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sites.h"

#include "callers.h"
#include "code.h"
#include "journal.h"
#include "state.h"

static VgHashTable *sites;
static Site *takers; /* of large sets */

void sites_start(void)
{
    sites = VG_(HT_construct)("weir.sites");
    takers = NULL;
}

void sites_forked(void)
{
    /* Left unfreed: the pages stay shared with the parent, and most children exec at once. */
    sites_start();
}

void sites_forget_sets(void)
{
    for (Site *site = takers; site; site = site->next_taker) {
        for (UInt word = 0; word < site->taken_words; word++)
            site->taken[word] &= sets_kept(word);
    }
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

/* Grows the site's table to twice its size, or as much more as the extent needs. */
static void make_room(Site *site, UInt extent)
{
    UInt count = site->extent_count, old = count ? site->first_extent : extent;
    UInt first = extent < old ? MIN(extent, old - MIN(old, count)) : old;
    UInt end = extent < old ? old + count : MAX(extent + 1, old + 2 * count);
    Reach *reaches = VG_(calloc)("weir.reaches", end - first, sizeof(*reaches));

    VG_(memcpy)(reaches + (old - first), site->reaches, count * sizeof(*reaches));
    VG_(free)(site->reaches);
    site->reaches = reaches;
    site->first_extent = first;
    site->extent_count = end - first;
}

static __attribute__((noinline)) Reach *add_reach(Site *site, UInt extent)
{
    ReachRecord *record = journal_begin(RECORD_REACH, sizeof(*record));

    record->site = site->record->site;
    record->extent = extent;
    journal_commit();
    if (extent - site->first_extent >= site->extent_count)
        make_room(site, extent);

    Reach *reach = &site->reaches[extent - site->first_extent];
    reach->bits = record->bits;
    return reach;
}

/* It moves when another is added. */
static inline Reach *reach_of(Site *site, UInt extent)
{
    UInt index = extent - site->first_extent;

    return index < site->extent_count && site->reaches[index].bits ? &site->reaches[index]
                                                                   : add_reach(site, extent);
}

/* start and end are in one extent, or end is just past it. */
static inline void mark(Site *site, UInt start, UInt end)
{
    uint64_t *words = reach_of(site, start / EXTENT_SIZE)->bits;
    uint64_t *word = &words[start % EXTENT_SIZE / 64], *last = &words[(end - 1) % EXTENT_SIZE / 64];
    uint64_t bits = ~0ULL << start % 64;
    for (; word < last; bits = ~0ULL)
        *word++ |= bits;
    *word |= bits & ~0ULL >> (63 - (end - 1) % 64);
}

/* Marks whole extents, skipping runs that are known to be full. */
static void mark_extents(Site *site, UInt first, UInt end)
{
    UInt extent = first;

    while (extent < end) {
        Reach *reach = reach_of(site, extent);

        if (!reach->full_until) {
            VG_(memset)(reach->bits, 0xff, EXTENT_SIZE / 8);
            reach->full_until = extent + 1;
        }
        extent = reach->full_until;
    }
    reach_of(site, first)->full_until = extent;
}

static inline void mark_range(Site *site, UInt start, UInt end)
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

/* Returns whether it was the first time. */
static bool take(Site *site, UInt number)
{
    UInt word = number / 64, old = site->taken_words;

    if (word >= old) {
        site->taken_words = 2 * word + 1;
        site->taken = VG_(realloc)("weir.taken", site->taken, site->taken_words * sizeof(ULong));
        VG_(memset)(site->taken + old, 0, (site->taken_words - old) * sizeof(ULong));
        site->next_taker = old ? site->next_taker : takers;
        takers = old ? takers : site;
    }
    if (site->taken[word] >> number % 64 & 1)
        return false;
    site->taken[word] |= 1ULL << number % 64;
    return true;
}

void site_reach_slowly(Site *site, Label set)
{
    UInt bounds[2 * LEAF_RANGES];
    Label lower, upper;
    bool coarse;

    if (label_is_range(set)) {
        reach_range(site, range_start(set), range_end(set));
    } else if (label_is_twins(set)) {
        Twins twins = twins_of(set);

        mark_range(site, twins.start, twins.start + twins.length);
        mark_range(site, twins.start + twins.distance, twins.start + twins.distance + twins.length);
    } else if (!set || !take(site, label_number(set))) {
        return;
    } else if (label_halves(set, &lower, &upper)) {
        site_reach_slowly(site, lower);
        site_reach_slowly(site, upper);
    } else {
        for (UInt i = 0, count = label_ranges(set, bounds, LEAF_RANGES, &coarse); i < count; i++)
            reach_range(site, bounds[2 * i], bounds[2 * i + 1]);
    }
}
