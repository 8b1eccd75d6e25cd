/* A trapped call, while its thread waits for the answer. */
#pragma once

#include <errno.h>
#include <string.h>

#include "sandbox/calls.h"
#include "sandbox/recorder.h"
#include "sandbox/resolve.h"

typedef struct {
    const CallInfo *info;
    Abi abi;
    uint64_t arguments[CALL_ARGUMENTS];
    Task *task;
    View view;
    const Recorder *recorder;
    NextImage next; /* for an exec */
    bool may_block; /* narrowed from the table's word once the file is known */
} Call;

/* The argument that has this letter in the signature, and those after it; NULL if there is none. */
static inline const uint64_t *call_find(const Call *call, char letter)
{
    const char *found = strchr(call->info->signature, letter);

    return found ? &call->arguments[found - call->info->signature] : NULL;
}

/* Flags and descriptors are ints, of which the kernel reads the lower half. 0 if there is none. */
static inline int call_int(const Call *call, char letter)
{
    const uint64_t *argument = call_find(call, letter);

    return argument ? (int)*argument : 0;
}

/* Takes the result of memory.h's functions. The kernel will refuse a bad pointer by itself, but
 * memory that is closed to weir alone leaves a gap in the report. */
static inline bool call_could_read(const Call *call, int failure)
{
    if (failure == EPERM)
        record_hidden(call->recorder, call->task->process);
    return failure == 0;
}
