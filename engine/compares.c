/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "compares.h"

#include "emit.h"
#include "host.h"
#include "state.h"

#define MOST_FOR_A_SITE 16
/* VEX's numbers for the flags of a subtraction of 1, 2, 4 and, on amd64, 8 bytes. */
#define FIRST_SUBTRACTION (VG_WORDSIZE == 8 ? 5 : 4)
#define SUBTRACTIONS (VG_WORDSIZE == 8 ? 4 : 3)

static UChar counts[1U << 13];
/* Of the instruction in hand. */
static UInt subtracted_size;
static IRExpr *minuend;
static bool is_logged;

void compares_reset(void)
{
    VG_(memset)(counts, 0, sizeof counts);
}

static void log_numbers(UWord a, UWord b, UWord site, UWord size)
{
    UChar *seen = &counts[site % sizeof counts];
    UInt count = exchange->run.number_count;
    ULong mask = ~0ULL >> (64 - 8 * size);

    if (!((a ^ b) & mask) || *seen >= MOST_FOR_A_SITE || count >= NUMBERS_LIMIT)
        return;

    ComparedNumbers numbers = {{a & mask, b & mask}, site, size};
    for (UInt i = count - MIN(count, 16); i < count; i++) {
        if (!VG_(memcmp)(&exchange->numbers[i], &numbers, sizeof numbers))
            return;
    }
    ++*seen;
    exchange->numbers[count] = numbers;
    exchange->run.number_count = count + 1;
}

static void emit_log(IRExpr *a, IRExpr *b, UInt site, UInt size)
{
    CALL(NULL, log_numbers,
         mkIRExprVec_4(resize(WORD_TYPE, a), resize(WORD_TYPE, b), word(site), word(size)));
}

/* The flags' operands are the truest account, but are not stored if later ones replace them. */
static void follow_flags(Int offset, IRExpr *data, UInt site)
{
    ULong operation;

    if (offset == STATE_OFFSET(values.guest_CC_OP)) {
        bool subtracts =
            constant_of(data, &operation) && operation - FIRST_SUBTRACTION < SUBTRACTIONS;

        subtracted_size = subtracts ? 1U << (operation - FIRST_SUBTRACTION) : 0;
        is_logged = false;
    } else if (offset == STATE_OFFSET(values.guest_CC_DEP1)) {
        minuend = data;
    } else if (offset == STATE_OFFSET(values.guest_CC_DEP2) && subtracted_size && minuend) {
        emit_log(minuend, data, site, subtracted_size);
        is_logged = true;
    }
}

static bool tests_equality(const IRExpr *data)
{
    return data->tag == Iex_Binop && data->Iex.Binop.op >= Iop_CmpEQ8 &&
           data->Iex.Binop.op <= Iop_CmpNE64 &&
           size_of(type_of(data->Iex.Binop.arg1)) <= VG_WORDSIZE && !is_zeros(data->Iex.Binop.arg2);
}

void compares_statement(const IRStmt *statement, UInt site)
{
    const IRExpr *data = statement->Ist.WrTmp.data;

    if (statement->tag == Ist_IMark)
        minuend = NULL, subtracted_size = 0;
    else if (statement->tag == Ist_Exit)
        is_logged = false;
    else if (statement->tag == Ist_Put)
        follow_flags(statement->Ist.Put.offset, statement->Ist.Put.data, site);
    else if (statement->tag == Ist_WrTmp && !is_logged && tests_equality(data))
        emit_log(data->Iex.Binop.arg1, data->Iex.Binop.arg2, site,
                 size_of(type_of(data->Iex.Binop.arg1)));
}
