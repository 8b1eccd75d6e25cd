/* A thread's own log, from the side that writes it. */
#pragma once

#include "observer/records.h"

typedef union {
    ObserverRecord head;
    char bytes[OBSERVER_RECORD_BYTES];
    uint64_t words[OBSERVER_RECORD_BYTES / 8];
} Draft;

/* Adding the amount to the counter makes a record count. There is no counter if the log is full. */
typedef struct {
    const uint32_t *counter;
    uint32_t amount;
} Publication;

/* These end the draft: no name can be added afterwards. */

/* A recent record that differs from the draft in its type at most, or NULL. No name has changed
 * since it was last repeated. */
const ObserverRecord *log_find_alike(const ObserverLog *log, Draft *draft, uint32_t moves);

Publication log_append(ObserverLog *log, Draft *draft, uint32_t moves);
