/* A fault that the engine saw in a run. */
#pragma once

#include <glib.h>

#include "engine/records.h"
#include "weir/weir.h"

/* As symbols_frames takes it. An outer frame is at its call instruction. */
typedef struct {
    const char *module; /* interned; NULL for generated code */
    uint64_t offset;
    bool runtime; /* in the C or C++ library or the loader, and not the program's own code */
} StackFrame;

typedef struct {
    StackFrame frames[TRAIL_DEPTH]; /* innermost first */
    size_t count;
} CodeStack;

/* It holds no memory of its own, so it can be copied. */
typedef struct {
    FaultRule rule;
    guint key;         /* equal for the same rule at the same calls of the program's own */
    uint64_t distance; /* as in a FaultAccount */
    char detail[256];  /* printable: "write of 1 byte, 0 bytes after the 16-byte heap block" */
    CodeStack stack;
    CodeStack allocated; /* these two may be empty */
    CodeStack freed;

    /* From RUN_EXPLAIN. The input behind the address, size, divisor, target or text; where that is
     * clean, the input behind the last check. */
    WeirRange origins[FAULT_RANGES];
    size_t origin_count;
    bool has_check; /* the last branch in the program's own code that those bytes steered */
    StackFrame check;
} Fault;

/* The innermost frame of the program's own, else the innermost; NULL if the stack is empty. */
const StackFrame *stack_own_frame(const CodeStack *stack);

/* Reads the engine's account, of which nothing is trusted. False if there is none.
 * modules has the path for each of MODULE_SLOTS, or NULL. */
bool fault_read(Fault *fault, const FaultAccount *account, const char *const *modules);
