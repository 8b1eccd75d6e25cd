/* Which calls a policy needs trapped. */
#pragma once

#include "sandbox/confinement.h"

void traps_choose(const Confinement *confinement);

/* After that: makes the policy's call rules ready, and traps what they concern. */
bool traps_add_call_rules(Confinement *confinement, const WeirPolicy *policy, WeirError **error);
