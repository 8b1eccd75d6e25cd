/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * VEX only propagates constants and drops dead code after a tool has run, so sharing and folding
 * happen here.
 */
#include "emit.h"

#define KNOWN_SIZE 1024

static IRSB *block;
static IRExpr *zeros_128;
/* Operations that were computed, and what each temporary holds; both forget on a clash. */
static struct {
    UInt generation;
    IRExpr *expression;
    IRExpr *atom;
} computed[KNOWN_SIZE], defined[KNOWN_SIZE];
static UInt generation;

void emit_begin(const IRSB *original)
{
    block = deepCopyIRSBExceptStmts(original);
    zeros_128 = NULL;
    generation++;
}

IRSB *emit_end(void)
{
    return block;
}

Int emit_count(void)
{
    return block->stmts_used;
}

IRStmt **emit_again(void)
{
    IRStmt **statements = block->stmts;

    block->stmts = LibVEX_Alloc(block->stmts_size * sizeof(*statements));
    block->stmts_used = 0;
    generation++;
    return statements;
}

void emit(IRStmt *statement)
{
    addStmtToIRSB(block, statement);
}

IRType type_of(const IRExpr *expression)
{
    return typeOfIRExpr(block->tyenv, expression);
}

UInt size_of(IRType type)
{
    return type == Ity_I1 ? 1 : sizeofIRType(type);
}

IRExpr *assign(IRExpr *expression)
{
    IRTemp temporary = newIRTemp(block->tyenv, type_of(expression));

    emit(IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

bool constant_of(const IRExpr *atom, ULong *value)
{
    if (atom->tag != Iex_Const)
        return false;

    const IRConst *constant = atom->Iex.Const.con;
    switch (constant->tag) {
    case Ico_U1:
        *value = constant->Ico.U1;
        return true;
    case Ico_U8:
        *value = constant->Ico.U8;
        return true;
    case Ico_U16:
        *value = constant->Ico.U16;
        return true;
    case Ico_U32:
        *value = constant->Ico.U32;
        return true;
    case Ico_U64:
        *value = constant->Ico.U64;
        return true;
    default:
        return false;
    }
}

bool is_zeros(const IRExpr *atom)
{
    ULong value;

    if (atom->tag != Iex_Const)
        return atom == zeros_128;

    const IRConst *constant = atom->Iex.Const.con;
    return (constant_of(atom, &value) && !value) ||
           (constant->tag == Ico_V128 && !constant->Ico.V128) ||
           (constant->tag == Ico_V256 && !constant->Ico.V256);
}

static bool is_ones(const IRExpr *atom)
{
    return atom->tag == Iex_Const && eqIRAtom(atom, ones(type_of(atom)));
}

static UInt hash_of(const IRExpr *atom)
{
    ULong value = 0;

    constant_of(atom, &value);
    return atom->tag == Iex_RdTmp ? atom->Iex.RdTmp.tmp : value;
}

static bool same_operation(const IRExpr *a, const IRExpr *b)
{
    if (a->tag != b->tag)
        return false;
    if (a->tag == Iex_Unop)
        return a->Iex.Unop.op == b->Iex.Unop.op && eqIRAtom(a->Iex.Unop.arg, b->Iex.Unop.arg);
    return a->Iex.Binop.op == b->Iex.Binop.op && eqIRAtom(a->Iex.Binop.arg1, b->Iex.Binop.arg1) &&
           eqIRAtom(a->Iex.Binop.arg2, b->Iex.Binop.arg2);
}

static IRExpr *compute(IRExpr *expression, UInt hash)
{
    __auto_type entry = &computed[hash * 0x9e3779b1U / (~0U / KNOWN_SIZE + 1)];

    if (entry->generation != generation || !same_operation(entry->expression, expression)) {
        entry->generation = generation;
        entry->expression = expression;
        entry->atom = assign(expression);
        defined[entry->atom->Iex.RdTmp.tmp % KNOWN_SIZE] = *entry;
    }
    return entry->atom;
}

/* The operand, if the atom is the result of a unary operator; else NULL. */
static IRExpr *operand_of(const IRExpr *atom, IROp *op)
{
    if (atom->tag != Iex_RdTmp)
        return NULL;

    __auto_type entry = &defined[atom->Iex.RdTmp.tmp % KNOWN_SIZE];
    if (entry->generation != generation || !eqIRAtom(entry->atom, atom) ||
        entry->expression->tag != Iex_Unop)
        return NULL;
    *op = entry->expression->Iex.Unop.op;
    return entry->expression->Iex.Unop.arg;
}

static bool widens(IROp op)
{
    return (op >= Iop_8Uto16 && op <= Iop_32Uto64) || (op >= Iop_1Uto8 && op <= Iop_1Uto64);
}

static bool narrows(IROp op)
{
    return (op >= Iop_64to8 && op <= Iop_16to8) || op == Iop_32to16 || op == Iop_64to32 ||
           op == Iop_32to1 || op == Iop_64to1;
}

static IRExpr *plain_unop(IROp op, IRExpr *a)
{
    /* VEX would fold this into widenings that it cannot compile for x86. */
    if (WORD_TYPE == Ity_I32 && op == Iop_32Uto64)
        return binop(Iop_32HLto64, word(0), a);
    return compute(IRExpr_Unop(op, a), op * 4099 + hash_of(a));
}

IRExpr *unop(IROp op, IRExpr *a)
{
    IROp inner_op;
    IRExpr *inner = operand_of(a, &inner_op);

    if (inner && widens(inner_op) && (widens(op) || narrows(op)))
        return resize(type_of(IRExpr_Unop(op, a)), inner);
    return plain_unop(op, a);
}

IRExpr *binop(IROp op, IRExpr *a, IRExpr *b)
{
    return compute(IRExpr_Binop(op, a, b), (op * 4099 + hash_of(a)) * 4099 + hash_of(b));
}

IRExpr *word(HWord value)
{
    return mkIRExpr_HWord(value);
}

IRExpr *integer(IRType type, ULong value)
{
    switch (type) {
    case Ity_I1:
        return IRExpr_Const(IRConst_U1(value & 1));
    case Ity_I8:
        return IRExpr_Const(IRConst_U8(value));
    case Ity_I16:
        return IRExpr_Const(IRConst_U16(value));
    case Ity_I32:
        return IRExpr_Const(IRConst_U32(value));
    default:
        tl_assert(type == Ity_I64);
        return IRExpr_Const(IRConst_U64(value));
    }
}

/* The type's size in copies of a 64-bit atom. */
static IRExpr *replicate(IRType type, IRExpr *chunk)
{
    if (type == Ity_I128)
        return binop(Iop_64HLto128, chunk, chunk);

    IRExpr *half = binop(Iop_64HLtoV128, chunk, chunk);
    return type == Ity_V128 ? half : binop(Iop_V128HLtoV256, half, half);
}

IRExpr *repeated(IRType type, UInt lane, ULong value)
{
    for (; lane < 8; lane *= 2)
        value |= value << 8 * lane;
    return size_of(type) <= 8 ? integer(type, value) : replicate(type, integer(Ity_I64, value));
}

IRExpr *zeros(IRType type)
{
    switch (type) {
    case Ity_I128:
        return zeros_128 ?: (zeros_128 = repeated(type, 8, 0));
    case Ity_V128:
        return IRExpr_Const(IRConst_V128(0));
    case Ity_V256:
        return IRExpr_Const(IRConst_V256(0));
    default:
        return integer(type, 0);
    }
}

IRExpr *ones(IRType type)
{
    switch (type) {
    case Ity_V128:
        return IRExpr_Const(IRConst_V128(0xffff));
    case Ity_V256:
        return unop(Iop_NotV256, zeros(type));
    default:
        return repeated(type, 8, ~0ULL);
    }
}

IROp sized(IROp byte_op, IRType type)
{
    tl_assert(type >= Ity_I8 && type <= Ity_I64);
    return byte_op + (type - Ity_I8);
}

static IROp typed(IRType type, IROp bit, IROp byte, IROp v128, IROp v256)
{
    return type == Ity_I1     ? bit
           : type == Ity_V128 ? v128
           : type == Ity_V256 ? v256
                              : sized(byte, type);
}

IRExpr *bit_and(IRExpr *a, IRExpr *b)
{
    if (is_zeros(a) || is_ones(b) || eqIRAtom(a, b))
        return a;
    if (is_zeros(b) || is_ones(a))
        return b;
    return binop(typed(type_of(a), Iop_And1, Iop_And8, Iop_AndV128, Iop_AndV256), a, b);
}

IRExpr *bit_or(IRExpr *a, IRExpr *b)
{
    if (is_zeros(b) || is_ones(a) || eqIRAtom(a, b))
        return a;
    if (is_zeros(a) || is_ones(b))
        return b;
    return binop(typed(type_of(a), Iop_Or1, Iop_Or8, Iop_OrV128, Iop_OrV256), a, b);
}

IRExpr *bit_xor(IRExpr *a, IRExpr *b)
{
    IRType type = type_of(a);

    if (is_zeros(a) || is_zeros(b))
        return is_zeros(a) ? b : a;
    if (eqIRAtom(a, b))
        return zeros(type);
    if (type == Ity_I1)
        return any_bit(bit_xor(resize(WORD_TYPE, a), resize(WORD_TYPE, b)));
    return binop(typed(type, Iop_INVALID, Iop_Xor8, Iop_XorV128, Iop_XorV256), a, b);
}

IRExpr *bit_not(IRExpr *a)
{
    IRType type = type_of(a);
    ULong value;

    if (constant_of(a, &value))
        return integer(type, ~value);
    return unop(typed(type, Iop_Not1, Iop_Not8, Iop_NotV128, Iop_NotV256), a);
}

IRExpr *choose(IRExpr *condition, IRExpr *if_true, IRExpr *if_false)
{
    if (is_zeros(condition) || eqIRAtom(if_true, if_false))
        return if_false;
    if (is_ones(condition))
        return if_true;
    if (type_of(if_true) == Ity_I1)
        return bit_or(bit_and(condition, if_true), bit_and(bit_not(condition), if_false));
    return assign(IRExpr_ITE(condition, if_true, if_false));
}

IRExpr *squeeze(IRExpr *a)
{
    IROp op;
    IRExpr *inner = operand_of(a, &op);

    if (is_zeros(a))
        return word(0);
    if (inner &&
        (widens(op) || (op >= Iop_8Sto16 && op <= Iop_32Sto64) ||
         (op >= Iop_1Sto8 && op <= Iop_1Sto64) || op == Iop_CmpNEZ32 || op == Iop_CmpNEZ64))
        return squeeze(inner);

    switch (type_of(a)) {
    case Ity_V256:
        return squeeze(bit_or(unop(Iop_V256toV128_1, a), unop(Iop_V256toV128_0, a)));
    case Ity_V128:
        return squeeze(bit_or(unop(Iop_V128HIto64, a), unop(Iop_V128to64, a)));
    case Ity_I128:
        return squeeze(bit_or(unop(Iop_128HIto64, a), unop(Iop_128to64, a)));
    case Ity_I64:
        return WORD_TYPE == Ity_I64 ? a : bit_or(unop(Iop_64HIto32, a), unop(Iop_64to32, a));
    default:
        return resize(WORD_TYPE, a);
    }
}

IRExpr *any_bit(IRExpr *a)
{
    if (is_zeros(a))
        return zeros(Ity_I1);
    return type_of(a) == Ity_I1 ? a : unop(sized(Iop_CmpNEZ8, WORD_TYPE), squeeze(a));
}

IRExpr *fill(IRType type, IRExpr *bit)
{
    if (is_zeros(bit))
        return zeros(type);
    if (type == Ity_I1)
        return bit;
    return size_of(type) <= 8 ? unop(sized(Iop_1Sto8, type), bit)
                              : replicate(type, unop(Iop_1Sto64, bit));
}

IRExpr *resize(IRType type, IRExpr *a)
{
    /* From each of I1 to I64, to each. Where there is none, or x86 lacks it, go by way of I32. */
    static const IROp OPS[5][5] = {
        {0, Iop_1Uto8, 0, Iop_1Uto32, WORD_TYPE == Ity_I64 ? Iop_1Uto64 : 0},
        {0, 0, Iop_8Uto16, Iop_8Uto32, WORD_TYPE == Ity_I64 ? Iop_8Uto64 : 0},
        {0, Iop_16to8, 0, Iop_16Uto32, WORD_TYPE == Ity_I64 ? Iop_16Uto64 : 0},
        {Iop_32to1, Iop_32to8, Iop_32to16, 0, Iop_32Uto64},
        {0, 0, 0, Iop_64to32, 0},
    };
    IRType from = type_of(a);
    ULong value;

    if (from == type)
        return a;
    if (constant_of(a, &value))
        return integer(type, value);

    /* VEX would fold two widenings into one that its x86 back end lacks. */
    if (type == Ity_I64 && WORD_TYPE == Ity_I32)
        return assign(IRExpr_Binop(Iop_32HLto64, zeros(Ity_I32), resize(Ity_I32, a)));

    IROp op = OPS[from - Ity_I1][type - Ity_I1];
    if (op)
        return unop(op, a);
    return plain_unop(OPS[Ity_I32 - Ity_I1][type - Ity_I1], resize(Ity_I32, a));
}

IRExpr *load_at(IRType type, const void *address)
{
    return assign(IRExpr_Load(Iend_LE, type, word((HWord)address)));
}

void store_at(void *address, IRExpr *value)
{
    emit(IRStmt_Store(Iend_LE, word((HWord)address), value));
}

IRDirty *emit_call(IRExpr *guard, const HChar *name, void *function, IRExpr **arguments)
{
    IRDirty *call = unsafeIRDirty_0_N(0, name, function, arguments);

    if (guard)
        call->guard = guard;
    /* Or VEX would move loads past it. */
    call->mFx = Ifx_Modify;
    call->mAddr = word(0);
    call->mSize = 1;
    emit(IRStmt_Dirty(call));
    return call;
}

static UWord kept_result;

/* Arguments are on the stack, so a function that takes fewer ignores the rest. */
static void keep_result(UWord (*function)(UWord, UWord, UWord, UWord, UWord, UWord), UWord a,
                        UWord b, UWord c, UWord d, UWord e, UWord f)
{
    kept_result = function(a, b, c, d, e, f);
}

/* VEX cannot make a guarded call that returns something on x86. */
static IRExpr *result_through_memory(IRDirty *call)
{
    IRExpr **arguments = mkIRExprVec_7(word((HWord)call->cee->addr), word(0), word(0), word(0),
                                       word(0), word(0), word(0));

    for (UInt i = 0; call->args[i]; i++)
        arguments[i + 1] = call->args[i];
    call->args = arguments;
    call->cee = mkIRCallee(0, call->cee->name, keep_result);
    return choose(call->guard, load_at(WORD_TYPE, &kept_result), word(0));
}

IRExpr *result_of(IRDirty *call)
{
    if (WORD_TYPE == Ity_I32)
        return result_through_memory(call);
    call->tmp = newIRTemp(block->tyenv, WORD_TYPE);
    return choose(call->guard, IRExpr_RdTmp(call->tmp), word(0));
}

void touches_registers(IRDirty *call, Int offset, Int size)
{
    __auto_type effect = &call->fxState[call->nFxState++];

    effect->fx = Ifx_Modify;
    effect->offset = offset;
    effect->size = size;
    effect->nRepeats = effect->repeatLen = 0;
}
