/* The kernel compiles the filter at every start, in a time that follows its length. So it is a
 * binary search whose leaves share their returns. BPF jumps only forwards, so it is written from
 * its end, and a label is a distance from there. */
#include "sandbox/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "sandbox/observer_calls.h"

typedef guint Label;

/* Consecutive call numbers that are treated alike, up to the next range's first. */
typedef struct {
    uint32_t first;
    uint32_t verdict;
    const TrapCondition *condition; /* if set, this decides instead */
    const TrapCondition *with_pass; /* and this, for a call from the observer */
} Range;

/* With room for the two instructions that a far jump may need. */
enum { REACH = UINT8_MAX - 2 };

static Label emit(GArray *code, uint16_t operation, uint32_t operand)
{
    g_array_prepend_vals(code, &(struct sock_filter)BPF_STMT(operation, operand), 1);
    return code->len;
}

static Label emit_load(GArray *code, size_t offset)
{
    return emit(code, BPF_LD | BPF_W | BPF_ABS, offset);
}

static Label find_return(GArray *code, uint32_t verdict)
{
    for (guint i = 0; i < MIN(code->len, REACH / 2); i++) {
        const struct sock_filter *each = &g_array_index(code, struct sock_filter, i);
        if (each->code == (BPF_RET | BPF_K) && each->k == verdict)
            return code->len - i;
    }
    return emit(code, BPF_RET | BPF_K, verdict);
}

static Label within_reach(GArray *code, Label target)
{
    return code->len - target <= REACH ? target : emit(code, BPF_JMP | BPF_JA, code->len - target);
}

static Label emit_test(GArray *code, uint16_t test, uint32_t operand, Label if_true, Label if_false)
{
    if_true = within_reach(code, if_true);
    if_false = within_reach(code, if_false);

    struct sock_filter jump =
        BPF_JUMP(BPF_JMP | test | BPF_K, operand, code->len - if_true, code->len - if_false);
    g_array_prepend_val(code, jump);
    return code->len;
}

static Label emit_condition(GArray *code, Abi abi, const TrapCondition *condition)
{
    size_t lower_half =
        offsetof(struct seccomp_data, args[0]) + sizeof(__u64) * condition->argument;
    Label trap = find_return(code, SECCOMP_RET_USER_NOTIF);
    Label otherwise = find_return(code, SECCOMP_RET_ALLOW);
    uint32_t bits = condition->values[0];

    if (condition->test == TRAP_IF_SET && abi == ABI_X86_64) {
        emit_test(code, BPF_JEQ, 0, otherwise, trap);
        otherwise = emit_load(code, lower_half + sizeof(__u32));
    }
    if (condition->test == TRAP_IF_SET)
        emit_test(code, BPF_JEQ, 0, otherwise, trap);
    if (condition->test == TRAP_IF_ANY_BIT)
        emit_test(code, BPF_JSET, bits, trap, otherwise);
    if (condition->test == TRAP_IF_ALL_BITS) {
        emit_test(code, BPF_JEQ, bits, trap, otherwise);
        emit(code, BPF_ALU | BPF_AND | BPF_K, bits);
    }
    for (int i = 0; i < condition->value_count; i++)
        otherwise = emit_test(code, BPF_JEQ, condition->values[i], trap, otherwise);
    return emit_load(code, lower_half);
}

static Label emit_leaf(GArray *code, Abi abi, const Range *range)
{
    size_t pass = offsetof(struct seccomp_data, args[CALL_ARGUMENTS - 1]);
    Label plain = range->condition ? emit_condition(code, abi, range->condition)
                                   : find_return(code, range->verdict);
    if (!range->with_pass)
        return plain;

    Label passed = range->with_pass->test == TRAP_NEVER
                       ? find_return(code, SECCOMP_RET_ALLOW)
                       : emit_condition(code, abi, range->with_pass);
    emit_test(code, BPF_JEQ, (uint32_t)(OBSERVER_PASS >> 32), passed, plain);
    emit_test(code, BPF_JEQ, (uint32_t)OBSERVER_PASS, emit_load(code, pass + sizeof(__u32)), plain);
    return emit_load(code, pass);
}

/* With the call's number loaded. */
static Label emit_search(GArray *code, Abi abi, const Range *ranges, size_t count)
{
    if (count == 1)
        return emit_leaf(code, abi, ranges);

    size_t half = count / 2;
    Label upper = emit_search(code, abi, ranges + half, count - half);
    Label lower = emit_search(code, abi, ranges, half);
    return emit_test(code, BPF_JGE, ranges[half].first, upper, lower);
}

static void add_range(GArray *ranges, Range range)
{
    const Range *last = ranges->len ? &g_array_index(ranges, Range, ranges->len - 1) : NULL;

    if (!last || last->verdict != range.verdict || last->condition != range.condition ||
        last->with_pass != range.with_pass)
        g_array_append_val(ranges, range);
}

static Range range_of(Abi abi, uint32_t number)
{
    const CallInfo *info = call_table_find(abi, number);

    if (call_is_ruled(abi, number))
        return (Range){number, SECCOMP_RET_USER_NOTIF, NULL, NULL};
    switch (info ? call_trap(info)->test : TRAP_NEVER) {
    case TRAP_NEVER:
        return (Range){number, SECCOMP_RET_ALLOW, NULL, NULL};
    case TRAP_AS_ABSENT:
        return (Range){number, SECCOMP_RET_ERRNO | ENOSYS, NULL, NULL};
    case TRAP_ALWAYS:
        return (Range){number, SECCOMP_RET_USER_NOTIF, NULL,
                       observer_trap_despite_pass(abi, number)};
    default:
        return (Range){number, SECCOMP_RET_USER_NOTIF, call_trap(info), NULL};
    }
}

static Label emit_abi(GArray *code, Abi abi)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(Range));

    for (uint32_t number = 0; number <= LAST_KNOWN_CALL; number++)
        add_range(ranges, range_of(abi, number));
    /* x32's calls, which share x86-64's architecture value, are among these. */
    add_range(ranges, (Range){LAST_KNOWN_CALL + 1, SECCOMP_RET_USER_NOTIF, NULL, NULL});
    add_range(ranges, (Range){UINT32_MAX, SECCOMP_RET_ALLOW, NULL, NULL});

    emit_search(code, abi, (const Range *)ranges->data, ranges->len);
    return emit_load(code, offsetof(struct seccomp_data, nr));
}

GArray *filter_build(void)
{
    GArray *code = g_array_new(false, false, sizeof(struct sock_filter));
    Label x86_32 = emit_abi(code, ABI_I386);
    Label x86_64 = emit_abi(code, ABI_X86_64);
    Label other = emit_test(code, BPF_JEQ, AUDIT_ARCH_I386, x86_32,
                            find_return(code, SECCOMP_RET_KILL_PROCESS));

    emit_test(code, BPF_JEQ, AUDIT_ARCH_X86_64, x86_64, other);
    emit_load(code, offsetof(struct seccomp_data, arch));
    return code;
}
