/* Blocking in a caller's stead. A caller whose call has been received ignores signals until it is
 * answered, so weir must notice them, and give up as the kernel would. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "sandbox/call.h"

typedef struct {
    const Call *call;
    pthread_t thread;
    atomic_bool broken;
    GList link;
} Wait;

void wait_begin(Wait *wait, const Call *call);

/* Takes a system call's result, and returns it with an errno negated. */
long wait_end(Wait *wait, long result);

#define WAIT_FOR_CALLER(call, system_call)                                                         \
    ({                                                                                             \
        Wait wait_;                                                                                \
        long result_;                                                                              \
        wait_begin(&wait_, call);                                                                  \
        while ((result_ = (system_call)) < 0 && errno == EINTR && !wait_.broken)                   \
            continue;                                                                              \
        wait_end(&wait_, result_);                                                                 \
    })

/* For the main thread: breaks the waits whose callers have a signal, or have died. */
void waits_check(void);
