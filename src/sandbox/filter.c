#include "sandbox/filter.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "sandbox/calls.h"

/* Consecutive call numbers that are treated alike, up to the next range's first. */
typedef struct {
    uint32_t first;
    uint32_t verdict;
    const TrapCondition *condition; /* if set, this decides instead */
} Range;

static void emit(GArray *code, uint16_t operation, uint32_t operand, uint8_t if_true,
                 uint8_t if_false)
{
    struct sock_filter instruction = {operation, if_true, if_false, operand};

    g_array_append_val(code, instruction);
}

static void emit_load(GArray *code, size_t offset)
{
    emit(code, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
}

static void emit_return(GArray *code, uint32_t verdict)
{
    emit(code, BPF_RET | BPF_K, verdict, 0, 0);
}

/* What is emitted next runs if the test fails; land_branch marks where to go if it holds. A
 * conditional jump reaches only 255 instructions, hence the second jump. */
static guint emit_branch(GArray *code, uint16_t test, uint32_t operand)
{
    emit(code, BPF_JMP | test | BPF_K, operand, 0, 1);
    emit(code, BPF_JMP | BPF_JA, 0, 0, 0);
    return code->len;
}

static void land_branch(GArray *code, guint branch)
{
    g_array_index(code, struct sock_filter, branch - 1).k = code->len - branch;
}

static void emit_condition(GArray *code, Abi abi, const TrapCondition *condition)
{
    size_t lower_half =
        offsetof(struct seccomp_data, args[0]) + sizeof(__u64) * condition->argument;

    emit_load(code, lower_half);
    for (int i = 0; i < condition->value_count; i++)
        emit(code, BPF_JMP | BPF_JEQ | BPF_K, condition->values[i], condition->value_count - i, 0);
    if (condition->test == TRAP_IF_SET) {
        if (abi == ABI_X86_64) {
            emit(code, BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3);
            emit_load(code, lower_half + sizeof(__u32));
        }
        emit(code, BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1);
    }
    if (condition->test == TRAP_IF_ANY_BIT)
        emit(code, BPF_JMP | BPF_JSET | BPF_K, condition->values[0], 1, 0);
    if (condition->test == TRAP_IF_ALL_BITS) {
        emit(code, BPF_ALU | BPF_AND | BPF_K, condition->values[0], 0, 0);
        emit(code, BPF_JMP | BPF_JEQ | BPF_K, condition->values[0], 1, 0);
    }
    emit_return(code, SECCOMP_RET_ALLOW);
    emit_return(code, SECCOMP_RET_USER_NOTIF);
}

/* A binary search, with the call's number loaded. */
static void emit_search(GArray *code, Abi abi, const Range *ranges, size_t count)
{
    if (count > 1) {
        size_t half = count / 2;
        guint upper = emit_branch(code, BPF_JGE, ranges[half].first);
        emit_search(code, abi, ranges, half);
        land_branch(code, upper);
        emit_search(code, abi, ranges + half, count - half);
    } else if (ranges->condition) {
        emit_condition(code, abi, ranges->condition);
    } else {
        emit_return(code, ranges->verdict);
    }
}

static void add_range(GArray *ranges, Range range)
{
    const Range *last = ranges->len ? &g_array_index(ranges, Range, ranges->len - 1) : NULL;

    if (!last || last->verdict != range.verdict || last->condition != range.condition)
        g_array_append_val(ranges, range);
}

static Range range_of(uint32_t number, const CallInfo *info)
{
    switch (info ? call_trap(info)->test : TRAP_NEVER) {
    case TRAP_NEVER:
        return (Range){number, SECCOMP_RET_ALLOW, NULL};
    case TRAP_AS_ABSENT:
        return (Range){number, SECCOMP_RET_ERRNO | ENOSYS, NULL};
    case TRAP_ALWAYS:
        return (Range){number, SECCOMP_RET_USER_NOTIF, NULL};
    default:
        return (Range){number, SECCOMP_RET_USER_NOTIF, call_trap(info)};
    }
}

static void emit_abi(GArray *code, Abi abi)
{
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(Range));

    for (uint32_t number = 0; number <= LAST_KNOWN_CALL; number++)
        add_range(ranges, range_of(number, call_table_find(abi, number)));
    /* x32's calls, which share x86-64's architecture value, are among these. */
    add_range(ranges, (Range){LAST_KNOWN_CALL + 1, SECCOMP_RET_USER_NOTIF, NULL});
    add_range(ranges, (Range){UINT32_MAX, SECCOMP_RET_ALLOW, NULL});

    emit_load(code, offsetof(struct seccomp_data, nr));
    emit_search(code, abi, (const Range *)ranges->data, ranges->len);
}

GArray *filter_build(void)
{
    GArray *code = g_array_new(false, false, sizeof(struct sock_filter));

    emit_load(code, offsetof(struct seccomp_data, arch));
    guint x86_64 = emit_branch(code, BPF_JEQ, AUDIT_ARCH_X86_64);
    guint x86_32 = emit_branch(code, BPF_JEQ, AUDIT_ARCH_I386);
    emit_return(code, SECCOMP_RET_KILL_PROCESS);
    land_branch(code, x86_64);
    emit_abi(code, ABI_X86_64);
    land_branch(code, x86_32);
    emit_abi(code, ABI_I386);
    return code;
}
