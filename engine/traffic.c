/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Following taint into and out of the program at its system calls.
 */
#include "hooks.h"
#include "journal.h"
#include "mappings.h"
#include "options.h"
#include "outputs.h"
#include "sandboxes.h"
#include "shadow.h"
#include "sites.h"
#include "streams.h"
#include "transfers.h"

#define F_GETPIPE_SZ 1032

/* A thread's transfer, from before the call until after it. */
typedef struct {
    bool active;
    Transfer transfer;
    Descriptor *from; /* NULL for the program's memory, like to */
    Descriptor *to;
    Turn *turns[2];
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

static Span bytes_read(const Call *call, ULong length)
{
    if (call->from->kind == OPEN_FILE)
        return moved_in_file(call->from, &call->transfer.from, length);
    return advance(&descriptor_stream(call->from)->read, length, call->transfer.peeks);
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
    return descriptor_is_source(from) || pipe_of(from);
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
    if (!message->length || !follows_reads(from))
        return;
    descriptor_address(from, message->address, message->address_length);

    Span bytes = bytes_read(call, message->length);
    for (UWord i = 0; !discards && i < message->part_count && bytes.start < bytes.end; i++) {
        Addr start = (Addr)message->parts[i].iov_base;
        Span part = {bytes.start, MIN(bytes.start + message->parts[i].iov_len, bytes.end)};

        if (from->spans)
            descriptor_taint(from, part, start, call->transfer.name);
        else
            pipe_taint(from, part, start);
        bytes.start = part.end;
    }
}

static bool is_tainted(const Message *message)
{
    SizeT left = message->length;

    for (UWord i = 0; shadow_awake && left && i < message->part_count; i++) {
        SizeT length = MIN(message->parts[i].iov_len, left);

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

        if (destination.pipe && !program_can_read(start, length))
            break;
        output_memory(bytes.start, start, length);
        bytes.start += length;
    }
    output_end();
}

static void send(ThreadId thread, const Call *call, const Message *message)
{
    bool tainted = options.journal >= 0 && is_tainted(message);

    if (!tainted && call->to->kind == OPEN_FILE)
        return;
    descriptor_address(call->to, message->address, message->address_length);

    Span bytes = bytes_written(call, message->length);
    if (tainted)
        output_message(destination_of(thread, call->to), message, bytes);
}

static void offer_to_pipe(const Call *call, JournalStream *pipe)
{
    ULong most = PIECE_LENGTH;
    Message message;

    pipe_withdraw(pipe);
    if (!shadow_awake || !transfer_message(&call->transfer, 1, 0, &message))
        return;
    if (flags_of_fd(call->to->fd) & VKI_O_NONBLOCK)
        most = (UInt)kernel_call(__NR_fcntl, call->to->fd, F_GETPIPE_SZ, 0, 0, 0);
    output_message((Destination){.pipe = pipe}, &message,
                   (Span){pipe->written, pipe->written + most});
}

static void output_source(Descriptor *source, Span bytes, ULong to)
{
    for (Selection part = selection_of(source, bytes); selection_next(&part);) {
        input_take(part.input, part.bytes);
        while (part.bytes.start < part.bytes.end) {
            UInt bounds[2];
            Piece piece = {.start = to + (part.bytes.start - bytes.start),
                           .length = MIN(part.bytes.end - part.bytes.start, PIECE_LENGTH),
                           .bounds = bounds};

            if (options.origins) {
                bounds[0] = input_position(part.input, part.bytes, part.likely, &piece.length);
                bounds[1] = bounds[0] + piece.length;
                piece.flags = PIECE_COPY;
                piece.count = 1;
            }
            output_piece(&piece);
            part.bytes.start += piece.length;
        }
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

    Span from = follows_reads(call->from) ? bytes_read(call, length) : (Span){0};
    Span to = bytes_written(call, length);
    if (!follows_reads(call->from))
        return;

    Destination destination = destination_of(thread, call->to);
    destination.pipe = pipe_of(call->to);
    output_begin(destination);
    if (call->from->spans)
        output_source(call->from, from, to.start);
    else
        pipe_visit(call->from, from, to.start, output_piece);
    output_end();
}

static void drop_call(ThreadId thread, Call *call)
{
    if (!call->active)
        return;
    if (call->from && call->to && pipe_of(call->to))
        pipe_end_relay(pipe_of(call->to));
    turn_give_back(thread, call->turns[0]);
    turn_give_back(thread, call->turns[1]);
    descriptor_release(call->from);
    descriptor_release(call->to);
    call->active = false;
}

static void begin_transfer(ThreadId thread, Call *call)
{
    const Transfer *transfer = &call->transfer;

    call->active = true;
    call->turns[0] = call->turns[1] = NULL;
    call->from = transfer->from.fd == NO_FD ? NULL : descriptor_hold(transfer->from.fd);
    call->to = transfer->to.fd == NO_FD ? NULL : descriptor_hold(transfer->to.fd);
    if (!call->from != (transfer->from.fd == NO_FD) || !call->to != (transfer->to.fd == NO_FD) ||
        (!call->from && !call->to)) {
        drop_call(thread, call);
        return;
    }
    /* A thread that reads a stream may never return, so the others do not queue behind it. */
    if (call->from && transfer->from.where == AT_POSITION && descriptor_is_source(call->from))
        call->turns[0] = turn_take(thread, ~call->from->key, call->from->kind == OPEN_FILE);
    if (call->to && transfer->to.where == AT_POSITION && call->to->kind != OPEN_DATAGRAMS)
        call->turns[1] = turn_take(thread, call->to->key, true);

    JournalStream *pipe = call->to ? pipe_of(call->to) : NULL;
    if (pipe && call->from)
        pipe_begin_relay(pipe);
    else if (pipe)
        offer_to_pipe(call, pipe);
}

static void end_transfer(ThreadId thread, const Call *call, UWord result)
{
    Message message;

    if (call->from && pipe_of(call->from))
        pipe_await_relay(pipe_of(call->from), result);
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
}

static void executing(ThreadId thread, Addr path, Addr arguments)
{
    mappings_flush();
    output_string(thread, SINK_EXEC, path);
    for (const Addr *word = (const Addr *)arguments;
         shadow_awake && program_can_read((Addr)word, sizeof *word) && *word; word++) {
        if (*word != path)
            output_string(thread, SINK_EXEC, *word);
    }
}

static void submitted(Addr list, UWord count)
{
    static bool admitted_read;
    static bool admitted_write;

    for (UWord i = 0; i < count && program_can_read(list, (i + 1) * sizeof(Addr)); i++) {
        const struct vki_iocb *request = ((const struct vki_iocb *const *)list)[i];

        if (!program_can_read((Addr)request, sizeof *request))
            return;

        UInt operation = request->aio_lio_opcode;
        Descriptor *file = descriptor_hold(request->aio_fildes);
        if ((operation == VKI_IOCB_CMD_PREAD || operation == VKI_IOCB_CMD_PREADV) && file &&
            descriptor_is_source(file))
            admit_once(&admitted_read,
                       "A source was read with io_submit, which taint does not follow.");
        if ((operation == VKI_IOCB_CMD_PWRITE || operation == VKI_IOCB_CMD_PWRITEV) && shadow_awake)
            admit_once(&admitted_write,
                       "Output was written with io_submit, which taint does not follow.");
        descriptor_release(file);
    }
}

/* The calls that move bytes out of the engine's sight. */
static void admit_unfollowed(UInt number, const UWord *arguments, UWord result)
{
    static bool admitted_ring;
    static bool admitted_memory;

    if (number == __NR_io_submit)
        submitted(arguments[2], result);
    else if (number == __NR_io_uring_enter)
        admit_once(&admitted_ring, "The program used io_uring, which taint does not follow.");
    else if (number == __NR_process_vm_readv || number == __NR_process_vm_writev)
        admit_once(&admitted_memory,
                   "The program used process_vm_readv or process_vm_writev, which "
                   "taint does not follow.");
}

static void closed(Int fd)
{
    descriptors_forget(fd, fd);
    sandboxes_closed(fd);
}

static void track_descriptors(UInt number, const UWord *arguments)
{
    switch (number) {
    case __NR_dup2:
    case __NR_dup3:
        if ((Int)arguments[0] != (Int)arguments[1])
            closed(arguments[1]);
        break;
    case __NR_close_range:
        descriptors_forget(arguments[0], arguments[1]);
        break;
    case __NR_pipe:
    case __NR_pipe2:
        if (program_can_read(arguments[0], sizeof(Int)))
            pipes_made(*(const Int *)arguments[0]);
        break;
    }
}

void traffic_before_call(ThreadId thread, UInt number, UWord *raw_arguments)
{
    const UWord *arguments = raw_arguments;

    if (!calls)
        calls = VG_(calloc)("weir.calls", VG_N_THREADS, sizeof *calls);
    Call *call = &calls[thread];
    /* A call that a signal restarts never comes to traffic_after_call. */
    drop_call(thread, call);

    unwrap_socket_call(&number, &arguments);
    bool transfers = transfer_decode(number, arguments, &call->transfer);
    sandboxes_before_call(thread, number, transfers ? &call->transfer : NULL);
    if (transfers)
        begin_transfer(thread, call);
    else if (number == __NR_close)
        closed(arguments[0]);
    else if (number == __NR_execve)
        executing(thread, arguments[0], arguments[1]);
    else if (number == __NR_execveat)
        executing(thread, arguments[1], arguments[2]);
    else
        mappings_before_call(number, arguments);
}

bool traffic_cleans(ThreadId thread, Addr start)
{
    return calls && calls[thread].active && calls[thread].transfer.is_recv &&
           calls[thread].transfer.memory == start;
}

static void opened(ThreadId thread, Addr path, SysRes result)
{
    output_string(thread, SINK_PATH, path);
    if (!sr_isError(result))
        sandboxes_opened(thread, sr_Res(result));
}

void traffic_after_call(ThreadId thread, UInt number, UWord *raw_arguments, SysRes result)
{
    const UWord *arguments = raw_arguments;
    Call *call = &calls[thread];

    if (call->active) {
        if (!sr_isError(result))
            end_transfer(thread, call, sr_Res(result));
        drop_call(thread, call);
        return;
    }
    unwrap_socket_call(&number, &arguments);
    if (number == __NR_open || number == __NR_creat) {
        opened(thread, arguments[0], result);
    } else if (number == __NR_openat || number == OPENAT2) {
        opened(thread, arguments[1], result);
    } else if (number == __NR_connect) {
        descriptors_connected();
    } else if (!sr_isError(result)) {
        track_descriptors(number, arguments);
        mappings_after_call(thread, number, arguments, sr_Res(result));
        admit_unfollowed(number, arguments, sr_Res(result));
    }
}
