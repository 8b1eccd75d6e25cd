/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "trace_helpers.h"

#include "emit.h"
#include "instrument.h"
#include "shadow.h"
#include "state.h"

typedef struct {
    IRDirty call; /* only its effects are used */
    Step step;
} Helper;

HelperInputs helper_inputs;

static IRType type_of_piece(Int offset, Int left)
{
    if (left >= 16 && !STATE_BETWEEN(offset, guest_FPREG, guest_FPREG))
        return Ity_V128;
    return integerIRTypeOfSize(left >= 8 ? 8 : left >= 4 ? 4 : 1);
}

static void each_register(const Helper *helper, const ThreadRegisters *registers, IREffect skipped,
                          void (*visit)(const Event *))
{
    Step step = helper->step;

    for (Int i = 0; i < helper->call.nFxState; i++) {
        __auto_type effect = &helper->call.fxState[i];

        for (Int repeat = 0; effect->fx != skipped && repeat <= effect->nRepeats; repeat++) {
            Int at = effect->offset + repeat * effect->repeatLen;

            for (Int end = at + effect->size; at < end; at += (Int)step.size) {
                step.type = type_of_piece(at, end - at);
                step.size = sizeofIRType(step.type);

                Event event = event_of(&step, (const UChar *)&registers->values + at,
                                       registers->masks + at, at, false);
                visit(&event);
            }
        }
    }
}

static void note_register(const Event *read)
{
    Name names[VALUE_SIZE];
    UInt count = read->tainted ? use_register(read, names) : 0;

    for (UInt i = 0; i < count && helper_inputs.register_count < HELPER_INPUT_LIMIT; i++) {
        if (!name_is_among(names[i], helper_inputs.registers, helper_inputs.register_count))
            helper_inputs.registers[helper_inputs.register_count++] = names[i];
    }
}

static void note_inputs(const Helper *helper, const ThreadRegisters *registers, Addr address)
{
    SizeT size = helper->call.mFx == Ifx_Write ? 0 : helper->call.mSize;
    /* The program has yet to touch it, so it may be anywhere. */
    bool is_read = size && VG_(am_is_valid_for_client)(address, size, VKI_PROT_NONE);
    SizeT clean = is_read ? shadow_clean_prefix(address, size) : size;

    helper_inputs.register_count = 0;
    helper_inputs.memory = clean < size ? address + clean : 0;
    each_register(helper, registers, Ifx_Write, note_register);
}

static void print_registers(const Helper *helper, const ThreadRegisters *registers)
{
    each_register(helper, registers, Ifx_Read, trace_print);
}

static IRExpr *describe(const IRDirty *call, const Step *step)
{
    Helper *helper = instrument_allocate(sizeof *helper);

    *helper = (Helper){*call, *step};
    return word((HWord)helper);
}

void helpers_note_inputs(const IRDirty *call, IRExpr *guard)
{
    IRExpr **arguments =
        mkIRExprVec_3(describe(call, &(Step){0}), IRExpr_GSPTR(), call->mAddr ?: word(0));

    touches_registers(CALL(guard, note_inputs, arguments), 0, STATE_OFFSET(scratch));
}

void helpers_print_registers(const IRDirty *call, const Step *step, IRExpr *guard)
{
    IRExpr **arguments = mkIRExprVec_2(describe(call, step), IRExpr_GSPTR());

    touches_registers(CALL(guard, print_registers, arguments), 0, STATE_OFFSET(scratch));
}
