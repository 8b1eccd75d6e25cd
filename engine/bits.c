/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Most exact rules rest on one fact: tainted bits can take any values, so an operand can really be
 * its least and its greatest. Applying the operator to those shows which result bits can change.
 */
#include "values.h"

static IRExpr *greatest(const Value *value)
{
    return bit_or(value->atom, value->mask);
}

static IRExpr *least(const Value *value)
{
    return bit_xor(greatest(value), value->mask);
}

static UInt lane_of(const Value *result)
{
    return result->rule.lane ?: result->operands[0]->size;
}

/* An operand's least or greatest value in each lane, as the operator orders them. */
static IRExpr *extreme(const Value *result, UInt index, bool is_signed, bool high)
{
    const Value *operand = result->operands[index];
    IRExpr *bound = high ? greatest(operand) : least(operand);
    UInt lane = lane_of(result);

    if (!is_signed || value_is_clean(operand))
        return bound;
    return bit_xor(bound,
                   bit_and(operand->mask, repeated(operand->type, lane, 1ULL << (8 * lane - 1))));
}

/* Where the results differ when the operands go from one extreme to the other. */
static IRExpr *swing(const Value *result, bool together)
{
    bool is_signed = result->rule.is_signed;
    IRExpr *high = binop(result->op, extreme(result, 0, is_signed, true),
                         extreme(result, 1, is_signed, together));
    IRExpr *low = binop(result->op, extreme(result, 0, is_signed, false),
                        extreme(result, 1, is_signed, !together));

    return bit_xor(high, low);
}

/* Sets all the bits of each lane that has any. */
static IRExpr *fill_lanes(IRExpr *mask, UInt lane)
{
    static const IROp OPS[][4] = {
        {Iop_CmpNEZ8x8, Iop_CmpNEZ16x4, Iop_CmpNEZ32x2, Iop_CmpwNEZ64},
        {Iop_CmpNEZ8x16, Iop_CmpNEZ16x8, Iop_CmpNEZ32x4, Iop_CmpNEZ64x2},
        {Iop_CmpNEZ8x32, Iop_CmpNEZ16x16, Iop_CmpNEZ32x8, Iop_CmpNEZ64x4},
    };

    if (is_zeros(mask))
        return mask;
    return unop(OPS[size_of(type_of(mask)) / 16][__builtin_ctz(lane)], mask);
}

static IRExpr *either_mask(const Value *result)
{
    return bit_or(result->operands[0]->mask, result->operands[1]->mask);
}

/* The operator itself, on the masks. */
static IRExpr *moved(const Value *result)
{
    Value *const *operands = result->operands;

    if (result->operand_count == 1)
        return unop(result->op, operands[0]->mask);
    if (result->operand_count == 2)
        return binop(result->op, operands[0]->mask, operands[1]->mask);
    return assign(IRExpr_Qop(result->op, operands[0]->mask, operands[1]->mask, operands[2]->mask,
                             operands[3]->mask));
}

void bits_of_whole(Value *result)
{
    IRExpr *any = word(0);

    for (UInt i = 0; i < result->operand_count; i++)
        any = bit_or(any, squeeze(result->operands[i]->mask));
    result->mask = fill(result->type, any_bit(any));
}

static void in_lanes(Value *result)
{
    for (UInt i = 0; i < result->operand_count; i++) {
        const Value *operand = result->operands[i];

        if (operand->type == result->type)
            result->carried = bit_or(result->carried, operand->mask);
        else /* a rounding mode */
            result->steered = fill(result->type, any_bit(operand->mask));
    }
    result->carried = fill_lanes(result->carried, result->rule.lane);
}

static void in_low_lane(Value *result)
{
    IRExpr *low = IRExpr_Const(IRConst_V128((1U << result->rule.lane) - 1));
    IRExpr *first = result->operands[0]->mask;
    IRExpr *both = result->operand_count == 1 ? first : either_mask(result);

    result->carried = bit_and(first, bit_not(low));
    result->steered = bit_and(fill_lanes(both, result->rule.lane), low);
}

static UWord shifted(UWord kind, UWord value, UWord count)
{
    UInt width = kind >> 8, spare = 8 * sizeof(UWord) - width;

    if (kind & 2)
        return (Word)(value << spare) >> spare >> MIN(count, width - 1);
    if (count >= width)
        return 0;
    return kind & 1 ? value << count : value >> count;
}

/* The bits that can be both 0 and 1, whatever the count. kind is width << 8 | signed << 1 | left.
 */
static UWord shift_doubt(UWord kind, UWord value, UWord mask, UWord count, UWord count_mask)
{
    UWord can_be_set = shifted(kind, value | mask, count & ~count_mask);
    UWord always_set = shifted(kind, value & ~mask, count & ~count_mask);

    for (; count_mask; count_mask &= count_mask - 1) {
        can_be_set |= shifted(kind, can_be_set, count_mask & -count_mask);
        always_set &= shifted(kind, always_set, count_mask & -count_mask);
    }
    return can_be_set ^ always_set;
}

static void shift(Value *result)
{
    const Value *value = result->operands[0], *count = result->operands[1];

    if (!value_is_clean(value))
        result->carried = binop(result->op, value->mask, count->atom);
    if (value_is_clean(count))
        return;
    if (result->rule.lane || result->size > sizeof(UWord)) {
        result->steered = fill(result->type, any_bit(count->mask));
        return;
    }

    UWord kind = 8 * result->size << 8 | result->rule.is_signed << 1 |
                 (result->rule.shape == SHAPE_SHIFT_LEFT);
    IRExpr **arguments =
        mkIRExprVec_5(word(kind), resize(WORD_TYPE, value->atom), resize(WORD_TYPE, value->mask),
                      resize(WORD_TYPE, count->atom), resize(WORD_TYPE, count->mask));
    result->steered =
        resize(result->type, result_of(CALL(any_bit(count->mask), shift_doubt, arguments)));
}

static void permute(Value *result)
{
    const Value *data = result->operands[0], *control = result->operands[1];
    UInt lane = result->rule.lane;
    /* The index, and for bytes the bit that asks for zero. */
    ULong used = (result->size / lane - 1) | (lane == 1 ? 0x80 : 0);

    if (!value_is_clean(data))
        result->carried = binop(result->op, data->mask, control->atom);
    if (!value_is_clean(control))
        result->steered =
            fill_lanes(bit_and(control->mask, repeated(result->type, lane, used)), lane);
}

static bool is_at_most_one(const Value *value)
{
    ULong constant;

    if (value->type == Ity_I1)
        return true;
    if (value->rule.shape == SHAPE_PART && !value->rule.offset)
        return is_at_most_one(value->operands[0]);
    return value->rule.shape == SHAPE_AND && constant_of(value->operands[1]->atom, &constant) &&
           constant == 1;
}

/* VEX writes adc and sbb as two operations, and the mask between them would lose precision. */
static IRExpr *sum_with_carry(const Value *result)
{
    const Value *inner = result->operands[0], *carry = result->operands[1];
    const Value *a = inner->operands[0], *b = inner->operands[1];
    bool adds = result->rule.shape == SHAPE_ADD;
    IROp op = result->op;
    IRExpr *high = binop(op, binop(op, greatest(a), adds ? greatest(b) : least(b)),
                         adds ? greatest(carry) : least(carry));
    IRExpr *low = binop(op, binop(op, least(a), adds ? least(b) : greatest(b)),
                        adds ? least(carry) : greatest(carry));

    return bit_or(bit_or(bit_xor(high, low), carry->mask), either_mask(inner));
}

static IRExpr *sum(Value *result)
{
    const Value *a = result->operands[0], *b = result->operands[1];

    result->carries = swing(result, result->rule.shape == SHAPE_ADD);
    if (values_match(a, b))
        return binop(result->op, a->mask, a->mask);
    if (a->op == result->op && !result->rule.lane && is_at_most_one(b) && !value_is_clean(a) &&
        !values_match(a->operands[0], a->operands[1]))
        return sum_with_carry(result);
    return bit_or(result->carries, either_mask(result));
}

/* -a | a, with which VEX and compilers test for zero. */
static IRExpr *from_lowest_bit(IRExpr *a)
{
    return bit_or(a, binop(sized(Iop_Sub8, type_of(a)), zeros(type_of(a)), a));
}

/* Everything from the lowest bit that a tainted bit can reach. */
static IRExpr *product(const Value *result)
{
    IRExpr *lowest = zeros(result->type);

    for (UInt i = 0; i < 2; i++) {
        const Value *factor = result->operands[i], *other = result->operands[!i];

        if (!value_is_clean(factor))
            lowest = bit_or(lowest, binop(result->op, factor->mask, greatest(other)));
    }
    return from_lowest_bit(lowest);
}

static IRExpr *equality(const Value *result)
{
    IRExpr *mask = either_mask(result);
    IRExpr *difference = bit_xor(result->operands[0]->atom, result->operands[1]->atom);
    IRExpr *certain = bit_xor(bit_or(difference, mask), mask);
    UInt lane = result->rule.lane;

    if (lane)
        return bit_and(fill_lanes(mask, lane), bit_not(fill_lanes(certain, lane)));
    return any_bit(choose(any_bit(certain), word(0), squeeze(mask)));
}

/* Each result bit that can change does so at one of a few values of its lane. */
static IRExpr *saturation(const Value *result)
{
    UInt lane = result->rule.lane;
    IRExpr *kept = repeated(result->type, lane, (1ULL << (4 * lane - result->rule.is_signed)) - 1);
    IRExpr *witnesses[2][6], *mask = zeros(result->type);

    for (UInt i = 0; i < 2; i++) {
        const Value *operand = result->operands[i];
        IRExpr *low_bits = bit_and(operand->mask, kept);

        witnesses[i][0] = extreme(result, i, true, false);
        witnesses[i][1] = extreme(result, i, true, true);
        witnesses[i][2] = least(operand);
        witnesses[i][3] = bit_xor(least(operand), low_bits);
        witnesses[i][4] = greatest(operand);
        witnesses[i][5] = bit_xor(greatest(operand), low_bits);
    }
    for (UInt i = 0; i < (result->rule.is_signed ? 6U : 4U); i++) {
        IRExpr *other = binop(result->op, witnesses[0][i], witnesses[1][i]);

        mask = bit_or(mask, bit_xor(other, result->atom));
    }
    return mask;
}

/* A count is tainted if any of these bits is. It is a small number, but for the rubbish that some
 * of VEX's operators give for 0. */
static IRExpr *count(const Value *result, IRExpr *bits)
{
    return bit_and(fill(result->type, any_bit(bits)),
                   bit_or(result->atom, integer(result->type, 16 * result->size - 1)));
}

static IRExpr *trailing_zeros(const Value *result)
{
    const Value *a = result->operands[0];
    IRExpr *below = binop(sized(Iop_Sub8, a->type), least(a), integer(a->type, 1));

    return count(result, bit_and(a->mask, bit_xor(least(a), below)));
}

static IRExpr *leading_zeros(const Value *result)
{
    const Value *a = result->operands[0];

    return count(result, binop(a->size == 8 ? Iop_CmpLT64U : Iop_CmpLT32U, least(a), a->mask));
}

static bool is_complement(const Value *a, const Value *b)
{
    return (a->op == Iop_NotV128 || a->op == Iop_NotV256 ||
            (a->op >= Iop_Not8 && a->op <= Iop_Not64)) &&
           values_match(a->operands[0], b);
}

static bool is_negation(const Value *a, const Value *b)
{
    return a->rule.shape == SHAPE_SUBTRACT && !a->rule.lane && is_zeros(a->operands[0]->atom) &&
           values_match(a->operands[1], b);
}

static IRExpr *of_two_operands(Value *result)
{
    const Value *a = result->operands[0], *b = result->operands[1];
    Shape shape = result->rule.shape;

    if (shape >= SHAPE_AND && shape <= SHAPE_XOR && (is_complement(a, b) || is_complement(b, a)))
        return zeros(result->type);
    if (shape == SHAPE_OR && is_negation(a, b))
        return bit_xor(from_lowest_bit(greatest(b)), from_lowest_bit(least(b)));
    if (values_match(a, b)) {
        if (shape == SHAPE_AND || shape == SHAPE_OR)
            return a->mask;
        if (shape == SHAPE_XOR || shape == SHAPE_SUBTRACT || shape == SHAPE_EQUAL ||
            shape == SHAPE_ORDER || shape == SHAPE_OPPOSING)
            return zeros(result->type);
    }
    switch (shape) {
    case SHAPE_AND:
        if (value_is_clean(a) || value_is_clean(b))
            return bit_and(either_mask(result), value_is_clean(a) ? a->atom : b->atom);
        return bit_and(bit_and(greatest(a), greatest(b)), either_mask(result));
    case SHAPE_OR:
        return bit_and(bit_not(bit_or(least(a), least(b))), either_mask(result));
    case SHAPE_XOR:
        return either_mask(result);
    case SHAPE_ADD:
    case SHAPE_SUBTRACT:
        return sum(result);
    case SHAPE_MULTIPLY:
        return product(result);
    case SHAPE_EQUAL:
        return equality(result);
    case SHAPE_ORDER:
        return swing(result, false);
    case SHAPE_RISING:
    case SHAPE_OPPOSING:
        return fill_lanes(swing(result, shape == SHAPE_RISING), result->rule.lane);
    default:
        tl_assert(shape == SHAPE_SATURATE);
        return saturation(result);
    }
}

/* Whether a | b puts together parts of one value, as a rotation does, so that no bit is in both. */
static bool are_disjoint(const Value *a, const Value *b)
{
    ULong left, right;

    if (a->rule.shape == SHAPE_SHIFT_RIGHT)
        return b->rule.shape == SHAPE_SHIFT_LEFT && are_disjoint(b, a);
    return a->rule.shape == SHAPE_SHIFT_LEFT && b->rule.shape == SHAPE_SHIFT_RIGHT &&
           !b->rule.is_signed && a->rule.lane == b->rule.lane &&
           constant_of(a->operands[1]->atom, &left) && constant_of(b->operands[1]->atom, &right) &&
           left + right >= 8 * lane_of(a);
}

void bits_of_operation(Value *result)
{
    switch (result->rule.shape) {
    case SHAPE_WHOLE:
        bits_of_whole(result);
        return;
    case SHAPE_LANES:
        in_lanes(result);
        break;
    case SHAPE_LOW_LANE:
        in_low_lane(result);
        break;
    case SHAPE_SAME:
        result->carried = result->operands[0]->mask;
        break;
    case SHAPE_PART ... SHAPE_TOP_BITS:
        result->carried = moved(result);
        break;
    case SHAPE_PERMUTE:
        permute(result);
        break;
    case SHAPE_SHIFT_LEFT:
    case SHAPE_SHIFT_RIGHT:
        shift(result);
        break;
    case SHAPE_LEADING_ZEROS:
        result->carried = leading_zeros(result);
        break;
    case SHAPE_TRAILING_ZEROS:
        result->carried = trailing_zeros(result);
        break;
    case SHAPE_COUNT_ONES:
        result->carried = count(result, result->operands[0]->mask);
        break;
    default:
        result->carried =
            result->rule.shape == SHAPE_OR && are_disjoint(result->operands[0], result->operands[1])
                ? either_mask(result)
                : of_two_operands(result);
    }
    result->mask = bit_or(result->carried, result->steered);
}

/* VEX shifts lanes by all of a count that it has cut to a byte, so an unchosen result is rubbish.
 */
static bool shifts_lanes(const Value *value)
{
    return value->rule.lane &&
           (value->rule.shape == SHAPE_SHIFT_LEFT || value->rule.shape == SHAPE_SHIFT_RIGHT);
}

void bits_of_choice(Value *result)
{
    const Value *condition = result->operands[0];
    const Value *if_true = result->operands[1], *if_false = result->operands[2];

    result->carried = choose(condition->atom, if_true->mask, if_false->mask);
    if (!value_is_clean(condition)) {
        IRExpr *differences = type_of(result->atom) == result->type && !shifts_lanes(if_true)
                                  ? bit_or(bit_xor(if_true->atom, if_false->atom),
                                           bit_or(if_true->mask, if_false->mask))
                                  : ones(result->type);

        result->steered = choose(condition->mask, differences, zeros(result->type));
    }
    result->mask = bit_or(result->carried, result->steered);
}
