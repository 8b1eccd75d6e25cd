/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * taintgrind's --smt2=yes: one SMT-LIB script in Valgrind's log.
 *
 * Nodes are declared and then constrained, since z3 would print a definition, with the input's
 * names in it, as a part of every model. The solver is asked to print models by itself, since
 * get-model is an error after a query that has none.
 */
#include "formula_cells.h"
#include "formula_events.h"
#include "kernel.h"
#include "options.h"
#include "trace_log.h"
#include "trace_symbols.h"

#define PREFIX_LIMIT 64
#define TOKENS_PER_LINE 200

typedef struct Symbol {
    struct Symbol *next;
    UWord key; /* the number of its node; or in taken, a hash of its text */
    HChar text[];
} Symbol;

extern const HChar *VG_(clo_log_fname_unexpanded);

static VgHashTable *symbols, *taken;
static bool silent;
static UInt tokens;

static void pen_text(FormulaPen *pen, const char *text, unsigned length)
{
    HChar copy[16] = "";

    (void)pen;
    put_text(VG_(strncat)(copy, text, length));
}

static void pen_number(FormulaPen *pen, unsigned number)
{
    (void)pen;
    put_decimal(number);
}

static void pen_constant(FormulaPen *pen, uint64_t value, unsigned width)
{
    (void)pen;
    /* A table would not fit in a line. */
    if (++tokens % TOKENS_PER_LINE == 0)
        end_line();
    put_text(width % 4 ? "#b" : "#x");
    for (UInt step = width % 4 ? 1 : 4; width; width -= step)
        put_hex(value >> (width - step) & formula_ones(step));
}

static void put_node(const Node *node)
{
    if (node->shape.op == FORMULA_CONSTANT) {
        pen_constant(NULL, node->value, node->shape.width);
    } else if (node->shape.op == FORMULA_INPUT) {
        put_text(((const Symbol *)VG_(HT_lookup)(symbols, node->number))->text);
    } else {
        put_text("t!");
        put_decimal(node->number);
    }
}

static void pen_operand(FormulaPen *pen, uint32_t node)
{
    (void)pen;
    put_node(&formula_nodes[node]);
}

static void put_line(const HChar *text)
{
    put_text(text);
    end_line();
    tokens = 0;
}

void smt2_begin(void)
{
    if (symbols || silent)
        return;
    symbols = VG_(HT_construct)("weir.symbols");
    taken = VG_(HT_construct)("weir.symbols");
    put_line("(set-option :dump-models true)");
    put_line("(set-logic QF_BV)");
}

/* Two processes cannot write one script, but each may have a log of its own. */
void smt2_forked(void)
{
    const HChar *log = VG_(clo_log_fname_unexpanded);

    silent = !log || !VG_(strstr)(log, "%p");
    symbols = NULL;
}

static const HChar *prefix_of(const HChar *source)
{
    if (source[0] == '/' || VG_STREQ(source, "stdin"))
        return "read";
    return VG_(strchr)(source, ':') || source[0] == '@' || VG_STREQ(source, "request") ? "byte"
                                                                                       : source;
}

static Symbol *add_symbol(VgHashTable *table, UWord key, const HChar *text)
{
    Symbol *symbol = VG_(malloc)("weir.symbol", sizeof(*symbol) + VG_(strlen)(text) + 1);

    symbol->key = key;
    VG_(strcpy)(symbol->text, text);
    VG_(HT_add_node)(table, symbol);
    return symbol;
}

static void name_input(const Node *node)
{
    const HChar *prefix = prefix_of(cells_source(node->shape.operands[2]));
    HChar text[PREFIX_LIMIT + 40], *end = text;

    if (VG_(isdigit)(*prefix))
        *end++ = '_';
    for (; *prefix && end < text + PREFIX_LIMIT; prefix++) {
        HChar lower = VG_(tolower)(*prefix);

        *end++ = VG_(isdigit)(lower) || (lower >= 'a' && lower <= 'z') ? *prefix : '_';
    }
    end += VG_(sprintf)(end, "%llu", (ULong)formula_number(&node->shape));
    /* Another source has the same name, or the byte has changed since it was first read. */
    if (VG_(HT_lookup)(taken, hash_text(text)))
        VG_(sprintf)(end, "!%u", node->number);
    add_symbol(taken, hash_text(text), "");
    add_symbol(symbols, node->number, text);
}

void smt2_node(const Node *node)
{
    static FormulaPen pen = {pen_text, pen_number, pen_constant, pen_operand};
    const FormulaNode *shape = &node->shape;

    if (silent || shape->op == FORMULA_CONSTANT)
        return;
    smt2_begin();
    if (shape->op == FORMULA_INPUT)
        name_input(node);
    put_text("(declare-fun ");
    put_node(node);
    put_text(" () (_ BitVec ");
    put_decimal(shape->width);
    put_line("))");
    if (shape->op == FORMULA_INPUT)
        return;
    put_text("(assert (= ");
    put_node(node);
    put_text(" ");
    formula_spell(&pen, shape,
                  shape->op == FORMULA_TABLE ? formula_table_at(shape->operands[2])->entries
                                             : NULL);
    put_line("))");
}

static void put_assertion(const HChar *relation, const Node *node)
{
    put_text("(assert (");
    put_text(relation);
    put_node(node);
    put_text(" ");
    pen_constant(NULL, node->value, node->shape.width);
    put_line("))");
}

void smt2_event(FormulaEventKind kind, const Node *node)
{
    if (silent)
        return;
    if (kind != EVENT_PIN) {
        put_text(kind == EVENT_BRANCH ? "; branch at "
                 : kind == EVENT_JUMP ? "; jump at "
                                      : "; address at ");
        put_line(location_of(formula_instruction));
        put_line("(push 1)");
        put_assertion("distinct ", node);
        put_line("(check-sat)");
        put_line("(pop 1)");
    }
    /* An address is pinned by an event of its own, unless the formulas cover its other values. */
    if (kind != EVENT_ACCESS)
        put_assertion("= ", node);
}

void smt2_concrete(const HChar *operation, ULong count)
{
    if (silent)
        return;
    if (*operation) {
        put_text("; concrete: ");
        put_text(operation);
        put_text(" ");
        put_decimal(count);
        end_line();
    } else {
        put_text("; the formulas reached their cap of ");
        put_decimal(options.formula_memory);
        put_line(" MiB, and later values are concrete; raise it with --formula-memory");
    }
}
