/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of what is inside a pipe that the run made. A reader may have the bytes before their
 * write returns, so the writer first offers their pieces in the journal, where any process can
 * look.
 */
#pragma once

#include "descriptors.h"

/* Tainted bytes of a stream; see OutputRecord. */
typedef struct {
    ULong start;
    UInt length;
    UInt flags;
    UInt count;
    const UInt *bounds;
} Piece;

void pipes_made(Int fd);
/* NULL for anything but such a pipe. */
JournalStream *pipe_of(Descriptor *descriptor);

/* Before a write: takes back what was offered and never written. */
void pipe_withdraw(JournalStream *pipe);
void pipe_offer(JournalStream *pipe, Span bytes, const UInt *words, UInt word_count);

/* A call such as splice can make its offer only afterwards. Readers wait for that. */
void pipe_begin_relay(JournalStream *pipe);
void pipe_end_relay(JournalStream *pipe);
void pipe_await_relay(JournalStream *pipe, ULong length);

/* Visits the pieces among some bytes, with their offsets moved so that the bytes start at `to`. */
void pipe_visit(Descriptor *reader, Span bytes, ULong to, void (*visit)(const Piece *));
/* The bytes have been read to start. */
void pipe_taint(Descriptor *reader, Span bytes, Addr start);
void pipe_forget(Descriptor *reader);
