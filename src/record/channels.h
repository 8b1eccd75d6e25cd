/* The host's end of the engines' channels, which a thread drains; see engine/records.h. */
#pragma once

#include "engine/records.h"
#include "instrument/journal.h"

typedef struct Channels Channels;

/* A copy, which the program cannot change. data is followed by a NUL. */
typedef struct {
    uint32_t image;
    MessageKind kind;
    MessageBody body;
    const uint8_t *data;
    size_t size;
} Message;

/* The thread calls these. */
typedef struct {
    /* Returns false for one that makes no sense. The rest of that image's are then dropped. */
    bool (*take)(const Message *message, void *data);
    void (*tick)(uint32_t image, void *data);
    void (*close)(uint32_t image, bool is_damaged, void *data);
    void *data;
} ChannelHandler;

/* Before any engine starts. */
Channels *channels_open(const Journal *journal, ChannelHandler handler, WeirError **error);
/* Once the processes have ended: takes what is left, closes every image, and frees channels. */
void channels_close(Channels *channels);
