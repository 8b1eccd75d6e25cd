/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pipes.h"

#include "journal.h"

#define POLL_OUT 4

static Conduit *make_for(Int fd)
{
    Descriptor *descriptor = descriptor_hold(fd);
    Conduit *pipe = descriptor ? conduit_make(HOP_PIPE, descriptor->key) : NULL;

    descriptor_release(descriptor);
    return pipe;
}

static UInt number_of(const Conduit *pipe)
{
    return pipe - journal->conduits + 1;
}

void pipes_made(Int fd)
{
    make_for(fd);
}

void pipes_made_pair(Int one, Int other)
{
    Conduit *first = conduits_of_all_kinds() ? make_for(one) : NULL;
    Conduit *second = first ? make_for(other) : NULL;

    if (second) {
        first->twin = number_of(second);
        second->twin = number_of(first);
    }
}

/* -1 if the kernel will not say. */
static Int unread_in(Int fd)
{
    Int count = -1;

    kernel_call(__NR_ioctl, fd, VKI_FIONREAD, (UWord)&count, 0, 0);
    return count;
}

/* What was in a FIFO is lost with its last descriptor, and a process outside the run may have used
 * it meanwhile. Whoever first opens it again finds it empty and idle. */
void pipes_opened_fifo(ThreadId thread, Int fd)
{
    Conduit *pipe = make_for(fd);

    if (!pipe)
        return;
    pipe->is_named = true;
    if (turn_try(thread, &pipe->writing) && turn_try(thread, &pipe->reading) && !unread_in(fd))
        pipe->read = pipe->written = MAX(pipe->read, pipe->written);
    turn_give_back(thread, &pipe->reading);
    turn_give_back(thread, &pipe->writing);
}

Conduit *pipe_ahead(Descriptor *descriptor)
{
    if (descriptor->kind != OPEN_PIPE && descriptor->family != VKI_AF_UNIX)
        return NULL;
    if (!descriptor->conduit)
        descriptor->conduit = conduit_find(HOP_PIPE, descriptor->key);
    return descriptor->conduit;
}

Conduit *pipe_behind(Descriptor *descriptor)
{
    Conduit *own = pipe_ahead(descriptor);

    if (!own || descriptor->kind == OPEN_PIPE)
        return own;
    return own->twin ? &journal->conduits[(own->twin - 1) % JOURNAL_CONDUITS] : NULL;
}

Turn *pipe_take_reading_turn(ThreadId thread, Conduit *pipe)
{
    /* The holder may never return, so nobody waits long, and threads not at all. */
    return pipe->latest || pipe->is_named ? turn_take(thread, &pipe->reading, false, SHORT_WAIT_MS)
                                          : NULL;
}

/* Waits a moment for room. */
static bool is_full(Int fd)
{
    struct vki_pollfd room = {fd, POLL_OUT, 0};

    return kernel_call(__NR_poll, (UWord)&room, 1, 1, 0, 0) == 0;
}

static bool has_signal(ThreadId thread)
{
    vki_sigset_t pending = {0};
    vki_sigset_t blocked = {0};
    UWord heard = 0;

    kernel_call(__NR_rt_sigpending, (UWord)&pending, sizeof pending, 0, 0, 0);
    VG_(do_sys_sigprocmask)(thread, VKI_SIG_BLOCK, NULL, &blocked);
    for (UInt i = 0; i < COUNT_OF(pending.sig); i++)
        heard |= pending.sig[i] & ~blocked.sig[i];
    return heard;
}

void pipe_admit_disorder(void)
{
    static bool admitted;

    admit_once(&admitted, "Writers to one pipe or socket pair could not be put in order, so what "
                          "was read from it may have the wrong origins.");
}

/* A writer that died in mid-call has not counted what it wrote. */
static void recount(Conduit *pipe, const Descriptor *to)
{
    Int unread = to->kind == OPEN_PIPE ? unread_in(to->fd) : -1;

    if (unread >= 0)
        pipe->written = MAX(pipe->written, pipe->read + unread);
    else if (pipe->latest && to->kind != OPEN_DATAGRAMS)
        pipe_admit_disorder();
}

/* While the pipe is full, this writer would be blocked like the holder, and so waits for as long
 * as the kernel would have it. */
Turn *pipe_take_writing_turn(ThreadId thread, Descriptor *to)
{
    Conduit *pipe = pipe_ahead(to);

    for (TurnWait wait = {0}; !turn_try(thread, &pipe->writing); streams_pause(true)) {
        bool relays = pipe->relayed_from;

        if (is_full(to->fd)) {
            if (flags_of_fd(to->fd) & VKI_O_NONBLOCK || has_signal(thread))
                return NULL;
            wait = (TurnWait){0};
        } else if (turn_seize(thread, &pipe->writing, &wait,
                              relays ? SHORT_WAIT_MS : LONG_WAIT_MS)) {
            if (!relays)
                recount(pipe, to);
            break;
        }
    }
    return &pipe->writing;
}

void pipe_withdraw(Conduit *pipe)
{
    pipe_end_relay(pipe); /* which may be blocked, or have been killed */
    conduit_clear(pipe, (Span){pipe->written, NO_END});
}

void pipe_begin_relay(Conduit *pipe)
{
    pipe_withdraw(pipe);
    __atomic_store_n(&pipe->relayed_from, pipe->written + 1, __ATOMIC_RELEASE);
}

void pipe_end_relay(Conduit *pipe)
{
    __atomic_store_n(&pipe->relayed_from, 0, __ATOMIC_RELEASE);
}

void pipe_await_relay(Conduit *pipe, ULong length)
{
    for (UInt since = 0;
         __atomic_load_n(&pipe->relayed_from, __ATOMIC_ACQUIRE) - 1 < pipe->read + length;) {
        UInt now = VG_(read_millisecond_timer)() + 1;

        since = since ?: now;
        if (now - since >= LONG_WAIT_MS)
            pipe_end_relay(pipe);
        streams_pause(true);
    }
}
