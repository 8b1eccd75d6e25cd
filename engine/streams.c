/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Offsets that several threads and processes move.
 */
#include "streams.h"

#include "journal.h"
#include "kernel.h"

#define PROBES 64
#define PATIENCE_MS 100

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

Turn *turn_take(ThreadId thread, ULong key, bool other_threads)
{
    Turn *turn = &journal->turns[key % JOURNAL_TURNS];
    Turn mine = token_of(thread);
    Turn awaited = 0;
    UInt since = 0;

    for (Turn holder; (holder = __sync_val_compare_and_swap(turn, 0, mine)) && holder != mine;) {
        UInt now = VG_(read_millisecond_timer)();

        if (holder >> 32 == pid && !other_threads)
            return NULL;
        if (holder != awaited) {
            awaited = holder;
            since = now;
        }
        if (now - since >= PATIENCE_MS && __sync_bool_compare_and_swap(turn, holder, mine))
            break;
        streams_pause(other_threads);
    }
    return turn;
}

void turn_give_back(ThreadId thread, Turn *turn)
{
    if (turn)
        __sync_bool_compare_and_swap(turn, token_of(thread), 0);
}
