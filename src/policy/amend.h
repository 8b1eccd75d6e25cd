/* Adding an answer of "always" to the text of a policy file, and changing nothing else in it. */
#pragma once

#include "policy/policy.h"

/* bytes are a valid policy, and so is the result. */
GBytes *amend_policy(const char *path, GBytes *bytes, const WeirQuestion *question,
                     WeirError **error);
