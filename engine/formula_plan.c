/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Turning a block's statements into steps for formula_steps.c, and logging the values they need.
 */
#include "emit.h"
#include "formula_steps.h"
#include "formulas.h"
#include "instrument.h"
#include "options.h"
#include "routines.h"
#include "state.h"

/* No more instructions than this are in an entry of a procedure linkage table. */
#define STUB_INSTRUCTIONS 2

typedef struct {
    Slot slot;
    bool may_vary;
    bool logged;
} Temporary;

static Temporary *temporaries;
static UInt temporary_count;
static FormulaBlock *block;
static XArray *steps;
static UChar constants[FORMULA_LOG_SIZE - FORMULA_CONSTANTS];
static UInt log_used, fixed_used, constants_used;
static Addr instruction, next_instruction;
static UInt instruction_count;
static Slot stack_pointer; /* while it is unchanged since it was logged */

void formulas_begin_block(const IRSB *original)
{
    temporary_count = original->tyenv->types_used;
    temporaries = LibVEX_Alloc((temporary_count + 1) * sizeof(*temporaries));
    VG_(memset)(temporaries, 0, temporary_count * sizeof(*temporaries));
    block = instrument_allocate(sizeof(*block));
    steps = steps ?: VG_(newXA)(VG_(malloc), "weir.steps", VG_(free), sizeof(FormulaStep));
    VG_(dropTailXA)(steps, VG_(sizeXA)(steps));
    stack_pointer = (Slot){0};
    log_used = VECTOR_SIZE;
    fixed_used = constants_used = instruction_count = 0;
}

static Slot take_slot(IRType type, UInt base, UInt *used, UInt limit)
{
    Slot slot = {base + *used, size_of(type), type == Ity_I1};

    *used += VG_ROUNDUP(slot.size, 8);
    tl_assert(base + *used <= limit);
    return slot;
}

static Slot new_slot(IRType type)
{
    return take_slot(type, 0, &log_used, FORMULA_FIXED);
}

static Slot constant_slot(IRType type)
{
    return take_slot(type, FORMULA_CONSTANTS, &constants_used, FORMULA_LOG_SIZE);
}

static void log_value(Slot slot, IRExpr *atom)
{
    UChar *place = formula_log + slot.at;

    if (type_of(atom) == Ity_I128) {
        store_at(place, unop(Iop_128to64, atom));
        store_at(place + sizeof(ULong), unop(Iop_128HIto64, atom));
    } else {
        store_at(place, slot.is_condition ? unop(Iop_1Uto8, atom) : atom);
    }
}

static Temporary *temporary_of(const IRExpr *atom)
{
    bool original = atom && atom->tag == Iex_RdTmp && atom->Iex.RdTmp.tmp < temporary_count;

    return original ? &temporaries[atom->Iex.RdTmp.tmp] : NULL;
}

static bool may_vary(const IRExpr *atom)
{
    return temporary_of(atom) && temporary_of(atom)->may_vary;
}

/* For a step that only moves the atom's cells. */
static Slot cells_of(const IRExpr *atom)
{
    return may_vary(atom) ? temporary_of(atom)->slot : (Slot){.size = size_of(type_of(atom))};
}

/* For a step that needs its value too. The atom may be NULL. */
static Slot value_of(IRExpr *atom)
{
    Temporary unnamed = {0}, *temporary = temporary_of(atom) ?: &unnamed;
    ULong number;

    if (!atom)
        return (Slot){0};
    if (constant_of(atom, &number)) {
        Slot slot = constant_slot(type_of(atom));

        VG_(memcpy)(constants + slot.at - FORMULA_CONSTANTS, &number, sizeof(number));
        return slot;
    }
    if (!temporary->slot.size)
        temporary->slot = take_slot(type_of(atom), FORMULA_FIXED, &fixed_used, FORMULA_CONSTANTS);
    if (!temporary->logged)
        log_value(temporary->slot, atom);
    temporary->logged = true;
    return temporary->slot;
}

static Slot define(IRTemp result)
{
    temporaries[result] = (Temporary){new_slot(type_of(IRExpr_RdTmp(result))), .may_vary = true};
    return temporaries[result].slot;
}

static Slot define_with_value(IRTemp result)
{
    define(result);
    return value_of(IRExpr_RdTmp(result));
}

static void add(FormulaStep step)
{
    step.instruction = instruction;
    VG_(addToXA)(steps, &step);
}

#define ATOMS(...) ((IRExpr *const[]){__VA_ARGS__, NULL})

/* result may be IRTemp_INVALID. */
static void add_computation(FormulaStep step, IRTemp result, IRExpr *const *operands)
{
    bool any = false;

    for (UInt i = 0; operands[i]; i++)
        any |= may_vary(operands[i]);
    if (!any)
        return;
    for (UInt count = 0; *operands && count < FORMULA_OPERAND_LIMIT; operands++) {
        if (isIRAtom(*operands))
            step.operands[count++] = value_of(*operands);
    }
    if (result != IRTemp_INVALID)
        step.result = define_with_value(result);
    add(step);
}

static void add_operation(IRTemp result, IROp op, IRExpr *const *operands)
{
    add_computation((FormulaStep){DO_OPERATE, .number = op}, result, operands);
}

static void add_use(Action action, IRExpr *atom, UInt number)
{
    if (may_vary(atom))
        add((FormulaStep){action, .number = number, .operands = {value_of(atom)},
                          .passes = turns_latest});
}

static Slot stack_for(const IRExpr *address)
{
    if (may_vary(address) && !stack_pointer.size)
        stack_pointer = value_of(assign(IRExpr_Get(OFFSET_SP, WORD_TYPE)));
    return stack_pointer;
}

static void add_load(IRTemp result, IRExpr *address, IRExpr *guard, IRExpr *otherwise)
{
    add((FormulaStep){DO_LOAD,
                      .result = may_vary(address) ? define_with_value(result) : define(result),
                      .operands = {value_of(address), value_of(guard), value_of(otherwise)},
                      .stack = stack_for(address)});
}

static void add_store(IRExpr *address, IRExpr *data, Slot guard)
{
    add((FormulaStep){DO_STORE, .operands = {value_of(address), cells_of(data), guard},
                      .stack = stack_for(address)});
}

static Slot add_register(Int offset, IRType type)
{
    Slot slot = new_slot(type);

    log_value(slot, assign(IRExpr_Get(offset, type)));
    add((FormulaStep){DO_GET, .number = offset, .result = slot});
    return slot;
}

static void add_assignment(IRTemp result, IRExpr *data)
{
    switch (data->tag) {
    case Iex_Get:
        if (state_holds_taint(data->Iex.Get.offset))
            add((FormulaStep){DO_GET, .number = data->Iex.Get.offset, .result = define(result)});
        break;
    case Iex_RdTmp:
        temporaries[result] = *temporary_of(data);
        break;
    case Iex_Load:
        add_load(result, data->Iex.Load.addr, NULL, NULL);
        break;
    case Iex_Unop:
        add_operation(result, data->Iex.Unop.op, ATOMS(data->Iex.Unop.arg));
        break;
    case Iex_Binop:
        add_operation(result, data->Iex.Binop.op,
                      ATOMS(data->Iex.Binop.arg1, data->Iex.Binop.arg2));
        break;
    case Iex_Triop: {
        const IRTriop *op = data->Iex.Triop.details;

        add_operation(result, op->op, ATOMS(op->arg1, op->arg2, op->arg3));
        break;
    }
    case Iex_Qop: {
        const IRQop *op = data->Iex.Qop.details;

        add_operation(result, op->op, ATOMS(op->arg1, op->arg2, op->arg3, op->arg4));
        break;
    }
    case Iex_ITE:
        add_computation((FormulaStep){.action = DO_CHOOSE}, result,
                        ATOMS(data->Iex.ITE.cond, data->Iex.ITE.iftrue, data->Iex.ITE.iffalse));
        break;
    case Iex_CCall:
        add_computation((FormulaStep){DO_CALL, .name = data->Iex.CCall.cee->name}, result,
                        data->Iex.CCall.args);
        break;
    default:
        break;
    }
}

static void add_put(Int offset, IRExpr *data)
{
    if (offset == OFFSET_SP) {
        add_use(DO_MOVE_STACK, data, 0);
        stack_pointer = (Slot){0};
    } else if (state_holds_taint(offset)) {
        add((FormulaStep){DO_PUT, .number = offset, .length = size_of(type_of(data)),
                          .operands = {cells_of(data)}});
    }
}

/* For an operation that the block only implies. atom is its result. */
static Slot add_implied(IROp op, IRExpr *atom, Slot a, Slot b)
{
    Slot slot = new_slot(type_of(atom));

    log_value(slot, atom);
    add((FormulaStep){DO_OPERATE, .number = op, .result = slot, .operands = {a, b}});
    return slot;
}

static void add_swap(const IRCAS *swap)
{
    IRType type = type_of(swap->dataLo);
    IROp equals = sized(Iop_CmpEQ8, type);
    IRExpr *low = IRExpr_RdTmp(swap->oldLo), *same = binop(equals, low, swap->expdLo),
           *upper = NULL;

    add_load(swap->oldLo, swap->addr, NULL, NULL);

    Slot swapped = add_implied(equals, same, value_of(low), value_of(swap->expdLo));
    if (swap->dataHi) {
        IRExpr *high = IRExpr_RdTmp(swap->oldHi), *also = binop(equals, high, swap->expdHi);

        upper = binop(sized(Iop_Add8, WORD_TYPE), swap->addr, word(size_of(type)));
        add_load(swap->oldHi, upper, NULL, NULL);
        swapped = add_implied(Iop_And1, bit_and(same, also), swapped,
                              add_implied(equals, also, value_of(high), value_of(swap->expdHi)));
    }
    add_store(swap->addr, swap->dataLo, swapped);
    if (upper)
        add_store(upper, swap->dataHi, swapped);
}

/* The helper's arguments are the state, the opcode with the immediate, and two registers' offsets.
 */
static bool add_string_comparison(const IRDirty *call)
{
    enum { PCMPISTRI = 0x63 };
    ULong form, text, pattern;

    if (!VG_(strstr)(call->cee->name, "PCMPxSTRx") || !constant_of(call->args[1], &form) ||
        form >> 8 != PCMPISTRI || !constant_of(call->args[2], &text) ||
        !constant_of(call->args[3], &pattern))
        return false;
    add((FormulaStep){DO_COMPARE_STRINGS, .number = form & 0xff, .name = call->cee->name,
                      .result = define_with_value(call->tmp),
                      .operands = {add_register(text, Ity_V128), add_register(pattern, Ity_V128)}});
    return true;
}

static void add_helper(const IRDirty *call)
{
    const HChar *name = call->cee->name;

    if (add_string_comparison(call))
        return;
    add_computation((FormulaStep){DO_OPAQUE, .name = name}, IRTemp_INVALID, call->args);
    for (Int i = 0; i < call->nFxState; i++) {
        __auto_type effect = &call->fxState[i];

        for (Int repeat = 0; repeat <= effect->nRepeats; repeat++)
            add((FormulaStep){DO_OPAQUE_REGISTER, effect->fx,
                              effect->offset + repeat * effect->repeatLen, effect->size,
                              .name = name});
    }
    if (call->mFx != Ifx_None)
        add((FormulaStep){DO_OPAQUE_MEMORY, call->mFx, .length = call->mSize, .name = name,
                          .operands = {value_of(call->mAddr), value_of(call->guard)}});
}

#if defined(VGA_amd64)
#define REGISTER(name) add_register(STATE_OFFSET(values.guest_##name), WORD_TYPE)

/* Only a run with checks knows the C library's routines. */
static void add_entry(void)
{
    const RoutineEntry *routine =
        options.checks ? routine_at(module_at(instruction), instruction) : NULL;

    if (routine && !routine->is_resolver &&
        (routine->kind == ROUTINE_STRCHR || routine->kind == ROUTINE_MEMCHR))
        add((FormulaStep){DO_BEGIN_SEARCH, routine->kind, STATE_OFFSET(values.guest_RSI),
                          .operands = {REGISTER(RDI), REGISTER(RSI), REGISTER(RDX)},
                          .stack = REGISTER(RSP)});
}

static void add_return(void)
{
    if (options.checks && module_is_runtime(module_at(instruction), instruction))
        add((FormulaStep){DO_END_SEARCH, .number = STATE_OFFSET(values.guest_RAX),
                          .operands = {REGISTER(RAX)}, .stack = REGISTER(RSP)});
}

static void add_arguments(void)
{
    add((FormulaStep){DO_ARGUMENT, .operands = {REGISTER(RDI)}});
    add((FormulaStep){DO_ARGUMENT, .operands = {REGISTER(RSI)}});
    add((FormulaStep){DO_ARGUMENT, .operands = {REGISTER(RDX)}});
}
#else
static void add_entry(void)
{
}

static void add_return(void)
{
}

static void add_arguments(void)
{
}
#endif

static void run_steps(IRExpr *guard)
{
    CALL(guard, formula_run,
         mkIRExprVec_3(word((HWord)block), word(VG_(sizeXA)(steps)),
                       assign(IRExpr_Get(STATE_OFFSET(scratch.caller), WORD_TYPE))));
}

static void add_exit(const IRStmt *exit)
{
    ULong target = 0;

    constant_of(IRExpr_Const(exit->Ist.Exit.dst), &target);
    if (exit->Ist.Exit.jk == Ijk_Boring)
        add_use(DO_BRANCH, exit->Ist.Exit.guard, target == next_instruction);
    run_steps(exit->Ist.Exit.guard);
}

void formulas_before(const IRStmt *statement)
{
    if (statement->tag == Ist_Exit)
        add_exit(statement);
}

void formulas_after(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_IMark:
        instruction = statement->Ist.IMark.addr;
        next_instruction = instruction + statement->Ist.IMark.len;
        if (!instruction_count++)
            add_entry();
        break;
    case Ist_WrTmp:
        add_assignment(statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
        break;
    case Ist_Put:
        add_put(statement->Ist.Put.offset, statement->Ist.Put.data);
        break;
    case Ist_PutI:
        add_computation((FormulaStep){DO_OPAQUE, .name = "x87"}, IRTemp_INVALID,
                        ATOMS(statement->Ist.PutI.details->data));
        break;
    case Ist_Store:
        add_store(statement->Ist.Store.addr, statement->Ist.Store.data, (Slot){0});
        break;
    case Ist_LoadG: { /* on x86, these never convert what they load */
        const IRLoadG *load = statement->Ist.LoadG.details;

        add_load(load->dst, load->addr, load->guard, load->alt);
        break;
    }
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;

        add_store(store->addr, store->data, value_of(store->guard));
        break;
    }
    case Ist_CAS:
        add_swap(statement->Ist.CAS.details);
        break;
    case Ist_Dirty:
        add_helper(statement->Ist.Dirty.details);
        break;
    default:
        break;
    }
}

void formulas_end_block(const IRSB *original)
{
    bool is_stub = original->jumpkind == Ijk_Boring && original->next->tag != Iex_Const &&
                   instruction_count <= STUB_INSTRUCTIONS;

    add_use(DO_JUMP, original->next, 0);
    if (original->jumpkind == Ijk_Call || is_stub)
        add_arguments();
    else if (original->jumpkind == Ijk_Ret)
        add_return();
    run_steps(NULL);

    SizeT size = VG_(sizeXA)(steps) * sizeof(FormulaStep);
    UChar *kept = instrument_allocate(constants_used + size);
    VG_(memcpy)(kept, constants, constants_used);
    if (size)
        VG_(memcpy)(kept + constants_used, VG_(indexXA)(steps, 0), size);
    *block = (FormulaBlock){(FormulaStep *)(kept + constants_used), kept, constants_used};
}
