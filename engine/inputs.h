/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Giving positions to the bytes of each source, and tainting memory with them.
 */
#pragma once

#include "sets.h"

#define NO_END (~0ULL)

/* Offsets in a source or a target, half-open. */
typedef struct {
    ULong start;
    ULong end;
} Span;

typedef struct Input Input;

/* There is one for each name. */
Input *input_named(const HChar *name);
const HChar *input_name(const Input *input);

/* Records that the program has taken these bytes. */
void input_take(Input *input, Span bytes);

/* The position of the first of the bytes; *length is how many have consecutive ones. Bytes in
 * `likely` may be read later, and get neighbouring positions. For a stream it ends at NO_END. */
UInt input_position(Input *input, Span bytes, Span likely, UInt *length);

/* Takes the bytes, which are now at start. */
void input_taint(Input *input, Span bytes, Span likely, Addr start);

/* The source of the first of a range of positions, and as many of its bytes as the range goes on
 * to cover. NULL for the unknown extent, and for input that another process read. */
const Input *input_at(UInt start, UInt end, Span *bytes);

void inputs_forked(void);
