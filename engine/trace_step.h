/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A statement of the program as the trace sees it, and the settings that the trace's parts share.
 */
#pragma once

#include "core.h"

#define VALUE_SIZE 32
#define OPERAND_LIMIT 8

typedef enum {
    PRINT_TAINTED,
    PRINT_ALL,
    PRINT_ON_REQUEST, /* all or nothing, as trace_printing says */
} TraceMode;

typedef struct {
    TraceMode mode;
    Bool critical_only;
    Bool compact;
    bool modern;            /* the layout without masks */
    bool waiting_for_taint; /* nothing is printed until a statement is tainted */
} TraceSettings;

extern TraceSettings trace;
/* Generated code reads it. */
extern UWord trace_printing;

typedef enum {
    STEP_GET,
    STEP_PUT,
    STEP_COPY,
    STEP_RESIZE,
    STEP_OPERATION,
    STEP_SELECT,
    STEP_CALL,
    STEP_HELPER, /* a call that also has helper_inputs; without a result, it writes a register */
    STEP_LOAD,
    STEP_STORE,
    STEP_BRANCH,
    STEP_JUMP,
} StepKind;

typedef struct {
    ULong constant;
    IRTemp temporary; /* IRTemp_INVALID for a constant */
    IRType type;
} Operand;

/* The operands of a load are its address; of a store, its address and data; of a branch, its
 * condition and target. */
typedef struct {
    Addr instruction;
    const HChar *name; /* of an operator or a helper */
    StepKind kind;
    IRType type;   /* of the value that is printed */
    UInt size;     /* of that, in bytes */
    IRTemp result; /* IRTemp_INVALID if there is none */
    UInt operand_count;
    Operand operands[OPERAND_LIMIT];
} Step;

/* One run of a step. */
typedef struct {
    const Step *step;
    const UChar *value;
    const UChar *mask;
    Addr address; /* in memory; for a register, its offset in the guest state */
    bool tainted;
    bool address_tainted;
} Event;

static inline Event event_of(const Step *step, const UChar *value, const UChar *mask, Addr address,
                             bool address_tainted)
{
    Event event = {step, value, mask, address, false, address_tainted};

    for (UInt i = 0; i < step->size && !event.tainted; i++)
        event.tainted = mask[i];
    return event;
}

/* Unless it is clean, and clean lines are not wanted. */
void trace_print(const Event *event);
