/* A run's processes, taken together by the program that they ran. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct {
    const char *name;
    size_t runs;
    double own_ms; /* wall time, without that spent only waiting for children */
} Program;

/* What a person would call it: "cc", rather than the file that the name leads to. */
const char *program_name(const WeirProcess *process);

/* Every Program, the slowest first. The report owns the names. */
GPtrArray *programs_by_time(const WeirReport *report);
