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
} GzipWriter;

void gzip_writer_add(GzipWriter *writer, const void *bytes, size_t size);
/* Also frees the name. */
void gzip_writer_finish(GzipWriter *writer);
