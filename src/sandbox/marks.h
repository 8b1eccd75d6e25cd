/* Which files are secrets. A mark is on a path and all below it, and also on each file found there,
 * so that it holds under any other name. */
#pragma once

#include "policy/policy.h"
#include "sandbox/resolve.h"

/* Looks through each secret of the policy. */
bool marks_init(const WeirPolicy *policy, WeirError **error);

bool marks_cover_file(const Resolved *file);
/* path may be NULL. */
bool marks_cover_descriptor(int fd, const char *path);

/* Before a path gets another name: marks what has appeared at or below it since the start. */
void marks_follow(const Resolved *file);
