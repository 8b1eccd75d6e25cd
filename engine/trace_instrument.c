/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Following each statement with a call that prints it, which is made only if there is a line to
 * print.
 */
#include <pub_tool_deduppoolalloc.h>

#include "bits.h"
#include "hooks.h"
#include "options.h"
#include "trace.h"
#include "trace_helpers.h"
#include "trace_log.h"
#include "trace_names.h"
#include "trace_step.h"

/* What generated code knows of a step. All are atoms. */
typedef struct {
    IRExpr *value;
    IRExpr *mask;         /* NULL to take that of value */
    IRExpr *address;      /* may be NULL, like the rest */
    IRExpr *address_mask; /* or that of a select's condition */
    IRExpr *happens;      /* for a statement with a guard */
} Facts;

/* Where VEX prints. */
extern void (*vex_log_bytes)(const HChar *text, SizeT length);

/* Values that are too wide for an argument, or are not integers, are passed here. */
static struct {
    UChar value[VALUE_SIZE];
    UChar mask[VALUE_SIZE];
} wide;

static HChar captured[128];
static Addr instruction;
static IRExpr *requested; /* under PRINT_ON_REQUEST: whether this run of the block prints */

static void print(const Step *step, const UChar *value, const UChar *mask, Addr address,
                  bool address_tainted)
{
    Event event = event_of(step, value, mask, address, address_tainted);

    trace_print(&event);
}

static void print_word(const Step *step, UWord value, UWord mask, Addr address, UWord address_mask)
{
    print(step, (UChar *)&value, (UChar *)&mask, address, address_mask);
}

static void print_wide(const Step *step, Addr address, UWord address_mask)
{
    print(step, wide.value, wide.mask, address, address_mask);
}

static void capture(const HChar *text, SizeT length)
{
    VG_(strncat)(captured, text, MIN(length, sizeof captured - 1 - VG_(strlen)(captured)));
}

/* VEX can only print them. */
const HChar *vex_name(const IRCallee *helper, IROp op)
{
    void (*log)(const HChar *, SizeT) = vex_log_bytes;

    if (helper && trace.modern)
        return helper->name;
    captured[0] = '\0';
    vex_log_bytes = capture;
    if (helper)
        ppIRCallee(helper);
    else
        ppIROp(op);
    vex_log_bytes = log;
    return printable(captured, true);
}

static ULong bits_of_constant(const IRConst *constant)
{
    switch (constant->tag) {
    case Ico_U1:
        return constant->Ico.U1;
    case Ico_U8:
        return constant->Ico.U8;
    case Ico_U16:
    case Ico_U128:
    case Ico_V128:
        return constant->Ico.U16;
    case Ico_U32:
    case Ico_F32:
    case Ico_F32i:
    case Ico_V256:
        return constant->Ico.U32;
    default:
        return constant->Ico.U64;
    }
}

static void add_operand(Step *step, const IRExpr *atom)
{
    if (!isIRAtom(atom) || step->operand_count == OPERAND_LIMIT)
        return;

    Operand *operand = &step->operands[step->operand_count++];

    operand->type = type_of(atom);
    operand->temporary = atom->tag == Iex_RdTmp ? atom->Iex.RdTmp.tmp : IRTemp_INVALID;
    operand->constant = atom->tag == Iex_Const ? bits_of_constant(atom->Iex.Const.con) : 0;
}

/* operands ends with NULL. */
static Step step_of(StepKind kind, IRTemp result, const HChar *name, IRExpr *const *operands)
{
    Step step = {.instruction = instruction, .name = name, .kind = kind, .result = result};

    while (*operands)
        add_operand(&step, *operands++);
    return step;
}

#define ATOMS(...) ((IRExpr *const[]){__VA_ARGS__, NULL})

/* Equal steps share one copy, so translating code again takes no more memory. */
static IRExpr *lasting(const Step *step)
{
    static DedupPoolAlloc *steps;

    if (!steps)
        steps = VG_(newDedupPA)(1 << 16, sizeof(Addr), VG_(malloc), "weir.steps", VG_(free));
    return word((HWord)VG_(allocEltDedupPA)(
        steps, offsetof(Step, operands) + step->operand_count * sizeof(Operand), step));
}

static bool fits_word(IRType type)
{
    return type >= Ity_I1 && type <= WORD_TYPE;
}

static void store_wide(UChar *place, IRExpr *atom)
{
    if (type_of(atom) == Ity_I128) {
        store_at(place, unop(Iop_128to64, atom));
        store_at(place + sizeof(ULong), unop(Iop_128HIto64, atom));
    } else {
        store_at(place, atom);
    }
}

static bool is_critical(StepKind kind)
{
    return kind == STEP_LOAD || kind == STEP_STORE || kind == STEP_BRANCH || kind == STEP_JUMP;
}

static void follow(Step step, Facts facts)
{
    if (options.formulas || (trace.critical_only && !is_critical(step.kind)))
        return;

    IRExpr *mask = facts.mask ? facts.mask : bits_of(facts.value);
    IRExpr *address = facts.address ? facts.address : word(0);
    IRExpr *address_mask = facts.address_mask ? resize(WORD_TYPE, facts.address_mask) : word(0);
    IRExpr *guard = requested;

    if (trace.mode == PRINT_TAINTED) {
        if (is_zeros(mask) && is_zeros(address_mask))
            return;
        guard = any_bit(bit_or(squeeze(mask), address_mask));
    }
    if (facts.happens)
        guard = guard ? binop(Iop_And1, guard, facts.happens) : facts.happens;

    step.type = type_of(facts.value);
    step.size = step.type == Ity_I1 ? 1 : sizeofIRType(step.type);
    if (fits_word(step.type)) {
        CALL(guard, print_word,
             mkIRExprVec_5(lasting(&step), resize(WORD_TYPE, facts.value), resize(WORD_TYPE, mask),
                           address, address_mask));
    } else {
        store_wide(wide.value, facts.value);
        store_wide(wide.mask, mask);
        CALL(guard, print_wide, mkIRExprVec_3(lasting(&step), address, address_mask));
    }
}

static void follow_load(IRTemp result, IRExpr *address, IRExpr *happens)
{
    follow(step_of(STEP_LOAD, result, NULL, ATOMS(address)),
           (Facts){IRExpr_RdTmp(result), NULL, address, bits_of(address), happens});
}

static void follow_store(IRExpr *address, IRExpr *data, IRExpr *happens)
{
    follow(step_of(STEP_STORE, IRTemp_INVALID, NULL, ATOMS(address, data)),
           (Facts){data, NULL, address, bits_of(address), happens});
}

static void follow_put(IRExpr *offset, IRExpr *data)
{
    follow(step_of(STEP_PUT, IRTemp_INVALID, NULL, ATOMS(data)),
           (Facts){.value = data, .address = offset});
}

/* The offset of an x87 register. Such arrays have eight elements. */
static IRExpr *element_offset(const IRRegArray *array, IRExpr *index, Int bias)
{
    IRExpr *element = binop(Iop_And32, binop(Iop_Add32, index, integer(Ity_I32, (UInt)bias)),
                            integer(Ity_I32, array->nElems - 1));
    IRExpr *distance = binop(Iop_Mul32, element, integer(Ity_I32, sizeofIRType(array->elemTy)));

    return resize(WORD_TYPE, binop(Iop_Add32, distance, integer(Ity_I32, array->base)));
}

static bool is_resize(IROp op)
{
    /* Their names are two widths, such as 8Uto32, 64HIto32 and 64to1. */
    const HChar *name = vex_name(NULL, op);

    return VG_(isdigit)(name[0]) && VG_(strspn)(name, "0123456789USHIto") == VG_(strlen)(name);
}

static Step operation(IRTemp result, IROp op, IRExpr *const *operands)
{
    return step_of(is_resize(op) ? STEP_RESIZE : STEP_OPERATION, result, vex_name(NULL, op),
                   operands);
}

static void follow_assignment(IRTemp result, IRExpr *data)
{
    Facts facts = {.value = IRExpr_RdTmp(result)};
    Step step = step_of(STEP_GET, result, NULL, ATOMS(NULL));

    switch (data->tag) {
    case Iex_Load:
        follow_load(result, data->Iex.Load.addr, NULL);
        return;
    case Iex_Get:
        facts.address = word(data->Iex.Get.offset);
        break;
    case Iex_GetI:
        facts.address =
            element_offset(data->Iex.GetI.descr, data->Iex.GetI.ix, data->Iex.GetI.bias);
        break;
    case Iex_Unop:
        step = operation(result, data->Iex.Unop.op, ATOMS(data->Iex.Unop.arg));
        break;
    case Iex_Binop:
        step = operation(result, data->Iex.Binop.op,
                         ATOMS(data->Iex.Binop.arg1, data->Iex.Binop.arg2));
        break;
    case Iex_Triop: {
        const IRTriop *three = data->Iex.Triop.details;

        step = operation(result, three->op, ATOMS(three->arg1, three->arg2, three->arg3));
        break;
    }
    case Iex_Qop: {
        const IRQop *four = data->Iex.Qop.details;

        step = operation(result, four->op, ATOMS(four->arg1, four->arg2, four->arg3, four->arg4));
        break;
    }
    case Iex_ITE:
        step = step_of(STEP_SELECT, result, NULL,
                       ATOMS(data->Iex.ITE.cond, data->Iex.ITE.iftrue, data->Iex.ITE.iffalse));
        facts.address_mask = bits_of(data->Iex.ITE.cond);
        break;
    case Iex_CCall:
        step = step_of(STEP_CALL, result, vex_name(data->Iex.CCall.cee, Iop_INVALID),
                       data->Iex.CCall.args);
        break;
    default:
        step = step_of(STEP_COPY, result, NULL, ATOMS(data));
    }
    follow(step, facts);
}

static void follow_guarded_load(const IRLoadG *load)
{
    follow_load(load->dst, load->addr, load->guard);
    /* The guard shows only in the flow. */
    follow(step_of(STEP_COPY, load->dst, NULL, ATOMS(load->alt, load->guard)),
           (Facts){.value = IRExpr_RdTmp(load->dst), .happens = unop(Iop_Not1, load->guard)});
}

static IRExpr *differences(IRTemp found, IRExpr *expected)
{
    return squeeze(bit_xor(IRExpr_RdTmp(found), expected));
}

/* A compare-and-swap is a load, and a store if it succeeds; a double one is two of each. */
static void follow_swap(const IRCAS *swap)
{
    IRExpr *different = differences(swap->oldLo, swap->expdLo);
    IRExpr *upper = NULL;

    follow_load(swap->oldLo, swap->addr, NULL);
    if (swap->dataHi) {
        upper = binop(sizeof(Addr) == 8 ? Iop_Add64 : Iop_Add32, swap->addr,
                      word(sizeofIRType(type_of(swap->dataLo))));
        different = bit_or(different, differences(swap->oldHi, swap->expdHi));
        follow(step_of(STEP_LOAD, swap->oldHi, NULL, ATOMS(swap->addr)),
               (Facts){IRExpr_RdTmp(swap->oldHi), NULL, upper, bits_of(swap->addr), NULL});
    }

    IRExpr *swapped = unop(Iop_Not1, any_bit(different));

    follow_store(swap->addr, swap->dataLo, swapped);
    if (swap->dataHi)
        follow(step_of(STEP_STORE, IRTemp_INVALID, NULL, ATOMS(swap->addr, swap->dataHi)),
               (Facts){swap->dataHi, NULL, upper, bits_of(swap->addr), swapped});
}

static IRExpr *if_printing(IRExpr *happens)
{
    return requested ? binop(Iop_And1, requested, happens) : happens;
}

/* Of the helpers that touch memory, those with one value load and store an 80-bit float. The rest
 * save and restore whole sets of registers, and only restoring gets lines. */
static void follow_helper(const IRDirty *call)
{
    bool returns = call->tmp != IRTemp_INVALID;

    if (returns && !call->nFxState && call->mFx == Ifx_Read) {
        follow_load(call->tmp, call->mAddr, call->guard);
    } else if (call->mFx == Ifx_Write && !call->nFxState && call->args[0] && call->args[1]) {
        follow_store(call->mAddr, call->args[1], call->guard);
    } else if (!trace.critical_only) {
        Step step = step_of(call->nFxState ? STEP_HELPER : STEP_CALL, IRTemp_INVALID,
                            vex_name(call->cee, Iop_INVALID), call->args);

        if (call->nFxState)
            helpers_print_registers(call, &step, if_printing(call->guard));
        step.result = call->tmp;
        if (returns)
            follow(step, (Facts){.value = IRExpr_RdTmp(call->tmp), .happens = call->guard});
    }
}

/* Exits of other kinds are VEX's own checks, such as for alignment. */
static void follow_exit(const IRStmt *exit)
{
    IRExpr *condition = exit->Ist.Exit.guard;

    if (exit->Ist.Exit.jk == Ijk_Boring && !options.head)
        follow(step_of(STEP_BRANCH, IRTemp_INVALID, NULL,
                       ATOMS(condition, IRExpr_Const(exit->Ist.Exit.dst))),
               (Facts){.value = condition});
}

void trace_begin_block(const IRSB *original)
{
    reserve_temporaries(original->tyenv->types_used);
    store_at(&trace_block_is_new, word(1));
    requested =
        trace.mode == PRINT_ON_REQUEST ? any_bit(load_at(WORD_TYPE, &trace_printing)) : NULL;
    instruction = 0;
}

void trace_before_statement(const IRStmt *statement)
{
    const IRDirty *call = statement->tag == Ist_Dirty ? statement->Ist.Dirty.details : NULL;

    if (instruction && statement->tag == Ist_Exit)
        follow_exit(statement);
    else if (instruction && call && call->nFxState && !trace.critical_only)
        helpers_note_inputs(call, if_printing(call->guard));
}

void trace_statement(const IRStmt *statement)
{
    if (statement->tag == Ist_IMark)
        instruction = statement->Ist.IMark.addr;
    /* What comes before the first instruction is Valgrind's own. */
    if (!instruction)
        return;

    switch (statement->tag) {
    case Ist_WrTmp:
        follow_assignment(statement->Ist.WrTmp.tmp, statement->Ist.WrTmp.data);
        break;
    case Ist_Put:
        follow_put(word(statement->Ist.Put.offset), statement->Ist.Put.data);
        break;
    case Ist_PutI: {
        const IRPutI *put = statement->Ist.PutI.details;

        follow_put(element_offset(put->descr, put->ix, put->bias), put->data);
        break;
    }
    case Ist_Store:
        follow_store(statement->Ist.Store.addr, statement->Ist.Store.data, NULL);
        break;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;

        follow_store(store->addr, store->data, store->guard);
        break;
    }
    case Ist_LoadG:
        follow_guarded_load(statement->Ist.LoadG.details);
        break;
    case Ist_CAS:
        follow_swap(statement->Ist.CAS.details);
        break;
    case Ist_Dirty:
        follow_helper(statement->Ist.Dirty.details);
        break;
    default:
        break;
    }
}

void trace_end_block(const IRSB *original)
{
    if (instruction && original->jumpkind != Ijk_ClientReq)
        follow(step_of(STEP_JUMP, IRTemp_INVALID, NULL, ATOMS(original->next)),
               (Facts){.value = original->next});
}
