/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "branch_channel.h"

#include "journal.h"
#include "kernel.h"
#include "options.h"
#include "supervisor.h"

#define WRITE_LOCK 1 /* F_WRLCK */
#define NO_LOCK 2    /* F_UNLCK */
#define BELL_INTERVAL (RING_SIZE / 4)
/* Of 0.1 s each. The host frees a channel soon after its process has gone. */
#define PATIENCE 10

extern Int VG_(cl_exec_fd);

Switchboard *switchboard;

static Channel *channel;
static UChar *ring;
static UInt image;

static void *map_journal_at(ULong offset, SizeT size)
{
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(size, VKI_PROT_READ | VKI_PROT_WRITE,
                                                            options.journal, offset);

    if (sr_isError(mapped)) {
        VG_(fmsg)("out of memory: cannot map the recording's channel\n");
        VG_(exit)(STATUS_ENGINE_FAILED);
    }
    return (void *)sr_Res(mapped);
}

static void ring_bell(void)
{
    __atomic_add_fetch(&switchboard->bell, 1, __ATOMIC_SEQ_CST);
    own_call(__NR_futex, (UWord)&switchboard->bell, VKI_FUTEX_WAKE, 1, 0, 0, 0);
}

static void await_change(const UInt *futex, UInt seen)
{
    struct vki_timespec interval = {.tv_nsec = 100000000};

    own_call(__NR_futex, (UWord)futex, VKI_FUTEX_WAIT, seen, (UWord)&interval, 0, 0);
}

static bool set_lock(UInt number, Short type)
{
    struct vki_flock lock = {.l_type = type, .l_start = number, .l_len = 1};

    return own_call(__NR_fcntl, options.journal, VKI_F_SETLK, (UWord)&lock, 0, 0, 0) == 0;
}

/* The lock comes first, or the host would take a new channel for an abandoned one. */
static bool claim(UInt number)
{
    Channel *wanted = &switchboard->channels[number];

    if (wanted->image || !set_lock(number, WRITE_LOCK))
        return false;
    if (!__sync_bool_compare_and_swap(&wanted->image, 0, image)) {
        set_lock(number, NO_LOCK);
        return false;
    }
    channel = wanted;
    ring = map_journal_at(RINGS_OFFSET + (ULong)number * RING_SIZE, RING_SIZE);
    return true;
}

static bool claim_any(void)
{
    for (UInt round = 0; round < PATIENCE; round++) {
        for (UInt number = 0; number < MIN(switchboard->channel_count, CHANNEL_LIMIT); number++) {
            if (claim(number))
                return true;
        }
        await_change(&image, image);
    }
    return false;
}

void channel_open(UInt birth)
{
    BeginMessage begin = {VG_(getpid)(), 8 * VG_WORDSIZE, image, birth};

    if (!switchboard)
        switchboard = map_journal_at(JOURNAL_HEADER_SIZE, SEGMENT_UNIT);
    if (channel)
        VG_(am_munmap_valgrind)((Addr)ring, RING_SIZE);
    channel = NULL;
    image = __atomic_add_fetch(&switchboard->segment.image, 1, __ATOMIC_RELAXED);
    if (!claim_any()) {
        journal_note(NOTE_INCOMPLETE, 0, (Place){0},
                     "Too many processes ran at once, so some of them have no trace.");
        return;
    }

    static HChar *program;
    program = program ?: path_of_fd(VG_(cl_exec_fd));
    channel_send(MESSAGE_BEGIN, &begin, program, VG_(strlen)(program));
    /* So that the host meets every image before those that come from it. */
    channel_wait();
}

bool channel_is_main(void)
{
    return image == 1;
}

/* False if the channel is not this image's, as when the program has made it lose the lock. */
static bool await_room(UInt room)
{
    while (channel && channel->image == image) {
        UInt taken = __atomic_load_n(&channel->taken, __ATOMIC_ACQUIRE);
        if (channel->written - taken <= RING_SIZE - room)
            return true;
        __atomic_store_n(&channel->waiting, true, __ATOMIC_SEQ_CST);
        ring_bell();
        await_change(&channel->taken, taken);
    }
    return false;
}

/* VG_(memcpy) goes byte by byte unless both ends are aligned alike. */
static void copy(UChar *to, const UChar *from, SizeT size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static UInt put(UInt position, const UChar *bytes, SizeT size)
{
    UInt offset = position % RING_SIZE;
    SizeT first = MIN(size, RING_SIZE - offset);

    copy(ring + offset, bytes, first);
    copy(ring, bytes + first, size - first);
    return position + size;
}

void channel_send(MessageKind kind, const void *body, const void *data, SizeT data_size)
{
    MessageHeader header = {kind, data_size};
    UInt body_size = message_body_size(kind);

    if (!await_room(sizeof header + body_size + data_size))
        return;

    UInt start = channel->written;
    UInt end = put(start, (const UChar *)&header, sizeof header);
    end = put(put(end, body, body_size), data, data_size);
    __atomic_store_n(&channel->written, end, __ATOMIC_RELEASE);
    if (start / BELL_INTERVAL != end / BELL_INTERVAL)
        ring_bell();
}

void channel_wait(void)
{
    await_room(RING_SIZE);
}
