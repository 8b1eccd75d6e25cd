#include "record/gzip_writer.h"

#include <fcntl.h>
#include <zlib.h>

#include "sandbox/descriptor.h"

enum { RAW_DEFLATE = -15, MEMORY_LEVEL = 8, FLUSH_BYTES = 16 };

static void append(GzipWriter *writer, const void *bytes, size_t size)
{
    static const uint8_t header[] = {0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3};
    AUTO_CLOSE int fd =
        store_open(writer->store, writer->name, O_WRONLY | (writer->size ? 0 : O_CREAT | O_EXCL));

    if (!writer->size) {
        store_write(writer->store, writer->name, fd, header, sizeof header, 0);
        writer->size = sizeof header;
    }
    if (writer->has_draft && ftruncate(fd, (off_t)writer->size) < 0)
        store_fail(writer->store, writer->name);
    writer->has_draft = false;
    store_write(writer->store, writer->name, fd, bytes, size, writer->size);
    writer->size += size;
}

void gzip_writer_add(GzipWriter *writer, const void *bytes, size_t size)
{
    z_stream stream = {.next_in = (Bytef *)bytes, .avail_in = size};
    if (writer->store->failure || !size)
        return;

    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, RAW_DEFLATE, MEMORY_LEVEL, Z_DEFAULT_STRATEGY);
    stream.avail_out = deflateBound(&stream, size) + FLUSH_BYTES;
    g_autofree uint8_t *packed = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_SYNC_FLUSH);
    append(writer, packed, stream.total_out);
    deflateEnd(&stream);
    writer->checksum = crc32(writer->checksum, bytes, size);
    writer->plain_size += size;
}

void gzip_writer_draft(GzipWriter *writer, const void *bytes, size_t size)
{
    GzipWriter with_draft = *writer;

    gzip_writer_add(&with_draft, bytes, size);
    writer->has_draft = true;
}

void gzip_writer_finish(GzipWriter *writer)
{
    struct __attribute__((packed)) {
        uint8_t last_block[2];
        uint32_t checksum;
        uint32_t plain_size;
    } trailer = {{3, 0}, writer->checksum, (uint32_t)writer->plain_size};

    append(writer, &trailer, sizeof trailer);
    g_clear_pointer(&writer->name, g_free);
}
