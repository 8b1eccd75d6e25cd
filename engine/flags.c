/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "flags.h"

#if defined(VGA_amd64)
#define HELPER(name) amd64g_calculate_##name
#define ALL_FLAGS HELPER(rflags_all)
#define CARRY_FLAG HELPER(rflags_c)
#define SIZES 4
#else
#define HELPER(name) x86g_calculate_##name
#define ALL_FLAGS HELPER(eflags_all)
#define CARRY_FLAG HELPER(eflags_c)
#define SIZES 3
#endif

UWord ALL_FLAGS(UWord operation, UWord first, UWord second, UWord old);
void CARRY_FLAG(void);
void HELPER(condition)(void);

enum { CF = 1, PF = 4, AF = 0x10, ZF = 0x40, SF = 0x80, OF = 0x800, FLAGS = 0x8d5 };

/* VEX numbers its operations in this order, with one number for each size, after 0 for a copy. */
typedef enum { ADD, SUB, ADC, SBB, LOGIC, INC, DEC, SHL, SHR, ROL, ROR, OTHER } Family;

/* A condition code without its lowest bit, which only negates it; or all the flags. */
typedef enum { IF_O, IF_B, IF_Z, IF_BE, IF_S, IF_P, IF_L, IF_LE, EVERY_FLAG } Question;

/* Set in the answer, above the flags, if the old flags have a part in it, or the operands have. */
#define FROM_OLD (1U << 12)
#define FROM_OPERANDS (1U << 13)
#define TRIAL_BITS 8

typedef struct {
    UWord value, mask;
} Bits;

typedef struct {
    UWord operation;
    Family family;
    UWord all; /* the bits of the operation's size */
    Bits first, second, old;
} Thunk;

static UWord lowest(Bits bits)
{
    return bits.value & ~bits.mask;
}

static UWord highest(Bits bits)
{
    return bits.value | bits.mask;
}

static UWord answer(Question question, UWord flags)
{
    bool less = !(flags & SF) != !(flags & OF);

    switch (question) {
    case IF_O:
        return !!(flags & OF);
    case IF_B:
        return flags & CF;
    case IF_Z:
        return !!(flags & ZF);
    case IF_BE:
        return !!(flags & (CF | ZF));
    case IF_S:
        return !!(flags & SF);
    case IF_P:
        return !!(flags & PF);
    case IF_L:
        return less;
    case IF_LE:
        return less || (flags & ZF);
    default:
        return flags & FLAGS;
    }
}

static UWord flags_used(Question question)
{
    static const UShort USED[] = {OF, CF, ZF, CF | ZF, SF, PF, SF | OF, SF | OF | ZF, FLAGS};

    return USED[question];
}

static UWord flags_of_result(Bits result, UWord all)
{
    UWord sign = all ^ all >> 1;

    return ((result.mask & all) && !(lowest(result) & all) ? ZF : 0) |
           (result.mask & sign ? SF : 0) | (result.mask & 0xff ? PF : 0);
}

/* Whether a sum's true value, as unsigned numbers, can be both in range and out of it. */
static bool may_carry(Bits a, Bits b, bool adds, UWord all)
{
    if (adds)
        return (lowest(a) > all - lowest(b)) != (highest(a) > all - highest(b));
    return (lowest(a) < highest(b)) != (highest(a) < lowest(b));
}

static Bits flipped(Bits bits, UWord flips)
{
    return (Bits){bits.value ^ flips, bits.mask};
}

static Bits within(Bits bits, UWord all)
{
    return (Bits){bits.value & all, bits.mask & all};
}

static UWord flags_of_sum(const Thunk *thunk)
{
    Bits a = thunk->first, b = thunk->second;
    bool adds = thunk->family == ADD;
    UWord all = thunk->all, sign = all ^ all >> 1;
    UWord high = adds ? highest(a) + highest(b) : highest(a) - lowest(b);
    UWord low = adds ? lowest(a) + lowest(b) : lowest(a) - highest(b);
    Bits sum = {low, (high ^ low) | a.mask | b.mask};
    bool overflows =
        ((a.mask | b.mask) & sign) || (!((a.value ^ b.value) & sign) == adds && (sum.mask & sign));

    return flags_of_result(sum, all) | (may_carry(a, b, adds, all) ? CF : 0) |
           (may_carry(within(a, 15), within(b, 15), adds, 15) ? AF : 0) | (overflows ? OF : 0);
}

/* The flags that the operands may change: never too few, and for most questions just right. */
static UWord suspects(const Thunk *thunk)
{
    UWord of_result = flags_of_result(thunk->first, thunk->all);
    UWord sign = thunk->all ^ thunk->all >> 1;

    if (!(thunk->first.mask | thunk->second.mask))
        return 0;
    switch (thunk->family) {
    case ADD:
    case SUB:
        return flags_of_sum(thunk);
    case LOGIC:
        return of_result;
    case INC:
    case DEC:
        return of_result | AF | OF;
    case SHL:
        return of_result | (thunk->second.mask & sign ? CF | OF : 0) | (of_result & SF ? OF : 0);
    case SHR:
        return of_result | (thunk->second.mask & 1 ? CF : 0) |
               ((thunk->first.mask | thunk->second.mask) & sign ? OF : 0);
    case ROL:
        return (thunk->first.mask & 1 ? CF | OF : 0) | (of_result & SF ? OF : 0);
    case ROR:
        return (of_result & SF ? CF | OF : 0) | (thunk->first.mask & sign >> 1 ? OF : 0);
    default:
        return FLAGS;
    }
}

/* The flags that the old ones may change. */
static UWord inherited(const Thunk *thunk)
{
    UWord mask = thunk->old.mask;

    switch (thunk->family) {
    case INC:
    case DEC:
        return mask & CF;
    case ADC:
    case SBB:
        return mask & CF ? FLAGS : 0;
    case ROL:
    case ROR:
        return mask & FLAGS & ~(CF | OF);
    default: /* of the rest, only adcx and adox, the last four, keep the old flags */
        return SIZES == 4 && thunk->operation > 60 && (mask & FLAGS) ? FLAGS : 0;
    }
}

static UWord ask(const Thunk *thunk, Question question, UWord first, UWord second, UWord old)
{
    return answer(question, ALL_FLAGS(thunk->operation, first, second, old));
}

/* Tries every value of a few tainted bits, until all that was suspected is seen to change. */
static UWord try_all(const Thunk *thunk, Question question, UWord suspected)
{
    Bits a = thunk->first, b = thunk->second, old = thunk->old;
    UWord actual = ask(thunk, question, a.value, b.value, old.value), changed = 0;
    UWord x = 0, y = 0, z = 0;

    do {
        do {
            do {
                changed |= actual ^ ask(thunk, question, a.value ^ x, b.value ^ y, old.value ^ z);
                if (changed == suspected)
                    return changed;
            } while ((x = (x - 1) & a.mask));
        } while ((y = (y - 1) & b.mask));
    } while ((z = (z - 1) & old.mask));
    return changed;
}

/* Exact for the orderings after a comparison, at any number of tainted bits. */
static bool may_reorder(const Thunk *thunk, Question question)
{
    UWord sign = question == IF_L || question == IF_LE ? thunk->all ^ thunk->all >> 1 : 0;
    Bits a = flipped(thunk->first, sign), b = flipped(thunk->second, sign);

    if (question == IF_BE || question == IF_LE)
        return may_carry(b, a, false, thunk->all);
    return may_carry(a, b, false, thunk->all);
}

static UWord answer_mask(Thunk *thunk, Question question)
{
    Bits a = thunk->first, b = thunk->second;
    bool negates = thunk->family == ADD && question == IF_Z && !b.mask;

    if (negates)
        b.value = -b.value & thunk->all;
    if ((thunk->family == SUB || negates) && question == IF_Z)
        return (a.mask | b.mask) && !((a.value ^ b.value) & ~(a.mask | b.mask)) ? 1 | FROM_OPERANDS
                                                                                : 0;
    if (thunk->family == SUB && (1 << question & (1 << IF_B | 1 << IF_BE | 1 << IF_L | 1 << IF_LE)))
        return may_reorder(thunk, question) ? 1 | FROM_OPERANDS : 0;

    UWord from_operands = suspects(thunk) & flags_used(question);
    UWord from_old = inherited(thunk) & flags_used(question);
    if (!(from_operands | from_old))
        return 0;

    UWord mask = question == EVERY_FLAG ? from_operands | from_old : 1;
    bool certain = thunk->family == LOGIC && question != IF_LE;
    thunk->old.mask &= from_old ? FLAGS : 0;
    if (!certain && __builtin_popcountl(a.mask) + __builtin_popcountl(b.mask) +
                            __builtin_popcountl(thunk->old.mask) <=
                        TRIAL_BITS)
        mask = try_all(thunk, question, mask);
    return mask | (from_operands ? FROM_OPERANDS : 0) | (from_old ? FROM_OLD : 0);
}

/* asked is operation << 4 | question; old is the old flags' mask << 16 | their value. */
static UWord flags_mask(UWord asked, UWord first, UWord first_mask, UWord second, UWord second_mask,
                        UWord old)
{
    Question question = asked & 15;
    Thunk thunk = {asked >> 4,
                   OTHER,
                   ~0UL,
                   {first, first_mask},
                   {second, second_mask},
                   {old & 0xffff, old >> 16}};

    if (!thunk.operation) {
        UWord suspected = first_mask & flags_used(question);

        thunk.first.mask = suspected;
        thunk.second.mask = thunk.old.mask = 0;
        return try_all(&thunk, question, question == EVERY_FLAG ? suspected : 1) | FROM_OPERANDS;
    }
    if (thunk.operation <= OTHER * SIZES) {
        thunk.family = (thunk.operation - 1) / SIZES;
        thunk.all >>= 8 * sizeof(UWord) - (8 << (thunk.operation - 1) % SIZES);
        thunk.first = within(thunk.first, thunk.all);
        thunk.second = within(thunk.second, thunk.all);
    }
    return answer_mask(&thunk, question);
}

static IRExpr *shifted(IROp byte_op, IRExpr *value, UInt count)
{
    return binop(sized(byte_op, WORD_TYPE), value, integer(Ity_I8, count));
}

static IRExpr *mask_if(IRExpr *verdict, UWord flag, const Value *value)
{
    return choose(any_bit(bit_and(verdict, word(flag))), value->mask, word(0));
}

bool flags_follow(Value *result, const IRCallee *function)
{
    Value *const *thunk = result->operands;
    ULong number = 0;
    Question question;

    if (function->addr == ALL_FLAGS)
        question = EVERY_FLAG;
    else if (function->addr == CARRY_FLAG)
        question = IF_B;
    else if (function->addr == HELPER(condition) && constant_of((*thunk++)->atom, &number))
        question = number / 2;
    else
        return false;

    const Value *operation = thunk[0], *first = thunk[1], *second = thunk[2], *old = thunk[3];
    if (constant_of(operation->atom, &number) && number && (number - 1) / SIZES == SUB &&
        values_match(first, second))
        return true;

    IRExpr *old_mask = bit_and(old->mask, word(FLAGS));
    IRExpr **arguments =
        mkIRExprVec_6(bit_or(shifted(Iop_Shl8, operation->atom, 4), word(question)), first->atom,
                      first->mask, second->atom, second->mask,
                      bit_or(shifted(Iop_Shl8, old_mask, 16), bit_and(old->atom, word(FLAGS))));
    IRExpr *any = any_bit(bit_or(bit_or(first->mask, second->mask), old_mask));
    /* After a shift by a tainted count, which operation came last is itself in doubt. */
    IRExpr *verdict = bit_or(result_of(CALL(any, flags_mask, arguments)),
                             fill(WORD_TYPE, any_bit(operation->mask)));

    result->mask = bit_and(verdict, word(question == EVERY_FLAG ? FLAGS : 1));
    result->terms[0] = (Term){first, mask_if(verdict, FROM_OPERANDS, first)};
    result->terms[1] = (Term){second, mask_if(verdict, FROM_OPERANDS, second)};
    result->terms[2] = (Term){old, mask_if(verdict, FROM_OLD, old)};
    result->terms[3] = (Term){operation, operation->mask};
    result->term_count = 4;
    return true;
}
