/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "values.h"

#define MATCH_DEPTH 3

static Value **temporaries;

void values_begin(const IRSB *original)
{
    temporaries = LibVEX_Alloc((original->tyenv->types_used + 1) * sizeof(*temporaries));
}

IRType mask_type(IRType type)
{
    return type == Ity_F32 ? Ity_I32 : type == Ity_F64 ? Ity_I64 : type;
}

Value *value_new(IRExpr *atom)
{
    Value *value = LibVEX_Alloc(sizeof(*value));
    IRType type = mask_type(type_of(atom));

    value->atom = atom;
    value->type = type;
    value->size = size_of(type);
    value->op = Iop_INVALID;
    value->rule = (Rule){SHAPE_WHOLE};
    value->operand_count = value->term_count = 0;
    value->mask = value->carried = value->steered = zeros(type);
    value->loaded_from = value->carries = NULL;
    value->loaded_by = 0;
    value->view = (View){0};
    value->from_lanes = false;
    return value;
}

void value_define(IRTemp temporary, Value *value)
{
    temporaries[temporary] = value;
}

Value *value_of(const IRExpr *atom)
{
    return atom->tag == Iex_RdTmp ? temporaries[atom->Iex.RdTmp.tmp] : value_new((IRExpr *)atom);
}

IRExpr *bits_of(const IRExpr *atom)
{
    return value_of(atom)->mask;
}

static bool match(const Value *a, const Value *b, UInt depth)
{
    if (eqIRAtom(a->atom, b->atom))
        return true;
    if (!depth || a->op != b->op || a->op == Iop_INVALID)
        return false;
    for (UInt i = 0; i < a->operand_count; i++) {
        if (!match(a->operands[i], b->operands[i], depth - 1))
            return false;
    }
    return true;
}

bool values_match(const Value *a, const Value *b)
{
    return match(a, b, MATCH_DEPTH);
}
