/* A tree of canonical paths, in which each inherits rights from the one above it. */
#pragma once

#include "policy/policy.h"

typedef struct Scopes Scopes;

/* Each set of rights also holds, this much higher, those that are the user's to give. */
enum { ASKED_SHIFT = 20 };

static inline unsigned rights_asked(unsigned rights)
{
    unsigned asked = rights >> ASKED_SHIFT;

    return asked & WEIR_RIGHT_WRITE ? asked | RIGHT_WRITE_CONTENT : asked;
}

/* With those that the user may yet give. */
static inline unsigned rights_possible(unsigned rights)
{
    return rights | rights_asked(rights);
}

/* The rights at a path, and around it. */
typedef struct {
    unsigned own;
    unsigned handed_down; /* to the entries that have no rule */
    unsigned all_below;   /* what every path below has */
    unsigned any_below;   /* what some path below has */
    bool has_rule;        /* a rule that is no default names this very path */
} Standing;

Scopes *scopes_new(void);
void scopes_free(Scopes *scopes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scopes, scopes_free)

/* Copies the rule to a canonical path. Rules at one path merge, so their order never matters. */
void scopes_add(Scopes *scopes, const char *path, const Rule *rule);

/* After the last rule, and before any of the functions below. */
void scopes_seal(Scopes *scopes);

/* Costs the path's depth, whatever the number of rules. */
Standing scopes_look_up(const Scopes *scopes, const char *path);

/* The rule that gives or withholds one right at path; NULL if none grants it. Its path is
 * canonical. */
const Rule *scopes_explain(const Scopes *scopes, const char *path, unsigned right);

/* A rule below path that takes away some of rights, or NULL. */
const Rule *scopes_find_narrower(const Scopes *scopes, const char *path, unsigned rights);

typedef void ScopeVisitor(const char *path, Standing standing, unsigned inherited, void *data);

/* Visits each path that has a rule at or below it, parents first. */
void scopes_visit(const Scopes *scopes, ScopeVisitor *visit, void *data);
