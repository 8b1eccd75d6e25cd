/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "formula_nodes.h"

#include "formula_events.h"
#include "options.h"

#define FIRST_BUCKETS 4096U
#define GOLDEN 0x9e3779b97f4a7c15ULL

Node *formula_nodes;
UInt formula_node_count = 1;
XArray *formula_tables;

static UInt *buckets;
static UInt bucket_count;
static VgHashTable *tables_by_content;

bool formula_spend(SizeT size)
{
    static ULong spent;
    ULong cap = (ULong)options.formula_memory << 20;

    if (spent > cap)
        return false;
    spent += size;
    if (spent > cap)
        formula_note_cap();
    return spent <= cap;
}

static UInt *bucket_of(const FormulaNode *shape)
{
    ULong words[2];

    __builtin_memcpy(words, shape, sizeof(words));
    return &buckets[((words[0] * GOLDEN >> 17 ^ words[0] ^ words[1]) * GOLDEN >> 32) &
                    (bucket_count - 1)];
}

static void link_node(UInt node)
{
    UInt *bucket = bucket_of(&formula_nodes[node].shape);

    formula_nodes[node].next = *bucket;
    *bucket = node;
}

static void grow(void)
{
    if (buckets)
        VG_(free)(buckets);
    else
        formula_nodes = allocate_pages(((SizeT)options.formula_memory << 20) + sizeof(Node));
    bucket_count = MAX(2 * bucket_count, FIRST_BUCKETS);
    buckets = VG_(calloc)("weir.buckets", bucket_count, sizeof(*buckets));
    for (UInt node = 1; node < formula_node_count; node++)
        link_node(node);
}

/* Returns 0 past the cap. */
static UInt intern(const Node *wanted)
{
    if (formula_node_count > bucket_count)
        grow();
    for (UInt node = *bucket_of(&wanted->shape); node; node = formula_nodes[node].next) {
        if (!__builtin_memcmp(&formula_nodes[node].shape, &wanted->shape, sizeof(FormulaNode)))
            return node;
    }
    if (!formula_spend(sizeof(Node) + 2 * sizeof(*buckets)))
        return 0;
    formula_nodes[formula_node_count] = *wanted;
    link_node(formula_node_count);
    return formula_node_count++;
}

static UInt node_of(Formula formula)
{
    FormulaNode shape = {FORMULA_CONSTANT, formula.width,
                         .operands = {formula.value, formula.value >> 32}};

    return formula.node ?: intern(&(Node){shape, .value = formula.value});
}

ULong formula_evaluate(const FormulaNode *shape, const ULong *operands)
{
    if (shape->op == FORMULA_TABLE)
        return formula_table_at(shape->operands[2])->entries[operands[0]];
    return formula_apply(shape, operands[0], operands[1], operands[2]) & formula_ones(shape->width);
}

static ULong up_to(ULong value)
{
    return value ? ~0ULL >> __builtin_clzll(value) : 0;
}

static ULong varying_in_product(ULong most_a, ULong most_b)
{
    ULong lowest = (most_a & -most_a) * (most_b & -most_b), most;

    return (__builtin_mul_overflow(most_a, most_b, &most) ? ~0ULL : up_to(most)) & -lowest;
}

static ULong varying_in_table(const FormulaNode *shape, ULong value)
{
    const uint64_t *entries = formula_table_at(shape->operands[2])->entries;
    ULong varying = 0;

    for (UInt i = 0; i < FORMULA_TABLE_SIZE; i++)
        varying |= entries[i] ^ value;
    return varying;
}

/* Never too few bits. */
static ULong varying_in(const FormulaNode *shape, const Formula *operands, const ULong *values)
{
    UInt count = formula_operand_count(shape->op);
    ULong a = formula_varying(operands[0]), b = count > 1 ? formula_varying(operands[1]) : 0;
    ULong sign = shape->op == FORMULA_LESS ? 1ULL << (shape->operand_width - 1) : 0;
    ULong least_a = (values[0] ^ sign) & ~a, most_a = least_a | a;
    ULong least_b = (values[1] ^ sign) & ~b, most_b = least_b | b;

    switch (shape->op) {
    case FORMULA_TABLE:
        return varying_in_table(shape, formula_evaluate(shape, values));
    case FORMULA_EXTRACT ... FORMULA_CONCAT:
        return formula_apply(shape, a, b, 0);
    case FORMULA_ADD:
        return a | b | ((least_a + least_b) ^ (most_a + most_b));
    case FORMULA_SUBTRACT:
        return a | b | ((least_a - most_b) ^ (most_a - least_b));
    case FORMULA_MULTIPLY:
        return varying_in_product(most_a, most_b);
    case FORMULA_AND:
        return (a | b) & most_a & most_b;
    case FORMULA_OR:
        return (a | b) & ~least_a & ~least_b;
    case FORMULA_XOR:
        return a | b;
    case FORMULA_EQUAL:
        return !((least_a ^ least_b) & ~(a | b));
    case FORMULA_BELOW:
    case FORMULA_LESS:
        return (least_a < most_b) != (most_a < least_b);
    case FORMULA_SHIFT_LEFT ... FORMULA_SHIFT_SIGNED:
        if (!b)
            return formula_apply(shape, a, least_b, 0);
        return shape->op == FORMULA_SHIFT_RIGHT ? up_to(most_a) : ~0ULL;
    case FORMULA_DIVIDE:
        return least_b ? up_to(most_a / least_b) : ~0ULL;
    case FORMULA_REMAINDER:
        return up_to(least_b ? MIN(most_a, most_b - 1) : most_a);
    case FORMULA_CHOOSE:
        return b | formula_varying(operands[2]) | (values[1] ^ values[2]);
    default:
        return ~0ULL;
    }
}

Formula formula_make(FormulaNode shape, const Formula *operands)
{
    UInt count = formula_operand_count(shape.op), varies = 0;
    ULong values[3] = {0};

    shape.operand_width = operands[0].width;
    for (UInt i = 0; i < count; i++) {
        values[i] = operands[i].value;
        varies |= operands[i].node;
    }

    Node node = {shape, .value = formula_evaluate(&shape, values)};
    Formula result = formula_constant(node.value, shape.width);
    if (!varies ||
        !(node.varying = varying_in(&shape, operands, values) & formula_ones(shape.width)))
        return result;
    for (UInt i = 0; i < count; i++) {
        if (!(node.shape.operands[i] = node_of(operands[i])))
            return result;
        node.depth = MAX(node.depth, MIN(formula_nodes[node.shape.operands[i]].depth + 1, 0xffff));
    }
    result.node = intern(&node);
    return result;
}

Formula formula_input(UInt source, ULong offset, UChar value)
{
    FormulaNode shape = {FORMULA_INPUT, 8, 0, value, {offset, offset >> 32, source}};

    return (Formula){value, intern(&(Node){shape, .value = value, .varying = 0xff}), 8};
}

static Word compare_tables(const void *a, const void *b)
{
    return VG_(memcmp)(((const Table *)a)->entries, ((const Table *)b)->entries,
                       sizeof(((const Table *)a)->entries));
}

Int formula_table(const ULong *entries)
{
    static Table wanted;

    if (!formula_tables) {
        formula_tables = VG_(newXA)(VG_(malloc), "weir.tables", VG_(free), sizeof(Table *));
        tables_by_content = VG_(HT_construct)("weir.tables");
    }
    wanted.hash = 0;
    for (UInt i = 0; i < FORMULA_TABLE_SIZE; i++)
        wanted.hash = wanted.hash * 65599 + (wanted.entries[i] = entries[i]);

    Table *table = VG_(HT_gen_lookup)(tables_by_content, &wanted, compare_tables);
    if (table)
        return table->index;
    if (!formula_spend(sizeof(Table)))
        return -1;
    table = VG_(malloc)("weir.table", sizeof(*table));
    *table = wanted;
    VG_(HT_add_node)(tables_by_content, table);
    return table->index = VG_(addToXA)(formula_tables, &table);
}

Formula formula_entry(UInt table, Formula index, UInt width)
{
    return formula_make((FormulaNode){FORMULA_TABLE, width, .operands[2] = table}, &index);
}
