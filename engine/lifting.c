/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lifting.h"

#include "branches.h"
#include "emit.h"
#include "fitting.h"
#include "options.h"
#include "shadow.h"
#include "state.h"

#define LOOK_AHEAD 8
#define LONGEST_INSTRUCTION 16
#define BLOCK_LIMIT 256

typedef struct {
    UInt length;
    UInt continues, hint;
    IRJumpKind kind; /* Ijk_INVALID unless it ends a block */
} Decoded;

typedef struct {
    Addr address;
    bool reads_flags, sets_flags, branches;
    bool flags_needed; /* by it or by a later one in the block */
} Instruction;

typedef IRExpr *Specialiser(const HChar *, IRExpr **, IRStmt **, Int);
typedef Bool Precision(Int, Int, VexRegisterUpdates);

static VexTranslateArgs *translation;
static Bool (*core_may_chase)(void *, Addr);
static Specialiser *core_specialiser;
static Instruction lifted[BLOCK_LIMIT];
static UInt lifted_count;

bool lifting_is_tuned(void)
{
    return shadow_awake && options.journal >= 0 && !options.formulas && !options.literal;
}

static bool is_flags(Int offset)
{
    return STATE_BETWEEN(offset, guest_CC_OP, guest_CC_NDEP);
}

static bool gets_flags(const IRExpr *data);

static bool any_gets_flags(IRExpr *const *operands)
{
    while (*operands && !gets_flags(*operands))
        operands++;
    return *operands;
}

#define ANY_GETS_FLAGS(...) any_gets_flags((IRExpr *const[]){__VA_ARGS__, NULL})

/* A reader that is missed here changes what the program computes, so anything unusual is one. */
static bool gets_flags(const IRExpr *data)
{
    switch (data->tag) {
    case Iex_Const:
    case Iex_RdTmp:
        return false;
    case Iex_Get:
        return is_flags(data->Iex.Get.offset);
    case Iex_GetI:
        return gets_flags(data->Iex.GetI.ix);
    case Iex_Load:
        return gets_flags(data->Iex.Load.addr);
    case Iex_Unop:
        return gets_flags(data->Iex.Unop.arg);
    case Iex_Binop:
        return ANY_GETS_FLAGS(data->Iex.Binop.arg1, data->Iex.Binop.arg2);
    case Iex_Triop: {
        const IRTriop *op = data->Iex.Triop.details;

        return ANY_GETS_FLAGS(op->arg1, op->arg2, op->arg3);
    }
    case Iex_Qop: {
        const IRQop *op = data->Iex.Qop.details;

        return ANY_GETS_FLAGS(op->arg1, op->arg2, op->arg3, op->arg4);
    }
    case Iex_ITE:
        return ANY_GETS_FLAGS(data->Iex.ITE.cond, data->Iex.ITE.iftrue, data->Iex.ITE.iffalse);
    case Iex_CCall:
        return any_gets_flags(data->Iex.CCall.args);
    default:
        return true;
    }
}

static bool statement_gets_flags(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_NoOp:
    case Ist_IMark:
    case Ist_AbiHint:
    case Ist_MBE:
        return false;
    case Ist_WrTmp:
        return gets_flags(statement->Ist.WrTmp.data);
    case Ist_Put:
        return gets_flags(statement->Ist.Put.data);
    case Ist_PutI:
        return ANY_GETS_FLAGS(statement->Ist.PutI.details->ix, statement->Ist.PutI.details->data);
    case Ist_Store:
        return ANY_GETS_FLAGS(statement->Ist.Store.addr, statement->Ist.Store.data);
    case Ist_Exit:
        return gets_flags(statement->Ist.Exit.guard);
    default:
        return true;
    }
}

/* VEX reads the old flags for any shift, in case the count is 0. */
static bool shifts_by_constant(const UChar *code, UInt length)
{
    UChar count = code[length - 1] & 31;

    code += sizeof(Addr) == 8 && *code >> 4 == 4;
    return ((code[0] == 0xc1 && count) || code[0] == 0xd1) && (code[1] & 0x20);
}

/* From the statements of one instruction, which start at first. */
static Instruction summarise(const IRSB *block, Int first, Addr address, UInt length)
{
    Instruction summary = {.address = address};

    for (Int i = first; i < block->stmts_used; i++) {
        const IRStmt *statement = block->stmts[i];

        summary.reads_flags |= statement_gets_flags(statement);
        summary.sets_flags |= !summary.branches && statement->tag == Ist_Put &&
                              statement->Ist.Put.offset == STATE_OFFSET(values.guest_CC_OP);
        summary.branches |= statement->tag == Ist_Exit;
    }
    if (length && shifts_by_constant((const UChar *)address, length))
        summary.reads_flags = false;
    return summary;
}

#if defined(VGA_amd64)
#define decode_for_core __real_disInstr_AMD64
#define DECODER(...) WRAPPER(Decoded, disInstr_AMD64, __VA_ARGS__)
#else
#define decode_for_core __real_disInstr_X86
#define DECODER(...) WRAPPER(Decoded, disInstr_X86, __VA_ARGS__)
#endif

DECODER(IRSB *block, const UChar *code, Long distance, Addr address, VexArch machine,
        const VexArchInfo *features, const VexAbiInfo *abi, VexEndness order, Bool complains)
{
    Int first = block->stmts_used;
    Decoded decoded =
        decode_for_core(block, code, distance, address, machine, features, abi, order, complains);

    if (shadow_awake) {
        tl_assert(lifted_count < BLOCK_LIMIT);
        lifted[lifted_count++] = summarise(block, first, address, decoded.length);
    }
    return decoded;
}

/* Chasing a condition merges the branches of a && b, and runs the second where the program does
 * not. */
static Bool may_chase(void *closure, Addr target)
{
    return lifting_is_tuned() && !lifted[lifted_count - 1].branches &&
           core_may_chase(closure, target);
}

static VexTranslateResult translate_afresh(VexTranslateArgs *arguments);

WRAPPER(VexTranslateResult, LibVEX_Translate, VexTranslateArgs *arguments)
{
    translation = arguments;
    if (branch_options.wanted)
        branches_before_lifting(arguments);
    if (shadow_awake) {
        core_may_chase = arguments->chase_into_ok;
        arguments->chase_into_ok = may_chase;
    }
    return translate_to_fit(translate_afresh, arguments);
}

static VexTranslateResult translate_afresh(VexTranslateArgs *arguments)
{
    lifted_count = 0;
    return __real_LibVEX_Translate(arguments);
}

/* VEX's inline test for overflow uses each operand twice, which its mask cannot know. */
static IRExpr *specialise(const HChar *name, IRExpr **arguments, IRStmt **before, Int count)
{
    ULong condition;

    if (VG_(strstr)(name, "calculate_condition") && constant_of(arguments[0], &condition) &&
        condition < 2)
        return NULL;
    return core_specialiser(name, arguments, before, count);
}

static Bool all_but_flags(Int first, Int last, VexRegisterUpdates wanted)
{
    (void)last, (void)wanted;
    return !is_flags(first);
}

/* Twice, since an unrolled loop runs from its end into its start. */
static void find_flags_needed(void)
{
    bool needed = false;

    for (UInt turn = 2 * lifted_count; turn--;) {
        Instruction *instruction = &lifted[turn % lifted_count];

        needed = instruction->reads_flags || (needed && !instruction->sets_flags);
        instruction->flags_needed = needed;
    }
}

WRAPPER(IRSB *, do_iropt_BB, IRSB *block, Specialiser *specialiser, Precision *is_precise,
        VexRegisterUpdates updates, Addr address, VexArch machine)
{
    if (lifting_is_tuned()) {
        core_specialiser = specialiser;
        specialiser = specialise;
        is_precise = all_but_flags;
        find_flags_needed();
    }
    return __real_do_iropt_BB(block, specialiser, is_precise, updates, address, machine);
}

bool lifting_can_restart(Addr instruction)
{
    for (UInt i = 0; i < lifted_count; i++) {
        if (lifted[i].address == instruction && lifted[i].flags_needed)
            return false;
    }
    return true;
}

/* The code must lie in the segment, which cannot change while the block that leads to it lasts. */
static bool ignores_flags(Addr address, const NSegment *segment)
{
    for (UInt seen = 0; seen < LOOK_AHEAD; seen++) {
        if (address < segment->start || address + LONGEST_INSTRUCTION > segment->end)
            return false;

        IRSB *block = emptyIRSB();
        Decoded decoded = decode_for_core(block, (const UChar *)address, 0, address,
                                          translation->arch_guest, &translation->archinfo_guest,
                                          &translation->abiinfo_both, VexEndnessLE, False);
        Instruction summary = summarise(block, 0, address, decoded.length);
        ULong next;
        if (!decoded.length || summary.reads_flags || summary.sets_flags || summary.branches)
            return decoded.length && summary.sets_flags && !summary.reads_flags;
        if ((decoded.kind != Ijk_INVALID && decoded.kind != Ijk_Boring &&
             decoded.kind != Ijk_Call) ||
            !constant_of(block->stmts[block->stmts_used - 1]->Ist.Put.data, &next))
            return false;
        address = next;
    }
    return false;
}

static bool leads_past_flags(IRJumpKind kind, const IRExpr *target, const NSegment *segment)
{
    ULong address;

    return (kind == Ijk_Boring || kind == Ijk_Call) && constant_of(target, &address) &&
           ignores_flags(address, segment);
}

void lifting_drop_dead_flags(IRSB *block, Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    Int first = 0;

    while (first < block->stmts_used &&
           (block->stmts[first]->tag != Ist_Put || !is_flags(block->stmts[first]->Ist.Put.offset)))
        first++;
    if (first == block->stmts_used || !segment || segment->kind != SkFileC || segment->hasW ||
        !segment->hasR || !leads_past_flags(block->jumpkind, block->next, segment))
        return;
    for (Int i = block->stmts_used - 1; i >= first; i--) {
        const IRStmt *statement = block->stmts[i];

        if (statement_gets_flags(statement) ||
            (statement->tag == Ist_Exit &&
             !leads_past_flags(statement->Ist.Exit.jk, IRExpr_Const(statement->Ist.Exit.dst),
                               segment)))
            return;
        if (statement->tag == Ist_Put && is_flags(statement->Ist.Put.offset))
            block->stmts[i] = IRStmt_NoOp();
    }
}
