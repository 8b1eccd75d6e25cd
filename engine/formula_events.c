/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * A node is written out only once an event needs it.
 */
#include "formula_events.h"

#include "formulas.h"
#include "journal.h"
#include "options.h"
#include "sites.h"

typedef struct Tally {
    struct Tally *next;
    const HChar *operation; /* the key */
    ConcreteRecord *record;
} Tally;

Addr formula_instruction, formula_caller;

static UInt nodes_written, tables_written;
static VgHashTable *tallies;

static UInt write_table(Table *table)
{
    if (!table->number) {
        TableRecord *record = journal_begin(RECORD_TABLE, sizeof(*record));

        VG_(memcpy)(record->entries, table->entries, sizeof(record->entries));
        journal_commit();
        table->number = ++tables_written;
    }
    return table->number;
}

static void write_node(Node *node)
{
    FormulaNode shape = node->shape;

    node->number = ++nodes_written;
    if (options.journal < 0) {
        smt2_node(node);
        return;
    }
    for (UInt i = 0; i < formula_operand_count(shape.op); i++)
        shape.operands[i] = formula_nodes[shape.operands[i]].number;
    if (shape.op == FORMULA_TABLE)
        shape.operands[2] = write_table(formula_table_at(shape.operands[2]));

    NodeRecord *record = journal_begin(RECORD_NODE, sizeof(*record));
    record->node = shape;
    record->varying = node->varying;
    journal_commit();
}

static UInt unwritten_operand(const FormulaNode *shape)
{
    for (UInt i = 0; i < formula_operand_count(shape->op); i++) {
        if (!formula_nodes[shape->operands[i]].number)
            return shape->operands[i];
    }
    return 0;
}

/* Without recursion, since a checksum is as deep as its input is long. */
static void write_with_operands(UInt root)
{
    static XArray *stack;

    stack = stack ?: VG_(newXA)(VG_(malloc), "weir.unwritten", VG_(free), sizeof(UInt));
    if (!formula_nodes[root].number)
        VG_(addToXA)(stack, &root);
    while (VG_(sizeXA)(stack)) {
        Node *node = &formula_nodes[*(UInt *)VG_(indexXA)(stack, VG_(sizeXA)(stack) - 1)];
        UInt operand = unwritten_operand(&node->shape);

        if (operand) {
            VG_(addToXA)(stack, &operand);
        } else {
            write_node(node);
            VG_(dropTailXA)(stack, 1);
        }
    }
}

void formula_event(FormulaEventKind kind, Formula formula, const FormulaEvent *details)
{
    if (!formula.node)
        return;

    /* One byte may be compared with many words. */
    Node *node = &formula_nodes[formula.node];
    if ((kind != EVENT_WORD && node->used_as >> kind & 1) || !formula_spend(sizeof(EventRecord)))
        return;
    node->used_as |= 1 << kind;
    if (options.journal < 0 && kind > EVENT_ACCESS)
        return;
    write_with_operands(formula.node);
    if (options.journal < 0) {
        smt2_event(kind, node);
        return;
    }

    SinkKind sink = kind == EVENT_BRANCH ? SINK_BRANCH
                    : kind == EVENT_JUMP ? SINK_JUMP
                                         : SINK_ADDRESS;
    FormulaEvent event = details ? *details : (FormulaEvent){0};
    event.site = site_for_caller(site_at(formula_instruction, sink), formula_caller)->record->site;
    event.node = node->number;
    event.kind = kind;
    event.value = formula.value;
    ((EventRecord *)journal_begin(RECORD_EVENT, sizeof(EventRecord)))->event = event;
    journal_commit();
}

void formula_pin(Formula formula, bool is_state)
{
    for (;;) {
        FormulaOperator op = formula_shape(formula)->op;

        if (op == FORMULA_SIGN_EXTEND || (op == FORMULA_ADD && !formula_operand(formula, 1).node))
            formula = formula_operand(formula, 0);
        else if (op == FORMULA_CONCAT && !formula_operand(formula, 0).node)
            formula = formula_operand(formula, 1);
        else
            break;
    }
    formula_event(EVENT_PIN, formula, &(FormulaEvent){.size = is_state});
}

void formula_note_concrete(const HChar *operation)
{
    tallies = tallies ?: VG_(HT_construct)("weir.concrete");

    Tally *tally = VG_(HT_lookup)(tallies, (UWord)operation);
    if (!tally) {
        tally = VG_(malloc)("weir.concrete", sizeof(*tally));
        tally->operation = operation;
        tally->record =
            journal_begin(RECORD_CONCRETE, sizeof(ConcreteRecord) + VG_(strlen)(operation) + 1);
        VG_(strcpy)(tally->record->operation, operation);
        journal_commit();
        VG_(HT_add_node)(tallies, tally);
    }
    tally->record->count++;
}

void formula_note_cap(void)
{
    formula_note_concrete("");
}

void formulas_finish(void)
{
    if (options.journal >= 0)
        return;
    smt2_begin();
    if (!tallies)
        return;
    VG_(HT_ResetIter)(tallies);
    for (const Tally *tally; (tally = VG_(HT_Next)(tallies));)
        smt2_concrete(tally->operation, tally->record->count);
}

void formulas_forked(void)
{
    for (UInt node = 1; node < formula_node_count; node++)
        formula_nodes[node].number = formula_nodes[node].used_as = 0;
    for (Word table = 0; formula_tables && table < VG_(sizeXA)(formula_tables); table++)
        formula_table_at(table)->number = 0;
    nodes_written = tables_written = 0;
    tallies = NULL;
    if (options.journal < 0)
        smt2_forked();
}
