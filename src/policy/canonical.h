/* The canonical form of a path in a rule, which need not exist. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A relative path starts at the caller's directory. The path of each link crossed, the last
 * component included, is added to links unless that is NULL. */
char *canonical_path(const char *path, GPtrArray *links);

/* The same for an absolute path, if the folder root stood in for "/". The result starts with it. */
char *canonical_path_in(const char *root, const char *path);

/* Whether a canonical path is folder, or below it. */
bool canonical_is_within(const char *path, const char *folder);
