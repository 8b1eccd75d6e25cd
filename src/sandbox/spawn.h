/* Starting the supervisor from the library. */
#pragma once

#include "sandbox/spec.h"

typedef struct {
    char *path;
    char *temporary; /* the command's private TMPDIR, or NULL */
    int socket;
    int pidfd; /* -1 once it has been reaped */
} Spawned;

char *spawn_find_supervisor(const WeirSpec *spec);

/* Starts the supervisor and sends it the spec. Call spawned_clear even if this fails. */
bool spawn_supervisor(const WeirSpec *spec, const EngineSpec *engine, Spawned *spawned,
                      WeirError **error);

/* Waits for the supervisor to end, and removes the TMPDIR. Unknown if the host has reaped it, or
 * ignores SIGCHLD. */
WeirExit spawned_reap(Spawned *spawned);

void spawned_clear(Spawned *spawned);
