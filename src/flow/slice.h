/* Asking the solver for a goal, with only the conditions that share bytes with it. */
#pragma once

#include "flow/path.h"
#include "flow/solver.h"

/* Changes the path so that it meets the goal, if the solver finds a way. The rest is as for
 * solver_ask. */
Answer slice_solve(Path *path, Goal goal, Keep keep, Solver *solver, gint64 deadline,
                   const gint *stop);
