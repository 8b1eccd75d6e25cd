/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Instructions are told apart by their bytes. The IR has exits that are no branches, as for rep,
 * and may have inverted a test or folded it away, so an outcome is told by where it leads.
 */
#include "branch_code.h"
#include "branch_packets.h"
#include "branch_snapshot.h"
#include "branches.h"
#include "emit.h"

#define OFFSET_OUTCOMES (OFFSET_PENDING + (Int)offsetof(Pending, outcomes))
#define OFFSET_CALLS (OFFSET_PENDING + (Int)offsetof(Pending, calls))

typedef enum {
    FLOW_NONE,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_CALL_NEXT, /* only fetches its own address */
    FLOW_INDIRECT_JUMP,
    FLOW_INDIRECT_CALL,
    FLOW_RETURN,
    FLOW_KERNEL,
} Flow;

typedef struct {
    Flow flow;
    Addr address;
    Addr following;
    IRExpr *doubled; /* the outcomes, with a 0 for this branch */
} Instruction;

/* The values of --smc-check. */
extern enum { CHECK_ALL_CODE = 2, CHECK_ANONYMOUS_CODE } VG_(clo_smc_check);

static IRExpr *outcomes; /* as they stand in this block, or NULL before the first branch */
static UInt room;        /* for more of them */

static bool is_prefix(UChar byte)
{
    static const UChar legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                   0x66, 0x67, 0xf0, 0xf2, 0xf3};

    for (UInt i = 0; i < sizeof legacy; i++) {
        if (byte == legacy[i])
            return true;
    }
    return VG_WORDSIZE == 8 && (byte & 0xf0) == 0x40;
}

static Flow classify(const UChar *code, UInt length)
{
    for (; length && is_prefix(*code); length--)
        code++;
    switch (length ? *code : 0) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
        return FLOW_CONDITIONAL;
    case 0xe8:
        return length >= 5 && !(code[1] | code[2] | code[3] | code[4]) ? FLOW_CALL_NEXT : FLOW_CALL;
    case 0xe9:
    case 0xeb:
        return FLOW_JUMP;
    case 0xc2:
    case 0xc3:
        return FLOW_RETURN;
    case 0xca:
    case 0xcb:
    case 0xcf:
        return FLOW_INDIRECT_JUMP;
    case 0xcc:
    case 0xcd:
        return FLOW_KERNEL;
    case 0x0f:
        if (code[1] == 0x05 || code[1] == 0x34)
            return FLOW_KERNEL;
        return (code[1] & 0xf0) == 0x80 ? FLOW_CONDITIONAL : FLOW_NONE;
    case 0xff:
        if ((code[1] >> 3 & 7) == 2)
            return FLOW_INDIRECT_CALL;
        return (code[1] >> 3 & 6) == 4 ? FLOW_INDIRECT_JUMP : FLOW_NONE;
    default:
        return FLOW_NONE;
    }
}

static void call_encoder(IRDirty *call)
{
    touches_registers(call, OFFSET_PENDING, sizeof(Pending));
    outcomes = NULL;
}

/* At the start of a block, the call has no registers to save. */
static void make_room(void)
{
    IRExpr *upper = assign(IRExpr_Get(OFFSET_OUTCOMES + 4, Ity_I32));
    IRExpr *is_due = binop(Iop_CmpLT32U, integer(Ity_I32, (1U << (OUTCOME_BATCH - 32)) - 1), upper);

    call_encoder(CALL(is_due, packets_spill, mkIRExprVec_1(IRExpr_GSPTR())));
    room = OUTCOME_ROOM - 1; /* one is for a return */
}

static void note_outcome(Instruction *branch, Addr destination)
{
    if (!branch->doubled) {
        if (!room)
            make_room();
        room--;
        outcomes = outcomes ?: assign(IRExpr_Get(OFFSET_OUTCOMES, Ity_I64));
        branch->doubled = binop(Iop_Add64, outcomes, outcomes);
    }
    outcomes = destination == branch->following
                   ? branch->doubled
                   : binop(Iop_Or64, branch->doubled, integer(Ity_I64, 1));
    emit(IRStmt_Put(OFFSET_OUTCOMES, outcomes));
}

static void note_call(Addr return_address)
{
    IROp add = sized(Iop_Add8, WORD_TYPE);
    IRExpr *calls = binop(add, assign(IRExpr_Get(OFFSET_CALLS, WORD_TYPE)), word(VG_WORDSIZE));
    IRExpr *offset = bit_and(calls, word(sizeof return_addresses - VG_WORDSIZE));

    emit(IRStmt_Put(OFFSET_CALLS, calls));
    emit(IRStmt_Store(Iend_LE, binop(add, offset, word((HWord)return_addresses)),
                      word(return_address)));
}

static void complete(Instruction *instruction, IRExpr *next)
{
    ULong destination = 0;
    bool is_known = constant_of(next, &destination);

    switch (instruction->flow) {
    case FLOW_NONE:
        if (is_known && snapshot_is_wanted_at(destination))
            store_at(&unlisted_address, next);
        break;
    case FLOW_CONDITIONAL:
        tl_assert(is_known);
        note_outcome(instruction, destination);
        break;
    case FLOW_JUMP:
        break;
    case FLOW_CALL:
        note_call(instruction->following);
        break;
    case FLOW_CALL_NEXT: /* ARCUS's decoder counts it as a call, and libipt does not */
        CALL(NULL, packets_forget_calls, mkIRExprVec_0());
        break;
    case FLOW_INDIRECT_CALL:
        note_call(instruction->following);
        /* fall through */
    case FLOW_INDIRECT_JUMP:
        call_encoder(CALL(NULL, packets_jump, mkIRExprVec_2(IRExpr_GSPTR(), next)));
        break;
    case FLOW_RETURN:
        call_encoder(CALL(NULL, packets_return, mkIRExprVec_2(IRExpr_GSPTR(), next)));
        break;
    case FLOW_KERNEL:
        call_encoder(CALL(NULL, packets_enter_kernel, mkIRExprVec_0()));
        break;
    }
}

static Flow flow_at(const IRStmt *mark)
{
    return classify((const UChar *)mark->Ist.IMark.addr, mark->Ist.IMark.len);
}

static void begin_block(const VgCallbackClosure *closure, const IRSB *original)
{
    bool has_branches = false;

    outcomes = NULL;
    room = 0;
    if (closure->nraddr != closure->readdr && branch_options.packets)
        call_encoder(CALL(NULL, packets_redirect,
                          mkIRExprVec_2(word(closure->nraddr), word(closure->readdr))));
    if (snapshot_is_wanted_at(closure->readdr))
        call_encoder(CALL(NULL, snapshot_arrive, mkIRExprVec_1(word(closure->readdr))));
    for (Int i = original->stmts_used; branch_options.packets && !has_branches && i-- > 0;)
        has_branches =
            original->stmts[i]->tag == Ist_IMark && flow_at(original->stmts[i]) == FLOW_CONDITIONAL;
    if (has_branches)
        make_room();
}

static bool divides(const IRStmt *statement)
{
    const IRExpr *value = statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;
    IROp op = value && value->tag == Iex_Binop ? value->Iex.Binop.op : Iop_INVALID;

    return op == Iop_DivModU64to32 || op == Iop_DivModS64to32 || op == Iop_DivModU128to64 ||
           op == Iop_DivModS128to64;
}

IRSB *branch_instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word)
{
    Instruction instruction = {0};
    bool has_begun = false;

    (void)host, (void)guest_word, (void)host_word;
    for (UInt i = 0; branch_options.packets && i < extents->n_used; i++)
        branch_code_cover(extents->base[i], extents->len[i]);

    emit_begin(original);
    for (Int i = 0; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];

        if (statement->tag == Ist_IMark) {
            Addr address = statement->Ist.IMark.addr;
            if (has_begun)
                complete(&instruction, word(address));
            else
                begin_block(closure, original);
            has_begun = true;
            instruction = (Instruction){branch_options.packets ? flow_at(statement) : FLOW_NONE,
                                        address, address + statement->Ist.IMark.len, NULL};
        } else if (statement->tag == Ist_Exit && instruction.flow == FLOW_CONDITIONAL &&
                   statement->Ist.Exit.jk == Ijk_Boring) {
            ULong destination;
            constant_of(IRExpr_Const(statement->Ist.Exit.dst), &destination);
            note_outcome(&instruction, destination);
        } else if (divides(statement)) {
            /* VEX keeps it exact only where memory is used. */
            emit(IRStmt_Put(layout->offset_IP, word(instruction.address)));
        }
        emit(statement);
    }
    if (original->jumpkind != Ijk_NoDecode)
        complete(&instruction, original->next);
    return emit_end();
}

static VexTranslateArgs translation;

/* Valgrind takes a file's code to be constant, but a compiler may write through another mapping. */
static bool is_changeable(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    const HChar *path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;

    return path && (segment->hasW || VG_(strstr)(path, " (deleted)") ||
                    VG_STREQN(sizeof "/dev/shm", path, "/dev/shm/"));
}

/* Valgrind would also follow both ways of a conditional branch, and run one speculatively. */
static Bool may_chase(void *closure, Addr target)
{
    const VexGuestExtents *extents = translation.guest_extents;
    UInt length = extents->len[extents->n_used - 1];
    Addr end = extents->base[extents->n_used - 1] + length;
    const UChar *code = (const UChar *)end;
    Int distance = 0;

    if (length >= 5)
        VG_(memcpy)(&distance, code - sizeof distance, sizeof distance);
    bool is_jump = (length >= 5 && (code[-5] | 1) == 0xe9 && end + distance == target) ||
                   (length >= 2 && code[-2] == 0xeb && end + (Char)code[-1] == target);
    return is_jump && !snapshot_is_wanted_at(target) && !snapshot_is_near(target) &&
           !is_changeable(target) && translation.chase_into_ok(closure, target);
}

void branches_before_lifting(VexTranslateArgs *arguments)
{
    Addr address = arguments->guest_bytes_addr;

    branch_code_meet(address);
    translation = *arguments;
    arguments->chase_into_ok = may_chase;
    VG_(clo_smc_check) = is_changeable(address) ? CHECK_ALL_CODE : CHECK_ANONYMOUS_CODE;
    vex_control.guest_max_insns =
        snapshot_is_near(address) ? 1 : VG_(clo_vex_control).guest_max_insns;
}
