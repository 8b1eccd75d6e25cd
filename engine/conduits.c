/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "conduits.h"

#include <pub_tool_oset.h>

#include "journal.h"
#include "kernel.h"
#include "labels.h"
#include "shadow.h"

#define PROBES 256

/* Offsets for which one record has the last word. */
typedef struct Slice {
    ULong end; /* the key */
    ULong start;
    ULong whereabouts;
    UInt word_count;
} Slice;

/* What this process knows of a conduit. */
typedef struct View {
    struct View *next;
    UWord conduit;
    ULong latest; /* the whereabouts of the last record that slices takes in */
    OSet *slices;

    /* A copy of the record that was last read from, and the place in it. */
    OutputRecord *record;
    ULong whereabouts;
    UInt word;
    ULong offset;
} View;

typedef struct Hop {
    struct Hop *next;
    UWord hash;
    HopRecord *record;
} Hop;

static VgHashTable *views;
static VgHashTable *hops;

static Conduit *look_up(HopKind kind, ULong key, bool makes)
{
    key = hash_mix(key, kind) ?: 1;
    for (UInt i = 0; i < PROBES; i++) {
        Conduit *conduit = &journal->conduits[(key + i) % JOURNAL_CONDUITS];
        ULong owner = makes ? __sync_val_compare_and_swap(&conduit->key, 0, key)
                            : __atomic_load_n(&conduit->key, __ATOMIC_ACQUIRE);

        if (!owner || owner == key)
            return owner || makes ? conduit : NULL;
    }
    return NULL;
}

Conduit *conduit_find(HopKind kind, ULong key)
{
    return journal->conduit_kinds & 1U << kind ? look_up(kind, key, false) : NULL;
}

Conduit *conduit_make(HopKind kind, ULong key)
{
    static bool admitted;

    __sync_fetch_and_or(&journal->conduit_kinds, 1U << kind);
    Conduit *conduit = look_up(kind, key, true);
    if (!conduit)
        admit_once(&admitted, "The run has too many pipes, socket pairs and tainted files for "
                              "taint to pass through the later ones.");
    return conduit;
}

void conduit_link(Conduit *conduit, OutputRecord *record)
{
    ULong whereabouts = journal_whereabouts(record);

    record->writer = journal_author();
    do
        record->previous = __atomic_load_n(&conduit->latest, __ATOMIC_RELAXED);
    while (!__sync_bool_compare_and_swap(&conduit->latest, record->previous, whereabouts));
}

void conduit_clear(Conduit *conduit, Span bytes)
{
    if (bytes.start >= MIN(bytes.end, conduit->tainted_end))
        return;
    if (bytes.end >= conduit->tainted_end) {
        conduit->tainted_end = bytes.start;
        bytes.end = NO_END;
    }

    OutputRecord *record = journal_begin(RECORD_OFFER, sizeof *record);
    record->at = bytes.start;
    record->until = bytes.end;
    conduit_link(conduit, record);
    journal_commit();
}

static Word compare_ends(const void *key, const void *slice)
{
    ULong a = *(const ULong *)key;
    ULong b = ((const Slice *)slice)->end;

    return (a > b) - (a < b);
}

static View *view_of(const Conduit *conduit)
{
    if (!views)
        views = VG_(HT_construct)("weir.views");

    View *view = VG_(HT_lookup)(views, (UWord)conduit);
    if (!view) {
        view = VG_(calloc)("weir.view", 1, sizeof *view);
        view->conduit = (UWord)conduit;
        view->slices = VG_(OSetGen_Create)(0, compare_ends, VG_(malloc), "weir.slices", VG_(free));
        VG_(HT_add_node)(views, view);
    }
    return view;
}

/* The first that ends after an offset. */
static Slice *slice_after(const View *view, ULong offset)
{
    ULong least_end = offset + 1;

    VG_(OSetGen_ResetIterAt)(view->slices, &least_end);
    return VG_(OSetGen_Next)(view->slices);
}

static void add_slice(const View *view, Slice slice)
{
    Slice *node = VG_(OSetGen_AllocNode)(view->slices, sizeof *node);

    *node = slice;
    VG_(OSetGen_Insert)(view->slices, node);
}

static void cut_out(const View *view, Span bytes)
{
    for (Slice *slice; (slice = slice_after(view, bytes.start)) && slice->start < bytes.end;) {
        Slice before = *slice;

        before.end = bytes.start;
        if (slice->end > bytes.end)
            slice->start = bytes.end;
        else
            VG_(OSetGen_FreeNode)(view->slices, VG_(OSetGen_Remove)(view->slices, &slice->end));
        if (before.start < before.end)
            add_slice(view, before);
    }
}

void conduit_catch_up(Conduit *conduit, ULong floor)
{
    ULong latest = __atomic_load_n(&conduit->latest, __ATOMIC_ACQUIRE);
    if (!latest)
        return;

    View *view = view_of(conduit);
    XArray *news = VG_(newXA)(VG_(malloc), "weir.news", VG_(free), sizeof(Slice));
    OutputRecord head;
    for (ULong next = latest; next != view->latest && journal_fetch(next, &head, sizeof head);
         next = head.previous) {
        if (head.at >= head.until || head.word_count > RECORD_SIZE_LIMIT / sizeof(UInt))
            break;
        VG_(addToXA)(news, &(Slice){head.until, head.at, next, head.word_count});
        if (head.at <= floor && head.until == NO_END)
            break;
    }
    for (Word i = VG_(sizeXA)(news); i--;) {
        const Slice *slice = VG_(indexXA)(news, i);

        cut_out(view, (Span){slice->start, slice->end});
        if (slice->word_count)
            add_slice(view, *slice);
    }
    VG_(deleteXA)(news);
    view->latest = latest;
    if (floor)
        cut_out(view, (Span){0, floor});
}

void conduit_rest(Conduit *conduit)
{
    View *view = views ? VG_(HT_lookup)(views, (UWord)conduit) : NULL;

    if (!view)
        return;
    VG_(free)(view->record);
    view->record = NULL;
}

/* Makes the view's place one from which the offset lies ahead. */
static bool load(View *view, const Slice *slice, ULong offset)
{
    bool is_loaded = view->record && view->whereabouts == slice->whereabouts;

    if (!is_loaded) {
        SizeT size = offsetof(OutputRecord, words) + slice->word_count * sizeof(UInt);

        VG_(free)(view->record);
        view->record = VG_(malloc)("weir.offer", size);
        view->whereabouts =
            journal_fetch(slice->whereabouts, view->record, size) ? slice->whereabouts : 0;
    }
    if (!is_loaded || view->offset > offset) {
        view->word = 0;
        view->offset = view->record->at;
    }
    return view->whereabouts;
}

/* The slice's first piece that ends after an offset. */
static bool find_piece(View *view, const Slice *slice, ULong offset, Piece *piece)
{
    if (!load(view, slice, offset))
        return false;
    for (;;) {
        const UInt *head = view->record->words + view->word;
        UInt left = slice->word_count - view->word;

        if (left < PIECE_WORDS || head[2] > (left - PIECE_WORDS) / 2)
            return false;
        *piece = (Piece){view->offset + head[0], head[1] & PIECE_LENGTH, head[1] & ~PIECE_LENGTH,
                         head[2], head + PIECE_WORDS};
        if (piece->start + piece->length > offset)
            return true;
        view->word += PIECE_WORDS + 2 * piece->count;
        view->offset = piece->start + piece->length;
    }
}

static Word compare_hops(const void *left, const void *right)
{
    const HopRecord *a = ((const Hop *)left)->record;
    const HopRecord *b = ((const Hop *)right)->record;

    return a->from.image != b->from.image || a->kind != b->kind || a->name != b->name;
}

static HopRecord *hop_from(Author writer, const Crossing *crossing)
{
    HopRecord wanted = {.from = writer,
                        .kind = crossing->kind,
                        .name = crossing->name ? journal_name(crossing->name) : 0};
    Hop key = {.hash = hash_mix(writer.image, wanted.name), .record = &wanted};

    if (!hops)
        hops = VG_(HT_construct)("weir.hops");
    Hop *hop = VG_(HT_gen_lookup)(hops, &key, compare_hops);
    if (hop)
        return hop->record;

    key.record = journal_begin(RECORD_HOP, sizeof wanted);
    wanted.record = key.record->record;
    *key.record = wanted;
    journal_commit();
    hop = VG_(malloc)("weir.hop", sizeof *hop);
    *hop = key;
    VG_(HT_add_node)(hops, hop);
    return hop->record;
}

void conduits_forked(void)
{
    if (hops)
        VG_(HT_destruct)(hops, VG_(free));
    hops = NULL;
}

/* Takes the part of the crossing's piece that lies before a limit. */
static void take_part(Crossing *crossing, ULong limit)
{
    Piece *piece = &crossing->piece;
    ULong start = MAX(piece->start, crossing->left.start);
    ULong end = MIN(piece->start + piece->length, limit);

    if (piece->flags & PIECE_COPY) {
        crossing->copied[0] = piece->count ? piece->bounds[0] + (start - piece->start) : 0;
        crossing->copied[1] = crossing->copied[0] + (end - start);
        piece->bounds = crossing->copied;
        piece->count = 1;
    }
    piece->start = start;
    piece->length = end - start;
    crossing->left.start = end;
}

bool crossing_next(Crossing *crossing)
{
    Span *left = &crossing->left;

    if (!crossing->conduit || !crossing->conduit->latest)
        return false;
    if (!crossing->view)
        crossing->view = view_of(crossing->conduit);
    while (left->start < left->end) {
        if (!crossing->slice || crossing->slice->end <= left->start) {
            crossing->slice = slice_after(crossing->view, left->start);
            crossing->hop = NULL;
        }
        const Slice *slice = crossing->slice;
        if (!slice || slice->start >= left->end)
            return false;

        ULong limit = MIN(slice->end, left->end);
        left->start = MAX(left->start, slice->start);
        if (find_piece(crossing->view, slice, left->start, &crossing->piece) &&
            crossing->piece.start < limit) {
            take_part(crossing, limit);
            crossing->hop = crossing->hop ?: hop_from(crossing->view->record->writer, crossing);
            crossing->hop->bytes += crossing->piece.length;
            return true;
        }
        left->start = limit;
    }
    return false;
}

/* By halves, since a union takes a time that grows with the sets. */
static Label label_of_bounds(const UInt *bounds, UInt count)
{
    if (count <= 1)
        return count ? label_of_range(bounds[0], bounds[1]) : 0;
    return label_union(label_of_bounds(bounds, count / 2),
                       label_of_bounds(bounds + count / 2 * 2, count - count / 2));
}

void piece_taint(const Piece *piece, Addr start)
{
    Label labels[64];

    shadow_wake();
    shadow_taint(start, piece->length);
    if (!options.origins)
        return;
    if (piece->flags & PIECE_COPY) {
        labels_number(start, piece->length, piece->bounds[0]);
        return;
    }
    labels[0] = label_of_bounds(piece->bounds, piece->count);
    for (UInt i = 1; i < MIN(piece->length, COUNT_OF(labels)); i++)
        labels[i] = labels[0];
    for (UInt done = 0; done < piece->length; done += COUNT_OF(labels))
        labels_write(start + done, MIN(piece->length - done, COUNT_OF(labels)), labels);
}
