/* Spelling a file's name so that GNU Make and Ninja both take it as that file, and as no syntax. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether Make gives this relative name a meaning of its own, which its absolute path has not. */
bool make_name_is_reserved(const char *name);

typedef enum {
    MAKE_TARGET,
    MAKE_PREREQUISITE,
    MAKE_EMPTY_RULE, /* a prerequisite, as the target of a rule of its own */
} MakePlace;

/* Spells name for Make, and returns whether Ninja reads the same name. path is where the file is,
 * or NULL. */
bool make_name_append(GString *out, const char *name, const char *path, MakePlace place);
