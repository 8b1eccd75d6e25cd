/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Simplifying expressions as they are built. VEX moves each value through wider registers and
 * narrower views, and most of these rules only undo that. A zero extension is a concatenation.
 */
#include "formula_nodes.h"

static bool is(Formula formula, FormulaOperator op)
{
    return formula_shape(formula)->op == op;
}

static bool same(Formula a, Formula b)
{
    return a.node == b.node && a.value == b.value;
}

static bool is_constant(Formula formula, ULong value)
{
    return !formula.node && formula.value == (value & formula_ones(formula.width));
}

/* Whether it is all ones or all zeros, by one condition. */
static bool is_spread_bit(Formula formula)
{
    return is(formula, FORMULA_SIGN_EXTEND) && formula_shape(formula)->operand_width == 1;
}

Formula formula_extract(Formula a, UInt low, UInt width)
{
    if (width == a.width)
        return a;
    if (!(formula_varying(a) >> low & formula_ones(width)))
        return formula_constant(a.value >> low, width);

    const FormulaNode *shape = formula_shape(a);
    UInt inner = shape->operand_width, split = shape->detail;

    switch (shape->op) {
    case FORMULA_EXTRACT:
        return formula_extract(formula_operand(a, 0), low + split, width);
    case FORMULA_SIGN_EXTEND:
        low = MIN(low, inner - 1);
        return formula_resize(formula_extract(formula_operand(a, 0), low, MIN(width, inner - low)),
                              width, true);
    case FORMULA_CONCAT:
        if (low >= split)
            return formula_extract(formula_operand(a, 0), low - split, width);
        if (low + width <= split)
            return formula_extract(formula_operand(a, 1), low, width);
        return formula_concat(formula_extract(formula_operand(a, 0), 0, low + width - split),
                              formula_extract(formula_operand(a, 1), low, split - low));
    default:
        return formula_make((FormulaNode){FORMULA_EXTRACT, width, .detail = low}, &a);
    }
}

Formula formula_concat(Formula high, Formula low)
{
    const FormulaNode *upper = formula_shape(high), *lower = formula_shape(low);

    if (upper->op == FORMULA_EXTRACT && lower->op == FORMULA_EXTRACT &&
        upper->operands[0] == lower->operands[0] && upper->detail == lower->detail + low.width)
        return formula_extract(formula_operand(low, 0), lower->detail, high.width + low.width);
    if (!high.node && lower->op == FORMULA_CONCAT && !formula_operand(low, 0).node)
        return formula_concat(formula_concat(high, formula_operand(low, 0)),
                              formula_operand(low, 1));
    return formula_make((FormulaNode){FORMULA_CONCAT, high.width + low.width, .detail = low.width},
                        (Formula[]){high, low});
}

Formula formula_resize(Formula a, UInt width, bool is_signed)
{
    if (width <= a.width)
        return formula_extract(a, 0, width);
    if (!is_signed || !(formula_varying(a) >> (a.width - 1)))
        return formula_concat(
            formula_constant(is_signed ? -(a.value >> (a.width - 1)) : 0, width - a.width), a);
    if (is(a, FORMULA_SIGN_EXTEND))
        a = formula_operand(a, 0);
    return formula_make((FormulaNode){FORMULA_SIGN_EXTEND, .width = width}, &a);
}

static Formula plain(FormulaOperator op, Formula a, Formula b)
{
    bool compares = op >= FORMULA_EQUAL && op <= FORMULA_LESS;

    return formula_make((FormulaNode){op, .width = compares ? 1 : a.width}, (Formula[]){a, b});
}

static Formula equal_to(Formula a, ULong value)
{
    const FormulaNode *shape = formula_shape(a);

    if ((a.value ^ value) & ~formula_varying(a))
        return formula_constant(0, 1);
    if (a.width == 1)
        return value ? a : formula_not(a);
    if (shape->op < FORMULA_SIGN_EXTEND)
        return plain(FORMULA_EQUAL, a, formula_constant(value, a.width));

    Formula first = formula_operand(a, 0);
    Formula second = shape->op == FORMULA_SIGN_EXTEND ? first : formula_operand(a, 1);

    if (shape->op == FORMULA_SIGN_EXTEND)
        return formula_signed(value, first.width) == formula_signed(value, a.width)
                   ? formula_with(FORMULA_EQUAL, first, value)
                   : formula_constant(0, 1);
    if (shape->op == FORMULA_CONCAT && !first.node)
        return formula_with(FORMULA_EQUAL, second, value);
    if (shape->op == FORMULA_CONCAT && !second.node)
        return formula_with(FORMULA_EQUAL, first, value >> second.width);
    if (shape->op == FORMULA_ADD && !second.node)
        return formula_with(FORMULA_EQUAL, first, value - second.value);
    if (shape->op == FORMULA_XOR && !second.node)
        return formula_with(FORMULA_EQUAL, first, value ^ second.value);
    if ((shape->op == FORMULA_SUBTRACT || shape->op == FORMULA_XOR) && !value)
        return FORMULA(EQUAL, first, second);
    return plain(FORMULA_EQUAL, a, formula_constant(value, a.width));
}

/* a varies, and b does not. */
static Formula with_constant(FormulaOperator op, Formula a, Formula b)
{
    ULong varying = formula_varying(a);

    if (op == FORMULA_EQUAL)
        return equal_to(a, b.value);
    if (op == FORMULA_SUBTRACT)
        return formula_with(FORMULA_ADD, a, -b.value);
    if ((op == FORMULA_AND && !((a.value | varying) & ~b.value)) ||
        ((op == FORMULA_MULTIPLY || op == FORMULA_DIVIDE) && b.value == 1))
        return a;
    if (!b.value && (op == FORMULA_ADD || op == FORMULA_OR || op == FORMULA_XOR ||
                     (op >= FORMULA_SHIFT_LEFT && op <= FORMULA_SHIFT_SIGNED)))
        return a;
    if (op >= FORMULA_ADD && op <= FORMULA_XOR && is(a, op) && !formula_operand(a, 1).node)
        return formula_binary(op, formula_operand(a, 0), plain(op, formula_operand(a, 1), b));
    if (op == FORMULA_SHIFT_RIGHT && b.value < a.width)
        return formula_resize(formula_extract(a, b.value, a.width - b.value), a.width, false);
    return plain(op, a, b);
}

Formula formula_binary(FormulaOperator op, Formula a, Formula b)
{
    tl_assert(a.width == b.width);
    if (op >= FORMULA_ADD && op <= FORMULA_EQUAL && a.node < b.node)
        return formula_binary(op, b, a);
    if (!a.node)
        return plain(op, a, b);
    if (!b.node)
        return with_constant(op, a, b);
    if (a.node == b.node) {
        if (op == FORMULA_AND || op == FORMULA_OR)
            return a;
        if (op >= FORMULA_XOR && op <= FORMULA_SUBTRACT)
            return plain(op, formula_constant(0, a.width), formula_constant(0, a.width));
    }
    if (op >= FORMULA_AND && op <= FORMULA_XOR && is_spread_bit(a) && is_spread_bit(b))
        return formula_resize(formula_binary(op, formula_operand(a, 0), formula_operand(b, 0)),
                              a.width, true);
    return plain(op, a, b);
}

Formula formula_choose(Formula condition, Formula if_true, Formula if_false)
{
    if (!condition.node || same(if_true, if_false))
        return condition.value ? if_true : if_false;
    if (is(condition, FORMULA_XOR) && !formula_operand(condition, 1).node)
        return formula_choose(formula_operand(condition, 0), if_false, if_true);
    if (is_constant(if_false, 0) && (is_constant(if_true, 1) || is_constant(if_true, ~0ULL)))
        return formula_resize(condition, if_true.width, if_true.value != 1);
    return formula_make((FormulaNode){FORMULA_CHOOSE, .width = if_true.width},
                        (Formula[]){condition, if_true, if_false});
}

Formula formula_high_product(Formula a, Formula b, bool is_signed)
{
    UInt width = a.width;

    if (width == 64)
        return plain(is_signed ? FORMULA_HIGH_PRODUCT_SIGNED : FORMULA_HIGH_PRODUCT, a, b);
    return formula_extract(FORMULA(MULTIPLY, formula_resize(a, 2 * width, is_signed),
                                   formula_resize(b, 2 * width, is_signed)),
                           width, width);
}

Formula formula_count_zeros(Formula a, bool leading, Formula none)
{
    Formula result = none;

    for (UInt count = a.width; count--;)
        result = formula_choose(formula_bit(a, leading ? a.width - 1 - count : count),
                                formula_constant(count, none.width), result);
    return result;
}
