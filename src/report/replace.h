/* Writing a file so that a reader sees the old contents or the new, and never a part. */
#pragma once

#include <stdio.h>

#include "weir/weir.h"

typedef void ContentWriter(FILE *stream, const void *data);

/* Follows links, and keeps the mode of an earlier file. A FIFO or a device is written in place. */
bool replace_file(const char *path, ContentWriter *writer, const void *data, WeirError **error);

/* The same, but an earlier file stays unless keeps then says that what was written is of use. */
bool replace_file_if(const char *path, ContentWriter *writer, bool (*keeps)(const void *data),
                     const void *data, WeirError **error);

/* Whether replace_file could start. Leaves nothing behind. */
bool replace_check(const char *path, WeirError **error);
