/* What each path was to a run, taking all of its accesses together. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef enum {
    ROLE_NONE,      /* only looked at, or a device, a FIFO or a socket */
    ROLE_WRITTEN,   /* made or altered, and still there */
    ROLE_REMOVED,   /* there before the run, and removed or renamed by it */
    ROLE_TEMPORARY, /* made, and gone again */
    ROLE_INPUT,     /* a file or link that was read or executed, and not changed */
    ROLE_LISTED,    /* a directory that was listed, and not changed */
    ROLE_UNCHANGED, /* opened for writing, to no effect */
    ROLE_ABSENT,    /* looked for, and never there */
    ROLE_DENIED,    /* the policy refused an access, and nothing was read or changed */
    ROLE_COUNT,
} PathRole;

typedef struct {
    GPtrArray *paths; /* distinct, in order of first appearance; the report owns the strings */
    GHashTable *facts;
} Footprint;

Footprint *footprint_new(const WeirReport *report);
void footprint_free(Footprint *footprint);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Footprint, footprint_free)

PathRole footprint_role(const Footprint *footprint, const char *path);
WeirFileType footprint_type(const Footprint *footprint, const char *path);
bool footprint_changed(const Footprint *footprint, const char *path);

/* Maps each name that a file was renamed from, and that is gone, to where the file ended up. */
GHashTable *footprint_final_names(const WeirReport *report);

/* Under --audit, so does what the policy refuses. */
bool access_went_ahead(const WeirReport *report, const WeirAccess *access);
bool access_removes_name(const WeirAccess *access);

/* Below /proc/PID, which comes and goes with the process. */
bool path_is_of_process(const char *path);
/* Whether path is one of a NULL-terminated list of folders, or below one. */
bool path_within_any(const char *path, const char *const *folders);
/* The end of path if it is below folder, "." if it is folder, and otherwise path itself. */
const char *path_relative(const char *path, const char *folder);
/* What follows the last slash. */
const char *path_last_name(const char *path);
