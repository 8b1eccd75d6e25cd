/* The paths that a call names, copied out of the caller once. */
#pragma once

#include "sandbox/call.h"

enum { MOST_OPERANDS = 2 };

typedef struct {
    int count;
    Lookup lookups[MOST_OPERANDS];
    char paths[MOST_OPERANDS][PATH_MAX];
    char link_text[PATH_MAX];
    int open_flags;
} Operands;

/* False if the arguments are such that the kernel will look nothing up, or cannot be read. */
bool operands_read(const Call *call, Operands *operands);
