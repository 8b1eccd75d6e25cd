/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the program's descriptors stand for.
 */
#include "descriptors.h"

#include "pipes.h"
#include "sources.h"
#include "streams.h"
#include "trace.h"

#define SO_DOMAIN 39
#define AF_ALG 38

static Descriptor **table;
static UInt table_size;
static UInt connects;

static void describe_socket(Descriptor *descriptor)
{
    bool is_stream = socket_option(descriptor->fd, VKI_SO_TYPE) == VKI_SOCK_STREAM;

    descriptor->kind = is_stream ? OPEN_CONNECTION : OPEN_DATAGRAMS;
    descriptor->family = socket_option(descriptor->fd, SO_DOMAIN);
    descriptor->talks_to_kernel =
        descriptor->family == VKI_AF_NETLINK || descriptor->family == AF_ALG;
}

static Descriptor *describe(Int fd)
{
    FileStatus status;

    if (!status_of_fd(fd, &status))
        return NULL;

    Descriptor *descriptor = VG_(malloc)("weir.descriptor", sizeof *descriptor);
    *descriptor = (Descriptor){
        .users = 1,
        .fd = fd,
        .kind = VKI_S_ISFIFO(status.mode) ? OPEN_PIPE : OPEN_DEVICE,
        .id = status.id,
        .key = key_of_file(status.id),
        .size = status.size,
    };
    if (VKI_S_ISSOCK(status.mode))
        describe_socket(descriptor);
    else if ((VKI_S_ISREG(status.mode) || VKI_S_ISBLK(status.mode)) &&
             (status.size || VG_(lseek)(fd, 0, VKI_SEEK_CUR) != -1))
        descriptor->kind = OPEN_FILE;
    return descriptor;
}

Descriptor *descriptor_hold(Int fd)
{
    Descriptor *descriptor = (UInt)fd < table_size ? table[fd] : NULL;

    if (!descriptor && !(descriptor = describe(fd)))
        return NULL;
    if ((UInt)fd >= table_size) {
        UInt size = 2 * fd + 16;

        table = VG_(realloc)("weir.descriptors", table, size * sizeof *table);
        VG_(memset)(table + table_size, 0, (size - table_size) * sizeof *table);
        table_size = size;
    }
    table[fd] = descriptor;
    descriptor->users++;
    return descriptor;
}

void descriptor_release(Descriptor *descriptor)
{
    if (!descriptor || --descriptor->users)
        return;
    if (descriptor->spans)
        VG_(deleteXA)(descriptor->spans);
    if (descriptor->conduit)
        conduit_rest(descriptor->kind == OPEN_FILE ? descriptor->conduit : pipe_behind(descriptor));
    VG_(free)(descriptor->path);
    VG_(free)(descriptor->peer);
    VG_(free)(descriptor);
}

void descriptors_forget(UInt first, UInt last)
{
    for (UInt fd = first; fd <= last && fd < table_size; fd++) {
        descriptor_release(table[fd]);
        table[fd] = NULL;
    }
}

void descriptors_connected(void)
{
    connects++;
}

bool descriptor_is_source(Descriptor *descriptor)
{
    if (!descriptor->selected)
        sources_select(descriptor);
    descriptor->selected = true;
    return descriptor->spans;
}

const HChar *descriptor_path(Descriptor *descriptor)
{
    if (!descriptor->path)
        descriptor->path = path_of_fd(descriptor->fd);
    return descriptor->path;
}

void descriptor_address(Descriptor *descriptor, Addr address, UInt length)
{
    SocketAddress *latest = &descriptor->address;

    if (descriptor->kind != OPEN_DATAGRAMS)
        return;
    if (length > ADDRESS_LIMIT || !program_can_read(address, length))
        length = 0;
    if (descriptor->connects == connects && latest->length == length &&
        !VG_(memcmp)(latest->bytes, (const void *)address, length))
        return;

    *latest = (SocketAddress){.length = length};
    VG_(memcpy)(latest->bytes, (const void *)address, length);
    VG_(free)(descriptor->peer);
    descriptor->peer = NULL;
    descriptor->stream = NULL;
    descriptor->connects = connects;
}

const HChar *descriptor_name(Descriptor *descriptor)
{
    if (!is_socket(descriptor))
        return descriptor_path(descriptor);
    if (!descriptor->peer)
        descriptor->peer = peer_name(descriptor->fd, &descriptor->address);
    return descriptor->peer;
}

JournalStream *descriptor_stream(Descriptor *descriptor)
{
    if (!descriptor->stream) {
        ULong key = descriptor->key;

        if (descriptor->kind == OPEN_DATAGRAMS && !descriptor->input)
            key = hash_mix(key, hash_text(descriptor_name(descriptor)));
        descriptor->stream = stream_for(key) ?: &descriptor->spare;
    }
    return descriptor->stream;
}

Selection selection_of(Descriptor *source, Span bytes)
{
    return (Selection){
        .input = source->input ?: input_named(descriptor_name(source)),
        .spans = source->spans,
        .within = bytes,
        .size = source->kind == OPEN_FILE && bytes.end <= source->size ? source->size : NO_END,
    };
}

bool selection_next(Selection *selection)
{
    while (selection->index < VG_(sizeXA)(selection->spans)) {
        const Span *span = VG_(indexXA)(selection->spans, selection->index++);

        selection->bytes.start = MAX(span->start, selection->within.start);
        selection->bytes.end = MIN(span->end, selection->within.end);
        selection->likely.start = span->start;
        selection->likely.end =
            selection->size == NO_END ? NO_END : MIN(span->end, selection->size);
        if (selection->bytes.start < selection->bytes.end)
            return true;
    }
    return false;
}

void descriptor_taint(Descriptor *source, Span bytes, Addr start, const HChar *call)
{
    for (Selection part = selection_of(source, bytes); selection_next(&part);) {
        Addr at = start + (part.bytes.start - bytes.start);

        input_taint(part.input, part.bytes, part.likely, at);
        trace_read(call, at, part.bytes.end - part.bytes.start, part.bytes.start);
    }
}
