/* The directory that a recording goes into. One that is there already stays until the new one is
 * complete, and anything else is refused. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "weir/weir.h"

typedef struct {
    char *path;     /* absolute */
    char *building; /* where to write meanwhile: that, or a folder in it */
    int lock;
    bool is_new;
} Destination;

/* Makes the directory, and gives it to that user and group unless they are -1. */
bool destination_claim(Destination *destination, const char *path, uid_t user, gid_t group,
                       WeirError **error);
/* As the user who will write. */
bool destination_begin(Destination *destination, WeirError **error);

bool destination_commit(const Destination *destination, WeirError **error);
/* Leaves things as they were before the claim. */
void destination_abandon(const Destination *destination);
bool destination_replaces(const Destination *destination);

void destination_clear(Destination *destination);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Destination, destination_clear)
