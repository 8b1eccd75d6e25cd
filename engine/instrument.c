/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "instrument.h"

#include "callers.h"
#include "checks.h"
#include "code.h"
#include "formulas.h"
#include "guesses.h"
#include "hooks.h"
#include "journal.h"
#include "lessons.h"
#include "lifting.h"
#include "options.h"
#include "shadow.h"
#include "statements.h"
#include "turns.h"
#include "values.h"

#define INSTRUCTION_BYTES_SHOWN 8

typedef struct Allocation {
    struct Allocation *next;
    UWord block;
    ULong content[];
} Allocation;

static VgHashTable *allocations;
static Addr current_block;

void instrument_start(void)
{
    allocations = VG_(HT_construct)("weir.blocks");
    callers_start();
    guesses_start();
}

void *instrument_allocate(SizeT size)
{
    Allocation *allocation = VG_(malloc)("weir.block", sizeof(*allocation) + size);

    allocation->block = current_block;
    VG_(HT_add_node)(allocations, allocation);
    return allocation->content;
}

void instrument_discard(Addr address, VexGuestExtents extents)
{
    (void)extents;
    lessons_diverge();
    for (Allocation *allocation; (allocation = VG_(HT_remove)(allocations, address));)
        VG_(free)(allocation);
}

static void note_unknown_instruction(const UChar *code)
{
    HChar text[3 * INSTRUCTION_BYTES_SHOWN] = "", *end = text;

    if (code[0] == 0x0f && code[1] == 0x0b) /* ud2, which is meant to fail */
        return;
    for (UInt i = 0; i < INSTRUCTION_BYTES_SHOWN; i++) {
        if (VG_(am_is_valid_for_client)((Addr)code + i, 1, VKI_PROT_READ))
            end += VG_(sprintf)(end, i ? " %02x" : "%02x", code[i]);
    }
    journal_note(NOTE_INSTRUCTION, 0, place_of((Addr)code), text);
}

IRSB *instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                 const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                 IRType host_word)
{
    bool journalled = options.journal >= 0;
    bool formulas = shadow_awake && options.formulas;
    bool turns = options.turns && options.input;
    /* Under taintgrind, a program may still ask which bits are tainted. */
    bool bits = shadow_awake && !(formulas && journalled);

    (void)extents, (void)host, (void)guest_word, (void)host_word;
    tl_assert(layout->total_sizeB == STATE_SIZE);
    if (!shadow_awake && !journalled)
        return original;

    current_block = closure->nraddr;
    if (options.input)
        original = checks_prepare(original, current_block);
    emit_begin(original);
    values_begin(original);
    plan_begin();
    if (lifting_is_tuned())
        lifting_drop_dead_flags(original, current_block);
    guesses_begin_block(original, current_block, closure->tid);
    if (options.input)
        checks_begin_block();
    if (journalled && follows_input())
        callers_begin_block(current_block);
    else if (!journalled)
        trace_begin_block(original);
    if (formulas)
        formulas_begin_block(original);

    for (Int i = 0; i < original->stmts_used; i++) {
        IRStmt *statement = original->stmts[i];

        if (turns)
            turns_before(statement);
        if (formulas)
            formulas_before(statement);
        if (bits) {
            statements_follow(statement);
        } else {
            if (options.input)
                checks_statement(statement);
            emit(statement);
        }
        if (formulas)
            formulas_after(statement);
        if (journalled && follows_input() && statement->tag == Ist_IMark)
            callers_instruction(statement->Ist.IMark.addr, statement->Ist.IMark.len);
    }

    if (turns)
        turns_end_block(original);
    if (formulas)
        formulas_end_block(original);
    if (!journalled) {
        trace_end_block(original);
        return emit_end();
    }
    if (bits) {
        statements_end_block(original);
        plan_end(in_runtime(current_block) ? 0 : current_block);
    }
    callers_end_block(original->jumpkind);
    if (options.input)
        checks_end_block(original);
    if (original->jumpkind == Ijk_NoDecode)
        CALL(NULL, note_unknown_instruction, mkIRExprVec_1(original->next));
    return emit_end();
}
