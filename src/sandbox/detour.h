/* Making a process that has just executed a program execute the engine in its place. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "sandbox/calls.h"

/* What a thread at its exec stop is about to run. */
typedef struct {
    Abi abi;
    uint64_t entry;
} Start;

/* These are for the tracer, and return an errno. */
int detour_read_start(pid_t tid, Start *start);

/* Overwrites the code near the entry, which is about to be discarded. *code is where it begins. */
int detour_plant(pid_t tid, const Start *start, uint64_t *code);
