/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "callers.h"

#include "code.h"
#include "emit.h"
#include "own_code.h"
#include "state.h"

#define LONGEST_STUB 7

/* By a hash of the stack pointer, so that longjmp and threads need no care. */
static Addr saved[1U << 14];
/* Where the runtime's indirect calls return to. */
static VgHashTable *returns;
static Addr last_return;

void callers_start(void)
{
    returns = VG_(HT_construct)("weir.returns");
    own_code_start();
}

Addr caller_of(ThreadId thread)
{
    Addr caller;

    VG_(get_shadow_regs_area)
    (thread, (UChar *)&caller, 2, offsetof(Scratch, caller), sizeof caller);
    return caller;
}

static IRExpr *operate(IROp byte_op, IRExpr *a, IRExpr *b)
{
    return binop(sized(byte_op, WORD_TYPE), a, b);
}

static IRExpr *saved_for(IRExpr *stack)
{
    IRExpr *mixed = bit_xor(stack, operate(Iop_Shr8, stack, integer(Ity_I8, 14)));

    return operate(Iop_Add8, bit_and(mixed, word(sizeof(saved) - sizeof(Addr))),
                   word((HWord)saved));
}

static IRExpr *stack_pointer(void)
{
    return assign(IRExpr_Get(OFFSET_SP, WORD_TYPE));
}

void callers_begin_block(Addr address)
{
    if (VG_(HT_lookup)(returns, address))
        emit(IRStmt_Put(STATE_OFFSET(scratch.caller),
                        assign(IRExpr_Load(Iend_LE, WORD_TYPE, saved_for(stack_pointer())))));
}

/* Whether it is an entry of a procedure linkage table. */
static bool is_stub(const UChar *code)
{
    if (!VG_(am_is_valid_for_client)((Addr)code, LONGEST_STUB, VKI_PROT_READ))
        return false;
    if (code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e) /* endbr */
        code += 4;
    code += code[0] == 0xf2; /* bnd */
    return code[0] == 0xff && (code[1] == 0x25 || (sizeof(Addr) == 4 && code[1] == 0xa3));
}

static bool is_prefix(UChar byte)
{
    return (sizeof(Addr) == 8 && byte >> 4 == 4) || byte == 0x3e || byte == 0xf2 ||
           (byte >= 0x64 && byte <= 0x67);
}

/* _start hands main to the runtime, and halts. What the runtime does once main has returned, such
 * as flushing, is put down to main. */
static bool is_last_of_start(const UChar *next)
{
    return VG_(am_is_valid_for_client)((Addr)next, 1, VKI_PROT_READ) && *next == 0xf4;
}

static IRExpr *first_argument(void)
{
#if defined(VGA_amd64)
    return assign(IRExpr_Get(STATE_OFFSET(values.guest_RDI), WORD_TYPE));
#else
    return assign(IRExpr_Load(Iend_LE, WORD_TYPE, stack_pointer()));
#endif
}

void callers_instruction(Addr address, UInt length)
{
    const UChar *code = (const UChar *)address, *end = code + length;
    Int distance;

    last_return = 0;
    while (code < end && is_prefix(*code))
        code++;
    if (end - code < 2)
        return;

    bool indirect = code[0] == 0xff && (code[1] >> 3 & 7) == 2;
    bool direct = end - code == 5 && (code[0] == 0xe8 || code[0] == 0xe9); /* or a tail call */
    if (!indirect && !direct)
        return;
    if (is_last_of_start(end)) {
        emit(IRStmt_Put(STATE_OFFSET(scratch.caller), first_argument()));
        return;
    }
    if (in_runtime(address)) {
        last_return = indirect ? (Addr)end : 0;
        return;
    }
    if (direct)
        __builtin_memcpy(&distance, code + 1, sizeof(distance));
    if (indirect || is_stub(end + distance) || is_linked_in((Addr)end + distance))
        emit(IRStmt_Put(STATE_OFFSET(scratch.caller), word(address)));
}

void callers_end_block(IRJumpKind kind)
{
    if (!last_return || kind != Ijk_Call)
        return;
    emit(IRStmt_Store(Iend_LE, saved_for(operate(Iop_Add8, stack_pointer(), word(sizeof(Addr)))),
                      assign(IRExpr_Get(STATE_OFFSET(scratch.caller), WORD_TYPE))));
    if (VG_(HT_lookup)(returns, last_return))
        return;

    VgHashNode *node = VG_(malloc)("weir.return", sizeof(*node));
    node->key = last_return;
    VG_(HT_add_node)(returns, node);
}
