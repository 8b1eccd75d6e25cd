/* A policy's rules and the defaults, applied to this machine's file system as it is now. */
#pragma once

#include "policy/scopes.h"

/* What the defaults depend on, besides the caller's directory and standard streams. */
typedef struct {
    char **environment;
    const char *program;   /* the command's name, or NULL */
    const char *temporary; /* the private TMPDIR, or NULL */
    bool asks_allowed;     /* as if every question were answered with yes */
} Surroundings;

/* Not yet sealed, so that the caller can add rules. */
Scopes *rights_compile(const WeirPolicy *policy, const Surroundings *surroundings);

/* Adds a rule at the canonical form of its path. One that takes rights away also takes them from a
 * link that the path ends in, and keeps every link on the way from being changed. */
void rights_add_rule(Scopes *scopes, const Rule *rule);

/* Sealed scopes that give a right just where a secret is. tops gets their canonical paths, unless
 * it is NULL. */
Scopes *rights_of_secrets(const WeirPolicy *policy, GPtrArray *tops);

/* The user's homes, canonical. */
GStrv rights_find_homes(char **environment);

/* Refuses a grant that leads through a link which the tree itself can change: an earlier run could
 * have planted it. Also refuses a rule that /proc/self would make a dead letter. scopes is sealed.
 */
bool rights_check(const Scopes *scopes, const WeirPolicy *policy, WeirError **error);

/* Whether a canonical path is the user's home, or above it. */
bool rights_holds_home(const char *path, char **environment);

/* Why a right is withheld at a canonical path, and the flag that would give it, or NULL. wanted is
 * the path for that flag. Both are printable, and the caller frees them. */
char *rights_reason(const Scopes *scopes, const char *path, unsigned right);
char *rights_remedy(const Scopes *scopes, const char *path, unsigned right, const char *wanted);
