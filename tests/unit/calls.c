/* The table of calls, against libseccomp's. */
#include <glib.h>
#include <seccomp.h>
#include <string.h>

#include "sandbox/calls.h"
#include "unit.h"

static const uint32_t architectures[ABI_COUNT] = {SCMP_ARCH_X86_64, SCMP_ARCH_X86};

/* libseccomp 2.5 knows every call up to this one. */
enum { SURELY_NAMED = 448 };

static void numbers_have_the_names_that_libseccomp_gives_them(void **state)
{
    (void)state;
    for (size_t i = 0; i < call_table_length; i++) {
        for (int abi = 0; abi < ABI_COUNT; abi++) {
            int number = call_table[i].numbers[abi];
            if (number == CALL_ABSENT)
                continue;
            g_autofree char *name = seccomp_syscall_resolve_num_arch(architectures[abi], number);
            if (name || number <= SURELY_NAMED)
                assert_string_equal(name ? name : "", call_table[i].name);
            assert_ptr_equal(call_table_find(abi, number), &call_table[i]);
        }
    }
}

static bool has_name(const char *name)
{
    for (size_t i = 0; i < call_table_length; i++) {
        if (g_str_equal(call_table[i].name, name))
            return true;
    }
    return false;
}

static void a_call_in_the_table_is_there_for_every_abi_that_has_it(void **state)
{
    (void)state;
    for (int abi = 0; abi < ABI_COUNT; abi++) {
        for (int number = 0; number <= LAST_KNOWN_CALL; number++) {
            g_autofree char *name = seccomp_syscall_resolve_num_arch(architectures[abi], number);
            if (name && has_name(name) && !call_table_find(abi, number))
                fail_msg("%s is missing for ABI %d", name, abi);
        }
    }
}

static void signatures_fit_the_arguments(void **state)
{
    (void)state;
    for (size_t i = 0; i < call_table_length; i++) {
        const char *signature = call_table[i].signature;
        size_t paths = 0;
        for (const char *letter = signature; *letter; letter++)
            paths += strchr("plnf", *letter) != NULL;
        /* An address or a list is followed by its length. */
        assert_in_range(strlen(signature) + (strpbrk(signature, "AVh") != NULL), 0, CALL_ARGUMENTS);
        assert_in_range(paths, 0, 2);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_the_names_that_libseccomp_gives_them),
        cmocka_unit_test(a_call_in_the_table_is_there_for_every_abi_that_has_it),
        cmocka_unit_test(signatures_fit_the_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
