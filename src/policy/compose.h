/* Writing a policy as the text of a policy file. */
#pragma once

#include "policy/policy.h"

typedef struct {
    const char *base;     /* the folder of the file, canonical */
    const char *cwd;      /* canonical */
    guint first_remarked; /* from this rule on, an origin is written as a comment */
    const char *preamble; /* printable lines, for a comment at the top */
    bool is_resolved;     /* paths are written as they are, whatever links are in them now */
} Composition;

/* weir's own protections are left out. The caller frees the text. */
char *compose_policy(const WeirPolicy *policy, const Composition *composition);

/* One entry of "scopes", and one of "connect" or "listen". */
char *compose_scope(const Rule *rule, const Composition *composition);
char *compose_address(const char *address, const Composition *composition);
