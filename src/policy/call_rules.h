/* Adding rules on calls to a policy, and the patterns in them. */
#pragma once

#include "policy/policy.h"

/* Steps of the matcher, for one pattern on one line. */
#define CALL_MATCH_LIMIT 1000000

enum { LARGEST_ERRNO = 511 }; /* those above are the kernel's own, and would restart the call */

/* As weir_policy_add_call_rule. origin is printable, and is what a refusal gives as its rule; NULL
 * makes one from the pattern. The error names the pattern and its fault, and no file. */
bool policy_add_call_rule(WeirPolicy *policy, WeirCallAction action, int number,
                          const char *pattern, const char *origin, WeirError **error);

/* Matches only a whole line, as bytes, and fails with an error at CALL_MATCH_LIMIT. */
GRegex *call_pattern_compile(const char *pattern, GRegexCompileFlags flags, GError **error);

/* The pattern for this line alone, but with any pointers, which differ from call to call. */
char *call_pattern_of_line(const char *line);
