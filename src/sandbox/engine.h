/* Running each program of a run under the engine. The kernel executes the program itself, so that
 * results, rights and the report are those of a run without it. Only then is the engine put in. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/tree.h"

typedef struct {
    const WeirSpec *spec;
    int files[ABI_COUNT];  /* or an errno negated */
    GHashTable *passed_on; /* the options that engines gave for later ones */
    size_t passed_on_bytes;
    pid_t first;        /* the first process that got it, or 0 */
    WeirError *failure; /* why the command could not be run under it */
} Engine;

/* NULL if the run has no engine. */
Engine *engine_new(const WeirSpec *spec, bool enforces);

/* At an exec stop, in this order. True if what was executed is the engine, as weir had arranged. */
bool engine_has_arrived(const Engine *engine, pid_t pid, const Process *process);
/* For the command's first program. False after setting the failure. */
bool engine_can_start(Engine *engine, pid_t pid);
/* Once the tree has noted the new program. One that cannot have the engine runs without it. */
bool engine_is_for(const Engine *engine, const Process *process, bool had_engine);
void engine_put_in(Engine *engine, const Tree *tree, const Task *task, bool is_first);

/* Whether an awaited program runs, or may yet. The run then goes on though the command has ended.
 */
bool engine_holds_run(const Engine *engine, const Tree *tree);

/* With the lock. instruction is the address of the call. */
bool engine_made_call(const Call *call, uint32_t number, uint64_t instruction);

/* Deals with a call that the engine made, unless it is to be judged like any other. With the lock,
 * which it gives up meanwhile. */
bool engine_serve(Engine *engine, Call *call, uint32_t number);
