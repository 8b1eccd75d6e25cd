/* A private folder in TMPDIR that is removed however the caller ends. */
#pragma once

#include <sys/types.h>

#include "weir/weir.h"

typedef struct {
    char *path; /* canonical */
    pid_t cleaner;
    int leash; /* the cleaner waits for this to be closed */
} Workplace;

/* It forks, so there must be only one thread. */
bool workplace_make(Workplace *workplace, WeirError **error);
void workplace_remove(Workplace *workplace);
