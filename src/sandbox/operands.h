/* The paths that a call names, copied out of the caller once. */
#pragma once

#include <linux/openat2.h>

#include "sandbox/call.h"

enum { MOST_OPERANDS = 2 };

typedef struct {
    int count;
    Lookup lookups[MOST_OPERANDS];
    char paths[MOST_OPERANDS][PATH_MAX];
    char link_text[PATH_MAX];
    struct open_how how; /* for any open, as openat2 would take it */
} Operands;

/* Returns 0, or the negated errno with which the kernel would fail before any look-up. how is
 * filled in first. */
int operands_read(const Call *call, Operands *operands);
