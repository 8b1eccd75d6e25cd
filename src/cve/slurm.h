/* Running units as the tasks of a Slurm job array, over a folder that all the machines share. */
#pragma once

#include "cve/pool.h"
#include "cve/unit.h"

typedef struct {
    const char *const *options; /* for sbatch; may be NULL */
    unsigned most_tasks;
} SlurmRequest;

enum { SLURM_TASKS = 1000, SLURM_ROUNDS = 3 };

/* Returns when every unit is done, or has an error because its tasks were lost each round. */
bool slurm_run(const Site *site, const GPtrArray *units, const SlurmRequest *request,
               Onlooker onlooker, WeirError **error);

/* What one task does. Its outcome is in the results. */
bool slurm_serve(const char *task_file, Site site, Say *say, WeirError **error);
