/* Signals between the host and the command, so that the pair acts as the command alone would. */
#pragma once

#include "sandbox/tracer.h"

typedef struct {
    Tracer *tracer;
    int signals; /* a signalfd */
    gint64 witnessed_at[NSIG];
    bool host_stopped;
} Relay;

/* Every signal must be blocked. */
bool relay_init(Relay *relay, Tracer *tracer, WeirError **error);

/* For when the signalfd is readable. */
void relay_read_signals(Relay *relay);

/* Sends the command a signal from the host, unless both had it from the same sender. */
void relay_forward(Relay *relay, int number);

/* Stops the host while the command is stopped, if the spec asks for that. */
void relay_mirror_stop(Relay *relay);
