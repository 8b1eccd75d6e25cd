/* Moving a stopped thread out of the observer, so that a handler, an unwinder or a debugger finds
 * it in libc, on its own stack, as it would bare. */
#pragma once

#include "observer/records.h"
#include "sandbox/task.h"

typedef enum {
    EVICTION_NEEDLESS,
    EVICTION_UNDONE,   /* it will make its call from libc, and be trapped */
    EVICTION_FINISHED, /* it has its result, and the call is published */
    EVICTION_FAILED,   /* its memory is closed to weir */
} Eviction;

Eviction observer_evict(const Task *task, ObserverLogs *logs);
