/* Reporting that a call touches a path: the steps that every kind of call shares. */
#pragma once

#include "sandbox/call.h"

/* Resolves, and reports the links crossed. False if what was found has no name to report. */
bool touch_resolve(const Call *call, const Lookup *lookup, Resolved *resolved);

/* The call uses what is at the path. If nothing is, that is a probe. Pipes, sockets and devices
 * are left out. */
void touch_object(const Call *call, const Resolved *resolved, WeirAccessKind kind);

/* The call acts on the name, whatever is there. other_path may be NULL. */
void touch_name(const Call *call, const Resolved *resolved, WeirAccessKind kind,
                const char *other_path);
