/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The formulas of the condition flags, and of the other integer helpers that VEX calls.
 */
#include "formula_events.h"
#include "formula_operators.h"

#define SIZES (sizeof(Addr) == 8 ? 4 : 3)
#define CRC32C_POLYNOMIAL 0x82f63b78

/* By their place in the flags register. */
typedef enum { CF = 0, PF = 2, AF = 4, ZF = 6, SF = 7, OF = 11 } Flag;

/* In the order of VEX's numbers. Those from ANDN on come in two sizes only. */
typedef enum {
    ADD,
    SUB,
    ADC,
    SBB,
    LOGIC,
    INC,
    DEC,
    SHL,
    SHR,
    ROL,
    ROR,
    UMUL,
    SMUL,
    ANDN,
    BLSI,
    BLSMSK,
    BLSR,
    ADCX,
    ADOX,
    COPY,
} Family;

/* What VEX keeps of the last instruction that set the flags. */
typedef struct {
    Family family;
    Formula first, second, old;
} Thunk;

static const Formula NO = {0, 0, 1};

static bool read_thunk(Thunk *thunk, const Datum *operands)
{
    Formula operation = datum_whole(operands[0]);
    UInt number = operation.value - 1, size = sizeof(Addr);

    /* A shift by a count from the input sets the flags only if that is not zero. */
    formula_pin(operation, false);
    if (!operation.value) {
        thunk->family = COPY;
    } else if (number < ANDN * SIZES) {
        thunk->family = number / SIZES;
        size = 1 << number % SIZES;
    } else {
        thunk->family = ANDN + (number - ANDN * SIZES) / 2;
        size = 4 << (number - ANDN * SIZES) % 2;
        if (thunk->family >= COPY)
            return false;
    }
    thunk->first = datum_lane(operands[1], 0, size);
    thunk->second = datum_lane(operands[2], 0, size);
    thunk->old = datum_whole(operands[3]);
    return true;
}

static Formula flag_of_result(Flag flag, Formula result)
{
    Formula even = formula_not(NO);

    if (flag == ZF)
        return formula_is_zero(result);
    if (flag == SF)
        return formula_sign(result);
    if (flag != PF)
        return NO;
    for (UInt bit = 0; bit < 8; bit++)
        even = FORMULA(XOR, even, formula_bit(result, bit));
    return even;
}

static Formula flag_of_sum(Flag flag, bool adds, Formula a, Formula b, Formula carry)
{
    FormulaOperator op = adds ? FORMULA_ADD : FORMULA_SUBTRACT;
    Formula result =
        formula_binary(op, formula_binary(op, a, b), formula_resize(carry, a.width, false));
    Formula smaller = adds ? result : a, larger = adds ? a : b;

    switch (flag) {
    case CF:
        return formula_choose(carry, formula_not(FORMULA(BELOW, larger, smaller)),
                              FORMULA(BELOW, smaller, larger));
    case AF:
        return formula_bit(FORMULA(XOR, FORMULA(XOR, a, b), result), 4);
    case OF:
        return formula_sign(
            FORMULA(AND, FORMULA(XOR, a, adds ? formula_not(b) : b), FORMULA(XOR, a, result)));
    default:
        return flag_of_result(flag, result);
    }
}

/* VEX keeps the second operand with the old carry flipped into it. */
static Formula flag_with_carry(Flag flag, bool adds, const Thunk *thunk, Flag carried)
{
    Formula carry = formula_bit(thunk->old, carried);
    Formula b = FORMULA(XOR, thunk->second, formula_resize(carry, thunk->second.width, false));

    return flag_of_sum(flag, adds, thunk->first, b, carry);
}

static Formula flag_of_product(Flag flag, Formula a, Formula b, bool is_signed)
{
    Formula low = FORMULA(MULTIPLY, a, b);

    if (flag != CF && flag != OF)
        return flag_of_result(flag, low);
    return formula_not(FORMULA(EQUAL, formula_high_product(a, b, is_signed),
                               formula_resize(is_signed ? formula_sign(low) : NO, a.width, true)));
}

static Formula flag_of(const Thunk *thunk, Flag flag)
{
    Family family = thunk->family;
    Formula a = thunk->first, b = thunk->second, one = formula_constant(1, a.width);

    switch (family) {
    case ADD:
    case SUB:
        return flag_of_sum(flag, family == ADD, a, b, NO);
    case ADC:
    case SBB:
        return flag_with_carry(flag, family == ADC, thunk, CF);
    case INC:
    case DEC:
        if (flag == CF)
            return formula_bit(thunk->old, CF);
        return flag_of_sum(flag, family == INC,
                           formula_with(FORMULA_ADD, a, family == INC ? -1 : 1), one, NO);
    case SHL:
    case SHR: /* b is what was shifted, one place before the end */
        if (flag == CF)
            return family == SHL ? formula_sign(b) : formula_bit(b, 0);
        return flag == OF ? formula_sign(FORMULA(XOR, a, b)) : flag_of_result(flag, a);
    case ROL:
    case ROR:
        if (flag == CF)
            return family == ROL ? formula_bit(a, 0) : formula_sign(a);
        if (flag == OF)
            return FORMULA(XOR, formula_sign(a), formula_bit(a, family == ROL ? 0 : a.width - 2));
        return formula_bit(thunk->old, flag);
    case UMUL:
    case SMUL:
        return flag_of_product(flag, a, b, family == SMUL);
    case ANDN ... BLSR:
        if (flag == CF && family != ANDN)
            return family == BLSI ? formula_not(formula_is_zero(b)) : formula_is_zero(b);
        return flag == PF || (flag == ZF && family == BLSMSK) ? NO : flag_of_result(flag, a);
    case ADCX:
    case ADOX:
        return flag == (family == ADCX ? CF : OF) ? flag_with_carry(CF, true, thunk, flag)
                                                  : formula_bit(thunk->old, flag);
    case COPY:
        return formula_bit(a, flag);
    default:
        return flag_of_result(flag, a);
    }
}

/* The lowest bit of a condition code negates it. */
static Formula condition_of(const Thunk *thunk, UInt code)
{
    enum { IF_BE = 3, IF_L = 6, IF_LE = 7 };
    static const Flag SINGLE[] = {OF, CF, ZF, CF, SF, PF};
    UInt question = code / 2 % 8;
    bool or_equal = question == IF_BE || question == IF_LE;
    Formula holds;

    if (thunk->family == SUB && (or_equal || question == IF_L)) {
        FormulaOperator order = question == IF_BE ? FORMULA_BELOW : FORMULA_LESS;

        holds = or_equal ? formula_not(formula_binary(order, thunk->second, thunk->first))
                         : formula_binary(order, thunk->first, thunk->second);
    } else {
        holds = question >= IF_L ? FORMULA(XOR, flag_of(thunk, SF), flag_of(thunk, OF))
                                 : flag_of(thunk, SINGLE[question]);
        if (or_equal)
            holds = FORMULA(OR, holds, flag_of(thunk, ZF));
    }
    return formula_with(FORMULA_XOR, holds, code);
}

static Formula all_flags(const Thunk *thunk)
{
    static const Flag ABOVE_CARRY[] = {PF, AF, ZF, SF, OF};
    Formula flags = flag_of(thunk, CF);

    for (UInt i = 0; i < COUNT_OF(ABOVE_CARRY); i++)
        flags = formula_concat(flag_of(thunk, ABOVE_CARRY[i]),
                               formula_resize(flags, ABOVE_CARRY[i], false));
    return flags;
}

/* pdep and pext */
static Formula gather_bits(Formula source, Formula mask, bool deposits)
{
    Formula result = formula_constant(0, 64), count = result;

    for (UInt bit = 0; bit < 64; bit++) {
        Formula wanted = formula_resize(formula_bit(mask, bit), 64, false);
        Formula place = formula_constant(bit, 64);
        Formula taken =
            FORMULA(AND, FORMULA(SHIFT_RIGHT, source, deposits ? count : place), wanted);

        result = FORMULA(OR, result, FORMULA(SHIFT_LEFT, taken, deposits ? place : count));
        count = FORMULA(ADD, count, wanted);
    }
    return result;
}

static Formula crc32c(const Datum *operands, UInt size)
{
    Formula crc = datum_lane(operands[0], 0, 4);

    for (UInt bit = 0; bit < 8 * size; bit++) {
        if (bit % 8 == 0)
            crc = FORMULA(XOR, crc, formula_resize(datum_lane(operands[1], bit / 8, 1), 32, false));
        crc = FORMULA(XOR, formula_with(FORMULA_SHIFT_RIGHT, crc, 1),
                      formula_with(FORMULA_AND, formula_resize(formula_bit(crc, 0), 32, true),
                                   CRC32C_POLYNOMIAL));
    }
    return crc;
}

/* pmaddwd */
static Formula multiply_and_add(const Datum *operands)
{
    Formula sums[2] = {formula_constant(0, 32), formula_constant(0, 32)};

    for (UInt i = 0; i < 4; i++)
        sums[i / 2] =
            FORMULA(ADD, sums[i / 2],
                    FORMULA(MULTIPLY, formula_resize(datum_lane(operands[0], i, 2), 32, true),
                            formula_resize(datum_lane(operands[1], i, 2), 32, true)));
    return formula_concat(sums[1], sums[0]);
}

/* psadbw */
static Formula sum_of_differences(const Datum *operands)
{
    Formula sum = formula_constant(0, 16);

    for (UInt i = 0; i < 8; i++) {
        Formula a = datum_lane(operands[0], i, 1), b = datum_lane(operands[1], i, 1);
        Formula distance =
            formula_choose(FORMULA(BELOW, a, b), FORMULA(SUBTRACT, b, a), FORMULA(SUBTRACT, a, b));

        sum = FORMULA(ADD, sum, formula_resize(distance, 16, false));
    }
    return sum;
}

bool formula_call(const HChar *helper, Datum result, const Datum *operands)
{
    static const HChar CRC_SIZES[] = "bwlq";
    const HChar *name = VG_(strrchr)(helper, '_') + 1;
    Formula value;
    Thunk thunk;

    if (VG_STREQ(name, "condition") && read_thunk(&thunk, operands + 1))
        value = condition_of(&thunk, operands[0].bytes[0]);
    else if (VG_STREQ(name, "c") && read_thunk(&thunk, operands))
        value = flag_of(&thunk, CF);
    else if (VG_STREQ(name, "all") && read_thunk(&thunk, operands))
        value = all_flags(&thunk);
    else if (VG_STREQ(name, "pdep") || VG_STREQ(name, "pext"))
        value = gather_bits(datum_whole(operands[0]), datum_whole(operands[1]), name[1] == 'd');
    else if (VG_STREQN(5, name, "crc32"))
        value = crc32c(operands, 1 << (VG_(strchr)(CRC_SIZES, name[5]) - CRC_SIZES));
    else if (VG_STREQ(name, "pmaddwd"))
        value = multiply_and_add(operands);
    else if (VG_STREQ(name, "psadbw"))
        value = sum_of_differences(operands);
    else
        return false;
    return formula_set_lane(result, 0, formula_resize(value, 8 * result.size, false));
}
