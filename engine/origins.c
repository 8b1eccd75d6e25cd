/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "origins.h"

static View new_view(const Value *result, UInt bytes)
{
    return plan_storage(result->size, bytes & all_bytes(result->size));
}

static View limited(View view, UInt bytes)
{
    view.bytes &= bytes;
    return view;
}

/* Gives a step a new view to write, and adds it. */
static View computed(const Value *result, UInt bytes, Draft draft)
{
    draft.to = new_view(result, bytes);
    plan_add_chunks(&draft, draft.to.bytes);
    return draft.to;
}

UInt origins_terms(const Value *value, Term *terms)
{
    const Value *inner = value;

    /* Look through the conversions that VEX puts around a condition. */
    while (!inner->term_count &&
           (inner->rule.shape == SHAPE_SAME || inner->rule.shape == SHAPE_PART))
        inner = inner->operands[0];
    if (!inner->term_count) {
        terms[0] = (Term){value, value->mask};
        return 1;
    }
    for (UInt i = 0; i < inner->term_count; i++)
        terms[i] = inner->terms[i];
    return inner->term_count;
}

View origins_gather(const Term *terms, UInt count, IRExpr *gate)
{
    Draft draft = {STEP_GATHER, .to = plan_storage(1, 1), .gate = gate};

    for (const Term *term = terms; term < terms + count; term++) {
        for (UInt chunk = 0; !is_zeros(term->mask) && 8 * chunk < term->value->size; chunk++) {
            draft.a = view_from(term->value->view, 8 * chunk);
            draft.x = term->mask;
            draft.chunk = chunk;
            if (!(UChar)draft.a.bytes)
                continue;
            plan_add(&draft);
            draft.b = draft.to;
            draft.lane = true;
        }
    }
    return draft.to;
}

static void overlay(Value *result, const Term *terms, UInt count, IRExpr *carried, IRExpr *steered)
{
    View set = origins_gather(terms, count, squeeze(steered));

    result->view = result->size == 1 && is_zeros(carried)
                       ? set
                       : computed(result, ~0U,
                                  (Draft){STEP_OVERLAY, .a = result->view, .b = set,
                                          .gate = result->mask, .x = carried, .y = steered});
}

void origins_steer(Value *result, const Value *steering)
{
    Term terms[OPERAND_LIMIT];

    if (!is_zeros(result->steered))
        overlay(result, terms, origins_terms(steering, terms), result->carried, result->steered);
}

void origins_of_whole(Value *result)
{
    if (!result->term_count) {
        for (UInt i = 0; i < result->operand_count; i++)
            result->terms[result->term_count++] =
                (Term){result->operands[i], result->operands[i]->mask};
    }
    overlay(result, result->terms, result->term_count, zeros(result->type), result->mask);
}

/* From the operands' bits up to the lowest that is set in a word; later ones cannot change it. */
static void up_to_first_bit(Value *result, IRExpr *bits)
{
    IRType type = type_of(bits);
    IRExpr *counting = bit_xor(bits, binop(sized(Iop_Sub8, type), bits, integer(type, 1)));

    for (UInt i = 0; i < result->operand_count; i++)
        result->terms[result->term_count++] =
            (Term){result->operands[i], bit_and(result->operands[i]->mask, counting)};
    origins_of_whole(result);
}

/* Which byte of which operand a byte of the result is. */
static UInt source_of(const Value *result, UInt byte, UInt *operand)
{
    UInt lane = result->rule.lane, half = result->size / 2, size = result->operands[0]->size;

    switch (result->rule.shape) {
    case SHAPE_JOIN:
        *operand = result->operand_count - 1 - byte / size;
        return byte % size;
    case SHAPE_SET_LOW:
        *operand = byte < lane;
        return byte;
    case SHAPE_INTERLEAVE:
        *operand = !(byte / lane % 2);
        return result->rule.offset * half + byte / lane / 2 * lane + byte % lane;
    case SHAPE_ALTERNATE:
        *operand = byte < half;
        return (byte % half / lane * 2 + result->rule.offset) * lane + byte % lane;
    default: /* SHAPE_SATURATE, once each byte has the labels of its whole lane */
        *operand = byte < half;
        return byte % half * 2;
    }
}

/* The view of one operand, if all of the result that may be tainted is a piece of it, in order. */
static bool find_alias(const Value *result, const View *views, View *alias)
{
    *alias = (View){0};
    for (UInt byte = 0, operand; byte < result->size; byte++) {
        UInt source = source_of(result, byte, &operand);
        View view = view_from(views[operand], (Int)source - (Int)byte);

        if (!(views[operand].bytes >> source & 1))
            continue;
        if (alias->bytes && (alias->storage != view.storage || alias->offset != view.offset))
            return false;
        *alias = (View){view.storage, view.offset, alias->bytes | 1U << byte};
    }
    return true;
}

static View rearranged(const Value *result, const View *views)
{
    View to;

    if (find_alias(result, views, &to))
        return to;
    to = new_view(result, 0);
    for (UInt start = 0; start < result->size; start += 8) {
        Draft draft = {STEP_PICK, MIN(result->size, 8), .chunk = start / 8,
                       .to = view_from(to, start), .gate = result->mask};
        UInt first, operand;

        source_of(result, start, &first);
        draft.a = views[first];
        for (UInt i = 0; i < draft.size; i++) {
            UInt source = source_of(result, start + i, &operand);

            to.bytes |= (views[operand].bytes >> source & 1) << (start + i);
            draft.picks[i] = source + (operand == first ? 0 : PICK_SECOND);
            if (operand != first)
                draft.b = views[operand];
        }
        if (to.bytes >> start)
            plan_add(&draft);
    }
    return to;
}

static View by_lanes(const Value *result, IRExpr *gate, UInt lane, Term a, Term b)
{
    return computed(result, ~0U,
                    (Draft){STEP_LANES, .lane = lane, .a = a.value->view, .b = b.value->view,
                            .gate = gate, .x = a.mask, .y = b.mask});
}

static Term term_of(const Value *value)
{
    return (Term){value, value->mask};
}

static View lanes_of(const Value *value, UInt lane)
{
    if (value_is_clean(value))
        return (View){0};
    return by_lanes(value, value->mask, lane, term_of(value), (Term){value, NULL});
}

static void move(Value *result)
{
    Value *const *operands = result->operands;
    View views[4];

    if (result->operand_count == 2 && result->rule.shape == SHAPE_JOIN &&
        operands[0]->rule.shape == SHAPE_TOP_BITS && operands[1]->op == operands[0]->op) {
        result->view = computed(result, ~0U,
                                (Draft){STEP_PACK, .lane = 4 * result->size, .gate = result->mask,
                                        .a = operands[1]->operands[0]->view,
                                        .b = operands[0]->operands[0]->view});
        return;
    }
    for (UInt i = 0; i < result->operand_count; i++)
        views[i] = result->rule.shape == SHAPE_SATURATE ? lanes_of(operands[i], result->rule.lane)
                                                        : operands[i]->view;
    result->view = rearranged(result, views);
}

/* The vector operands are the last one or two; a rounding mode may come before them. */
static void in_lanes(Value *result)
{
    const Value *last = result->operands[result->operand_count - 1];
    const Value *other =
        result->operand_count > 1 ? result->operands[result->operand_count - 2] : last;
    UInt lane = result->rule.lane;

    if (other->type != last->type)
        other = last;
    result->view = by_lanes(result, result->carried, lane, term_of(last), term_of(other));
    origins_steer(result, result->operands[0]);
}

static void in_low_lane(Value *result)
{
    IRExpr *low = IRExpr_Const(IRConst_V128((1U << result->rule.lane) - 1));
    Term terms[2];

    for (UInt i = 0; i < result->operand_count; i++)
        terms[i] = (Term){result->operands[i], bit_and(result->operands[i]->mask, low)};
    result->view = result->operands[0]->view;
    overlay(result, terms, result->operand_count, result->carried, result->steered);
}

static void permute(Value *result)
{
    const Value *data = result->operands[0], *control = result->operands[1];
    UInt lane = result->rule.lane;

    result->view =
        computed(result, ~0U,
                 (Draft){STEP_PERMUTE, .lane = lane, .a = data->view, .gate = result->carried,
                         .x = control->atom, .constant = result->size / lane});
    if (!is_zeros(result->steered))
        result->view =
            computed(result, ~0U,
                     (Draft){STEP_MERGE, .a = result->view, .b = lanes_of(control, lane),
                             .gate = result->mask, .x = result->carried, .y = result->steered});
}

/* VEX widens 32 bits to shift them, and their sign's copies are not lanes. */
static const Value *unwidened(const Value *value)
{
    return value->op == Iop_32Sto64 ? value->operands[0] : value;
}

static void shift(Value *result)
{
    const Value *value = result->operands[0], *count = result->operands[1];
    Int direction = result->rule.shape == SHAPE_SHIFT_LEFT ? 1 : -1;
    UInt lane = result->rule.lane ?: result->size, bytes = ~0U;
    ULong bits = 0;
    bool fixed = constant_of(count->atom, &bits);

    /* String routines drop the lanes before a string's start in this way. */
    bool of_lanes = !fixed && direction < 0 && !result->rule.lane && result->size >= 4;

    /* A rotation by 0 has a shift by the whole width, which the processor may take as none. */
    bits %= 8 * lane;
    if (fixed && !result->rule.is_signed) {
        result->view =
            limited(view_from(value->view, -direction * (Int)(bits / 8)), all_bytes(result->size));
        if (bits % 8 == 0)
            return;
        bytes = result->view.bytes | view_from(result->view, -direction).bytes;
    }
    if (lane > 8) {
        origins_of_whole(result);
        return;
    }
    result->view = computed(result, bytes,
                            (Draft){STEP_SHIFT, .lane = lane, .a = value->view,
                                    .gate = result->carried, .x = fixed ? NULL : count->atom,
                                    .y = of_lanes ? unwidened(value)->mask : NULL,
                                    .constant = direction * (fixed ? (Long)bits : 1)});
    origins_steer(result, count);
}

static UInt nonzero_bytes(ULong value)
{
    UInt bytes = 0;

    for (UInt i = 0; value; value >>= 8, i++)
        bytes |= !!(UChar)value << i;
    return bytes;
}

static void bitwise(Value *result)
{
    const Value *a = result->operands[0], *b = result->operands[1];
    ULong constant;

    if (value_is_clean(a) || value_is_clean(b) || values_match(a, b)) {
        result->view = value_is_clean(a) ? b->view : a->view;
        if (result->rule.shape == SHAPE_AND &&
            (constant_of(a->atom, &constant) || constant_of(b->atom, &constant)))
            result->view.bytes &= nonzero_bytes(constant);
        return;
    }

    /* A tainted bit counts unless the other operand's bit decides the result. */
    IRExpr *x = bit_and(a->mask, result->mask), *y = bit_and(b->mask, result->mask);
    bool all_count = result->rule.shape == SHAPE_XOR || !(a->view.bytes & b->view.bytes);
    result->view = computed(result, a->view.bytes | b->view.bytes,
                            (Draft){STEP_MERGE, .a = a->view, .b = b->view, .gate = result->mask,
                                    .x = all_count ? a->mask : x, .y = all_count ? b->mask : y});
}

static void arithmetic(Value *result)
{
    const Value *a = result->operands[0], *b = result->operands[1];
    UInt bytes = a->view.bytes | b->view.bytes;

    if (result->rule.shape == SHAPE_ADD && values_match(a, b)) {
        result->view = computed(result, ~0U,
                                (Draft){STEP_SHIFT, .lane = result->rule.lane ?: result->size,
                                        .a = a->view, .gate = result->mask, .constant = 1});
        return;
    }
    result->view = computed(result, bytes | -bytes,
                            (Draft){STEP_CARRY, .a = a->view, .b = b->view, .gate = result->mask,
                                    .x = a->mask, .y = b->mask, .z = result->carries});
}

static void compare(Value *result)
{
    const Value *a = result->operands[0], *b = result->operands[1];

    if (result->rule.lane)
        in_lanes(result);
    else if (result->rule.shape == SHAPE_EQUAL && a->from_lanes && value_is_clean(b))
        up_to_first_bit(result, bit_xor(a->atom, b->atom));
    else
        origins_of_whole(result);
}

void origins_of_operation(Value *result)
{
    const Value *first = result->operands[0];
    Rule rule = result->rule;

    for (UInt i = 0; i < result->operand_count; i++)
        result->from_lanes |= result->operands[i]->from_lanes;
    switch (rule.shape) {
    case SHAPE_SAME:
        result->view = first->view;
        break;
    case SHAPE_PART:
        result->view = limited(view_from(first->view, rule.offset), all_bytes(rule.lane));
        break;
    case SHAPE_SIGN_EXTEND:
        result->view = first->view.bytes >> (first->size - 1) && result->size > 1
                           ? computed(result, ~0U,
                                      (Draft){STEP_EXTEND, .lane = first->size, .a = first->view,
                                              .gate = result->mask})
                           : first->view;
        break;
    case SHAPE_JOIN ... SHAPE_ALTERNATE:
    case SHAPE_SATURATE:
        move(result);
        break;
    case SHAPE_TOP_BITS:
        result->from_lanes = true;
        result->view = computed(
            result, ~0U,
            (Draft){STEP_PACK, .lane = first->size, .a = first->view, .gate = result->mask});
        break;
    case SHAPE_PERMUTE:
        permute(result);
        break;
    case SHAPE_SHIFT_LEFT:
    case SHAPE_SHIFT_RIGHT:
        shift(result);
        break;
    case SHAPE_AND ... SHAPE_XOR:
        bitwise(result);
        break;
    case SHAPE_ADD ... SHAPE_MULTIPLY:
        arithmetic(result);
        break;
    case SHAPE_EQUAL:
    case SHAPE_ORDER:
        compare(result);
        break;
    case SHAPE_LANES:
    case SHAPE_RISING:
    case SHAPE_OPPOSING:
        in_lanes(result);
        break;
    case SHAPE_LOW_LANE:
        in_low_lane(result);
        break;
    case SHAPE_TRAILING_ZEROS:
        up_to_first_bit(result, first->atom);
        break;
    default:
        origins_of_whole(result);
    }
}

static const Value *trailing_count(const Value *value)
{
    while (value->rule.shape == SHAPE_PART)
        value = value->operands[0];
    return value->rule.shape == SHAPE_TRAILING_ZEROS && !value_is_clean(value) ? value : NULL;
}

/* VEX writes bsf and tzcnt as a count and a test for zero, and the same bits decide both. */
static const Value *deciding(const Value *choice)
{
    const Value *condition = choice->operands[0];
    const Value *count = trailing_count(choice->operands[1]) ?: trailing_count(choice->operands[2]);

    return count && condition->rule.shape == SHAPE_EQUAL &&
                   values_match(condition->operands[0], count->operands[0])
               ? count
               : condition;
}

void origins_of_choice(Value *result)
{
    const Value *condition = result->operands[0];
    View if_true = result->operands[1]->view, if_false = result->operands[2]->view;

    if (!if_true.bytes || !if_false.bytes)
        result->view = if_true.bytes ? if_true : if_false;
    else
        result->view = computed(result, if_true.bytes | if_false.bytes,
                                (Draft){STEP_CHOOSE, .a = if_true, .b = if_false,
                                        .gate = result->carried, .x = condition->atom});
    origins_steer(result, deciding(result));
}
