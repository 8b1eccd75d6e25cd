/* The items of a trace, one at a time, from either container. Nothing in the file is trusted. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef enum {
    ITEM_PACKETS, /* thread, bytes, size */
    ITEM_IMAGE,   /* address, size, and in bytes its path */
    ITEM_CODE,    /* address, bytes, size; a long one comes in parts */
    ITEM_BLOCK,   /* thread, address: all that the perf container has */
} ItemKind;

typedef struct {
    ItemKind kind;
    uint64_t thread;
    uint64_t address;
    uint8_t *bytes; /* until the next item */
    size_t size;
    uint64_t offset; /* of bytes, in the unpacked file */
    bool cut_short;  /* the packets end at damage, which is reported next */
} Item;

typedef struct ItemReader ItemReader;

/* Takes over the descriptor. path is for messages. */
ItemReader *item_reader_new(int fd, const char *path);
void item_reader_free(ItemReader *reader);

/* False at the end, or at damage. */
bool item_reader_next(ItemReader *reader, Item *item);

/* Ends the reading. Only the first damage is kept. Returns false. */
bool item_reader_fail(ItemReader *reader, uint64_t offset, const char *cause, ...)
    G_GNUC_PRINTF(3, 4);
/* NULL while there is none. */
const WeirError *item_reader_damage(const ItemReader *reader);
