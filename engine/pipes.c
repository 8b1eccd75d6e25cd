/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pipes.h"

#include "journal.h"
#include "labels.h"
#include "options.h"
#include "shadow.h"
#include "streams.h"

#define PATIENCE_MS 2000

/* A reader's copy of an offer, and how far it has got in it. */
typedef struct Offer {
    struct Offer *next;
    ULong limit; /* where the next takes over */
    UInt word;
    ULong offset;
    OfferRecord record;
} Offer;

void pipes_made(Int fd)
{
    static bool admitted;
    Descriptor *descriptor = descriptor_hold(fd);

    if (!descriptor)
        return;
    if (descriptor_stream(descriptor) != &descriptor->spare)
        descriptor->stream->is_own_pipe = true;
    else
        admit_once(&admitted, "The run has too many pipes and sockets for taint to pass through "
                              "the later pipes.");
    descriptor_release(descriptor);
}

JournalStream *pipe_of(Descriptor *descriptor)
{
    if (descriptor->kind != OPEN_PIPE || !descriptor_stream(descriptor)->is_own_pipe)
        return NULL;
    return descriptor->stream;
}

void pipe_offer(JournalStream *pipe, Span bytes, const UInt *words, UInt word_count)
{
    OfferRecord *record = journal_begin(RECORD_OFFER, sizeof *record + word_count * sizeof *words);

    record->previous = pipe->offer;
    record->start = bytes.start;
    record->word_count = word_count;
    VG_(memcpy)(record->words, words, word_count * sizeof *words);
    pipe->offered = bytes.end;
    __atomic_store_n(&pipe->offer, journal_whereabouts(record), __ATOMIC_RELEASE);
    journal_commit();
}

void pipe_withdraw(JournalStream *pipe)
{
    pipe_end_relay(pipe); /* which may be blocked, or have been killed */
    if (pipe->offered > pipe->written)
        pipe_offer(pipe, (Span){pipe->written, pipe->written}, NULL, 0);
}

void pipe_begin_relay(JournalStream *pipe)
{
    pipe_withdraw(pipe);
    __atomic_store_n(&pipe->relayed_from, pipe->written + 1, __ATOMIC_RELEASE);
}

void pipe_end_relay(JournalStream *pipe)
{
    __atomic_store_n(&pipe->relayed_from, 0, __ATOMIC_RELEASE);
}

void pipe_await_relay(JournalStream *pipe, ULong length)
{
    for (UInt since = 0;
         __atomic_load_n(&pipe->relayed_from, __ATOMIC_ACQUIRE) - 1 < pipe->read + length;) {
        UInt now = VG_(read_millisecond_timer)() + 1;

        since = since ?: now;
        if (now - since >= PATIENCE_MS)
            pipe_end_relay(pipe);
        streams_pause(true);
    }
}

static Offer *fetch(ULong whereabouts)
{
    OfferRecord head;

    if (!journal_fetch(whereabouts, &head, sizeof head) || head.record.kind != RECORD_OFFER ||
        head.word_count > RECORD_SIZE_LIMIT / sizeof(UInt))
        return NULL;

    SizeT size = head.word_count * sizeof(UInt);
    Offer *offer = VG_(calloc)("weir.offer", 1, sizeof *offer + size);
    offer->limit = NO_END;
    offer->offset = head.start;
    offer->record = head;
    journal_fetch(whereabouts + offsetof(OfferRecord, words), offer->record.words, size);
    return offer;
}

/* Fetches the new offers that concern the bytes from an offset on. */
static void catch_up(Descriptor *reader, ULong offset)
{
    ULong latest = __atomic_load_n(&reader->stream->offer, __ATOMIC_ACQUIRE);
    ULong limit = NO_END;
    Offer *first = NULL;
    Offer *offer;

    for (ULong next = latest;
         next != reader->latest_offer && limit > offset && (offer = fetch(next));) {
        offer->next = first;
        offer->limit = limit;
        first = offer;
        limit = MIN(limit, offer->record.start);
        next = offer->record.previous;
    }
    reader->latest_offer = latest;
    if (!first)
        return;

    Offer **link = &reader->offers;
    for (; *link; link = &(*link)->next)
        (*link)->limit = MIN((*link)->limit, limit);
    *link = first;
}

/* The piece at *word, whose skip begins at *offset. Moves both past it. */
static bool next_piece(const Offer *offer, UInt *word, ULong *offset, Piece *piece)
{
    const UInt *head = offer->record.words + *word;
    UInt left = offer->record.word_count - *word;

    if (left < PIECE_WORDS || head[2] > (left - PIECE_WORDS) / 2)
        return false;
    *piece = (Piece){*offset + head[0], head[1] & PIECE_LENGTH, head[1] & ~PIECE_LENGTH, head[2],
                     head + PIECE_WORDS};
    *word += PIECE_WORDS + 2 * piece->count;
    *offset = piece->start + piece->length;
    return piece->start < offer->limit;
}

static void visit_part(Piece piece, Span wanted, ULong shift, void (*visit)(const Piece *))
{
    ULong start = MAX(piece.start, wanted.start);
    ULong end = MIN(piece.start + piece.length, wanted.end);
    UInt copied[2];

    if (start >= end)
        return;
    if (piece.flags & PIECE_COPY) {
        copied[0] = piece.bounds[0] + (start - piece.start);
        copied[1] = copied[0] + (end - start);
        piece.bounds = copied;
        piece.count = 1;
    }
    piece.start = start + shift;
    piece.length = end - start;
    visit(&piece);
}

static void drop_first(Descriptor *reader)
{
    Offer *offer = reader->offers;

    reader->offers = offer->next;
    VG_(free)(offer);
}

/* Passes over the pieces that end by an offset, for good. */
static void drop_before(Descriptor *reader, ULong offset)
{
    for (Offer *offer; (offer = reader->offers);) {
        UInt word = offer->word;
        ULong end = offer->offset;
        Piece piece;

        if (offer->limit <= offset || !next_piece(offer, &word, &end, &piece)) {
            drop_first(reader);
        } else if (end <= offset) {
            offer->word = word;
            offer->offset = end;
        } else {
            return;
        }
    }
}

void pipe_visit(Descriptor *reader, Span bytes, ULong to, void (*visit)(const Piece *))
{
    catch_up(reader, bytes.start);
    drop_before(reader, bytes.start);
    for (const Offer *offer = reader->offers; offer; offer = offer->next) {
        UInt word = offer->word;
        ULong offset = offer->offset;
        Span wanted = {bytes.start, MIN(bytes.end, offer->limit)};

        for (Piece piece; offset < wanted.end && next_piece(offer, &word, &offset, &piece);)
            visit_part(piece, wanted, to - bytes.start, visit);
        if (offer->limit >= bytes.end)
            return;
    }
}

static void taint_piece(const Piece *piece)
{
    Label label = 0;

    shadow_wake();
    shadow_taint(piece->start, piece->length);
    if (!options.origins)
        return;
    if (piece->flags & PIECE_COPY) {
        labels_number(piece->start, piece->length, piece->bounds[0]);
        return;
    }
    for (UInt i = 0; i < piece->count; i++)
        label = label_union(label, label_of_range(piece->bounds[2 * i], piece->bounds[2 * i + 1]));
    for (UInt i = 0; i < piece->length; i++)
        labels_write(piece->start + i, 1, &label);
}

void pipe_taint(Descriptor *reader, Span bytes, Addr start)
{
    pipe_visit(reader, bytes, start, taint_piece);
}

void pipe_forget(Descriptor *reader)
{
    while (reader->offers)
        drop_first(reader);
}
