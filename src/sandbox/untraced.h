/* What stands in for ptrace, for a process that a debugger has or that asked not to be traced. */
#pragma once

#include "sandbox/task.h"

/* Opens its pidfd, and arranges that it dies when the supervisor does. False if it has gone. */
bool untraced_hold(Process *process);
void untraced_release(Process *process);

void untraced_kill(const Process *process);

/* How it ended, if the kernel still knows. */
WeirExit untraced_exit(const Process *process);
