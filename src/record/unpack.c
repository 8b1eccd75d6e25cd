/* zlib's gzread would drop the good bytes that come just before a fault. */
#include "record/unpack.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { CHUNK_BYTES = 64 * 1024, GZIP_ONLY = 16, GZIP_FIRST_BYTE = 0x1f };

struct Unpacker {
    int fd;
    bool compressed;
    bool in_member;
    z_stream stream;
    const uint8_t *ready;
    size_t ready_size;
    uint64_t offset;
    char *fault;
    uint8_t packed[CHUNK_BYTES];
    uint8_t unpacked[CHUNK_BYTES];
};

static bool fetch(Unpacker *self)
{
    ssize_t size = TEMP_FAILURE_RETRY(read(self->fd, self->packed, sizeof self->packed));

    if (size < 0)
        self->fault = g_strconcat("cannot read: ", g_strerror(errno), NULL);
    else if (size == 0 && self->in_member)
        self->fault = g_strdup("the file is cut short");
    self->stream.next_in = self->packed;
    self->stream.avail_in = MAX(size, 0);
    return size > 0;
}

Unpacker *unpacker_new(int fd)
{
    Unpacker *self = g_new0(Unpacker, 1);

    self->fd = fd;
    inflateInit2(&self->stream, MAX_WBITS + GZIP_ONLY);
    self->compressed = fetch(self) && self->packed[0] == GZIP_FIRST_BYTE;
    return self;
}

void unpacker_free(Unpacker *unpacker)
{
    inflateEnd(&unpacker->stream);
    close(unpacker->fd);
    g_free(unpacker->fault);
    g_free(unpacker);
}

static void inflate_more(Unpacker *self)
{
    z_stream *stream = &self->stream;

    stream->next_out = self->unpacked;
    stream->avail_out = sizeof self->unpacked;
    int status = inflate(stream, Z_NO_FLUSH);
    self->ready = self->unpacked;
    self->ready_size = sizeof self->unpacked - stream->avail_out;
    self->in_member = status != Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(stream);
    else if (status != Z_OK && status != Z_BUF_ERROR)
        self->fault = g_strconcat(
            "the gzip data is damaged: ", stream->msg ? stream->msg : zError(status), NULL);
}

const uint8_t *unpacker_peek(Unpacker *unpacker, size_t *size)
{
    z_stream *stream = &unpacker->stream;

    while (!unpacker->ready_size && !unpacker->fault) {
        bool holds_more = unpacker->in_member && !stream->avail_out;
        if (!stream->avail_in && !holds_more && !fetch(unpacker))
            break;
        if (unpacker->compressed) {
            inflate_more(unpacker);
        } else {
            unpacker->ready = stream->next_in;
            unpacker->ready_size = stream->avail_in;
            stream->avail_in = 0;
        }
    }
    *size = unpacker->ready_size;
    return unpacker->ready;
}

void unpacker_skip(Unpacker *unpacker, size_t size)
{
    unpacker->ready += size;
    unpacker->ready_size -= size;
    unpacker->offset += size;
}

size_t unpacker_read(Unpacker *unpacker, void *buffer, size_t size)
{
    size_t done = 0;

    while (done < size) {
        size_t ready = 0;
        const uint8_t *bytes = unpacker_peek(unpacker, &ready);
        if (!ready)
            break;
        ready = MIN(ready, size - done);
        memcpy((uint8_t *)buffer + done, bytes, ready);
        unpacker_skip(unpacker, ready);
        done += ready;
    }
    return done;
}

uint64_t unpacker_offset(const Unpacker *unpacker)
{
    return unpacker->offset;
}

const char *unpacker_fault(const Unpacker *unpacker)
{
    return unpacker->fault;
}
