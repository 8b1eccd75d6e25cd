/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Offsets that several threads and processes move.
 */
#include "streams.h"

#include "journal.h"
#include "kernel.h"

#define PROBES 64

static UInt pid;

void streams_start(void)
{
    pid = VG_(getpid)();
}

JournalStream *stream_for(ULong key)
{
    key = key ?: 1;
    for (UInt i = 0; i < PROBES; i++) {
        JournalStream *stream = &journal->streams[(key + i) % JOURNAL_STREAMS];
        ULong owner = __sync_val_compare_and_swap(&stream->key, 0, key);

        if (!owner || owner == key)
            return stream;
    }
    return NULL;
}

void streams_pause(bool other_threads)
{
    kernel_call(__NR_nanosleep, (UWord) & (struct vki_timespec){.tv_nsec = 20000}, 0, 0, 0, 0);
    if (other_threads)
        VG_(vg_yield)();
}

static Turn token_of(ThreadId thread)
{
    return (Turn)pid << 32 | thread;
}

Turn *turn_for(ULong key)
{
    return &journal->turns[key % JOURNAL_TURNS];
}

bool turn_try(ThreadId thread, Turn *turn)
{
    Turn holder = __sync_val_compare_and_swap(turn, 0, token_of(thread));

    return !holder || holder == token_of(thread);
}

bool turn_seize(ThreadId thread, Turn *turn, TurnWait *wait, UInt patience_ms)
{
    Turn holder = __atomic_load_n(turn, __ATOMIC_RELAXED);
    UInt now = VG_(read_millisecond_timer)();

    if (holder != wait->holder)
        *wait = (TurnWait){holder, now};

    UInt waited = now - wait->since;
    return holder && waited >= SHORT_WAIT_MS &&
           (waited >= patience_ms || kernel_call(__NR_getpgid, holder >> 32, 0, 0, 0, 0) < 0) &&
           __sync_bool_compare_and_swap(turn, holder, token_of(thread));
}

Turn *turn_take(ThreadId thread, Turn *turn, bool other_threads, UInt patience_ms)
{
    for (TurnWait wait = {0};
         !turn_try(thread, turn) && !turn_seize(thread, turn, &wait, patience_ms);) {
        if (wait.holder >> 32 == pid && !other_threads)
            return NULL;
        streams_pause(other_threads);
    }
    return turn;
}

bool turn_give_back(ThreadId thread, Turn *turn)
{
    return turn && __sync_bool_compare_and_swap(turn, token_of(thread), 0);
}
