/* Serving a run that has a root of its own. The resolver starts absolute paths there, and the
 * broker makes every call on what it finds. Only the caller can make an exec or a chdir, so those
 * are answered with a descriptor, on which the engine then makes the call. */
#pragma once

#include "sandbox/operands.h"

/* Before the filter is built. */
void root_init(const RootSpec *root);

/* With the lock. Deals with what only such a run traps, and returns whether it was that. */
bool root_serve(Call *call, uint32_t number);

/* For a call that the policy has not refused. Answers those that the broker does not make. */
void root_serve_path(Call *call, const Operands *operands, const Resolved *file);

/* Turns the kernel's name for a file into the caller's. root may be NULL. */
void root_shorten(const char *root, char *name);
