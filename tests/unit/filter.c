/* The filter, run by a small interpreter and not loaded. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>

#include "sandbox/calls.h"
#include "sandbox/filter.h"
#include "unit.h"

static uint32_t interpret(const GArray *code, const struct seccomp_data *data)
{
    uint32_t accumulator = 0;

    for (guint at = 0; at < code->len; at++) {
        struct sock_filter step = g_array_index(code, struct sock_filter, at);
        switch (step.code) {
        case BPF_LD | BPF_W | BPF_ABS:
            memcpy(&accumulator, (const char *)data + step.k, sizeof accumulator);
            break;
        case BPF_JMP | BPF_JA:
            at += step.k;
            break;
        case BPF_JMP | BPF_JEQ:
            at += accumulator == step.k ? step.jt : step.jf;
            break;
        case BPF_JMP | BPF_JSET:
            at += accumulator & step.k ? step.jt : step.jf;
            break;
        case BPF_ALU | BPF_AND:
            accumulator &= step.k;
            break;
        case BPF_JMP | BPF_JGE:
            at += accumulator >= step.k ? step.jt : step.jf;
            break;
        default:
            assert_int_equal(step.code, BPF_RET);
            return step.k;
        }
    }
    fail_msg("the filter ran off its end");
    return 0;
}

static void check_number(const GArray *code, Abi abi, uint32_t number)
{
    static const uint64_t values[] = {0, 1, 2, 3, 11, 16, 20, 0x4206, 1ULL << 32, 16 | 1ULL << 40};
    struct seccomp_data data = {(int)number, abi == ABI_I386 ? AUDIT_ARCH_I386 : AUDIT_ARCH_X86_64,
                                .args = {0}};

    for (int argument = 0; argument < CALL_ARGUMENTS; argument++) {
        for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
            uint64_t arguments[CALL_ARGUMENTS] = {0};
            arguments[argument] = values[i];
            memcpy(data.args, arguments, sizeof arguments);
            bool trapped = call_is_trapped(abi, number, arguments);
            assert_int_equal(interpret(code, &data),
                             trapped ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW);
        }
    }
}

static void traps_exactly_what_the_table_says(void **state)
{
    (void)state;
    g_autoptr(GArray) code = filter_build();

    assert_in_range(code->len, 1, BPF_MAXINSNS);
    for (int abi = 0; abi < ABI_COUNT; abi++) {
        for (uint32_t number = 0; number < 2 * LAST_KNOWN_CALL; number++) {
            check_number(code, abi, number);
            check_number(code, abi, number | 0x40000000);
            check_number(code, abi, ~number);
        }
    }
}

static void traps_by_each_kind_of_condition(void **state)
{
    static const TrapCondition conditions[] = {
        {TRAP_IF_ANY_BIT, 1, 0, {3}}, {TRAP_IF_ALL_BITS, 2, 0, {3}}, {.test = TRAP_NEVER}};

    for (size_t i = 0; i < call_table_length; i++)
        call_set_trap(&call_table[i], &conditions[i % G_N_ELEMENTS(conditions)]);
    traps_exactly_what_the_table_says(state);
    for (size_t i = 0; i < call_table_length; i++)
        call_set_trap(&call_table[i], NULL);
}

static void leaves_reading_writing_and_closing_alone(void **state)
{
    (void)state;
    g_autoptr(GArray) code = filter_build();
    struct seccomp_data data = {.arch = AUDIT_ARCH_X86_64};

    for (data.nr = 0; data.nr <= 3; data.nr++) /* read, write, open, close */
        assert_int_equal(interpret(code, &data),
                         data.nr == 2 ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ALLOW);
}

static void kills_on_an_unknown_architecture(void **state)
{
    (void)state;
    g_autoptr(GArray) code = filter_build();

    assert_int_equal(interpret(code, &(struct seccomp_data){.arch = AUDIT_ARCH_AARCH64}),
                     SECCOMP_RET_KILL_PROCESS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(traps_exactly_what_the_table_says),
        cmocka_unit_test(traps_by_each_kind_of_condition),
        cmocka_unit_test(leaves_reading_writing_and_closing_alone),
        cmocka_unit_test(kills_on_an_unknown_architecture),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
