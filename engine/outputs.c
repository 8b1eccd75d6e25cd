/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Cutting what the program puts out into pieces.
 */
#include "outputs.h"

#include "journal.h"
#include "kernel.h"
#include "labels.h"
#include "options.h"
#include "shadow.h"
#include "sites.h"

#define CHUNK 2048
#define RECORD_WORDS (1U << 14) /* after which a record is closed */

/* Bytes whose labels go up by step: LABEL_STEP for a copy, or 0. */
typedef struct {
    ULong start;
    UInt length;
    Label first;
    Label step;
} Stretch;

typedef struct {
    OutputRecord *record;
    ULong tainted_bytes;
} Offer;

static Destination destination;
static Stretch stretch;

/* The record being filled. */
static UInt *words;
static UInt word_count;
static ULong record_start;
static ULong record_end;
static ULong tainted_bytes;

static void name_output(OutputRecord *record, Destination to, UInt target, ULong byte_count)
{
    record->site = to.site;
    record->target = target;
    __atomic_store_n(&record->record.kind, RECORD_OUTPUT, __ATOMIC_RELEASE);
    __sync_fetch_and_add(&journal->bytes_written, byte_count);
}

static void close_record(void)
{
    Conduit *conduit = destination.conduit;

    if (word_count && (destination.site || conduit)) {
        UInt target = destination.site ? journal_name(destination.target) : 0;
        OutputRecord *record =
            journal_begin(RECORD_OFFER, offsetof(OutputRecord, words) + word_count * sizeof(UInt));

        record->start = record_start;
        record->word_count = word_count;
        for (UInt i = 0; i < word_count; i++)
            record->words[i] = words[i];
        if (destination.site)
            name_output(record, destination, target, tainted_bytes);
        if (conduit) {
            record->at = record_start + destination.shift;
            record->until = record_end + destination.shift;
            /* So a reader need look no further back than this. */
            if (record->until >= conduit->tainted_end) {
                conduit->tainted_end = record->until;
                record->until = NO_END;
            }
            conduit_link(conduit, record);
        }
        if (destination.offers)
            VG_(addToXA)(destination.offers, &(Offer){record, tainted_bytes});
        journal_commit();
    }
    word_count = 0;
    tainted_bytes = 0;
}

XArray *output_new_offers(void)
{
    return VG_(newXA)(VG_(malloc), "weir.offers", VG_(free), sizeof(Offer));
}

void output_confirm(const XArray *offers, Destination to)
{
    for (Word i = 0; to.site && i < VG_(sizeXA)(offers); i++) {
        const Offer *offer = VG_(indexXA)(offers, i);

        offer->record->start += to.shift;
        name_output(offer->record, to, journal_name(to.target), offer->tainted_bytes);
    }
}

/* Where the next piece's ranges go. */
static inline UInt *begin_piece(ULong start)
{
    if (word_count >= RECORD_WORDS || start - record_end > PIECE_LENGTH)
        close_record();
    if (!word_count)
        record_start = record_end = start;
    return words + word_count + PIECE_WORDS;
}

static inline void end_piece(ULong start, UInt length, UInt flags, UInt count)
{
    UInt *piece = words + word_count;

    piece[0] = start - record_end;
    piece[1] = length | flags;
    piece[2] = count;
    word_count += PIECE_WORDS + 2 * count;
    record_end = start + length;
    tainted_bytes += length;
}

static inline bool is_one_position(Label label)
{
    return range_end(label) - range_start(label) == 1 && label_is_range(label);
}

static void put_stretch(Stretch done)
{
    if (!done.length)
        return;

    UInt *bounds = begin_piece(done.start);
    UInt flags = 0;
    UInt count = 0;
    if (label_is_range(done.first)) {
        bool is_copy = done.step || (done.length == 1 && is_one_position(done.first));

        bounds[0] = range_start(done.first);
        bounds[1] = is_copy ? bounds[0] + done.length : range_end(done.first);
        flags = is_copy ? PIECE_COPY : 0;
        count = 1;
    } else if (done.first) {
        bool coarse = false;

        count = label_ranges(done.first, bounds, options.max_ranges, &coarse);
        flags = coarse ? PIECE_COARSE : 0;
    }
    end_piece(done.start, done.length, flags, count);
}

static void end_stretch(void)
{
    put_stretch(stretch);
    stretch.length = 0;
}

/* Goes on with the stretch in hand only if these bytes follow it and are sure to fit. */
static void reach(ULong offset, UInt length)
{
    if (stretch.start + stretch.length != offset || stretch.length + length > PIECE_LENGTH)
        end_stretch();
}

static void add_unlabelled(ULong offset, UInt length)
{
    reach(offset, length);
    if (!stretch.length)
        stretch = (Stretch){.start = offset};
    stretch.length += length;
}

static void add_labelled(ULong offset, const Label *labels, UInt length)
{
    reach(offset, length);

    Stretch now = stretch;
    Label expected = now.first + now.length * now.step;
    for (UInt i = 0; i < length; i++) {
        Label label = labels[i];

        if (label == expected && now.length) {
            now.length++;
        } else if (now.length == 1 && label == now.first + LABEL_STEP &&
                   is_one_position(now.first)) {
            now.step = LABEL_STEP;
            now.length++;
        } else {
            put_stretch(now);
            now = (Stretch){offset + i, 1, label, 0};
        }
        expected = label + now.step;
    }
    stretch = now;
}

static SizeT tainted_prefix(const UChar *masks, SizeT length)
{
    const ULong ones = 0x0101010101010101ULL;
    SizeT i = 0;

    for (; i + 8 <= length; i += 8) {
        ULong eight = *(const ULong *)(masks + i);

        if ((eight - ones) & ~eight & ones << 7)
            break;
    }
    while (i < length && masks[i])
        i++;
    return i;
}

void output_begin(Destination to)
{
    if (!words)
        words =
            VG_(malloc)("weir.output", (RECORD_WORDS + PIECE_WORDS + 2 * options.max_ranges) * 4);
    destination = to;
}

void output_masked(ULong offset, const UChar *masks, const Label *labels, SizeT length)
{
    for (SizeT i = 0; i < length; i++) {
        SizeT count = masks[i] ? tainted_prefix(masks + i, length - i) : 0;

        if (count && options.origins)
            add_labelled(offset + i, labels + i, count);
        else if (count)
            add_unlabelled(offset + i, count);
        i += count;
    }
}

void output_memory(ULong offset, Addr start, SizeT length)
{
    static UChar masks[CHUNK];
    static Label labels[CHUNK];

    for (SizeT done = 0; (done += shadow_clean_prefix(start + done, length - done)) < length;) {
        SizeT count = MIN(length - done, CHUNK);

        shadow_read(start + done, count, masks);
        if (options.origins)
            labels_read(start + done, count, labels);
        output_masked(offset + done, masks, labels, count);
        done += count;
    }
}

void output_piece(const Piece *piece)
{
    end_stretch();
    VG_(memcpy)(begin_piece(piece->start), piece->bounds, 2 * piece->count * sizeof(UInt));
    end_piece(piece->start, piece->length, piece->flags, piece->count);
}

void output_end(void)
{
    end_stretch();
    close_record();
}

void output_string(ThreadId thread, SinkKind sink, Addr start)
{
    const HChar *text = shadow_awake && options.journal >= 0 ? program_string(start) : NULL;
    SizeT length = text ? VG_(strlen)(text) : 0;

    if (!length || shadow_is_clean(start, length))
        return;
    output_begin((Destination){.site = site_of_system_call(thread, sink), .target = text});
    output_memory(0, start, length);
    output_end();
}
