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

/* For a holder that may be blocked, and for one that is only slow. */
enum { SHORT_WAIT_MS = 100, LONG_WAIT_MS = 2000 };

Turn *turn_for(ULong key);

/* Under other_threads, they run meanwhile. Without it, they are not waited for. */
Turn *turn_take(ThreadId thread, Turn *turn, bool other_threads, UInt patience_ms);
/* False if it was seized meanwhile, or is NULL. */
bool turn_give_back(ThreadId thread, Turn *turn);

/* The steps of turn_take. */
typedef struct {
    Turn holder;
    UInt since;
} TurnWait;

bool turn_try(ThreadId thread, Turn *turn);
/* Takes it from a holder that has died, or has kept it too long. */
bool turn_seize(ThreadId thread, Turn *turn, TurnWait *wait, UInt patience_ms);
