/* Which calls a policy needs trapped. */
#pragma once

#include "sandbox/confinement.h"

void traps_choose(const Confinement *confinement);
