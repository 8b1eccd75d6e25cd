/* An exec also runs files that the kernel opens by itself: interpreters and the ELF loader. */
#pragma once

#include "sandbox/call.h"

/* Reports them all, and leaves in the task what it will be running if the call succeeds. */
void exec_observe(const Call *call, const char *spelling, const Resolved *file);
