/* Meeting a goal without a solver, which most goals allow and which is many times quicker. */
#pragma once

#include "flow/path.h"
#include "flow/solver.h"

/* Changes the path so that it meets the goal, if it finds a way. It says ANSWER_NONE only when that
 * is certain. */
Answer steer_to_goal(Path *path, Goal goal, Keep keep);
/* Moves a node's value as far up or down as single bytes take it. False if it stays. */
bool steer_to_extreme(Path *path, uint32_t node, bool upwards, Keep keep);
/* Meets the goal by giving one node a value, as if that node were the input. */
bool steer_by_node(Path *path, Goal goal, uint32_t node);
