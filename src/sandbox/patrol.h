/* What the supervisor must look for now and then, because nothing would tell it. */
#pragma once

#include "sandbox/tree.h"

typedef struct {
    Tree *tree;
    gint64 next_check;  /* of the servers */
    gint64 next_survey; /* of the processes */
} Patrol;

/* The monotonic time at which patrol_run has work, or G_MAXINT64. */
gint64 patrol_due(const Patrol *patrol);

/* Returns a limit that the tree has passed. */
WeirLimit patrol_run(Patrol *patrol);
