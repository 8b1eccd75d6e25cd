/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Loads whose address depends on the input. Parsers classify bytes, dispatch and sum by tables, and
 * strcmp fetches the bytes at the first difference, so merely pinning the address would hide most
 * of what they do. The address is traced back to an index of up to eight bits, and the load becomes
 * a choice among what each value of that would fetch.
 */
#include "formula_events.h"
#include "formula_operators.h"
#include "inputs.h"

#define ROUTE_LIMIT 12
#define CACHE_SIZE 512
/* A table is trusted once it has been read this often unchanged, and given up after as many
 * changes. */
#define PATIENCE 8

/* How the address is made from the pivot, some bits of which are the index. */
typedef struct {
    struct {
        Formula formula;
        UInt operand; /* that leads on */
    } links[ROUTE_LIMIT];
    UInt length;
    Formula pivot;
    UInt low, bits;
} Route;

UInt formula_clock;

static UInt latest_position, counted_at;

void formula_counted(Formula position)
{
    latest_position = position.node;
    counted_at = formula_clock;
}

static bool is_position(Formula formula)
{
    return latest_position && formula.node >= latest_position && formula_clock - counted_at <= 1;
}

static UInt span_of(Formula formula)
{
    ULong varying = formula_varying(formula);

    return 64 - __builtin_clzll(varying) - __builtin_ctzll(varying);
}

/* The operand to go on with, or -1. */
static Int way_on(Formula formula)
{
    const FormulaNode *shape = formula_shape(formula);
    bool narrow = span_of(formula) <= 8;

    switch (shape->op) {
    case FORMULA_SIGN_EXTEND:
        return 0;
    case FORMULA_TABLE:
    case FORMULA_EXTRACT:
        return narrow || shape->detail ? -1 : 0;
    case FORMULA_ADD:
    case FORMULA_SUBTRACT:
    case FORMULA_MULTIPLY:
    case FORMULA_SHIFT_LEFT:
    case FORMULA_CONCAT:
        break;
    default:
        return -1;
    }

    Formula a = formula_operand(formula, 0), b = formula_operand(formula, 1);
    if (!a.node || !b.node)
        return !a.node;
    if (narrow || shape->op != FORMULA_ADD)
        return -1;
    if (is_position(a) != is_position(b))
        return is_position(b);
    /* Of a row and a column, the state is the one with the longer history. */
    return formula_nodes[b.node].depth < formula_nodes[a.node].depth;
}

static void find_route(Route *route, Formula address)
{
    route->length = 0;
    for (Int operand; route->length < ROUTE_LIMIT && (operand = way_on(address)) >= 0;) {
        route->links[route->length].formula = address;
        route->links[route->length++].operand = operand;
        address = formula_operand(address, operand);
    }
    route->pivot = address;
    route->low = __builtin_ctzll(formula_varying(address));
    route->bits = MIN(span_of(address), 8);
}

static ULong pivot_for(const Route *route, UInt index)
{
    return (route->pivot.value & ~(formula_ones(route->bits) << route->low)) | (ULong)index
                                                                                   << route->low;
}

static Addr address_for(const Route *route, UInt index)
{
    ULong value = pivot_for(route, index);

    for (UInt link = route->length; link--;) {
        const FormulaNode *shape = formula_shape(route->links[link].formula);
        ULong operands[3] = {0};

        for (UInt i = 0; i < formula_operand_count(shape->op); i++)
            operands[i] = formula_nodes[shape->operands[i]].value;
        operands[route->links[link].operand] = value;
        value = formula_evaluate(shape, operands);
    }
    return value;
}

/* Pins all that the address depends on but the index, and returns that. */
static Formula take_route(const Route *route)
{
    UInt end = route->low + route->bits;

    for (UInt link = 0; link < route->length; link++) {
        Formula formula = route->links[link].formula;

        if (formula_operand_count(formula_shape(formula)->op) == 2)
            formula_pin(formula_operand(formula, !route->links[link].operand), true);
    }
    if (end < route->pivot.width)
        formula_pin(formula_extract(route->pivot, end, route->pivot.width - end), false);
    return formula_resize(formula_extract(route->pivot, route->low, route->bits), 8, false);
}

/* The memory around an address that can be read. */
static Span readable_around(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);

    return segment && segment->hasR ? (Span){segment->start, (ULong)segment->end + 1}
                                    : (Span){0, 0};
}

static bool holds(Span span, Addr address, UInt size)
{
    return address >= span.start && address < span.end && size <= span.end - address;
}

static Int read_table(const Route *route, Addr actual, UInt size)
{
    Span readable = readable_around(actual);
    ULong entries[FORMULA_TABLE_SIZE];

    for (UInt index = 0; index < FORMULA_TABLE_SIZE; index++) {
        if (index >> route->bits) {
            entries[index] = entries[index - 1];
            continue;
        }

        Addr address = address_for(route, index);
        entries[index] = 0;
        if (holds(readable, address, size))
            VG_(memcpy)(&entries[index], (const void *)address, size);
    }
    return formula_table(entries);
}

static bool from_table(const Route *route, Addr actual, Datum result)
{
    static struct {
        ULong key;
        Int table;
        UChar repeats, changes;
    } cache[CACHE_SIZE];
    UInt index = route->pivot.value >> route->low & formula_ones(route->bits);
    ULong key = formula_instruction, loaded = 0;

    for (UInt i = 0; i < 3; i++)
        key = key * 1000003 + address_for(route, formula_ones(route->bits) * i / 2);
    VG_(memcpy)(&loaded, result.bytes, result.size);

    __auto_type known = &cache[key % (CACHE_SIZE - 1)];
    if (known->key != key)
        *known = (__typeof__(*known)){key, .table = -1};
    if (known->changes > PATIENCE)
        return false;
    if (known->repeats < PATIENCE || formula_table_at(known->table)->entries[index] != loaded) {
        Int table = read_table(route, actual, result.size);

        if (table < 0)
            return false;
        known->changes += table != known->table;
        known->repeats = table == known->table ? known->repeats + 1 : 0;
        known->table = table;
    }
    return formula_table_at(known->table)->entries[index] == loaded &&
           formula_set_lane(result, 0,
                            formula_entry(known->table, take_route(route), 8 * result.size));
}

/* For a few places that may hold input themselves. */
static bool from_choices(const Route *route, Addr actual, Datum result, UInt count)
{
    Span readable = readable_around(actual);
    Formula index = take_route(route), value = formula_constant(0, 8 * result.size);

    formula_pin(formula_with(FORMULA_BELOW, index, count), false);
    while (count--) {
        Addr address = address_for(route, count);
        Cell cells[8] = {0};

        if (!holds(readable, address, result.size))
            continue;
        cells_load(address, result.size, cells);
        value = formula_choose(formula_with(FORMULA_EQUAL, index, count),
                               cells_read(cells, (const UChar *)address, result.size), value);
    }
    /* The block may have gone on to change the memory. */
    return !VG_(memcmp)(&value.value, result.bytes, result.size) &&
           formula_set_lane(result, 0, value);
}

bool formula_look_up(Formula address, Datum result, bool has_cells)
{
    Route route;

    if (result.size > 8)
        return false;
    find_route(&route, address);

    UInt count = MIN(1U << route.bits, VECTOR_SIZE);
    if ((is_position(route.pivot) && route.pivot.value < count) || (has_cells && route.bits <= 3))
        return from_choices(&route, address.value, result, count);
    return !(has_cells && datum_whole(result).node) && from_table(&route, address.value, result);
}
