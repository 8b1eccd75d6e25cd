/* Reading a file from start to end, whether or not it is compressed with gzip. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Unpacker Unpacker;

/* Takes over the descriptor. */
Unpacker *unpacker_new(int fd);
void unpacker_free(Unpacker *unpacker);

/* The bytes that come next, without taking them. There are none at the end, or after a fault. */
const uint8_t *unpacker_peek(Unpacker *unpacker, size_t *size);
void unpacker_skip(Unpacker *unpacker, size_t size);

/* Gives fewer bytes than were asked for only at the end, or at a fault. */
size_t unpacker_read(Unpacker *unpacker, void *buffer, size_t size);

/* How many bytes have been taken. */
uint64_t unpacker_offset(const Unpacker *unpacker);

/* Once there are no more bytes: why, or NULL if that is the file's proper end. */
const char *unpacker_fault(const Unpacker *unpacker);
