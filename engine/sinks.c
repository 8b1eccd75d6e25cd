/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "sinks.h"

#include "options.h"
#include "origins.h"
#include "sites.h"

#define ADDRESS_DEPTH 3

static void add_steps(Draft draft, const Value *value, IRExpr *guard)
{
    Term terms[OPERAND_LIMIT];

    if (value_is_clean(value))
        return;
    draft.gate = squeeze(value->mask);
    if (guard)
        draft.gate = choose(guard, draft.gate, word(0));
    if (!options.origins) {
        plan_add(&draft);
        return;
    }
    for (UInt i = 0, count = origins_terms(value, terms); i < count; i++) {
        draft.a = terms[i].value->view;
        draft.x = terms[i].mask;
        if (!is_zeros(draft.x))
            plan_add_chunks(&draft, draft.a.bytes);
    }
}

/* An address is tainted just when its base or its index is, so its own mask is never worked out. */
static void add_parts(Draft draft, const Value *value, IRExpr *guard, UInt depth)
{
    Value *const *parts = value->operands;
    Shape shape = value->rule.shape;
    ULong scale;

    if (depth && !value_is_clean(value) && !value->rule.lane) {
        if (shape == SHAPE_ADD || (shape == SHAPE_SUBTRACT && value_is_clean(parts[1]))) {
            add_parts(draft, parts[0], guard, depth - !value_is_clean(parts[1]));
            add_parts(draft, parts[1], guard, depth - 1);
            return;
        }
        if (shape == SHAPE_SIGN_EXTEND ||
            (shape == SHAPE_SHIFT_LEFT && constant_of(parts[1]->atom, &scale) && scale <= 3)) {
            add_parts(draft, parts[0], guard, depth);
            return;
        }
    }
    add_steps(draft, value, guard);
}

void sinks_add(Addr instruction, SinkKind sink, const Value *value, IRExpr *guard)
{
    Draft draft = {STEP_SINK, .instruction = instruction, .sink = sink};

    if (options.journal < 0 || value_is_clean(value) ||
        (!options.origins && site_is_reported(instruction, sink)))
        return;
    add_parts(draft, value, guard, sink == SINK_BRANCH ? 0 : ADDRESS_DEPTH);
}
