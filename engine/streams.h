/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Offsets that several threads and processes move.
 */
#pragma once

#include "core.h"
#include "records.h"

/* At the start of an image, and in the child of a fork. */
void streams_start(void);

/* The run's counters for a key, or NULL if the journal has no room for more. */
JournalStream *stream_for(ULong key);

/* Gives other processes a moment, and perhaps other threads. */
void streams_pause(bool other_threads);

/* Held over a call, a turn keeps the rest of the run from moving the same offset before the engine
 * has read it. Nobody waits long for one, since its holder may be blocked or dead. */
typedef uint64_t Turn;

/* Under other_threads, they run meanwhile. Without it, they are not waited for. */
Turn *turn_take(ThreadId thread, ULong key, bool other_threads);
void turn_give_back(ThreadId thread, Turn *turn);
