/* What reading a policy file and writing one share. */
#pragma once

#include "policy/policy.h"

enum { POLICY_FORMAT = 1 };

typedef struct {
    const char *name;
    unsigned rights;
} RightName;

/* A name comes before those of its parts. Ends with a NULL name. */
extern const RightName right_names[];
/* By WeirCallAction. Ends with NULL. */
extern const char *const call_action_names[];

/* The absolute folder at which the relative paths of this file start. */
char *policy_file_base(const char *path);

/* As weir_policy_load, for a file that has been read already. */
bool policy_load_bytes(WeirPolicy *policy, const char *path, GBytes *bytes, WeirError **error);
