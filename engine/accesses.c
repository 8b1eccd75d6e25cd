/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accesses.h"

#include "guesses.h"
#include "options.h"
#include "shadow.h"

void access_get(Value *value, Int offset)
{
    if (!state_holds_taint(offset) || register_is_clean(offset, value->size))
        return;
    value->mask = assign(IRExpr_Get(STATE_OFFSET(masks) + offset, value->type));
    if (options.origins)
        value->view = plan_get(offset, value->size, value->mask);
}

void access_put(Int offset, const Value *value)
{
    if (!state_holds_taint(offset) ||
        (value_is_clean(value) && register_is_clean(offset, value->size)))
        return;
    register_set(offset, value->size, value_is_clean(value));
    emit(IRStmt_Put(STATE_OFFSET(masks) + offset, value->mask));
    plan_add_chunks(
        &(Draft){STEP_COPY, .to = plan_register(offset, 0), .a = value->view, .gate = value->mask},
        value->view.bytes);
}

/* The x87 registers are the only array that holds taint. */
static IRRegArray *masks_of(const IRRegArray *array)
{
    return mkIRRegArray(STATE_OFFSET(masks) + array->base, Ity_I64, array->nElems);
}

void access_get_indexed(Value *value, const IRRegArray *array, IRExpr *index, Int bias)
{
    if (!state_holds_taint(array->base))
        return;
    value->mask = assign(IRExpr_GetI(masks_of(array), index, bias));
    if (!options.origins)
        return;
    value->view = plan_storage(8, all_bytes(8));
    plan_add(&(Draft){STEP_GET_X87, .to = value->view, .gate = value->mask, .x = index,
                      .constant = bias});
}

void access_put_indexed(const IRPutI *put, const Value *value)
{
    if (!state_holds_taint(put->descr->base))
        return;
    emit(IRStmt_PutI(mkIRPutI(masks_of(put->descr), put->ix, put->bias, value->mask)));
    if (options.origins)
        plan_add(&(Draft){STEP_PUT_X87, .a = value->view, .gate = value->mask, .x = put->ix,
                          .constant = put->bias});
}

/* An address as an atom and a small offset, so that the fields of one object share the work. */
static IRExpr *base_of(const Value *address, Long *offset)
{
    ULong step;

    *offset = 0;
    while ((address->rule.shape == SHAPE_ADD || address->rule.shape == SHAPE_SUBTRACT) &&
           !address->rule.lane && constant_of(address->operands[1]->atom, &step) &&
           (Word)step == (Short)step) {
        *offset += address->rule.shape == SHAPE_ADD ? (Word)step : -(Word)step;
        address = address->operands[0];
    }
    return address->atom;
}

#if defined(VGA_amd64)

static IRExpr *masks_at(const Value *address)
{
    Long offset;
    IRExpr *base = binop(Iop_Add64, base_of(address, &offset), word(SHADOW_BASE));

    /* Not shared, so that VEX folds it into the access. */
    return offset ? assign(IRExpr_Binop(Iop_Add64, base, word(offset))) : base;
}

static IRExpr *load_masks(IRType type, const Value *address)
{
    return assign(IRExpr_Load(Iend_LE, type, masks_at(address)));
}

static void store_masks(const Value *address, const Value *value)
{
    emit(IRStmt_Store(Iend_LE, masks_at(address), value->mask));
}

#else

static IRExpr *load_masks(IRType type, const Value *address)
{
    CALL(NULL, shadow_to_window, mkIRExprVec_2(address->atom, word(size_of(type))));
    return load_at(type, shadow_window);
}

static void store_masks(const Value *address, const Value *value)
{
    store_at(shadow_window, value->mask);
    CALL(NULL, shadow_from_window, mkIRExprVec_2(address->atom, word(value->size)));
}

#endif

void access_load(Value *value, const Value *address, bool guessing)
{
    Draft draft = {STEP_LOAD, .gate = load_masks(value->type, address)};

    value->loaded_from = address->atom;
    if (guessing && guess_load(draft.gate))
        return;
    value->mask = draft.gate;
    if (!options.origins)
        return;
    draft.x = base_of(address, &draft.constant);
    draft.to = value->view = plan_storage(value->size, all_bytes(value->size));
    plan_add_chunks(&draft, value->view.bytes);
}

void access_store(const Value *address, const Value *value)
{
    Draft draft = {STEP_STORE, .a = value->view, .gate = value->mask};

    store_masks(address, value);
    draft.x = base_of(address, &draft.constant);
    plan_add_chunks(&draft, value->view.bytes);
}

Value *access_guarded(IRExpr *guard, const Value *address)
{
#if defined(VGA_amd64)
    return value_new(choose(guard, address->atom, bit_and(address->atom, word(SHADOW_LIMIT - 1))));
#else
    (void)guard;
    return value_new(address->atom);
#endif
}
