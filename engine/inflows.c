/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "inflows.h"

#include "outputs.h"
#include "stores.h"

Inflow inflow_of_file(Descriptor *file, ULong start, const HChar *call)
{
    Conduit *store = store_of(file);

    if (store)
        conduit_catch_up(store, 0);
    return (Inflow){file, call, start, store, start};
}

static void relay_source(Descriptor *source, Span bytes, ULong to)
{
    for (Selection part = selection_of(source, bytes); selection_next(&part);) {
        input_take(part.input, part.bytes);
        while (part.bytes.start < part.bytes.end) {
            UInt bounds[2];
            Piece piece = {.start = to + (part.bytes.start - bytes.start),
                           .length = MIN(part.bytes.end - part.bytes.start, PIECE_LENGTH),
                           .bounds = bounds};

            if (options.origins) {
                bounds[0] = input_position(part.input, part.bytes, part.likely, &piece.length);
                bounds[1] = bounds[0] + piece.length;
                piece.flags = PIECE_COPY;
                piece.count = 1;
            }
            output_piece(&piece);
            part.bytes.start += piece.length;
        }
    }
}

/* gap counts from the inflow's start, which goes to `to`. */
static void take_gap(const Inflow *inflow, Span gap, ULong to, bool relays)
{
    Span bytes = {inflow->start + gap.start, inflow->start + gap.end};

    if (!inflow->from->spans || gap.start == gap.end)
        return;
    if (relays)
        relay_source(inflow->from, bytes, to + gap.start);
    else
        descriptor_taint(inflow->from, bytes, to + gap.start, inflow->call);
}

static Crossing crossing_of(const Inflow *inflow, ULong length)
{
    Descriptor *from = inflow->from;

    if (!inflow->conduit || !inflow->conduit->latest)
        return (Crossing){0};
    return (Crossing){
        .conduit = inflow->conduit,
        .left = {inflow->at, inflow->at + length},
        .kind = from->kind == OPEN_FILE ? HOP_FILE : (is_socket(from) ? HOP_SOCKET : HOP_PIPE),
        .name = descriptor_path(from),
    };
}

static void take(Inflow *inflow, ULong to, ULong length, bool relays)
{
    ULong done = 0;

    for (Crossing crossing = crossing_of(inflow, length); crossing_next(&crossing);) {
        Piece piece = crossing.piece;
        ULong skip = piece.start - inflow->at;

        take_gap(inflow, (Span){done, skip}, to, relays);
        piece.start = to + skip;
        if (relays)
            output_piece(&piece);
        else
            piece_taint(&piece, piece.start);
        done = skip + piece.length;
    }
    take_gap(inflow, (Span){done, length}, to, relays);
    inflow->start += length;
    inflow->at += length;
}

void inflow_taint(Inflow *inflow, Addr start, ULong length)
{
    take(inflow, start, length, false);
}

void inflow_relay(Inflow *inflow, ULong to, ULong length)
{
    take(inflow, to, length, true);
}
