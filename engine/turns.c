/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "turns.h"

#include "emit.h"
#include "modules.h"
#include "options.h"

const Passes *turns_latest;

static Addr instruction, next_instruction;
static UInt exits; /* so far, of this instruction */

static void note_pass(Passes *passes, UWord way)
{
    if (passes->order != exchange->order)
        passes->count = 0;
    passes->order = exchange->order;
    if (++passes->count == exchange->watch.pass && passes->key == exchange->watch.key) {
        exchange->run.watched_way = way;
        exchange->run.was_watched = true;
    }
}

static void count_pass(IRExpr *way)
{
    static VgHashTable *table;
    UInt key = module_hash(module_at(instruction), instruction) + exits++;

    table = table ?: VG_(HT_construct)("weir.passes");

    Passes *passes = VG_(HT_lookup)(table, key);
    if (!passes) {
        passes = VG_(calloc)("weir.passes", 1, sizeof(*passes));
        passes->key = key;
        VG_(HT_add_node)(table, passes);
    }
    turns_latest = passes;

    IRExpr *is_watched =
        options.formulas
            ? NULL
            : binop(Iop_CmpEQ32, load_at(Ity_I32, &exchange->watch.key), integer(Ity_I32, key));
    CALL(is_watched, note_pass, mkIRExprVec_2(word((HWord)passes), way));
}

void turns_before(const IRStmt *statement)
{
    ULong target = 0;

    if (statement->tag == Ist_IMark) {
        instruction = statement->Ist.IMark.addr;
        next_instruction = instruction + statement->Ist.IMark.len;
        exits = 0;
    } else if (statement->tag == Ist_Exit && statement->Ist.Exit.jk == Ijk_Boring) {
        IRExpr *leaves = resize(WORD_TYPE, unop(Iop_1Uto8, statement->Ist.Exit.guard));

        constant_of(IRExpr_Const(statement->Ist.Exit.dst), &target);
        count_pass(bit_xor(leaves, word(target == next_instruction)));
    }
}

void turns_end_block(const IRSB *original)
{
    if (original->next->tag != Iex_Const)
        count_pass(original->next);
}
