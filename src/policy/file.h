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

/* The absolute folder at which the relative paths of this file start. */
char *policy_file_base(const char *path);
