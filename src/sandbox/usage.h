/* A process's own figures. rusage and /proc/PID/io would fold in the children that it reaped. */
#pragma once

#include "sandbox/task.h"

/* These two need the task's memory, so they come no later than its exit stop. */
void usage_sample_transfers(Task *task);
void usage_sample_memory(const Task *task);

/* Works until the process is reaped. */
void usage_sample_times(Process *process);

/* All three, for every thread. */
void usage_sample_all(Process *process);

void usage_add_transfers(WeirProcess *record, const Transfers *transfers);
