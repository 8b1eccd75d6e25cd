/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What string routines need beyond the vector operators.
 */
#include "formula_events.h"
#include "formula_operators.h"

#define LANES 16
#define WORD_DEPTH 8

/* The fields of pcmpistri's immediate operand. */
enum { OF_SHORTS = 1, OF_SIGNED = 2, NEGATES = 0x10, ONLY_VALID = 0x20, FROM_THE_END = 0x40 };
typedef enum { EQUAL_ANY, RANGES, EQUAL_EACH, EQUAL_ORDERED } Aggregation;

typedef struct {
    Formula bytes[LANES];
    Formula valid[LANES]; /* no NUL so far */
} String;

static void read_string(String *string, Datum datum)
{
    Formula valid = formula_constant(1, 1);

    for (UInt i = 0; i < LANES; i++) {
        string->bytes[i] = datum_lane(datum, i, 1);
        string->valid[i] = valid =
            FORMULA(AND, valid, formula_not(formula_is_zero(string->bytes[i])));
    }
}

static Formula both_equal(const String *text, UInt i, const String *pattern, UInt j)
{
    return FORMULA(AND, FORMULA(AND, text->valid[i], pattern->valid[j]),
                   FORMULA(EQUAL, text->bytes[i], pattern->bytes[j]));
}

static Formula in_range(const String *text, UInt i, const String *pattern, UInt j, bool is_signed)
{
    FormulaOperator less = is_signed ? FORMULA_LESS : FORMULA_BELOW;
    Formula outside = FORMULA(OR, formula_binary(less, text->bytes[i], pattern->bytes[j]),
                              formula_binary(less, pattern->bytes[j + 1], text->bytes[i]));

    return FORMULA(AND, FORMULA(AND, text->valid[i], pattern->valid[j + 1]), formula_not(outside));
}

static Formula matches_at(UInt control, const String *text, UInt i, const String *pattern)
{
    Aggregation aggregation = control >> 2 & 3;
    Formula match = formula_constant(aggregation == EQUAL_ORDERED, 1);

    if (aggregation == EQUAL_EACH)
        return FORMULA(OR, both_equal(text, i, pattern, i),
                       formula_not(FORMULA(OR, text->valid[i], pattern->valid[i])));
    for (UInt j = 0; j < LANES; j++) {
        if (aggregation == EQUAL_ANY)
            match = FORMULA(OR, match, both_equal(text, i, pattern, j));
        else if (aggregation == RANGES && j % 2 == 0)
            match = FORMULA(OR, match, in_range(text, i, pattern, j, control & OF_SIGNED));
        else if (aggregation == EQUAL_ORDERED && i + j < LANES)
            match = FORMULA(
                AND, match,
                FORMULA(OR, formula_not(pattern->valid[j]), both_equal(text, i + j, pattern, j)));
    }
    return match;
}

/* VEX's helper gives the index above 16 bits of flags. */
bool formula_compare_strings(UInt control, Datum result, Datum text_datum, Datum pattern_datum)
{
    String text, pattern;
    Formula matches = {0}, index = formula_constant(LANES, 8);

    if (control & OF_SHORTS)
        return false;
    read_string(&text, text_datum);
    read_string(&pattern, pattern_datum);
    for (UInt i = 0; i < LANES; i++) {
        Formula match = matches_at(control, &text, i, &pattern);

        if (control & NEGATES)
            match = control & ONLY_VALID ? FORMULA(XOR, match, text.valid[i]) : formula_not(match);
        matches = i ? formula_concat(match, matches) : match;
        if (control & FROM_THE_END)
            index = formula_choose(match, formula_constant(i, 8), index);
    }
    if (!(control & FROM_THE_END))
        index = formula_count_zeros(matches, false, index);
    formula_counted(index);

    Formula flags = formula_resize(formula_not(formula_is_zero(matches)), 6, false);
    flags = formula_concat(formula_not(text.valid[LANES - 1]), flags);
    flags = formula_concat(formula_not(pattern.valid[LANES - 1]), flags);
    flags = formula_concat(formula_bit(matches, 0), formula_resize(flags, 11, false));
    flags = formula_concat(index, formula_resize(flags, 16, false));
    return formula_set_lane(result, 0, formula_resize(flags, 8 * result.size, false));
}

/* The input byte that a lane is, or is made from, as by tolower. A constant if there is none. */
static Formula input_behind(Formula lane)
{
    for (UInt depth = 0; depth < WORD_DEPTH && lane.node; depth++) {
        const FormulaNode *shape = formula_shape(lane);

        if (shape->op == FORMULA_INPUT)
            return lane;
        lane = formula_operand(lane, !formula_operand(lane, 0).node);
    }
    return formula_constant(0, 8);
}

static void note_word(Datum input, Datum constant)
{
    Formula first = input_behind(datum_lane(input, 0, 1));
    FormulaEvent event = {.size = 1};
    UInt length = 0;

    for (; length < constant.size && constant.bytes[length]; length++) {
        if (datum_lane(constant, length, 1).node)
            return;
        event.word[length] = constant.bytes[length];
    }
    /* A search for one byte fills the vector with it. */
    if (!first.node || !length ||
        (length == constant.size && event.word[0] == event.word[length - 1]))
        return;
    for (; event.size < input.size; event.size++) {
        Formula next = input_behind(datum_lane(input, event.size, 1));

        if (!next.node || formula_number(formula_shape(next)) !=
                              formula_number(formula_shape(first)) + event.size)
            break;
    }
    formula_event(EVENT_WORD, first, &event);
}

void formula_note_word(Datum a, Datum b)
{
    note_word(a, b);
    note_word(b, a);
}
