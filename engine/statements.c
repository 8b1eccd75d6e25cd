/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "statements.h"

#include "accesses.h"
#include "checks.h"
#include "flags.h"
#include "guesses.h"
#include "hooks.h"
#include "opaque.h"
#include "options.h"
#include "origins.h"
#include "sinks.h"
#include "trace.h"

static Addr instruction;
/* VEX runs bt and its kin on two registers by way of the stack, at an address made from the bit's
 * number. That is no address of the program's, and what it picks depends on it. */
static bool tests_register_bit;
static const Value *bit_address;
/* For a lane that a gather leaves out, VEX loads from the stack instead. */
static bool gathers;

static void begin_instruction(Addr address, UInt length)
{
    const UChar *code = (const UChar *)address, *end = code + length;

    instruction = address;
    bit_address = NULL;
    gathers = length >= 6 && code[0] == 0xc4 && (code[1] & 0x1f) == 2 && code[3] >> 2 == 0x24;
    tests_register_bit = length >= 3 && length <= 5 && end[-3] == 0x0f &&
                         (end[-2] & 0xe7) == 0xa3 && end[-1] >= 0xc0 &&
                         (length == 3 || end[-4] == 0x66 || end[-4] >> 4 == 4);
}

/* Fills in the operands, and says whether any may be tainted. */
static bool take_operands(Value *result, Value *const *operands, UInt count)
{
    bool tainted = false;

    tl_assert(count <= OPERAND_LIMIT);
    for (UInt i = 0; i < count; i++)
        tainted |= !value_is_clean(result->operands[i] = operands[i]);
    result->operand_count = count;
    return tainted;
}

static bool needs_origins(const Value *value)
{
    return options.origins && !value_is_clean(value);
}

static Value *operation(IRExpr *atom, IROp op, Value *const *operands, UInt count)
{
    Value *result = value_new(atom);

    result->op = op;
    result->rule = rule_of(op);
    if (take_operands(result, operands, count))
        bits_of_operation(result);
    if (needs_origins(result))
        origins_of_operation(result);
    return result;
}

/* An operation that the program's own statements only imply. */
static Value *implied(IROp op, Value *a, Value *b)
{
    return operation(b ? binop(op, a->atom, b->atom) : unop(op, a->atom), op, (Value *[]){a, b},
                     b ? 2 : 1);
}

static Value *choice(IRExpr *atom, Value *condition, Value *if_true, Value *if_false)
{
    Value *result = value_new(atom);

    if (take_operands(result, (Value *[]){condition, if_true, if_false}, 3))
        bits_of_choice(result);
    if (needs_origins(result))
        origins_of_choice(result);
    return result;
}

static Value *helper_call(IRExpr *atom, const IRExpr *call)
{
    Value *result = value_new(atom), *operands[OPERAND_LIMIT];
    UInt count = 0;

    for (IRExpr **argument = call->Iex.CCall.args; *argument; argument++) {
        tl_assert(count < OPERAND_LIMIT);
        operands[count++] = value_of(*argument);
    }
    if (take_operands(result, operands, count) && !flags_follow(result, call->Iex.CCall.cee))
        bits_of_whole(result);
    if (needs_origins(result))
        origins_of_whole(result);
    return result;
}

/* Taints all of a value when another is tainted at all. */
static void steer(Value *value, const Value *steering)
{
    value->carried = value->mask;
    value->steered = fill(value->type, any_bit(steering->mask));
    value->mask = bit_or(value->carried, value->steered);
    value->term_count = 0;
    if (options.origins)
        origins_steer(value, steering);
}

static void follow_look_up(Value *value, const Value *address)
{
    if (tests_register_bit)
        steer(value, bit_address = bit_address ?: address);
    else if (options.pointers)
        steer(value, address);
    else if (gathers && address->operand_count == 3)
        steer(value, address->operands[0]);
}

static Value *load(IRExpr *atom, const Value *address, bool guessing)
{
    Value *value = value_new(atom);

    access_load(value, address, guessing);
    follow_look_up(value, address);
    return value;
}

static Value *expression(IRExpr *atom, const IRExpr *data)
{
    Value *value;

    switch (data->tag) {
    case Iex_Get:
        access_get(value = value_new(atom), data->Iex.Get.offset);
        return value;
    case Iex_GetI:
        access_get_indexed(value = value_new(atom), data->Iex.GetI.descr, data->Iex.GetI.ix,
                           data->Iex.GetI.bias);
        return value;
    case Iex_Load:
        return load(atom, value_of(data->Iex.Load.addr), true);
    case Iex_Unop:
        return operation(atom, data->Iex.Unop.op, (Value *[]){value_of(data->Iex.Unop.arg)}, 1);
    case Iex_Binop:
        return operation(
            atom, data->Iex.Binop.op,
            (Value *[]){value_of(data->Iex.Binop.arg1), value_of(data->Iex.Binop.arg2)}, 2);
    case Iex_Triop: {
        const IRTriop *op = data->Iex.Triop.details;

        return operation(atom, op->op,
                         (Value *[]){value_of(op->arg1), value_of(op->arg2), value_of(op->arg3)},
                         3);
    }
    case Iex_Qop: {
        const IRQop *op = data->Iex.Qop.details;

        return operation(atom, op->op,
                         (Value *[]){value_of(op->arg1), value_of(op->arg2), value_of(op->arg3),
                                     value_of(op->arg4)},
                         4);
    }
    case Iex_ITE:
        return choice(atom, value_of(data->Iex.ITE.cond), value_of(data->Iex.ITE.iftrue),
                      value_of(data->Iex.ITE.iffalse));
    case Iex_CCall:
        return helper_call(atom, data);
    default:
        return value_of(data);
    }
}

static void assignment(IRTemp temporary, const IRExpr *data)
{
    IRExpr *atom = IRExpr_RdTmp(temporary);

    value_define(temporary,
                 options.head && !head_keeps(data) ? value_new(atom) : expression(atom, data));
}

/* The taint of memory that a guard may have kept the program from touching, so that its content is
 * not known. If the guard is tainted, so is all of the result. */
static Value *guarded_choice(Value *guard, Value *if_true, Value *if_false)
{
    Value *result = choice(if_true->atom, value_new(guard->atom), if_true, if_false);

    steer(result, guard);
    return result;
}

static void guarded_load(const IRLoadG *access)
{
    static const IROp CONVERSIONS[] = {Iop_16Uto32, Iop_16Sto32, Iop_8Uto32, Iop_8Sto32};
    Value *guard = value_of(access->guard), *address = value_of(access->addr);
    IRType result_type, loaded_type;

    typeOfIRLoadGOp(access->cvt, &result_type, &loaded_type);

    Value *loaded = value_new(zeros(loaded_type));
    access_load(loaded, access_guarded(access->guard, address), false);
    follow_look_up(loaded, address);
    if (loaded_type != result_type)
        loaded = implied(CONVERSIONS[access->cvt - ILGop_16Uto32], loaded, NULL);

    Value *result = guarded_choice(guard, loaded, value_of(access->alt));
    result->atom = IRExpr_RdTmp(access->dst);
    value_define(access->dst, result);
}

static void guarded_store(const IRStoreG *access)
{
    Value *data = value_of(access->data), *old = value_new(data->atom);
    const Value *address = access_guarded(access->guard, value_of(access->addr));

    access_load(old, address, false);
    access_store(address, guarded_choice(value_of(access->guard), data, old));
}

static void compare_and_swap(const IRCAS *swap)
{
    UInt halves = swap->expdHi ? 2 : 1;
    IRTemp temporaries[] = {swap->oldLo, swap->oldHi};
    IRExpr *expected[] = {swap->expdLo, swap->expdHi}, *data[] = {swap->dataLo, swap->dataHi};
    Value *addresses[2] = {value_of(swap->addr)}, *old[2], *success = NULL;

    for (UInt i = 0; i < halves; i++) {
        if (i)
            addresses[i] =
                implied(sized(Iop_Add8, WORD_TYPE), addresses[0], value_new(word(old[0]->size)));
        value_define(temporaries[i],
                     old[i] = load(IRExpr_RdTmp(temporaries[i]), addresses[i], false));

        Value *equal = implied(sized(Iop_CmpEQ8, old[i]->type), old[i], value_of(expected[i]));
        success = i ? implied(Iop_And1, success, equal) : equal;
    }

    /* A locked instruction swaps against what it has just loaded, which no input can make fail. */
    const IRExpr *reloaded = value_of(swap->expdLo)->loaded_from;
    if (halves == 1 && reloaded && eqIRAtom(reloaded, swap->addr) &&
        value_of(swap->expdLo)->loaded_by == instruction)
        success = value_new(success->atom);
    for (UInt i = 0; i < halves; i++)
        access_store(addresses[i], choice(data[i], success, value_of(data[i]), old[i]));
}

static bool retries_swap(const Value *guard)
{
    return guard->op >= Iop_CasCmpNE8 && guard->op <= Iop_CasCmpNE64;
}

static void before_access(const IRExpr *address, IRExpr *guard)
{
    if (!tests_register_bit)
        sinks_add(instruction, SINK_ADDRESS, value_of(address), guard);
    plan_checkpoint();
}

static void before_division(const IRExpr *divisor)
{
    /* Only so that blame.c hears of it: a run with checks reports no flows. */
    if (options.checks)
        sinks_add(instruction, SINK_ADDRESS, value_of(divisor), NULL);
    plan_checkpoint();
}

/* What must be known even if the statement faults or leaves the block. */
static void before(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_IMark:
        begin_instruction(statement->Ist.IMark.addr, statement->Ist.IMark.len);
        break;
    case Ist_WrTmp:
        if (statement->Ist.WrTmp.data->tag == Iex_Load)
            before_access(statement->Ist.WrTmp.data->Iex.Load.addr, NULL);
        else if (statement->Ist.WrTmp.data->tag == Iex_Binop &&
                 primopMightTrap(statement->Ist.WrTmp.data->Iex.Binop.op))
            before_division(statement->Ist.WrTmp.data->Iex.Binop.arg2);
        break;
    case Ist_Store:
        before_access(statement->Ist.Store.addr, NULL);
        break;
    case Ist_LoadG:
        before_access(statement->Ist.LoadG.details->addr, statement->Ist.LoadG.details->guard);
        break;
    case Ist_StoreG:
        before_access(statement->Ist.StoreG.details->addr, statement->Ist.StoreG.details->guard);
        break;
    case Ist_CAS:
        before_access(statement->Ist.CAS.details->addr, NULL);
        break;
    case Ist_Dirty:
        if (statement->Ist.Dirty.details->mAddr)
            before_access(statement->Ist.Dirty.details->mAddr, statement->Ist.Dirty.details->guard);
        break;
    case Ist_Exit:
        if (statement->Ist.Exit.jk == Ijk_Boring &&
            !retries_swap(value_of(statement->Ist.Exit.guard)))
            sinks_add(instruction, SINK_BRANCH, value_of(statement->Ist.Exit.guard), NULL);
        plan_flush();
        break;
    default:
        break;
    }
}

static void after(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_WrTmp:
        assignment(statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
        if (statement->Ist.WrTmp.data->tag == Iex_Load)
            value_of(IRExpr_RdTmp(statement->Ist.WrTmp.tmp))->loaded_by = instruction;
        break;
    case Ist_Put:
        /* The stack pointer stays clean, so this is where its taint is reported. */
        if (statement->Ist.Put.offset == OFFSET_SP)
            sinks_add(instruction, SINK_ADDRESS, value_of(statement->Ist.Put.data), NULL);
        access_put(statement->Ist.Put.offset, value_of(statement->Ist.Put.data));
        break;
    case Ist_PutI:
        access_put_indexed(statement->Ist.PutI.details,
                           value_of(statement->Ist.PutI.details->data));
        break;
    case Ist_Store:
        access_store(value_of(statement->Ist.Store.addr), value_of(statement->Ist.Store.data));
        break;
    case Ist_LoadG:
        guarded_load(statement->Ist.LoadG.details);
        break;
    case Ist_StoreG:
        guarded_store(statement->Ist.StoreG.details);
        break;
    case Ist_CAS:
        compare_and_swap(statement->Ist.CAS.details);
        break;
    case Ist_Dirty:
        opaque_follow(statement->Ist.Dirty.details);
        break;
    default:
        tl_assert(statement->tag != Ist_LLSC);
    }
}

void statements_follow(IRStmt *statement)
{
    bool traced = options.journal < 0;

    before(statement);
    if (options.input)
        checks_statement(statement);
    if (traced)
        trace_before_statement(statement);
    emit(statement);
    after(statement);
    guesses_note(statement);
    if (traced)
        trace_statement(statement);
}

void statements_end_block(const IRSB *original)
{
    sinks_add(instruction, SINK_JUMP, value_of(original->next), NULL);
}
