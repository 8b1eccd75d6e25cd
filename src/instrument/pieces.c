#include "instrument/reading.h"

enum { RANGE_WORDS = 2 };

struct Pieces {
    Reading *reading;
    Origin *origins; /* of the piece in hand */
    size_t capacity;
    size_t budget;
    GHashTable *known; /* the flows of arguments and paths, as bytes */
};

/* The program may still be writing, so each word is read once. */
typedef const volatile uint32_t Word;

Pieces *pieces_new(Reading *reading)
{
    Pieces *pieces = g_new0(Pieces, 1);

    pieces->reading = reading;
    pieces->budget = ORIGIN_LIMIT;
    pieces->known =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    return pieces;
}

void pieces_free(Pieces *pieces)
{
    g_hash_table_unref(pieces->known);
    g_free(pieces->origins);
    g_free(pieces);
}

static bool lose(Pieces *pieces, Loss loss)
{
    pieces->reading->losses |= loss;
    return false;
}

static bool spend(Pieces *pieces)
{
    if (!pieces->budget)
        return lose(pieces, LOSS_TOO_MANY_ORIGINS);
    pieces->budget--;
    return true;
}

static bool is_repeat(Pieces *pieces, const Sink *sink, const FlowDraft *draft)
{
    const uint64_t head[] = {sink->index, draft->start, draft->end, draft->copy};
    GByteArray *key = g_byte_array_new();

    g_byte_array_append(key, (const void *)head, sizeof head);
    if (draft->origin_count)
        g_byte_array_append(key, (const void *)draft->origins,
                            (guint)(draft->origin_count * sizeof(Origin)));
    return !g_hash_table_add(pieces->known, g_byte_array_free_to_bytes(key));
}

static void add(Pieces *pieces, Sink *sink, const FlowDraft *draft)
{
    bool may_repeat = sink->public.kind == WEIR_SINK_EXEC || sink->public.kind == WEIR_SINK_PATH;

    if (!may_repeat || !is_repeat(pieces, sink, draft))
        flows_add_output(pieces->reading->flows, sink, draft);
}

/* Consecutive positions need not be consecutive bytes of one source, so this may be many flows. */
static bool take_copy(Pieces *pieces, Sink *sink, FlowDraft piece, Word *range)
{
    uint64_t position = range[0];
    uint64_t end = range[1];
    if (end != position + (piece.end - piece.start))
        return lose(pieces, LOSS_DAMAGE);

    while (position < end) {
        if (!spend(pieces))
            return false;

        Origin origin = positions_find(pieces->reading->positions, position, end);
        bool known = origin.source != NO_SOURCE || lose(pieces, LOSS_UNKNOWN_ORIGIN);
        FlowDraft part = {piece.start, piece.start + origin.length, &origin, known, known, false};
        add(pieces, sink, &part);
        piece.start += origin.length;
        position += origin.length;
    }
    return true;
}

static bool gather(Pieces *pieces, uint64_t position, uint64_t end, size_t *count)
{
    if (position >= end)
        return lose(pieces, LOSS_DAMAGE);

    while (position < end) {
        if (!spend(pieces))
            return false;
        if (*count == pieces->capacity) {
            pieces->capacity = 2 * pieces->capacity + 1;
            pieces->origins = g_renew(Origin, pieces->origins, pieces->capacity);
        }

        Origin origin = positions_find(pieces->reading->positions, position, end);
        if (origin.source != NO_SOURCE || lose(pieces, LOSS_UNKNOWN_ORIGIN))
            pieces->origins[(*count)++] = origin;
        position += origin.length;
    }
    return true;
}

static bool take_mixture(Pieces *pieces, Sink *sink, FlowDraft piece, Word *ranges, uint32_t count)
{
    size_t gathered = 0;

    if (!count && !spend(pieces))
        return false;
    for (Word *range = ranges; count--; range += RANGE_WORDS) {
        if (!gather(pieces, range[0], range[1], &gathered))
            return false;
    }
    piece.origins = pieces->origins;
    piece.origin_count = origins_settle(pieces->origins, gathered);
    piece.copy =
        piece.end - piece.start == 1 && piece.origin_count == 1 && piece.origins->length == 1;
    if (piece.coarse)
        lose(pieces, LOSS_COARSE);
    add(pieces, sink, &piece);
    return true;
}

/* Moves *next and *offset past the piece. */
static bool take_piece(Pieces *pieces, Sink *sink, Word **next, Word *end, uint64_t *offset)
{
    Word *word = *next;
    if (end - word < PIECE_WORDS)
        return lose(pieces, LOSS_DAMAGE);

    uint64_t start = *offset + word[0];
    uint32_t flags = word[1];
    uint32_t count = word[2];
    Word *ranges = word + PIECE_WORDS;
    FlowDraft piece = {start, start + (flags & PIECE_LENGTH), .coarse = flags & PIECE_COARSE};
    if (count > (end - ranges) / RANGE_WORDS || piece.end == start || piece.end > INT64_MAX ||
        (flags & PIECE_COPY && count > 1))
        return lose(pieces, LOSS_DAMAGE);

    *next = ranges + (size_t)count * RANGE_WORDS;
    *offset = piece.end;
    return flags & PIECE_COPY && count ? take_copy(pieces, sink, piece, ranges)
                                       : take_mixture(pieces, sink, piece, ranges, count);
}

void pieces_take(Pieces *pieces, Sink *sink, const OutputRecord *record, RecordTail words)
{
    if (record->word_count > words.size / sizeof(Word) || record->start > INT64_MAX) {
        lose(pieces, LOSS_DAMAGE);
        return;
    }

    Word *next = words.bytes;
    Word *end = next + record->word_count;
    uint64_t offset = record->start;
    while (next < end && take_piece(pieces, sink, &next, end, &offset))
        continue;
}
