/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "addresses.h"

#include "bounds.h"
#include "emit.h"
#include "faults.h"
#include "instrument.h"
#include "options.h"
#include "state.h"

#define LOWEST_ADDRESS 0x10000
#define WIDEST_EXACT_LOAD 4

#if defined(VGA_amd64)
#define OFFSET_FRAME STATE_OFFSET(values.guest_RBP)
#define OFFSET_COUNT STATE_OFFSET(values.guest_RCX)
#define LESS_THAN Iop_CmpLT64U
#else
#define OFFSET_FRAME STATE_OFFSET(values.guest_EBP)
#define OFFSET_COUNT STATE_OFFSET(values.guest_ECX)
#define LESS_THAN Iop_CmpLT32U
#endif

/* An atom plus a constant. The atom is NULL if there is only the constant. */
typedef struct {
    IRExpr *atom;
    Word constant;
} Sum;

static const Module *module;
static const IRExpr **definitions; /* of the block's temporaries */

void addresses_begin_block(const IRSB *original, const Module *holder)
{
    module = holder;
    definitions = LibVEX_Alloc(original->tyenv->types_used * sizeof *definitions);
    VG_(memset)(definitions, 0, original->tyenv->types_used * sizeof *definitions);
    for (Int i = 0; i < original->stmts_used; i++) {
        if (original->stmts[i]->tag == Ist_WrTmp)
            definitions[original->stmts[i]->Ist.WrTmp.tmp] = original->stmts[i]->Ist.WrTmp.data;
    }
}

static const IRExpr *definition_of(const IRExpr *atom)
{
    const IRExpr *definition = atom;

    while (definition && definition->tag == Iex_RdTmp)
        definition = definitions[definition->Iex.RdTmp.tmp];
    return definition ?: atom;
}

static bool is_operation(const IRExpr *expression, IROp byte_op)
{
    return expression->tag == Iex_Binop && expression->Iex.Binop.op == sized(byte_op, WORD_TYPE);
}

static Sum sum_of(IRExpr *atom)
{
    const IRExpr *made = definition_of(atom);
    ULong constant;

    if (constant_of(made, &constant))
        return (Sum){NULL, constant};
    if ((is_operation(made, Iop_Add8) || is_operation(made, Iop_Sub8)) &&
        constant_of(made->Iex.Binop.arg2, &constant)) {
        Sum sum = sum_of(made->Iex.Binop.arg1);

        sum.constant += is_operation(made, Iop_Add8) ? constant : -constant;
        return sum;
    }
    return (Sum){atom, 0};
}

static bool is_register(const IRExpr *atom, Int offset)
{
    return atom && definition_of(atom)->tag == Iex_Get &&
           definition_of(atom)->Iex.Get.offset == offset;
}

static bool is_frame(const IRExpr *atom, bool unoptimised)
{
    return is_register(atom, OFFSET_SP) || (unoptimised && is_register(atom, OFFSET_FRAME));
}

static IRExpr *operate(IROp byte_op, IRExpr *a, IRExpr *b)
{
    return binop(sized(byte_op, WORD_TYPE), a, b);
}

/* 0 for what can only be an index. */
static IRExpr *as_pointer(IRExpr *atom)
{
    const IRExpr *made = definition_of(atom);

    return made->tag == Iex_Unop || is_operation(made, Iop_Shl8) || is_operation(made, Iop_Mul8)
               ? word(0)
               : atom;
}

/* Constants inside an index stay there: they say nothing of which variable is meant. */
static BaseKind find_bases(Sum address, bool unoptimised, IRExpr **bases)
{
    const IRExpr *made = definition_of(address.atom);
    bool is_absolute = (UWord)address.constant >= LOWEST_ADDRESS && address.constant > 0;

    bases[0] = bases[1] = word(0);
    if (!is_operation(made, Iop_Add8)) {
        bases[0] = word(is_absolute ? address.constant : 0);
        return is_absolute ? BASE_FIXED : BASE_NONE;
    }

    IRExpr *terms[] = {made->Iex.Binop.arg1, made->Iex.Binop.arg2};
    for (UInt i = 0; i < 2; i++) {
        Sum term = sum_of(terms[i]);

        if (is_frame(term.atom, unoptimised) || (!term.atom && term.constant >= LOWEST_ADDRESS)) {
            bases[0] = operate(Iop_Add8, terms[i], word(address.constant));
            return BASE_FIXED;
        }
    }
    bases[0] = is_absolute ? word(address.constant) : as_pointer(terms[0]);
    bases[1] = is_absolute ? word(0) : as_pointer(terms[1]);
    return is_absolute ? BASE_FIXED : BASE_POINTERS;
}

/* Whether the access is not known to lie within a heap block. */
static IRExpr *is_doubtful(IRExpr *address, UInt size, IRExpr **in_heap)
{
    IRExpr *offset = operate(Iop_Sub8, address, word(heap_start));

    *in_heap =
        binop(LESS_THAN, operate(Iop_Shr8, offset, integer(Ity_I8, 20)), word(HEAP_SIZE >> 20));

    IRExpr *granule =
        choose(*in_heap, operate(Iop_Shr8, offset, integer(Ity_I8, HEAP_GRANULE_BITS)), word(0));
    IRExpr *usable =
        assign(IRExpr_Load(Iend_LE, Ity_I8, operate(Iop_Add8, granule, word((HWord)heap_usable))));
    IRExpr *within = bit_and(address, word((1U << HEAP_GRANULE_BITS) - 1));
    return binop(LESS_THAN, resize(WORD_TYPE, usable), operate(Iop_Add8, within, word(size)));
}

/* rep movs or rep stos, which is how compilers spell memcpy and memset. */
static bool is_repeated(const UChar *code)
{
    if (*code++ != 0xf3)
        return false;
    code += VG_WORDSIZE == 8 && *code >> 4 == 4;
    return (*code | 1) == 0xa5 || (*code | 1) == 0xab;
}

/* VEX has counted this turn off already. Downwards, it is just the one. */
static IRExpr *turns_left(void)
{
    IRExpr *direction = assign(IRExpr_Get(STATE_OFFSET(values.guest_DFLAG), WORD_TYPE));
    IRExpr *later = assign(IRExpr_Get(OFFSET_COUNT, WORD_TYPE));

    return choose(binop(LESS_THAN, word(1), direction), word(1), operate(Iop_Add8, later, word(1)));
}

void addresses_check(Addr instruction, IRExpr *address, IRType type, bool writes, IRExpr *guard)
{
    const FunctionEntry *function = module_function(module, instruction);
    bool unoptimised = function && function->unoptimised;
    bool reads_words = module_reads_words(module, instruction);
    Sum sum = sum_of(address);
    UInt size = size_of(type);

    if (!sum.atom || is_frame(sum.atom, unoptimised))
        return;
    if (options.origins) {
        store_at(&latest.address, address);
        store_at(&latest.writes, word(writes));
    }
    if (module->is_loader || (reads_words && !writes && size > WIDEST_EXACT_LOAD))
        return;

    Access *access = instrument_allocate(sizeof *access);
    *access = (Access){.instruction = instruction,
                       .key = module_hash(module, instruction),
                       .size = size,
                       .writes = writes,
                       .unoptimised = unoptimised};

    IRExpr *in_heap, *bases[2], *stack = assign(IRExpr_Get(OFFSET_SP, WORD_TYPE));
    IRExpr *doubtful = bit_and(is_doubtful(address, size, &in_heap), guard ?: ones(Ity_I1));
    if (reads_words || module->runtime || (!module->counts.global_count && !function) ||
        (is_register(sum.atom, OFFSET_FRAME) && sum.constant < 0)) {
        CALL(bit_and(in_heap, doubtful), bounds_check_heap,
             mkIRExprVec_3(word((HWord)access), address, stack));
        return;
    }
    if (is_repeated((const UChar *)instruction)) {
        CALL(doubtful, bounds_check_repeat,
             mkIRExprVec_4(word((HWord)access), address, stack, turns_left()));
        return;
    }
    access->base = find_bases(sum, unoptimised, bases);
    if (VG_WORDSIZE == 4 && access->base == BASE_POINTERS)
        access->displacement = sum.constant;
    CALL(doubtful, bounds_check,
         mkIRExprVec_5(word((HWord)access), address, stack, bases[0], bases[1]));
}
