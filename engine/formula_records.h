/* SPDX-License-Identifier: MIT
 *
 * The part of records.h that carries formulas, and what each operator in them means.
 */
#pragma once

#include "exchange.h"

/* Each operator with its operand count and its SMT-LIB. There A, B and C are the operands, X is
 * the number of bits added, and H and L are the highest and lowest bit taken. A condition is one
 * bit wide. */
#define FORMULA_OPERATORS(ROW)                                                                     \
    ROW(CONSTANT, 0, "") /* its value is its number */                                             \
    ROW(INPUT, 0, "")    /* the byte at that offset of source c, which held detail */              \
    ROW(TABLE, 1, "")    /* entry A of table c */                                                  \
    ROW(EXTRACT, 1, "((_ extract H L) A)") /* from bit number detail up */                         \
    ROW(SIGN_EXTEND, 1, "((_ sign_extend X) A)")                                                   \
    ROW(CONCAT, 2, "(concat A B)") /* detail is the width of B */                                  \
    ROW(ADD, 2, "(bvadd A B)")                                                                     \
    ROW(MULTIPLY, 2, "(bvmul A B)")                                                                \
    ROW(AND, 2, "(bvand A B)")                                                                     \
    ROW(OR, 2, "(bvor A B)")                                                                       \
    ROW(XOR, 2, "(bvxor A B)")                                                                     \
    ROW(EQUAL, 2, "(bvcomp A B)")                                                                  \
    ROW(BELOW, 2, "(ite (bvult A B) #b1 #b0)")                                                     \
    ROW(LESS, 2, "(ite (bvslt A B) #b1 #b0)")                                                      \
    ROW(SUBTRACT, 2, "(bvsub A B)")                                                                \
    ROW(SHIFT_LEFT, 2, "(bvshl A B)")                                                              \
    ROW(SHIFT_RIGHT, 2, "(bvlshr A B)")                                                            \
    ROW(SHIFT_SIGNED, 2, "(bvashr A B)")                                                           \
    ROW(DIVIDE, 2, "(bvudiv A B)")                                                                 \
    ROW(REMAINDER, 2, "(bvurem A B)")                                                              \
    ROW(DIVIDE_SIGNED, 2, "(bvsdiv A B)")                                                          \
    ROW(REMAINDER_SIGNED, 2, "(bvsrem A B)")                                                       \
    ROW(CHOOSE, 3, "(ite (= A #b1) B C)")                                                          \
    /* The rest are 64 bits wide, and work in 128. */                                              \
    ROW(HIGH_PRODUCT, 2,                                                                           \
        "((_ extract 127 64) (bvmul ((_ zero_extend 64) A) ((_ zero_extend 64) B)))")              \
    ROW(HIGH_PRODUCT_SIGNED, 2,                                                                    \
        "((_ extract 127 64) (bvmul ((_ sign_extend 64) A) ((_ sign_extend 64) B)))")              \
    ROW(LONG_DIVIDE, 3, "((_ extract 63 0) (bvudiv (concat A B) ((_ zero_extend 64) C)))")         \
    ROW(LONG_DIVIDE_SIGNED, 3, "((_ extract 63 0) (bvsdiv (concat A B) ((_ sign_extend 64) C)))")

#define FORMULA_NAME(name, operands, text) FORMULA_##name,
typedef enum { FORMULA_OPERATORS(FORMULA_NAME) FORMULA_OPERATOR_COUNT } FormulaOperator;

#define FORMULA_TABLE_SIZE 256
/* The cap on the engine's memory for formulas, in MiB. */
#define FORMULA_MEMORY_DEFAULT 256
#define FORMULA_MEMORY_LIMIT 2000

/* An expression of 1 to 64 bits. Each image numbers its nodes, and its tables, from 1 in the order
 * of their records. Operands come first. */
typedef struct {
    uint8_t op;
    uint8_t width;
    uint8_t operand_width; /* of A */
    uint8_t detail;
    uint32_t operands[3]; /* A, B and C; or the low and high half of a number, and c */
} FormulaNode;

typedef enum {
    EVENT_BRANCH, /* the node is 1 if the jump is taken */
    EVENT_JUMP,   /* the target of an indirect one */
    EVENT_PIN,    /* what follows takes for granted that the node keeps its value */
    EVENT_ACCESS, /* the address of a load or a store */
    EVENT_DIVISOR,
    EVENT_ARGUMENT, /* of a call, or the stack pointer: it may be a size */
    EVENT_WORD,     /* the node is the first input byte of some that were compared with a string */
    EVENT_KIND_COUNT,
} FormulaEventKind;

/* A use of a value that depends on the input. */
typedef struct {
    uint32_t site;
    uint32_t node;
    uint32_t kind;
    uint32_t size; /* of an access; for a word, of the input's own */
    uint64_t value;
    union {
        struct { /* the object that an access falls in; both 0 if that is not known */
            uint64_t start;
            uint64_t end;
        };
        Watch watch;   /* of a branch or a jump, if the engine counts their passes */
        char word[32]; /* padded with NUL */
    };
} FormulaEvent;

static inline unsigned formula_operand_count(unsigned op)
{
#define FORMULA_COUNT(name, operands, text) operands,
    static const uint8_t counts[] = {FORMULA_OPERATORS(FORMULA_COUNT)};

    return counts[op];
}

static inline uint64_t formula_number(const FormulaNode *node)
{
    return (uint64_t)node->operands[1] << 32 | node->operands[0];
}

static inline uint64_t formula_ones(unsigned width)
{
    return ~0ULL >> (64 - width);
}

static inline int64_t formula_signed(uint64_t value, unsigned width)
{
    return (int64_t)(value << (64 - width)) >> (64 - width);
}

/* A 32-bit engine makes none of these. */
static inline uint64_t formula_apply_long(unsigned op, uint64_t a, uint64_t b, uint64_t c)
{
#ifdef __SIZEOF_INT128__
    unsigned __int128 both = (unsigned __int128)a << 64 | b;

    if (op == FORMULA_HIGH_PRODUCT)
        return (unsigned __int128)a * b >> 64;
    if (op == FORMULA_HIGH_PRODUCT_SIGNED)
        return (__int128)(int64_t)a * (int64_t)b >> 64;
    if (op == FORMULA_LONG_DIVIDE)
        return c ? both / c : ~0ULL;
    if (!c)
        return (int64_t)a < 0 ? 1 : ~0ULL;
    return c == ~0ULL ? -b : (uint64_t)((__int128)both / (int64_t)c);
#else
    return op & a & b & c & 0;
#endif
}

/* The value of an operator other than the first three, before it is cut to the node's width. */
static inline uint64_t formula_apply(const FormulaNode *node, uint64_t a, uint64_t b, uint64_t c)
{
    unsigned width = node->operand_width;
    int64_t signed_a = formula_signed(a, width), signed_b = formula_signed(b, width);

    switch (node->op) {
    case FORMULA_EXTRACT:
        return a >> node->detail;
    case FORMULA_SIGN_EXTEND:
        return signed_a;
    case FORMULA_CONCAT:
        return a << node->detail | b;
    case FORMULA_ADD:
        return a + b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_AND:
        return a & b;
    case FORMULA_OR:
        return a | b;
    case FORMULA_XOR:
        return a ^ b;
    case FORMULA_EQUAL:
        return a == b;
    case FORMULA_BELOW:
        return a < b;
    case FORMULA_LESS:
        return signed_a < signed_b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_SHIFT_LEFT:
        return b < width ? a << b : 0;
    case FORMULA_SHIFT_RIGHT:
        return b < width ? a >> b : 0;
    case FORMULA_SHIFT_SIGNED:
        return signed_a >> (b < width ? b : width - 1);
    case FORMULA_DIVIDE:
        return b ? a / b : ~0ULL;
    case FORMULA_REMAINDER:
        return b ? a % b : a;
    case FORMULA_DIVIDE_SIGNED:
        if (!b)
            return signed_a < 0 ? 1 : ~0ULL;
        return signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case FORMULA_REMAINDER_SIGNED:
        if (!b)
            return a;
        return signed_b == -1 ? 0 : signed_a % signed_b;
    case FORMULA_CHOOSE:
        return a ? b : c;
    default:
        return formula_apply_long(node->op, a, b, c);
    }
}

/* Where a node's SMT-LIB goes. */
typedef struct FormulaPen {
    void (*text)(struct FormulaPen *pen, const char *text, unsigned length);
    void (*number)(struct FormulaPen *pen, unsigned number);
    void (*constant)(struct FormulaPen *pen, uint64_t value, unsigned width);
    void (*operand)(struct FormulaPen *pen, uint32_t node);
} FormulaPen;

/* A search among the table's runs of equal entries. */
static inline void formula_spell_table(FormulaPen *pen, const FormulaNode *node,
                                       const uint64_t *entries, unsigned first, unsigned last)
{
    unsigned middle = (first + last) / 2;

    while (middle < last && entries[middle] == entries[middle + 1])
        middle++;
    while (middle >= first && (middle == last || entries[middle] == entries[middle + 1])) {
        if (middle-- == first) {
            pen->constant(pen, entries[first], node->width);
            return;
        }
    }
    pen->text(pen, "(ite (bvule ", 12);
    pen->operand(pen, node->operands[0]);
    pen->text(pen, " ", 1);
    pen->constant(pen, middle, 8);
    pen->text(pen, ") ", 2);
    formula_spell_table(pen, node, entries, first, middle);
    pen->text(pen, " ", 1);
    formula_spell_table(pen, node, entries, middle + 1, last);
    pen->text(pen, ")", 1);
}

/* For a node that has operands. entries are those of its table, if it has one. */
static inline void formula_spell(FormulaPen *pen, const FormulaNode *node, const uint64_t *entries)
{
#define FORMULA_TEXT(name, operands, text) text,
    static const char *const texts[] = {FORMULA_OPERATORS(FORMULA_TEXT)};

    if (node->op == FORMULA_TABLE)
        formula_spell_table(pen, node, entries, 0, FORMULA_TABLE_SIZE - 1);
    for (const char *letter = texts[node->op]; *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'C')
            pen->operand(pen, node->operands[*letter - 'A']);
        else if (*letter == 'H' || *letter == 'L')
            pen->number(pen, node->detail + (*letter == 'H' ? node->width - 1 : 0));
        else if (*letter == 'X')
            pen->number(pen, node->width - node->operand_width);
        else
            pen->text(pen, letter, 1);
    }
}
