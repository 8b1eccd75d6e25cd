/* A gzip file that is written in pieces. Each piece is compressed alone, so that any number of
 * files can be in the making without holding memory or a descriptor. */
#pragma once

#include "record/store.h"

typedef struct {
    Store *store;
    char *name;
    uint64_t plain_size;
    uint64_t size;
    uint32_t checksum;
    bool has_draft;
} GzipWriter;

void gzip_writer_add(GzipWriter *writer, const void *bytes, size_t size);
/* A piece that the next one, or the end, takes the place of. It may not be the first. */
void gzip_writer_draft(GzipWriter *writer, const void *bytes, size_t size);
/* Also frees the name. */
void gzip_writer_finish(GzipWriter *writer);
