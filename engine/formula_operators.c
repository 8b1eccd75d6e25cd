/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Operators that only move bytes go by their rule. The others go by their name, which is a stem,
 * the width of a lane, and perhaps a U or an S: Add32, CmpLT64S, Min8Ux16.
 */
#include "formula_operators.h"

#include "formula_events.h"
#include "rules.h"
#include "trace.h"

typedef struct Operator Operator;
typedef Formula LaneFunction(const Operator *how, Formula a, Formula b);

typedef struct {
    const HChar *stem;
    LaneFunction *function;
    FormulaOperator op;
    bool is_signed;
} Meaning;

struct Operator {
    const HChar *name;
    const Meaning *meaning;
    UInt lane; /* in bytes; 0 where any size will do */
    bool is_signed;
};

static Formula less(const Operator *how, Formula a, Formula b)
{
    return formula_binary(how->is_signed ? FORMULA_LESS : FORMULA_BELOW, a, b);
}

static Formula direct(const Operator *how, Formula a, Formula b)
{
    return formula_binary(how->meaning->op, a, b);
}

static Formula inverse(const Operator *how, Formula a, Formula b)
{
    (void)how, (void)b;
    return formula_not(a);
}

static Formula unequal(const Operator *how, Formula a, Formula b)
{
    return formula_not(direct(how, a, b));
}

static Formula greater(const Operator *how, Formula a, Formula b)
{
    return less(how, b, a);
}

static Formula at_most(const Operator *how, Formula a, Formula b)
{
    return formula_not(less(how, b, a));
}

static Formula minimum(const Operator *how, Formula a, Formula b)
{
    return formula_choose(less(how, a, b), a, b);
}

static Formula maximum(const Operator *how, Formula a, Formula b)
{
    return formula_choose(less(how, a, b), b, a);
}

static Formula absolute(const Operator *how, Formula a, Formula zero)
{
    (void)how;
    return formula_choose(formula_sign(a), FORMULA(SUBTRACT, zero, a), a);
}

static Formula high_product(const Operator *how, Formula a, Formula b)
{
    return formula_high_product(a, b, how->is_signed);
}

static Formula average(const Operator *how, Formula a, Formula b)
{
    (void)how;
    return FORMULA(SUBTRACT, FORMULA(OR, a, b),
                   formula_with(FORMULA_SHIFT_RIGHT, FORMULA(XOR, a, b), 1));
}

/* From a wider signed number. */
static Formula saturate(Formula wide, UInt width, bool is_signed)
{
    Formula most = formula_constant(formula_ones(width) >> is_signed, wide.width);
    Formula least = formula_constant(is_signed ? ~most.value : 0, wide.width);

    wide = formula_choose(FORMULA(LESS, wide, least), least,
                          formula_choose(FORMULA(LESS, most, wide), most, wide));
    return formula_extract(wide, 0, width);
}

static Formula saturating(const Operator *how, Formula a, Formula b)
{
    bool is_signed = how->is_signed;

    return saturate(direct(how, formula_resize(a, 2 * a.width, is_signed),
                           formula_resize(b, 2 * a.width, is_signed)),
                    a.width, is_signed);
}

static Formula shift_lane(const Operator *how, Formula a, Formula count)
{
    return direct(how, a, formula_resize(count, a.width, false));
}

/* VEX makes a rotation by 0 from a shift by the whole width, and takes what the processor gives. */
static Formula shift(const Operator *how, Formula a, Formula count)
{
    return shift_lane(how, a, formula_with(FORMULA_AND, count, a.width == 64 ? 63 : 31));
}

/* pmaddubsw */
static Formula multiply_pairs(const Operator *how, Formula a, Formula b)
{
    Formula sum = formula_constant(0, 32);

    (void)how;
    for (UInt low = 0; low < 16; low += 8)
        sum = FORMULA(ADD, sum,
                      FORMULA(MULTIPLY, formula_resize(formula_extract(a, low, 8), 32, false),
                              formula_resize(formula_extract(b, low, 8), 32, true)));
    return saturate(sum, 16, true);
}

static Formula count_ones(const Operator *how, Formula a, Formula sum)
{
    (void)how;
    for (UInt bit = 0; bit < a.width; bit++)
        sum = FORMULA(ADD, sum, formula_resize(formula_bit(a, bit), a.width, false));
    return sum;
}

/* Those without a function have a result that is not made lane by lane. */
static const Meaning MEANINGS[] = {
    {"Add", direct, .op = FORMULA_ADD},
    {"Sub", direct, .op = FORMULA_SUBTRACT},
    {"Mul", direct, .op = FORMULA_MULTIPLY},
    {"And", direct, .op = FORMULA_AND},
    {"AndV", direct, .op = FORMULA_AND},
    {"Or", direct, .op = FORMULA_OR},
    {"OrV", direct, .op = FORMULA_OR},
    {"Xor", direct, .op = FORMULA_XOR},
    {"XorV", direct, .op = FORMULA_XOR},
    {"Not", .function = inverse},
    {"NotV", .function = inverse},
    {"CmpEQ", direct, .op = FORMULA_EQUAL},
    {"CasCmpEQ", direct, .op = FORMULA_EQUAL},
    {"CmpNE", unequal, .op = FORMULA_EQUAL},
    {"CasCmpNE", unequal, .op = FORMULA_EQUAL},
    {"ExpCmpNE", unequal, .op = FORMULA_EQUAL},
    {"CmpNEZ", unequal, .op = FORMULA_EQUAL},
    {"CmpLT", .function = less},
    {"CmpLE", .function = at_most},
    {"CmpGT", .function = greater},
    {"Min", .function = minimum},
    {"Max", .function = maximum},
    {"Abs", .function = absolute},
    {"Avg", .function = average},
    {"MulHi", .function = high_product},
    {"QAdd", saturating, .op = FORMULA_ADD},
    {"QSub", saturating, .op = FORMULA_SUBTRACT},
    {"Shl", shift, .op = FORMULA_SHIFT_LEFT},
    {"Shr", shift, .op = FORMULA_SHIFT_RIGHT},
    {"Sar", shift, .op = FORMULA_SHIFT_SIGNED},
    {"ShlN", shift_lane, .op = FORMULA_SHIFT_LEFT},
    {"ShrN", shift_lane, .op = FORMULA_SHIFT_RIGHT},
    {"SarN", shift_lane, .op = FORMULA_SHIFT_SIGNED},
    {"PwExtUSMulQAdd", .function = multiply_pairs},
    {"PopCount", .function = count_ones},
    {"MullU", NULL, .op = FORMULA_MULTIPLY},
    {"MullS", NULL, FORMULA_MULTIPLY, true},
    {"DivModU", NULL, .op = FORMULA_DIVIDE},
    {"DivModS", NULL, FORMULA_DIVIDE, true},
};

static const Operator *operator_of(IROp op)
{
    static Operator known[Iop_LAST - Iop_INVALID];
    Operator *how = &known[op - Iop_INVALID];

    if (how->name)
        return how;

    const HChar *name = how->name = vex_name(NULL, op);
    SizeT stem = VG_(strcspn)(name, "0123456789");
    HChar *rest;
    UInt bits = VG_(strtoll10)(name + stem, &rest);

    for (UInt i = 0; i < COUNT_OF(MEANINGS) && *rest != 'F'; i++) {
        if (VG_(strlen)(MEANINGS[i].stem) == stem && !VG_(strncmp)(MEANINGS[i].stem, name, stem))
            how->meaning = &MEANINGS[i];
    }
    if (how->meaning) {
        how->lane = how->meaning->function == multiply_pairs ? 2
                    : bits < 8 || bits > 64                  ? 1
                                                             : bits / 8;
        how->is_signed = how->meaning->is_signed || *rest == 'S';
    }
    return how;
}

const HChar *formula_operator_name(IROp op)
{
    return operator_of(op)->name;
}

bool formula_set_lane(Datum result, UInt index, Formula lane)
{
    UInt size = (lane.width + 7) / 8;

    cells_write(result.cells + index * size, lane);
    return !VG_(memcmp)(&lane.value, result.bytes + index * size, size);
}

static bool by_lanes(const Operator *how, Datum result, const Datum *operands)
{
    UInt lane = how->lane;
    Datum a = operands[0], b = operands[1];

    for (UInt i = 0; i < a.size / lane; i++) {
        Formula first = datum_lane(a, i, lane);
        Formula second = !b.size           ? formula_constant(0, first.width)
                         : b.size < a.size ? datum_whole(b)
                                           : datum_lane(b, i, lane);
        Formula value = how->meaning->function(how, first, second);

        /* The count may be a part of a longer one. VEX then gets anything, and at once drops it. */
        if (how->meaning->function == shift_lane)
            VG_(memcpy)((UChar *)result.bytes + i * lane, &value.value, lane);
        if (!formula_set_lane(result, i,
                              result.is_condition ? value : formula_resize(value, 8 * lane, true)))
            return false;
    }
    return true;
}

static bool multiply_long(Datum result, Formula a, Formula b, bool is_signed)
{
    if (a.width < 64)
        return formula_set_lane(result, 0,
                                FORMULA(MULTIPLY, formula_resize(a, 2 * a.width, is_signed),
                                        formula_resize(b, 2 * a.width, is_signed)));
    return formula_set_lane(result, 0, FORMULA(MULTIPLY, a, b)) &&
           formula_set_lane(result, 1, formula_high_product(a, b, is_signed));
}

/* The remainder goes above the quotient. */
static bool divide_long(Datum result, Datum dividend, Formula divisor, bool is_signed)
{
    UInt width = divisor.width;
    Formula low = datum_lane(dividend, 0, width / 8), high = datum_lane(dividend, 1, width / 8);
    Formula extension =
        is_signed ? formula_with(FORMULA_SHIFT_SIGNED, low, width - 1) : formula_constant(0, width);
    FormulaOperator op = is_signed ? FORMULA_DIVIDE_SIGNED : FORMULA_DIVIDE;

    formula_event(EVENT_DIVISOR, divisor, NULL);
    if (high.node != extension.node || high.value != extension.value) {
        FormulaNode shape = {is_signed ? FORMULA_LONG_DIVIDE_SIGNED : FORMULA_LONG_DIVIDE,
                             .width = width};
        Formula quotient =
            width == 64
                ? formula_make(shape, (Formula[]){high, low, divisor})
                : formula_extract(formula_binary(op, formula_concat(high, low),
                                                 formula_resize(divisor, 2 * width, is_signed)),
                                  0, width);

        return formula_set_lane(result, 0, quotient) &&
               formula_set_lane(result, 1,
                                FORMULA(SUBTRACT, low, FORMULA(MULTIPLY, quotient, divisor)));
    }
    return formula_set_lane(result, 0, formula_binary(op, low, divisor)) &&
           formula_set_lane(result, 1, formula_binary(op + 1, low, divisor));
}

static bool count_zeros(Datum result, Formula a, bool leading)
{
    /* For zero, some of these operators give anything, and VEX then uses something else. */
    Formula none = a.value ? formula_constant(a.width, a.width)
                           : cells_read((Cell[8]){0}, result.bytes, result.size);
    Formula count = formula_count_zeros(a, leading, none);

    formula_counted(count);
    return formula_set_lane(result, 0, count);
}

static bool top_bits(Datum result, Datum vector)
{
    Formula bits = formula_sign(datum_lane(vector, 0, 1));

    for (UInt i = 1; i < vector.size; i++)
        bits = formula_concat(formula_sign(datum_lane(vector, i, 1)), bits);
    return formula_set_lane(result, 0, bits);
}

static bool permute(Datum result, const Datum *operands, UInt lane, bool or_zero)
{
    UInt count = result.size / lane;

    for (UInt i = 0; i < count; i++) {
        Formula control = datum_lane(operands[1], i, lane);
        Formula index = formula_with(FORMULA_AND, control, count - 1);
        Formula picked = datum_lane(operands[0], index.node ? 0 : index.value, lane);

        for (UInt from = 1; index.node && from < count; from++)
            picked = formula_choose(formula_with(FORMULA_EQUAL, index, from),
                                    datum_lane(operands[0], from, lane), picked);
        if (or_zero)
            picked = formula_choose(formula_sign(control), formula_constant(0, 8), picked);
        if (!formula_set_lane(result, i, picked))
            return false;
    }
    return true;
}

/* The second operand gives the lower half. */
static bool narrow(Datum result, const Datum *operands, Rule rule)
{
    UInt count = result.size / rule.lane;

    for (UInt i = 0; i < 2 * count; i++) {
        Formula wide = datum_lane(operands[i < count], i < count ? i : i - count, rule.lane);

        if (!formula_set_lane(result, i, saturate(wide, 4 * rule.lane, rule.is_signed)))
            return false;
    }
    return true;
}

/* The cell that a byte of the result is a copy of. */
static Cell moved(Rule rule, const Datum *operands, UInt size, UInt byte)
{
    UInt lane = rule.lane ? byte / rule.lane : 0, within = byte - lane * rule.lane;
    UInt half = rule.lane ? size / rule.lane / 2 : 0, part = operands[0].size;
    Int from;

    switch (rule.shape) {
    case SHAPE_PART:
        return lane ? 0 : operands[0].cells[rule.offset + byte];
    case SHAPE_JOIN:
        return operands[(size - 1 - byte) / part].cells[byte % part];
    case SHAPE_SET_LOW:
        return operands[!lane].cells[byte];
    case SHAPE_INTERLEAVE:
        return operands[!(lane % 2)].cells[(rule.offset * half + lane / 2) * rule.lane + within];
    case SHAPE_ALTERNATE:
        return operands[lane < half]
            .cells[((lane < half ? lane : lane - half) * 2 + rule.offset) * rule.lane + within];
    case SHAPE_SHIFT_LEFT:
    case SHAPE_SHIFT_RIGHT:
        from = byte + (rule.shape == SHAPE_SHIFT_LEFT ? -1 : 1) * (operands[1].bytes[0] / 8);
        return (UInt)from < size ? operands[0].cells[from] : 0;
    default:
        return operands[0].cells[byte];
    }
}

static bool move(Rule rule, Datum result, const Datum *operands)
{
    for (UInt byte = 0; byte < result.size; byte++)
        result.cells[byte] = moved(rule, operands, result.size, byte);
    return true;
}

static bool by_rule(IROp op, Datum result, const Datum *operands)
{
    Rule rule = rule_of(op);

    switch (rule.shape) {
    case SHAPE_SAME:
        return op != Iop_NegF64 && op != Iop_AbsF64 && move(rule, result, operands);
    case SHAPE_PART:
        if (result.is_condition)
            return formula_set_lane(result, 0, formula_bit(datum_whole(operands[0]), 0));
        return move(rule, result, operands);
    case SHAPE_JOIN:
    case SHAPE_SET_LOW:
    case SHAPE_INTERLEAVE:
    case SHAPE_ALTERNATE:
        return move(rule, result, operands);
    case SHAPE_SHIFT_LEFT:
    case SHAPE_SHIFT_RIGHT:
        return !operands[1].cells[0] && operands[1].bytes[0] % 8 == 0 &&
               move(rule, result, operands);
    case SHAPE_SIGN_EXTEND:
        return formula_set_lane(result, 0,
                                formula_resize(datum_whole(operands[0]), 8 * result.size, true));
    case SHAPE_TOP_BITS:
        return top_bits(result, operands[0]);
    case SHAPE_PERMUTE:
        return permute(result, operands, rule.lane,
                       op == Iop_PermOrZero8x8 || op == Iop_PermOrZero8x16);
    case SHAPE_SATURATE:
        return narrow(result, operands, rule);
    case SHAPE_LEADING_ZEROS:
    case SHAPE_TRAILING_ZEROS:
        return count_zeros(result, datum_whole(operands[0]), rule.shape == SHAPE_LEADING_ZEROS);
    default:
        return false;
    }
}

bool formula_operate(IROp op, Datum result, const Datum *operands)
{
    const Operator *how = operator_of(op);

    if (op == Iop_CmpEQ8x16 || op == Iop_CmpEQ8x32)
        formula_note_word(operands[0], operands[1]);
    if (!how->meaning)
        return by_rule(op, result, operands);
    if (how->meaning->function)
        return by_lanes(how, result, operands);
    if (how->meaning->op == FORMULA_MULTIPLY)
        return multiply_long(result, datum_whole(operands[0]), datum_whole(operands[1]),
                             how->is_signed);
    return operands[0].size == 2 * operands[1].size &&
           divide_long(result, operands[0], datum_whole(operands[1]), how->is_signed);
}
