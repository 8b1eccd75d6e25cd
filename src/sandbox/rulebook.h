/* A policy's call rules, made ready: which calls they concern, and what they say of a line. */
#pragma once

#include "policy/policy.h"
#include "sandbox/calls.h"

typedef struct Rulebook Rulebook;

/* How calls are shown. */
typedef struct {
    GHashTable *definitions; /* of CallDefinition, or NULL for weir's own table */
    uint32_t string_length;
} Notation;

typedef struct {
    const CallRule *rule; /* the policy's default has no pattern */
    bool gave_up;         /* at this rule, whose pattern passed the match limit */
} Verdict;

/* False if they allow everything. */
bool rulebook_is_needed(const WeirPolicy *policy);

/* The policy must outlive it. */
Rulebook *rulebook_new(const WeirPolicy *policy, WeirError **error);
void rulebook_free(Rulebook *rulebook);

const Notation *rulebook_notation(const Rulebook *rulebook);

/* Whether a call with this number must be judged, since its line might not be allowed. */
bool rulebook_concerns(const Rulebook *rulebook, Abi abi, uint32_t number);

/* Safe from any thread. */
Verdict rulebook_judge(const Rulebook *rulebook, const char *line);
