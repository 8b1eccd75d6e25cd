/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "guesses.h"

#include <libvex_trc_values.h>

#include "emit.h"
#include "lifting.h"
#include "state.h"

#define WORDS ((Int)(STATE_SIZE / sizeof(Addr)))

/* A bit for each word of the registers. */
typedef struct {
    ULong bits[(WORDS + 63) / 64];
} Words;

/* What is known of one instruction. */
typedef struct Lesson {
    struct Lesson *next;
    UWord address;
    Words tainted; /* at some time, when a block started here */
    Words checked; /* by the block that starts here */
    bool load_checked;
    bool load_tainted;
} Lesson;

static VgHashTable *lessons;
static bool yielded;

/* Of the block being instrumented. */
static Words clean;
static bool guessing_loads;
static Addr instruction;
static bool has_had_effect;

static bool has(const Words *words, Int index)
{
    return words->bits[index / 64] >> index % 64 & 1;
}

static void set(Words *words, Int index, bool value)
{
    words->bits[index / 64] &= ~(1ULL << index % 64);
    words->bits[index / 64] |= (ULong)value << index % 64;
}

#define FOR_EACH_WORD(index, offset, size)                                                         \
    for (Int index = (offset) / sizeof(Addr); (index) * sizeof(Addr) < (offset) + (size); (index)++)

void guesses_start(void)
{
    lessons = VG_(HT_construct)("weir.lessons");
}

static Lesson *lesson_at(Addr address)
{
    Lesson *lesson = VG_(HT_lookup)(lessons, address);

    if (!lesson) {
        lesson = VG_(perm_malloc)(sizeof(*lesson), sizeof(ULong));
        *lesson = (Lesson){.address = address};
        VG_(HT_add_node)(lessons, lesson);
    }
    return lesson;
}

/* Returns whether a register that the block checks is tainted. */
static bool learn_registers(Lesson *lesson, ThreadId thread)
{
    Addr masks[WORDS];
    bool wrong = false;

    VG_(get_shadow_regs_area)(thread, (UChar *)masks, 1, 0, sizeof(masks));
    for (Int index = 0; index < WORDS; index++) {
        if (masks[index]) {
            set(&lesson->tainted, index, true);
            wrong |= has(&lesson->checked, index);
        }
    }
    return wrong;
}

static void leave_if_tainted(IRExpr *mask, Addr restart)
{
    if (!is_zeros(mask))
        emit(IRStmt_Exit(any_bit(mask), Ijk_Yield, word(restart)->Iex.Const.con, OFFSET_IP));
}

/* The registers that the block reads before it writes them, and that have not been seen tainted. */
static Words worth_checking(const IRSB *block, Words excluded)
{
    Words found = {0};

    guessing_loads = true;
    for (Int i = 0; i < block->stmts_used; i++) {
        const IRStmt *statement = block->stmts[i];
        const IRExpr *data = statement->tag == Ist_WrTmp ? statement->Ist.WrTmp.data : NULL;

        if (statement->tag == Ist_Put) {
            UInt size = size_of(type_of(statement->Ist.Put.data));

            FOR_EACH_WORD (index, statement->Ist.Put.offset, size & -sizeof(Addr))
                set(&excluded, index, true);
        } else if (data && data->tag == Iex_Get && state_holds_taint(data->Iex.Get.offset)) {
            FOR_EACH_WORD (index, data->Iex.Get.offset, size_of(data->Iex.Get.ty))
                set(&found, index, has(&found, index) || !has(&excluded, index));
        }
        /* VEX does not keep the x87 registers up to date at each load. */
        guessing_loads &= statement->tag != Ist_PutI;
    }
    return found;
}

void guesses_begin_block(const IRSB *original, Addr address, ThreadId thread)
{
    IRExpr *any = word(0);

    clean = (Words){0};
    guessing_loads = false;
    if (!lifting_is_tuned())
        return;

    Lesson *lesson = lesson_at(address);
    learn_registers(lesson, thread);
    clean = lesson->checked = worth_checking(original, lesson->tainted);
    for (Int index = 0; index < WORDS; index++) {
        if (has(&clean, index))
            any = bit_or(any,
                         assign(IRExpr_Get(STATE_OFFSET(masks) + index * sizeof(Addr), WORD_TYPE)));
    }
    leave_if_tainted(any, address);
}

void guesses_note(const IRStmt *statement)
{
    switch (statement->tag) {
    case Ist_IMark:
        instruction = statement->Ist.IMark.addr;
        has_had_effect = false;
        break;
    case Ist_WrTmp:
    case Ist_NoOp:
    case Ist_Exit:
        break;
    case Ist_Put:
        has_had_effect |= statement->Ist.Put.offset != OFFSET_IP;
        break;
    case Ist_Dirty:
    case Ist_PutI:
        clean = (Words){0};
        /* fall through */
    default:
        has_had_effect = true;
    }
}

bool register_is_clean(Int offset, UInt size)
{
    FOR_EACH_WORD (index, offset, size) {
        if (!has(&clean, index))
            return false;
    }
    return true;
}

void register_set(Int offset, UInt size, bool is_clean)
{
    if (is_clean && size < sizeof(Addr))
        return;
    FOR_EACH_WORD (index, offset, size)
        set(&clean, index, is_clean && lifting_is_tuned());
}

bool guess_load(IRExpr *mask)
{
    if (!guessing_loads || has_had_effect || !lifting_can_restart(instruction))
        return false;

    Lesson *lesson = lesson_at(instruction);
    if (lesson->load_tainted)
        return false;
    lesson->load_checked = true;
    leave_if_tainted(mask, instruction);
    return true;
}

WRAPPER(void, vgPlain_disp_run_translations, HWord *reason, void *registers, Addr code)
{
    __real_vgPlain_disp_run_translations(reason, registers, code);
    yielded = *reason == VEX_TRC_JMP_YIELD;
}

void guesses_learn(ThreadId thread)
{
    Addr address = VG_(get_IP)(thread);
    Lesson *lesson = yielded ? VG_(HT_lookup)(lessons, address) : NULL;

    yielded = false;
    if (!lesson)
        return;
    /* The program's own pause yields too, which at worst spoils one guess. */
    if (!learn_registers(lesson, thread)) {
        if (!lesson->load_checked)
            return;
        lesson->load_tainted = true;
    }
    lesson->checked = (Words){0};
    lesson->load_checked = false;
    VG_(discard_translations)(address, 1, "weir.guess");
}
