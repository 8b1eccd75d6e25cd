/* Keeping the whole tree stopped while a question is on the terminal. It is done with ptrace, so
 * that no process sees a signal and none can wake itself. */
#pragma once

#include "sandbox/tracer.h"

typedef struct {
    Tracer *tracer;
    uint32_t question; /* 0 while the tree runs */
    bool announced;
} Hold;

void hold_begin(Hold *hold, uint32_t question);

/* Tells the host once all have stopped, and lets them go once the question is closed. */
void hold_advance(Hold *hold);
