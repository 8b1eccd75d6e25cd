/* Keeping an answer of "always" in the policy file. */
#pragma once

#include "cli/asker.h"

/* *known is what the file should hold, and is kept up to date. Says in one line what it did, and
 * gives false if the answer holds for this run only. */
bool always_keep(const Asking *asking, GBytes **known, const WeirQuestion *question);
