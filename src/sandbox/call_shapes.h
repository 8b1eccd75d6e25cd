/* The names of calls and the types of their arguments, for rules that have no definition file. */
#pragma once

#include "sandbox/calls.h"

enum { I386_SOCKETCALL = 102, I386_IPC = 117 };

typedef struct { /* NOLINT(clang-analyzer-optin.performance.Padding): in reading order */
    const char *name;
    short numbers[ABI_COUNT];
    const char *types; /* see policy/call_definitions.h */
    bool waits;        /* the kernel proper may end it with ERESTARTSYS; see interrupts.c */
} CallShape;

extern const CallShape call_shapes[];
extern const size_t call_shapes_length;

/* NULL for a call that has no name. The first use must come before there are threads. */
const CallShape *call_shape_find(Abi abi, uint32_t number);
