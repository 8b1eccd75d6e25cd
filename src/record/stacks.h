/* Following each thread's stack of calls through its steps. A trace has no stack pointer, so what
 * longjmp and exceptions unwind is inferred from where they land. */
#pragma once

#include "record/decoder.h"

typedef enum {
    ENTRY_FIRST, /* the thread was found in it */
    ENTRY_CALL,
    ENTRY_TAIL_CALL,
    ENTRY_SIGNAL,
    ENTRY_ASTRAY, /* there is no code there */
} EntryKind;

typedef struct {
    Function function;
    EntryKind entry;
    uint64_t thread;
    unsigned depth; /* from 0 */
    uint64_t time;  /* how many instructions the thread has run */
} CallEvent;

/* Each entry gets its leave, innermost first. leave may be NULL. */
typedef struct {
    void (*enter)(const CallEvent *event, void *data);
    void (*leave)(const CallEvent *event, void *data);
    void *data;
} CallListener;

typedef struct Stacks Stacks;

Stacks *stacks_new(const Decoder *decoder);
void stacks_free(Stacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stacks, stacks_free)

void stacks_listen(Stacks *stacks, CallListener listener);
void stacks_take(Stacks *stacks, const Step *step);
/* Leaves the calls that are still open. */
void stacks_finish(Stacks *stacks);
