/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of what is inside a pipe that the process made and can still read, so that it survives
 * a splice through one.
 */
#pragma once

#include "descriptors.h"

/* Tainted bytes of a stream; see OutputRecord. */
typedef struct {
    ULong start;
    UInt length;
    UInt flags;
    UInt count;
    UInt *bounds;
} Piece;

typedef struct OwnPipe OwnPipe;

/* fd is the end to read. */
void pipes_made(Int fd);
void pipes_duplicated(Int fd);
void pipes_closed(Int fd);

/* NULL for anything else. It lasts until the program runs again. */
OwnPipe *pipe_of(const Descriptor *descriptor);

/* Drops the pieces outside these offsets. */
void pipe_keep(OwnPipe *pipe, Span bytes);
void pipe_add(OwnPipe *pipe, const Piece *piece);

/* Visits the pieces among some bytes, with their offsets moved so that the bytes start at `to`. */
void pipe_visit(const OwnPipe *pipe, Span bytes, ULong to, void (*visit)(const Piece *));
/* The bytes have been read to start. */
void pipe_taint(const OwnPipe *pipe, Span bytes, Addr start);
