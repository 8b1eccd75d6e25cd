/* An exec also runs files that the kernel opens by itself: interpreters and the ELF loader. */
#pragma once

#include "sandbox/call.h"

/* Touches them all, and leaves in the call what will be running if it succeeds. */
void exec_touch(Call *call, const char *spelling, const Resolved *file);
