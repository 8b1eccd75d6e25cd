/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Giving positions to the bytes of each source, and tainting memory with them.
 */
#include "inputs.h"

#include "formulas.h"
#include "journal.h"
#include "kernel.h"
#include "labels.h"
#include "options.h"
#include "shadow.h"

/* The most extents reserved ahead of need. Every process of a run draws on the same supply. */
#define WINDOW 4096U

/* Consecutive extents that stand for consecutive bytes. */
typedef struct {
    ULong first; /* the offset, in extents */
    UInt count;
    UInt extent;
    const Input *input;
} Run;

struct Input {
    Input *next;
    UWord hash;
    const HChar *text;
    UInt name;
    UInt reserved; /* extents */
    XArray *runs;  /* by offset */
    InputRecord *latest;
};

static VgHashTable *inputs;
static XArray *runs_by_extent;

static XArray *new_runs(void)
{
    return VG_(newXA)(VG_(malloc), "weir.runs", VG_(free), sizeof(Run));
}

static Word compare_names(const void *a, const void *b)
{
    return VG_(strcmp)(((const Input *)a)->text, ((const Input *)b)->text);
}

Input *input_named(const HChar *name)
{
    Input wanted = {.hash = hash_text(name), .text = name};

    if (!inputs) {
        inputs = VG_(HT_construct)("weir.inputs");
        runs_by_extent = new_runs();
    }
    Input *input = VG_(HT_gen_lookup)(inputs, &wanted, compare_names);
    if (input)
        return input;

    input = VG_(malloc)("weir.input", sizeof *input);
    *input = wanted;
    input->text = VG_(strdup)("weir.input", name);
    input->name = journal_name(name);
    input->runs = new_runs();
    VG_(HT_add_node)(inputs, input);
    return input;
}

const HChar *input_name(const Input *input)
{
    return input->text;
}

void input_take(Input *input, Span bytes)
{
    InputRecord *record = input->latest;

    __sync_fetch_and_add(&journal->bytes_tainted, bytes.end - bytes.start);
    if (options.journal < 0 || journal->full)
        return;
    if (record && bytes.start <= record->end && record->start <= bytes.end) {
        record->start = MIN(record->start, bytes.start);
        record->end = MAX(record->end, bytes.end);
        return;
    }
    input->latest = record = journal_begin(RECORD_INPUT, sizeof *record);
    record->source = input->name;
    record->start = bytes.start;
    record->end = bytes.end;
    journal_commit();
}

static UInt claim_extents(UInt count)
{
    for (;;) {
        UInt last = __atomic_load_n(&journal->extents, __ATOMIC_RELAXED);

        if (last >= EXTENT_LIMIT - count)
            return EXTENT_UNKNOWN;
        if (__sync_bool_compare_and_swap(&journal->extents, last, last + count))
            return last + 1;
    }
}

/* How many of the runs start at or before a place: an extent's number, or an offset in extents. */
static Word runs_up_to(const XArray *runs, ULong place)
{
    Word low = 0;
    Word high = VG_(sizeXA)(runs);

    while (low < high) {
        Word middle = (low + high) / 2;
        const Run *run = VG_(indexXA)(runs, middle);

        if ((runs == runs_by_extent ? run->extent : run->first) <= place)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ULong extents_in(ULong bytes)
{
    return bytes / EXTENT_SIZE + (bytes % EXTENT_SIZE != 0);
}

/* The offsets, in extents, worth reserving along with the first of the bytes. */
static Span worth_reserving(const Input *input, Span bytes, Span likely)
{
    ULong first = bytes.start / EXTENT_SIZE;
    ULong window = first - first % WINDOW;
    Span wanted = {first, MAX(extents_in(bytes.end), first + input->reserved)};

    if (likely.end != NO_END) {
        wanted.start = MAX(likely.start / EXTENT_SIZE, window);
        wanted.end = extents_in(MAX(likely.end, bytes.end));
    }
    wanted.end = MIN(wanted.end, window + WINDOW);
    return wanted;
}

static const Run *run_for(Input *input, Span bytes, Span likely)
{
    Word index = runs_up_to(input->runs, bytes.start / EXTENT_SIZE);
    const Run *before = index ? VG_(indexXA)(input->runs, index - 1) : NULL;

    if (before && bytes.start / EXTENT_SIZE < before->first + before->count)
        return before;

    Span wanted = worth_reserving(input, bytes, likely);
    if (before)
        wanted.start = MAX(wanted.start, before->first + before->count);
    if (index < VG_(sizeXA)(input->runs))
        wanted.end = MIN(wanted.end, ((const Run *)VG_(indexXA)(input->runs, index))->first);

    Run run = {.first = wanted.start, .count = wanted.end - wanted.start, .input = input};
    run.extent = claim_extents(run.count);
    if (run.extent == EXTENT_UNKNOWN)
        return NULL;

    ExtentRecord *record = journal_begin(RECORD_EXTENT, sizeof *record);
    record->extent = run.extent;
    record->count = run.count;
    record->source = input->name;
    record->offset = run.first * EXTENT_SIZE;
    journal_commit();

    input->reserved += run.count;
    VG_(addToXA)(runs_by_extent, &run);
    VG_(insertIndexXA)(input->runs, index, &run);
    return VG_(indexXA)(input->runs, index);
}

UInt input_position(Input *input, Span bytes, Span likely, UInt *length)
{
    static bool exhausted;
    const Run *run = run_for(input, bytes, likely);

    if (run) {
        *length = MIN(bytes.end, (run->first + run->count) * EXTENT_SIZE) - bytes.start;
        return run->extent * EXTENT_SIZE + (bytes.start - run->first * EXTENT_SIZE);
    }
    if (!exhausted)
        journal_note(NOTE_INCOMPLETE, 0, (Place){0},
                     "The run has more than 2 GiB of input, so the rest is tainted without "
                     "origins. Give a range, or use --no-origins.");
    exhausted = true;
    *length = MIN(bytes.end - bytes.start, EXTENT_SIZE);
    return EXTENT_UNKNOWN * EXTENT_SIZE;
}

void input_taint(Input *input, Span bytes, Span likely, Addr start)
{
    if (bytes.start == bytes.end)
        return;
    input_take(input, bytes);
    shadow_wake();
    shadow_taint(start, bytes.end - bytes.start);
    if (options.formulas)
        formulas_input(input, bytes, start);
    while (options.origins && bytes.start < bytes.end) {
        UInt length;
        UInt position = input_position(input, bytes, likely, &length);

        labels_number(start, length, position);
        start += length;
        bytes.start += length;
    }
}

const Input *input_at(UInt start, UInt end, Span *bytes)
{
    UInt extent = start / EXTENT_SIZE;
    Word index = inputs ? runs_up_to(runs_by_extent, extent) : 0;
    const Run *run = index ? VG_(indexXA)(runs_by_extent, index - 1) : NULL;

    if (!run || extent >= run->extent + run->count) {
        *bytes = (Span){start, MIN(end, (extent + 1ULL) * EXTENT_SIZE)};
        return NULL;
    }
    ULong shift = (run->first - run->extent) * EXTENT_SIZE;
    *bytes = (Span){start + shift, MIN(end, (run->extent + run->count) * EXTENT_SIZE) + shift};
    return run->input;
}

void inputs_forked(void)
{
    if (!inputs)
        return;
    VG_(HT_ResetIter)(inputs);
    for (Input *input; (input = VG_(HT_Next)(inputs));)
        input->latest = NULL;
}
