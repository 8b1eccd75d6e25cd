/* Starting the command under the filter and the tracer. */
#pragma once

#include "sandbox/confinement.h"

typedef struct {
    pid_t pid;
    int listener;
    int channel; /* on which the child says what went wrong */
} Launched;

/* On success the child is on its way to execve. Until that succeeds, it
 * shares the caller's descriptor table. */
bool launch(const WeirSpec *spec, const Confinement *confinement, Launched *launched,
            WeirError **error);

/* For a child that ended without having executed anything. False if that is why. */
bool launch_check_exec(const WeirSpec *spec, const Launched *launched, WeirError **error);
