/* The threads that wait on the listener. */
#pragma once

#include "sandbox/tracer.h"

bool servers_start(Tracer *tracer, WeirError **error);

/* For a server that is about to block: makes sure that another is listening. */
void servers_cover(void);

/* For the main thread, every few milliseconds while this is true: adds a server if all are stuck,
 * as on a file system that a process in the tree serves. */
bool servers_are_active(void);
void servers_check(void);
