/* A rename writes both of its names, and both names of everything in a renamed directory. */
#pragma once

#include "sandbox/call.h"

/* An end that has no name is NULL. */
void rename_observe(const Call *call, const Resolved *source, const Resolved *destination);
