/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "opaque.h"

#include "instrument.h"
#include "labels.h"
#include "lanes.h"
#include "options.h"
#include "origins.h"
#include "shadow.h"

#define LARGEST_ACCESS 512
/* A saved x87 state starts with its control and status words. Were they to take on the registers'
 * taint, restoring it would taint the rounding mode, and so every later result. */
#define FSAVE_SIZE 108
#define FSAVE_HEADER 28
#define FXSAVE_HEADER 32
/* On x86, one helper saves or restores the vector registers too, from here on. */
#define FXSAVE_VECTORS 160
#define FXSAVE_VECTORS_SIZE 128

typedef struct {
    bool tainted;
    Label set;
} Taint;

typedef struct {
    IRDirty call; /* only its effects are used */
    UInt header;  /* the size of the control part, if it saves or restores the x87 state */
    bool strings; /* what it reads ends at a zero byte */
} Opaque;

static Label *register_label(UInt offset)
{
    return &slots[SLOT_REGISTERS + offset];
}

static void absorb(Taint *taint, UChar mask, const Label *label)
{
    if (!mask)
        return;
    taint->tainted = true;
    if (options.origins)
        taint->set = label_union(taint->set, label_settle(*label, mask));
}

static void spread(const Taint *taint, UChar *mask, Label *label)
{
    *mask = taint->tainted ? 0xff : 0;
    *label = taint->set;
}

static bool is_control(const Opaque *opaque, Int offset)
{
    return opaque->header && (STATE_BETWEEN(offset, guest_FPROUND, guest_FPROUND) ||
                              STATE_BETWEEN(offset, guest_SSEROUND, guest_SSEROUND) ||
                              STATE_BETWEEN(offset, guest_FC3210, guest_FC3210));
}

static bool has_vectors(const Opaque *opaque)
{
    return sizeof(Addr) == 4 && opaque->header == FXSAVE_HEADER;
}

/* taints are that of the data, then that of the control part. */
static void visit_registers(const Opaque *opaque, ThreadRegisters *registers, Taint *taints,
                            bool writing)
{
    for (Int i = 0; i < opaque->call.nFxState; i++) {
        __auto_type effect = &opaque->call.fxState[i];

        if (effect->fx == (writing ? Ifx_Read : Ifx_Write) ||
            (has_vectors(opaque) && effect->size == FXSAVE_VECTORS_SIZE))
            continue;
        for (Int repeat = 0; repeat <= effect->nRepeats; repeat++) {
            Int start = effect->offset + repeat * effect->repeatLen;
            Taint *taint = &taints[is_control(opaque, start)];

            for (Int at = start; at < start + effect->size && state_holds_taint(at); at++) {
                if (writing)
                    spread(taint, &registers->masks[at], register_label(at));
                else
                    absorb(taint, registers->masks[at], register_label(at));
                if (!writing && opaque->strings && !((UChar *)&registers->values)[at])
                    break;
            }
        }
    }
}

static void copy_vectors(const Opaque *opaque, ThreadRegisters *registers, Addr address)
{
    UChar *masks = &registers->masks[OFFSET_VECTORS];
    Label *labels = register_label(OFFSET_VECTORS);
    bool saving = opaque->call.mFx != Ifx_Read;

    if (saving)
        shadow_write(address, FXSAVE_VECTORS_SIZE, masks);
    else
        shadow_read(address, FXSAVE_VECTORS_SIZE, masks);
    if (options.origins && saving)
        labels_write(address, FXSAVE_VECTORS_SIZE, labels);
    else if (options.origins)
        labels_load(address, FXSAVE_VECTORS_SIZE, labels);
}

/* Returns whether the helper's result is tainted. */
static UWord run_opaque(const Opaque *opaque, ThreadRegisters *registers, Addr address,
                        UWord argument_mask)
{
    static UChar masks[LARGEST_ACCESS];
    static Label labels[LARGEST_ACCESS];
    IREffect effect = opaque->call.mFx;
    UInt size = has_vectors(opaque) ? FXSAVE_VECTORS : opaque->call.mSize;
    Taint taints[2] = {0};

    absorb(taints, argument_mask != 0, register_label(OFFSET_OPAQUE));
    visit_registers(opaque, registers, taints, false);
    if ((effect == Ifx_Read || effect == Ifx_Modify) && shadow_clean_prefix(address, size) < size) {
        shadow_read(address, size, masks);
        if (options.origins)
            labels_load(address, size, labels);
        for (UInt i = 0; i < size; i++)
            absorb(&taints[i < opaque->header], masks[i], &labels[i]);
    }

    visit_registers(opaque, registers, taints, true);
    if (effect == Ifx_Write || effect == Ifx_Modify) {
        for (UInt i = 0; i < size; i++)
            spread(&taints[i < opaque->header], &masks[i], &labels[i]);
        shadow_write(address, size, masks);
        if (options.origins && (taints[0].tainted || taints[1].tainted))
            labels_write(address, size, labels);
    }
    if (has_vectors(opaque))
        copy_vectors(opaque, registers, address + FXSAVE_VECTORS);
    *register_label(OFFSET_OPAQUE) = taints[0].set;
    return taints[0].tainted;
}

static bool compares_byte_strings(const IRDirty *call)
{
    ULong form; /* the opcode's last byte, then the immediate */

    return VG_(strstr)(call->cee->name, "PCMPxSTRx") && constant_of(call->args[1], &form) &&
           (form & 0xfe01) == 0x6200 && call->nFxState == 2;
}

static Opaque *describe(const IRDirty *call)
{
    Opaque *opaque = instrument_allocate(sizeof(*opaque));

    tl_assert(call->mSize <= LARGEST_ACCESS);
    *opaque = (Opaque){*call, .strings = compares_byte_strings(call)};
    if (call->mSize >= FSAVE_SIZE)
        opaque->header = call->mSize == FSAVE_SIZE ? FSAVE_HEADER : FXSAVE_HEADER;
    return opaque;
}

static bool is_only_address(const IRDirty *call, const IRExpr *argument)
{
    return call->mAddr && eqIRAtom(argument, call->mAddr) &&
           !(options.pointers && call->mFx == Ifx_Read);
}

/* Returns a word that is not zero if any argument is tainted, and passes their origins on. */
static IRExpr *pass_arguments(const IRDirty *call)
{
    Term terms[OPERAND_LIMIT];
    IRExpr *any = word(0);
    UInt count = 0;

    for (IRExpr **argument = call->args; *argument; argument++) {
        if (!isIRAtom(*argument) || is_only_address(call, *argument))
            continue;
        tl_assert(count < OPERAND_LIMIT);
        terms[count] = (Term){value_of(*argument), bits_of(*argument)};
        any = bit_or(any, squeeze(terms[count++].mask));
    }
    if (options.origins)
        plan_add(&(Draft){STEP_COPY, 1, .to = plan_register(OFFSET_OPAQUE, 1),
                          .a = origins_gather(terms, count, any), .gate = any});
    return any;
}

void opaque_follow(const IRDirty *call)
{
    IRExpr *arguments = pass_arguments(call);
    IRExpr *tainted = word(0);

    if (call->nFxState || call->mFx != Ifx_None || !is_zeros(arguments)) {
        plan_flush();

        IRDirty *follower = CALL(call->guard, run_opaque,
                                 mkIRExprVec_4(word((HWord)describe(call)), IRExpr_GSPTR(),
                                               call->mAddr ?: word(0), arguments));
        touches_registers(follower, 0, STATE_OFFSET(scratch));
        tainted = result_of(follower);
    }
    if (call->tmp == IRTemp_INVALID)
        return;

    Value *result = value_new(IRExpr_RdTmp(call->tmp)), *source = value_new(tainted);
    value_define(call->tmp, result);
    result->mask = fill(result->type, any_bit(tainted));
    if (!options.origins || value_is_clean(result))
        return;
    source->mask = tainted;
    source->view = plan_get(OFFSET_OPAQUE, 1, tainted);
    result->operands[result->operand_count++] = source;
    origins_of_whole(result);
}
