/* Spelling a file's name so that GNU Make and Ninja both take it as that file, and as no syntax. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether Make gives this relative name a meaning of its own, which its absolute path has not. */
bool make_name_is_reserved(const char *name);

/* What cannot be spelled becomes the wildcard "?", which Make matches and Ninja does not. path is
 * where the file is. Returns whether Ninja can read the result. */
bool make_name_append_prerequisite(GString *out, const char *name, const char *path);
void make_name_append_target(GString *out, const char *name);
