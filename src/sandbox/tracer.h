/* The ptrace side: births, execs, signals and deaths, and handing a thread over to a debugger. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/engine.h"
#include "sandbox/tree.h"

typedef struct {
    Tree *tree;
    Confinement *confinement;
    Engine *engine; /* or NULL */
    int listener;
    GArray *handovers; /* ptrace calls that wait until weir has let go of their targets */
    bool holding;      /* tasks that stop are parked */
} Tracer;

/* Returns an errno. Memory and transfers cost a stop at each exit. */
int tracer_seize(pid_t pid, bool with_figures);

void tracer_init(Tracer *tracer, Tree *tree, Confinement *confinement, Engine *engine,
                 int listener);

/* Deals with the stops and deaths that are waiting, and lets go of the lock between them.
 * False if the supervisor has no child left. */
bool tracer_drain(Tracer *tracer);

void tracer_stop_holding(Tracer *tracer);

/* Queues a call of ptrace, for an answer once its target has no tracer any more. Only the main
 * thread is the tracer, so this is the one function here that a server may call. */
void tracer_hand_over(Tracer *tracer, const Call *call, uint64_t id);
void tracer_advance_handovers(Tracer *tracer);
