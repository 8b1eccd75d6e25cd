/* Which calls the observer may make without a trap: those that only look. */
#pragma once

#include "observer/records.h"
#include "sandbox/calls.h"

/* Of an x86-64 call. Its kind is SHAPE_NONE if the observer leaves the call alone. */
ObserverShape observer_shape(uint32_t number);

/* Has the filter honour OBSERVER_PASS, and trap the calls after which the observer must stop.
 * The observer's glance is an openat2, whose flags the filter cannot see. */
void observer_calls_admit(bool with_glance);

/* When a call that shows the pass is trapped all the same. NULL if the pass counts for nothing. */
const TrapCondition *observer_trap_despite_pass(Abi abi, uint32_t number);
