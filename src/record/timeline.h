/* Calls as Chrome's trace-event JSON, which Perfetto opens. A trace has no clock, so each
 * instruction of a thread counts as a microsecond. */
#pragma once

#include <stdio.h>

#include "record/stacks.h"

typedef struct Timeline Timeline;

/* Shows as many levels as depth, or for 0 all of them. */
Timeline *timeline_new(FILE *stream, unsigned depth);
/* Ends the document. */
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

/* What stacks tells from now on is one more process. */
void timeline_add_process(Timeline *timeline, Stacks *stacks, const char *name);
