/* The ids that a run with a root of its own is shown in place of the caller's. They change no
 * right.
 */
#pragma once

#include "sandbox/call.h"
#include "sandbox/root_spec.h"

/* Before the filter is built. */
void persona_init(const Persona *persona);

/* With the lock. Returns whether there is no more to do for the call. */
bool persona_serve(Call *call, uint32_t number);

/* Shows a file of the caller's as the persona's. */
void persona_adopt(struct stat *status);
