/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks.h"

#include "addresses.h"
#include "blame.h"
#include "compares.h"
#include "emit.h"
#include "faults.h"
#include "kernel.h"
#include "options.h"
#include "rewind.h"
#include "routines.h"
#include "server.h"
#include "threads.h"

/* So that a block fits in VEX's buffers with every layer, and ends alike in every mode. */
#define BLOCK_INSTRUCTIONS 30
#define OPCODE_RET 0xc3

#if defined(VGA_amd64)
#define OFFSET_RESULT STATE_OFFSET(values.guest_RAX)
#define OFFSET_IP STATE_OFFSET(values.guest_RIP)
#define ADDRESS_CONSTANT IRConst_U64
#else
#define OFFSET_RESULT STATE_OFFSET(values.guest_EAX)
#define OFFSET_IP STATE_OFFSET(values.guest_EIP)
#define ADDRESS_CONSTANT IRConst_U32
#endif

UWord path_clock;
UWord previous_block;

static struct {
    Addr address;
    const Module *module;
    const RoutineEntry *routine;
    bool is_covered;
    Addr instruction;
    UInt length;
    IRExpr *loaded_from; /* by that instruction */
} block;

bool checks_option(const HChar *argument)
{
    return VG_STR_CLO(argument, "--weir-input", options.input) ||
           VG_BOOL_CLO(argument, "--weir-input-is-stdin", options.input_is_stdin) ||
           VG_BOOL_CLO(argument, "--weir-checks", options.checks) ||
           VG_BOOL_CLO(argument, "--weir-compares", options.compares);
}

void checks_start(void)
{
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    VG_(clo_vex_control).guest_max_insns = BLOCK_INSTRUCTIONS;
    options.literal = true;
    host_connect();
    if (options.checks) {
        /* Checks keep labels of their own, and their runs are short. */
        threads_collect_at = ~0ULL;
        heap_reserve();
        frames_start();
    }
}

static IRExpr *operate(IROp byte_op, IRExpr *a, IRExpr *b)
{
    return binop(sized(byte_op, WORD_TYPE), a, b);
}

static IRExpr *stack_pointer(void)
{
    return assign(IRExpr_Get(OFFSET_SP, WORD_TYPE));
}

static IRExpr *add_temporary(IRSB *to, IRExpr *expression)
{
    IRTemp temporary = newIRTemp(to->tyenv, typeOfIRExpr(to->tyenv, expression));

    addStmtToIRSB(to, IRStmt_WrTmp(temporary, expression));
    return IRExpr_RdTmp(temporary);
}

/* The replacement's result comes by ordinary statements, so that every layer sees a clean value. An
 * exit needs a constant target, and any ret will do. */
static IRSB *with_early_return(const IRSB *original)
{
    const UChar *ret = (const UChar *)block.module->start;
    IRSB *changed = deepCopyIRSBExceptStmts(original);
    Int i = 0;

    while (*ret != OPCODE_RET)
        ret++;
    do
        addStmtToIRSB(changed, original->stmts[i]);
    while (original->stmts[i++]->tag != Ist_IMark);

    IRExpr *result = IRExpr_Load(Iend_LE, WORD_TYPE, word((HWord)&replaced.result));
    addStmtToIRSB(changed, IRStmt_Put(OFFSET_RESULT, add_temporary(changed, result)));

    IRExpr *returns =
        add_temporary(changed, IRExpr_Load(Iend_LE, WORD_TYPE, word((HWord)&replaced.returns)));
    returns = add_temporary(changed, IRExpr_Binop(sized(Iop_CmpNE8, WORD_TYPE), returns, word(0)));
    addStmtToIRSB(changed,
                  IRStmt_Exit(returns, Ijk_Boring, ADDRESS_CONSTANT((Addr)ret), OFFSET_IP));
    for (; i < original->stmts_used; i++)
        addStmtToIRSB(changed, original->stmts[i]);
    return changed;
}

IRSB *checks_prepare(IRSB *original, Addr address)
{
    block.address = address;
    block.module = module_at(address);
    block.routine = options.checks ? routine_at(block.module, address) : NULL;
    block.is_covered = !module_is_runtime(block.module, address);
    if (block.routine && routine_is_replaced(block.routine))
        original = with_early_return(original);
    addresses_begin_block(original, block.module);
    return original;
}

static void count_edge(void)
{
    UInt hash = module_hash(block.module, block.address);
    UInt number = hash % COVERAGE_SIZE;
    IRExpr *edge = bit_xor(load_at(WORD_TYPE, &previous_block), word(number));
    IRExpr *counter = operate(Iop_Add8, edge, word((HWord)exchange->coverage));
    IRExpr *count = assign(IRExpr_Load(Iend_LE, Ity_I8, counter));

    /* It stops at 255, since wrapping to 0 would hide the edge. */
    count = operate(Iop_Add8, resize(WORD_TYPE, count), word(1));
    count = operate(Iop_Sub8, count, operate(Iop_Shr8, count, integer(Ity_I8, 8)));
    emit(IRStmt_Store(Iend_LE, counter, resize(Ity_I8, count)));
    store_at(&previous_block, word(number >> 1));
    if (options.checks)
        store_at(&path_clock, operate(Iop_Add8, load_at(WORD_TYPE, &path_clock), word(hash >> 1)));
}

void checks_begin_block(void)
{
    if (block.is_covered)
        count_edge();
    if (block.routine) {
        IRExpr **arguments =
            mkIRExprVec_3(IRExpr_GSPTR(), word((HWord)block.routine), word(block.address));

        touches_registers(CALL(NULL, routines_enter, arguments), 0, STATE_SIZE);
    }
}

static void divided_by_zero(Addr instruction, Addr stack)
{
    faults_at(instruction, stack);
    blame_instruction(instruction);
    fault_raise(FAULT_DIVISION, NULL, "division by zero");
}

static void check_division(IRExpr *divisor)
{
    /* For a quotient that overflows, which traps. */
    emit(IRStmt_Put(OFFSET_IP, word(block.instruction)));
    CALL(bit_not(any_bit(divisor)), divided_by_zero,
         mkIRExprVec_2(word(block.instruction), stack_pointer()));
}

static void check_assignment(const IRExpr *data)
{
    if (data->tag == Iex_Load) {
        block.loaded_from = data->Iex.Load.addr;
        addresses_check(block.instruction, block.loaded_from, data->Iex.Load.ty, false, NULL);
    } else if (data->tag == Iex_Binop && primopMightTrap(data->Iex.Binop.op)) {
        check_division(data->Iex.Binop.arg2);
    }
}

/* A function that ends by jumping to another would otherwise be missing from the stack. */
static void note_tail_call(IRJumpKind kind, const IRExpr *target)
{
    ULong address;

    if (kind != Ijk_Boring || !module_function(block.module, block.instruction) ||
        (constant_of(target, &address) && modules_in_one_function(block.instruction, address)))
        return;

    IRExpr *frame = load_at(WORD_TYPE, &call_stack.top);
    emit(IRStmt_Store(Iend_LE, operate(Iop_Add8, frame, word(offsetof(Frame, jump))),
                      word(block.instruction)));
}

static void check(const IRStmt *statement)
{
    IRType result, loaded;

    switch (statement->tag) {
    case Ist_WrTmp:
        return check_assignment(statement->Ist.WrTmp.data);
    case Ist_Store:
        return addresses_check(block.instruction, statement->Ist.Store.addr,
                               type_of(statement->Ist.Store.data), true, NULL);
    case Ist_LoadG:
        typeOfIRLoadGOp(statement->Ist.LoadG.details->cvt, &result, &loaded);
        return addresses_check(block.instruction, statement->Ist.LoadG.details->addr, loaded, false,
                               statement->Ist.LoadG.details->guard);
    case Ist_StoreG:
        return addresses_check(block.instruction, statement->Ist.StoreG.details->addr,
                               type_of(statement->Ist.StoreG.details->data), true,
                               statement->Ist.StoreG.details->guard);
    case Ist_CAS:
        return addresses_check(block.instruction, statement->Ist.CAS.details->addr,
                               type_of(statement->Ist.CAS.details->dataLo), true, NULL);
    case Ist_Exit:
        return note_tail_call(statement->Ist.Exit.jk, IRExpr_Const(statement->Ist.Exit.dst));
    default:
        break;
    }
}

void checks_statement(const IRStmt *statement)
{
    if (statement->tag == Ist_IMark) {
        block.instruction = statement->Ist.IMark.addr;
        block.length = statement->Ist.IMark.len;
        block.loaded_from = NULL;
    }
    if (options.compares && block.is_covered)
        compares_statement(statement, module_hash(block.module, block.instruction));
    if (options.checks)
        check(statement);
}

static void follow_calls(const IRSB *original)
{
    note_tail_call(original->jumpkind, original->next);
    if (original->next->tag != Iex_Const)
        store_at(&latest.jump, word(block.instruction));
    if (original->jumpkind == Ijk_Call)
        CALL(NULL, frames_call,
             mkIRExprVec_3(stack_pointer(), word(block.instruction + block.length),
                           word(block.instruction)));
    if (original->jumpkind == Ijk_Call && original->next->tag != Iex_Const && options.origins &&
        module_function(block.module, block.instruction))
        CALL(NULL, frames_call_through, mkIRExprVec_1(original->next));
    if (original->jumpkind == Ijk_Ret && block.loaded_from)
        CALL(NULL, frames_return,
             mkIRExprVec_4(block.loaded_from, original->next, word(block.instruction),
                           assign(IRExpr_Get(OFFSET_RESULT, WORD_TYPE))));
}

void checks_end_block(const IRSB *original)
{
    if (options.checks)
        follow_calls(original);
    if (original->jumpkind == Ijk_Sys_syscall || original->jumpkind == Ijk_Sys_int128) {
        IRDirty *call =
            CALL(NULL, rewind_is_due, mkIRExprVec_1(assign(IRExpr_Get(OFFSET_RESULT, WORD_TYPE))));

        emit(IRStmt_Exit(any_bit(result_of(call)), Ijk_Yield, ADDRESS_CONSTANT(block.instruction),
                         OFFSET_IP));
    }
}

void checks_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    server_before_call(thread, number, arguments);
    rewind_before_call(number, arguments);
    if (options.checks && number == __NR_execve)
        interpreters_check_exec(thread, (const HChar *const *)arguments[1]);
}

void checks_after_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result)
{
    if (sr_isError(result))
        return;
    server_after_call(number, arguments, sr_Res(result));
    rewind_after_call(number, arguments, sr_Res(result));
    if (number == __NR_munmap)
        modules_forget(arguments[0], arguments[1]);
    if (options.checks)
        routines_after_call(thread, number, arguments, sr_Res(result));
}
