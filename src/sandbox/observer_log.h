/* Reading a thread's log. Any process of the tree can write anything there, at any moment. */
#pragma once

#include "observer/records.h"

/* Its paths are absolute and tidy. */
typedef struct {
    uint32_t number;
    uint32_t open_flags;
    unsigned type;
    uint64_t count;
    unsigned link_count;
    const char *links[OBSERVER_MOST_LINKS];
    const char *path;
} Sighting;

typedef void SightingHandler(const Sighting *sighting, void *data);

/* Hands over the records after *read, which it advances, and with_repeats also the calls that have
 * repeated earlier ones. False if it stopped at something that the observer cannot have written. */
bool observer_log_read(ObserverLog *log, uint32_t *read, bool with_repeats,
                       SightingHandler *handler, void *data);
