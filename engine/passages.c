/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "passages.h"

#include "hooks.h"
#include "inflows.h"
#include "outputs.h"
#include "pipes.h"
#include "shadow.h"
#include "sites.h"
#include "stores.h"

#define F_GETPIPE_SZ 1032
#define SO_SNDBUF 7
#define MOST_MESSAGES 1024U

/* A thread's transfer, from before the call until after it. */
typedef struct {
    bool active;
    Transfer transfer;
    Descriptor *from; /* NULL for the program's memory, like to */
    Descriptor *to;
    Turn *reading;
    Turn *writing;
    XArray *offers; /* to a pipe */
    Span offered;   /* in that pipe */
} Call;

static Call *calls;

static ULong size_of(const Descriptor *file)
{
    FileStatus status;

    return status_of_fd(file->fd, &status) ? status.size : 0;
}

/* The offsets in a file of the bytes that a call has just moved. */
static Span moved_in_file(const Descriptor *file, const End *end, ULong length)
{
    ULong after = end->offset + length;

    if (end->where == AT_POSITION)
        after = VG_(lseek)(file->fd, 0, VKI_SEEK_CUR);
    else if (end->where == AT_POINTER && program_can_read(end->offset, sizeof(ULong)))
        after = *(const ULong *)(Addr)end->offset;
    else if (end->where == AT_SHORT_POINTER && program_can_read(end->offset, sizeof(UInt)))
        after = *(const UInt *)(Addr)end->offset;
    /* Another thread may have closed the file, or rewound it. */
    if (after == NO_END || after < length)
        after = length;
    return (Span){after - length, after};
}

static Span advance(uint64_t *counter, ULong length, bool peeks)
{
    ULong start = __sync_fetch_and_add(counter, peeks ? 0 : length);

    return (Span){start, start + length};
}

static ULong room_in_pipe(const Descriptor *pipe, ULong length)
{
    return pipe->kind == OPEN_DATAGRAMS ? DATAGRAM_ROOM : length;
}

static Inflow inflow_of(const Call *call, ULong length)
{
    const Transfer *transfer = &call->transfer;
    Descriptor *from = call->from;
    Inflow inflow = {.from = from, .call = transfer->name, .conduit = pipe_behind(from)};

    if (from->kind == OPEN_FILE)
        return inflow_of_file(from, moved_in_file(from, &transfer->from, length).start,
                              transfer->name);
    if (from->spans)
        inflow.start = advance(&descriptor_stream(from)->read, length, transfer->peeks).start;
    if (inflow.conduit) {
        pipe_await_relay(inflow.conduit, length);
        inflow.at =
            advance(&inflow.conduit->read, room_in_pipe(from, length), transfer->peeks).start;
        conduit_catch_up(inflow.conduit, inflow.at);
    }
    return inflow;
}

static Span bytes_written(const Call *call, ULong length)
{
    End end = call->transfer.to;

    if (call->to->kind != OPEN_FILE)
        return advance(&descriptor_stream(call->to)->written, length, false);
    /* Linux appends even at a given offset. */
    if (end.where == AT_OFFSET && !end.never_appends &&
        (end.appends || flags_of_fd(call->to->fd) & VKI_O_APPEND))
        end.offset = size_of(call->to) - length;
    return moved_in_file(call->to, &end, length);
}

/* Whether anything needs the offsets of what is read. */
static bool follows_reads(Descriptor *from)
{
    return descriptor_is_source(from) || pipe_behind(from) || store_of(from);
}

static Destination destination_of(ThreadId thread, Descriptor *to)
{
    if (options.journal < 0)
        return (Destination){0};
    return (Destination){.site =
                             site_of_system_call(thread, is_socket(to) ? SINK_SEND : SINK_WRITE),
                         .target = descriptor_name(to)};
}

static void receive(const Call *call, const Message *message)
{
    Descriptor *from = call->from;
    /* With MSG_TRUNC, TCP throws the bytes away. */
    bool discards =
        call->transfer.truncates && from->kind == OPEN_CONNECTION && from->family != VKI_AF_UNIX;

    if (call->transfer.is_recv && shadow_awake && !discards)
        shadow_clear(call->transfer.memory, MIN(message->length, call->transfer.count));
    /* An empty datagram takes its room too. */
    if ((!message->length && from->kind != OPEN_DATAGRAMS) || !follows_reads(from))
        return;
    descriptor_address(from, message->address, message->address_length);

    Inflow inflow = inflow_of(call, message->length);
    SizeT left = discards ? 0 : message->length;
    for (UWord i = 0; i < message->part_count && left; i++) {
        SizeT length = MIN(message->parts[i].iov_len, left);

        inflow_taint(&inflow, (Addr)message->parts[i].iov_base, length);
        left -= length;
    }
}

static bool is_tainted(const Message *message)
{
    SizeT left = message->length;

    for (UWord i = 0; shadow_awake && left && i < message->part_count; i++) {
        SizeT length = MIN(message->parts[i].iov_len, left);

        if (!program_can_read((Addr)message->parts[i].iov_base, length))
            return false;
        if (!shadow_is_clean((Addr)message->parts[i].iov_base, length))
            return true;
        left -= length;
    }
    return false;
}

static void output_message(Destination destination, const Message *message, Span bytes)
{
    output_begin(destination);
    for (UWord i = 0; i < message->part_count && bytes.start < bytes.end; i++) {
        Addr start = (Addr)message->parts[i].iov_base;
        SizeT length = MIN(message->parts[i].iov_len, bytes.end - bytes.start);

        if (destination.offers && !program_can_read(start, length))
            break;
        output_memory(bytes.start, start, length);
        bytes.start += length;
    }
    output_end();
}

/* Counts bytes that a call has written, and says where their taint is to go. */
static Destination account_for(const Call *call, ULong length, Span *bytes)
{
    Conduit *store = store_of(call->to);
    Conduit *pipe = pipe_ahead(call->to);

    *bytes = bytes_written(call, length);
    if (store)
        conduit_clear(store, *bytes);
    if (!pipe)
        return (Destination){.conduit = store};

    ULong at = advance(&pipe->written, room_in_pipe(call->to, length), false).start;
    return (Destination){.conduit = pipe, .shift = at - bytes->start};
}

static void send(ThreadId thread, Call *call, const Message *message)
{
    Descriptor *to = call->to;
    bool tainted = options.journal >= 0 && is_tainted(message);
    Span bytes;

    if (!tainted && to->kind == OPEN_FILE && !store_of(to))
        return;
    descriptor_address(to, message->address, message->address_length);
    if (tainted)
        store_make(to);

    Destination passing = account_for(call, message->length, &bytes);
    if (!tainted)
        return;

    Destination destination = destination_of(thread, to);
    if (call->offers && call->offered.end - call->offered.start == message->length) {
        destination.shift = bytes.start - call->offered.start;
        output_confirm(call->offers, destination);
    } else {
        destination.conduit = store_of(to) ? passing.conduit : NULL;
        output_message(destination, message, bytes);
    }
}

/* Before the call, a message is as long as its parts. */
static bool next_message(const Transfer *transfer, UWord index, Message *message)
{
    UWord count = transfer->layout == IN_MESSAGES ? MIN(transfer->count, MOST_MESSAGES) : 1;

    if (!transfer_message(transfer, count, index, message))
        return false;
    message->length = 0;
    for (UWord i = 0; i < message->part_count; i++)
        message->length += MIN(message->parts[i].iov_len, PIECE_LENGTH - message->length);
    return true;
}

/* Of a large buffer, a call that does not block takes only a little. */
static ULong most_taken(const Descriptor *to)
{
    if (to->kind == OPEN_DATAGRAMS || !(flags_of_fd(to->fd) & VKI_O_NONBLOCK))
        return DATAGRAM_ROOM;
    if (to->kind == OPEN_PIPE)
        return (UInt)kernel_call(__NR_fcntl, to->fd, F_GETPIPE_SZ, 0, 0, 0);
    return 2ULL * socket_option(to->fd, SO_SNDBUF);
}

static void offer_to_pipe(Call *call, Conduit *pipe)
{
    ULong at = pipe->written;
    Message message;

    pipe_withdraw(pipe);
    if (!shadow_awake)
        return;
    call->offers = output_new_offers();
    for (UWord i = 0; next_message(&call->transfer, i, &message); i++) {
        ULong length = message.length > VKI_PAGE_SIZE ? MIN(message.length, most_taken(call->to))
                                                      : message.length;

        output_message((Destination){.conduit = pipe, .offers = call->offers}, &message,
                       (Span){at, at + length});
        if (call->transfer.layout != IN_MESSAGES)
            call->offered = (Span){at, at + length};
        at += room_in_pipe(call->to, message.length);
    }
}

/* Bytes that go from one descriptor to another without passing through the program. */
static void relay(ThreadId thread, const Call *call, ULong length)
{
    if (call->transfer.clones)
        length = call->transfer.count ?: size_of(call->from) - call->transfer.from.offset;
    if (!length)
        return;
    descriptor_address(call->from, 0, 0);
    descriptor_address(call->to, 0, 0);

    Inflow inflow = follows_reads(call->from) ? inflow_of(call, length) : (Inflow){0};
    if (call->from->spans || (inflow.conduit && inflow.conduit->latest))
        store_make(call->to);

    Span bytes;
    Destination passing = account_for(call, length, &bytes);
    if (!inflow.from)
        return;

    Destination destination = destination_of(thread, call->to);
    destination.conduit = passing.conduit;
    destination.shift = passing.shift;
    output_begin(destination);
    inflow_relay(&inflow, bytes.start, length);
    output_end();
}

static void drop_call(ThreadId thread, Call *call)
{
    if (!call->active)
        return;
    if (call->from && call->to && pipe_ahead(call->to) && call->writing)
        pipe_end_relay(pipe_ahead(call->to));
    turn_give_back(thread, call->reading);
    turn_give_back(thread, call->writing);
    if (call->offers)
        VG_(deleteXA)(call->offers);
    descriptor_release(call->from);
    descriptor_release(call->to);
    call->active = false;
}

/* A file that holds taint is read and written under one turn, so that its records keep in step. */
static Turn *take_turn_at_store(ThreadId thread, const Descriptor *file)
{
    return turn_take(thread, turn_for(file->key), true, LONG_WAIT_MS);
}

static Turn *take_reading_turn(ThreadId thread, const Call *call)
{
    Descriptor *from = call->from;

    if (store_of(from))
        return take_turn_at_store(thread, from);
    /* A thread that reads a stream may never return, so the others do not queue behind it. */
    if (call->transfer.from.where == AT_POSITION && descriptor_is_source(from))
        return turn_take(thread, turn_for(~from->key), from->kind == OPEN_FILE, SHORT_WAIT_MS);
    return pipe_behind(from) ? pipe_take_reading_turn(thread, pipe_behind(from)) : NULL;
}

static bool may_write_taint(const Call *call)
{
    Descriptor *from = call->from;
    Message message;

    if (from)
        return descriptor_is_source(from) || pipe_behind(from) || store_of(from);
    return shadow_awake && next_message(&call->transfer, 0, &message) && is_tainted(&message);
}

static Turn *take_writing_turn(ThreadId thread, const Call *call)
{
    Descriptor *to = call->to;

    if (pipe_ahead(to))
        return pipe_take_writing_turn(thread, to);
    /* Before the call, so that whoever reads the bytes finds that there is a record to wait for. */
    if (store_of(to) || (to->kind == OPEN_FILE && may_write_taint(call) && store_make(to)))
        return take_turn_at_store(thread, to);
    if (call->transfer.to.where == AT_POSITION && to->kind != OPEN_DATAGRAMS)
        return turn_take(thread, turn_for(to->key), true, SHORT_WAIT_MS);
    return NULL;
}

static void begin_transfer(ThreadId thread, Call *call)
{
    const Transfer *transfer = &call->transfer;

    call->active = true;
    call->reading = call->writing = NULL;
    call->offers = NULL;
    call->offered = (Span){0};
    call->from = transfer->from.fd == NO_FD ? NULL : descriptor_hold(transfer->from.fd);
    call->to = transfer->to.fd == NO_FD ? NULL : descriptor_hold(transfer->to.fd);
    if (!call->from != (transfer->from.fd == NO_FD) || !call->to != (transfer->to.fd == NO_FD) ||
        (!call->from && !call->to)) {
        drop_call(thread, call);
        return;
    }
    if (call->from)
        call->reading = take_reading_turn(thread, call);
    if (call->to)
        call->writing = take_writing_turn(thread, call);

    Conduit *pipe = call->writing ? pipe_ahead(call->to) : NULL;
    if (pipe && call->from)
        pipe_begin_relay(pipe);
    else if (pipe)
        offer_to_pipe(call, pipe);
}

static void end_transfer(ThreadId thread, Call *call, UWord result)
{
    Conduit *pipe = call->to ? pipe_ahead(call->to) : NULL;
    Message message;

    /* The file may have had its first taint during the call. */
    if (call->from && store_of(call->from) && call->reading != turn_for(call->from->key))
        turn_give_back(thread, take_turn_at_store(thread, call->from));
    if (call->from && call->to) {
        relay(thread, call, result);
        return;
    }
    for (UWord i = 0; transfer_message(&call->transfer, result, i, &message); i++) {
        if (call->from)
            receive(call, &message);
        else
            send(thread, call, &message);
    }
    if (pipe && !turn_give_back(thread, call->writing) && result && pipe->latest)
        pipe_admit_disorder();
}

const Transfer *passages_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    if (!calls)
        calls = VG_(calloc)("weir.calls", VG_N_THREADS, sizeof *calls);
    Call *call = &calls[thread];
    /* A call that a signal restarts never comes to its end. */
    drop_call(thread, call);

    if (!transfer_decode(number, arguments, &call->transfer))
        return NULL;
    begin_transfer(thread, call);
    return &call->transfer;
}

bool passages_after_call(ThreadId thread, SysRes result)
{
    Call *call = &calls[thread];

    if (!call->active)
        return false;
    if (!sr_isError(result))
        end_transfer(thread, call, sr_Res(result));
    drop_call(thread, call);
    return true;
}

bool traffic_cleans(ThreadId thread, Addr start)
{
    return calls && calls[thread].active && calls[thread].transfer.is_recv &&
           calls[thread].transfer.memory == start;
}
