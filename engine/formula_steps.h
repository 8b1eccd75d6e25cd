/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A block as the formulas layer runs it. Generated code only logs the values of temporaries, and
 * makes one call as it leaves, which then steps through the block again. So a block is quick to
 * translate, which matters most when a run is short.
 */
#pragma once

#include "formula_cells.h"
#include "turns.h"

/* The log has three parts: values that may vary, values that cannot, and the block's constants,
 * which are copied there before its steps run. */
#define FORMULA_LOG_SIZE (1U << 16)
#define FORMULA_FIXED (FORMULA_LOG_SIZE / 8 * 5)
#define FORMULA_CONSTANTS (FORMULA_LOG_SIZE / 8 * 7)
#define FORMULA_OPERAND_LIMIT 5

/* A place in the log, at a multiple of 8. */
typedef struct {
    UShort at;
    UChar size; /* 0 if there is no operand */
    bool is_condition;
} Slot;

typedef enum {
    DO_GET,     /* number is the register's offset */
    DO_PUT,     /* likewise; the data */
    DO_LOAD,    /* the address; perhaps a guard and the value if that fails */
    DO_STORE,   /* the address and the data; perhaps a guard */
    DO_OPERATE, /* number is the operator */
    DO_CHOOSE,
    DO_CALL,
    DO_COMPARE_STRINGS, /* number is the immediate operand */
    DO_BRANCH,          /* number is 1 if the guard is true when the jump is not taken */
    DO_JUMP,
    DO_ARGUMENT,
    DO_MOVE_STACK,
    DO_BEGIN_SEARCH, /* the routine's arguments; number is the byte's register, effect its kind */
    DO_END_SEARCH,   /* the result, and number is its register */
    DO_OPAQUE,       /* name has no formula; its operands are only counted */
    DO_OPAQUE_REGISTER, /* likewise for length bytes at offset number, with effect */
    DO_OPAQUE_MEMORY,   /* and at an address */
} Action;

typedef struct {
    UChar action;
    UShort effect;
    UShort number;
    UShort length;
    Slot result;
    Slot operands[FORMULA_OPERAND_LIMIT];
    Slot stack; /* the pointer, for an access */
    UInt runs;  /* with a varying address */
    union {
        const HChar *name;
        const Passes *passes; /* of a branch or a jump; may be NULL */
    };
    Addr instruction;
} FormulaStep;

typedef struct {
    FormulaStep *steps;
    const UChar *constants;
    UInt constants_size;
} FormulaBlock;

extern UChar formula_log[FORMULA_LOG_SIZE];

void formula_run(const FormulaBlock *block, UWord step_count, Addr caller);
