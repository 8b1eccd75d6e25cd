/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of what is inside the run's pipes, FIFOs and socket pairs. A reader may have the bytes
 * before their write returns, so the writer offers their pieces first. Both count what has passed,
 * and writers take turns so that the count is the kernel's.
 */
#pragma once

#include "descriptors.h"
#include "streams.h"

/* What a reader leaves of a datagram is lost, so each counts as this long. */
#define DATAGRAM_ROOM (1U << 29)

void pipes_made(Int fd);
void pipes_made_pair(Int one, Int other);
void pipes_opened_fifo(ThreadId thread, Int fd);

/* What a descriptor reads from, and writes to. NULL for anything but such a pipe. */
Conduit *pipe_behind(Descriptor *descriptor);
Conduit *pipe_ahead(Descriptor *descriptor);

/* These may give NULL. A writer without its turn must not make an offer. */
Turn *pipe_take_reading_turn(ThreadId thread, Conduit *pipe);
Turn *pipe_take_writing_turn(ThreadId thread, Descriptor *to);
/* Bytes have been written while another writer had the turn. */
void pipe_admit_disorder(void);

/* Before a write: takes back what was offered and never written. */
void pipe_withdraw(Conduit *pipe);

/* A call such as splice can make its offer only afterwards. Readers wait for that. */
void pipe_begin_relay(Conduit *pipe);
void pipe_end_relay(Conduit *pipe);
void pipe_await_relay(Conduit *pipe, ULong length);
