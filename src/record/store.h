/* Writing the files of a recording, which only their owner may read. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* After the first failure, which it keeps, each function does nothing. */
typedef struct {
    const char *directory; /* that names start from */
    WeirError *failure;
} Store;

char *store_path(const Store *store, const char *name);
/* Notes errno. Returns false. */
bool store_fail(Store *store, const char *name);

/* Makes the folders above it too. Returns -1 after a failure. */
int store_open(Store *store, const char *name, int flags);
void store_write(Store *store, const char *name, int fd, const void *bytes, size_t size,
                 uint64_t offset);
void store_copy(Store *store, const char *name, int source);
void store_text(Store *store, const char *name, const GString *text);
void store_link(Store *store, const char *name, const char *target);
void store_move(Store *store, const char *name, const char *new_name);

/* The SHA-256 of what is left to read, in hexadecimal; NULL with errno set on failure. */
char *store_hash(int fd);
/* Moves a file into folder, under the SHA-256 of its content. Returns its new name, or NULL. */
char *store_by_hash(Store *store, const char *name, const char *folder);
