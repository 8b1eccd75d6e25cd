/* Running a driver that is another program, by the benchmark's protocol. */
#pragma once

#include "cve/job.h"

/* Gives each side at least one run, unless the job was stopped. False if the driver misbehaved,
 * whatever its logs say. */
bool outside_run(Job *job, GPtrArray *runs[SIDES]);
