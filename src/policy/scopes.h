/* A tree of paths in which each inherits bits from the one above it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Scopes Scopes;

enum { SCOPE_REPORT = 1 << 0 };

/* "/" inherits these bits. */
Scopes *scopes_new(unsigned inherited);
void scopes_free(Scopes *scopes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scopes, scopes_free)

/* At and below a canonical path, the bits are (inherited & keep) | grant. Rules at one path merge,
 * so their order never matters. */
void scopes_add(Scopes *scopes, const char *path, unsigned keep, unsigned grant);

/* Costs the path's depth, whatever the number of rules. */
unsigned scopes_look_up(const Scopes *scopes, const char *path);
