/* Following a weak line through the patch. */
#pragma once

#include "cve/entry.h"

/* Where the line is after the patch, or what replaced it. */
typedef struct {
    const char *file; /* interned; NULL if the patch removed the file */
    GArray *lines;    /* of guint, ascending; empty if it removed the line */
} Trail;

/* Both checkouts must be there. NULL if the weak file is not in the first, or git failed. */
Trail *trail_follow(const Entry *entry, const Weakness *weakness);
void trail_free(Trail *trail);
bool trail_holds(const Trail *trail, const char *file, double line);
