/* Where the folders of an old run are in a new one. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct {
    char *from;
    char *to;
} Move;

/* Of Move: the working directory, and those above it that went along. */
GPtrArray *moves_find(const WeirReport *old, const WeirReport *new);
/* The paths are absolute. */
void moves_add(GPtrArray *moves, const char *from, const char *to);

/* By the most specific move. NULL if none applies; otherwise the caller frees it. */
char *moves_apply(const GPtrArray *moves, const char *path);

/* What is left of path below the nearest folder that holds cwd, as when a program searches
 * upwards: "" for such a folder itself, and NULL for what is in cwd. */
const char *moves_sought_name(const char *path, const char *cwd);
