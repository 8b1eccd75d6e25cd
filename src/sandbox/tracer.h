/* The ptrace side: births, execs, signals and deaths, and handing a thread over to a debugger. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/tree.h"

typedef struct {
    Tree *tree;
    int listener;
    GArray *handovers; /* ptrace calls that wait until weir has let go of their targets */
} Tracer;

/* Returns an errno. */
int tracer_seize(pid_t pid);

void tracer_init(Tracer *tracer, Tree *tree, int listener);
void tracer_clear(Tracer *tracer);

/* Deals with every stop and death that is waiting. False if the supervisor has no child left. */
bool tracer_drain(Tracer *tracer);

/* Answers a call of ptrace: at once, or when its target has no tracer any more. */
void tracer_hand_over(Tracer *tracer, const Call *call, uint64_t id);
