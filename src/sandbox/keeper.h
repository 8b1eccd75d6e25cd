/* Saving what a run starts from, before each call that could change it goes on. See kept.h. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/spec.h"

/* Does nothing unless the spec names a folder for it. */
bool keeper_init(const WeirSpec *spec, const Scopes *scopes, WeirError **error);
bool keeper_is_on(void);

/* Without the lock. resolved must not come from a glance. */
void keeper_see(const Call *call, const Lookup *lookup, const Resolved *resolved);

/* At the exec stop of the first program that runs under the engine. */
void keeper_see_start(const Task *task, const char *spelling);
