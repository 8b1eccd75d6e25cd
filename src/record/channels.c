#include "record/channels.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "report/error.h"

/* How soon the end of an image is noticed, and a quiet one's messages. */
enum { TICK_MS = 50 };

/* What the host relies on, since the program can write to the shared copy. */
typedef struct {
    uint32_t image;
    uint32_t taken;
    bool is_damaged;
} Progress;

struct Channels {
    int journal;
    ChannelHandler handler;
    Switchboard *shared; /* the rings follow */
    size_t size;
    uint32_t count;
    GThread *thread;
    atomic_bool is_closing;
    Progress progress[CHANNEL_LIMIT];
    uint8_t data[MESSAGE_DATA_LIMIT + 1];
};

static void wake(uint32_t *futex)
{
    syscall(SYS_futex, futex, FUTEX_WAKE, 1, NULL, NULL, 0);
}

static uint8_t *ring_of(const Channels *self, uint32_t number)
{
    return (uint8_t *)self->shared + SEGMENT_UNIT + (size_t)number * RING_SIZE;
}

static uint32_t copy_out(const uint8_t *ring, uint32_t position, void *copy, size_t size)
{
    size_t offset = position % RING_SIZE;
    size_t first = MIN(size, RING_SIZE - offset);

    memcpy(mempcpy(copy, ring + offset, first), ring, size - first);
    return position + size;
}

static bool take_message(Channels *self, uint32_t number, uint32_t written)
{
    Progress *progress = &self->progress[number];
    const uint8_t *ring = ring_of(self, number);
    MessageHeader header;

    uint32_t position = copy_out(ring, progress->taken, &header, sizeof header);
    uint32_t body_size = message_body_size(header.kind);
    if (header.kind > MESSAGE_END || header.data_size > MESSAGE_DATA_LIMIT ||
        sizeof header + body_size + header.data_size > written - progress->taken)
        return false;

    Message message = {progress->image, header.kind, .data = self->data, .size = header.data_size};
    position = copy_out(ring, position, &message.body, body_size);
    progress->taken = copy_out(ring, position, self->data, message.size);
    self->data[message.size] = '\0';
    return self->handler.take(&message, self->handler.data);
}

static void drain(Channels *self, uint32_t number)
{
    Channel *channel = &self->shared->channels[number];
    Progress *progress = &self->progress[number];
    uint32_t written = __atomic_load_n(&channel->written, __ATOMIC_ACQUIRE);

    progress->is_damaged |= written - progress->taken > RING_SIZE;
    while (progress->taken != written && !progress->is_damaged) {
        progress->is_damaged = !take_message(self, number, written);
        __atomic_store_n(&channel->taken, progress->taken, __ATOMIC_RELEASE);
    }
    progress->taken = written;
    __atomic_store_n(&channel->taken, written, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&channel->waiting, false, __ATOMIC_SEQ_CST))
        wake(&channel->taken);
}

static bool is_abandoned(const Channels *self, uint32_t number)
{
    struct flock lock = {.l_type = F_WRLCK, .l_start = number, .l_len = 1};

    return fcntl(self->journal, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static void release(Channels *self, uint32_t number)
{
    Channel *channel = &self->shared->channels[number];
    Progress *progress = &self->progress[number];

    self->handler.close(progress->image, progress->is_damaged, self->handler.data);
    *progress = (Progress){0};
    madvise(ring_of(self, number), RING_SIZE, MADV_REMOVE);
    channel->written = channel->taken = 0;
    __atomic_store_n(&channel->image, 0, __ATOMIC_RELEASE);
}

static void serve_all(Channels *self, bool has_ticked, bool is_last)
{
    for (uint32_t number = 0; number < self->count; number++) {
        Progress *progress = &self->progress[number];
        if (!progress->image)
            progress->image =
                __atomic_load_n(&self->shared->channels[number].image, __ATOMIC_ACQUIRE);
        if (!progress->image)
            continue;

        bool has_ended = is_last || (has_ticked && is_abandoned(self, number));
        drain(self, number);
        if (has_ended)
            release(self, number);
        else if (has_ticked)
            self->handler.tick(progress->image, self->handler.data);
    }
}

static void *serve(void *data)
{
    static const struct timespec tick = {.tv_nsec = TICK_MS * 1000000L};
    Channels *self = data;
    gint64 next_tick = 0;

    for (;;) {
        uint32_t bell = __atomic_load_n(&self->shared->bell, __ATOMIC_SEQ_CST);
        bool is_last = self->is_closing;
        bool has_ticked = g_get_monotonic_time() >= next_tick;
        serve_all(self, has_ticked, is_last);
        if (is_last)
            return NULL;
        if (has_ticked)
            next_tick = g_get_monotonic_time() + TICK_MS * G_TIME_SPAN_MILLISECOND;
        syscall(SYS_futex, &self->shared->bell, FUTEX_WAIT, bell, &tick, NULL, 0);
    }
}

/* The signals that weir passes on are for the main thread to read. */
static GThread *start_thread(Channels *self, WeirError **error)
{
    sigset_t all;
    sigset_t before;
    g_autoptr(GError) failure = NULL;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    GThread *thread = g_thread_try_new("weir-record", serve, self, &failure);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!thread)
        error_set(error, WEIR_STEP_SET_UP, NULL, 0, "cannot start a thread: %s", failure->message);
    return thread;
}

Channels *channels_open(const Journal *journal, ChannelHandler handler, WeirError **error)
{
    g_autofree Channels *self = g_new0(Channels, 1);
    struct stat status;

    self->journal = journal_descriptor(journal);
    self->handler = handler;
    /* One ring's worth is left for the journal's own records. */
    if (fstat(self->journal, &status) < 0 || status.st_size < RINGS_OFFSET + 2 * RING_SIZE) {
        error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                  "the limit on file size (ulimit -f) leaves no room to record");
        return NULL;
    }
    self->count = MIN((status.st_size - RINGS_OFFSET) / RING_SIZE - 1, CHANNEL_LIMIT);
    self->size = SEGMENT_UNIT + (size_t)self->count * RING_SIZE;

    uint64_t claimed = self->size;
    if (pwrite(self->journal, &claimed, sizeof claimed, offsetof(JournalHeader, claimed)) < 0 ||
        (self->shared = mmap(NULL, self->size, PROT_READ | PROT_WRITE, MAP_SHARED, self->journal,
                             JOURNAL_HEADER_SIZE)) == MAP_FAILED) {
        error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot map the engine's channels");
        return NULL;
    }
    self->shared->segment = (JournalSegment){.size = self->size, .used = sizeof(JournalSegment)};
    self->shared->channel_count = self->count;
    self->thread = start_thread(self, error);
    if (self->thread)
        return g_steal_pointer(&self);
    munmap(self->shared, self->size);
    return NULL;
}

void channels_close(Channels *channels)
{
    channels->is_closing = true;
    __atomic_add_fetch(&channels->shared->bell, 1, __ATOMIC_SEQ_CST);
    wake(&channels->shared->bell);
    g_thread_join(channels->thread);
    munmap(channels->shared, channels->size);
    g_free(channels);
}
