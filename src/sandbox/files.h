/* What each call on paths means: for the report, and for the policy. */
#pragma once

#include "sandbox/call.h"

void files_serve(Call *call);

/* For a call that only looks, whose path the observer has resolved. */
void files_touch_found(Call *call, uint64_t open_flags, const Resolved *file);
