/* A run's policy, made ready to apply. */
#pragma once

#include "sandbox/floor.h"
#include "sandbox/network.h"
#include "sandbox/rulebook.h"
#include "sandbox/spec.h"

typedef struct {
    Scopes *scopes; /* in a watched run, they say only what is reported */
    bool judges;    /* there is a policy */
    bool enforces;  /* and this is no audit */
    bool quiet;
    bool traps_execs;
    bool has_secrets;
    Network network;
    Rulebook *rulebook; /* NULL unless call rules could refuse something */

    /* These are false unless it enforces. */
    Floor floor;
    bool privileged;
    bool hides;          /* some path may not even be probed */
    bool limits_changes; /* some path's attributes may not be changed */
    bool brokers_network;
    GPtrArray *other_procs; /* where else a procfs is mounted */
} Confinement;

/* In the run's directory, before the filter is built and while there is one thread. */
bool confinement_init(Confinement *confinement, const WeirSpec *spec, WeirError **error);

/* In the command's process. Returns an errno. */
int confinement_enter(const Confinement *confinement);

/* Whether a canonical path in /proc is closed to the tree, though the broker could open it. */
bool confinement_shields(const Confinement *confinement, const char *path, pid_t caller);
