/* A run's refusals as a person is told them: each once, and a flood by its folder. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* Both are printable. */
typedef struct {
    char *what; /* "cat: read .env" */
    char *why;  /* the rule that decided, and the flag that would allow it */
} Telling;

/* Of Telling, in order of first appearance. */
GPtrArray *refusals_tell(const WeirReport *report);

/* One line for each Telling, which begins with lead. */
void refusals_append_lines(GString *out, const WeirReport *report, const char *lead);
