/* Lines, rendered from this process's own memory, and the rules over them. No call is made. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "policy/call_definitions.h"
#include "report/error.h"
#include "sandbox/call_line.h"
#include "sandbox/sockets.h"
#include "unit.h"

#define AT(pointer) ((uintptr_t)(pointer))
#define CALL_OF(which_abi, ...)                                                                    \
    ((Call){.abi = (which_abi), .view = {.tid = getpid()}, .arguments = {__VA_ARGS__}})
#define SHOWS(expected, number, ...)                                                               \
    check_line(&notation, CALL_OF(ABI_X86_64, __VA_ARGS__), number, expected)

static const char definitions[] =
    "[{\"number\": 0, \"name\": \"read\", \"params\": [\"int32_t\", \"void*\", \"uint64_t\"]},"
    "{\"number\": 1, \"name\": \"write\", \"params\": [\"int32_t\", \"char*\", \"uint64_t\"]},"
    "{\"number\": 8, \"name\": \"lseek\", \"params\": [\"int32_t\", \"int64_t\", \"flags\"]},"
    "{\"number\": 9, \"name\": \"mmap\", \"params\": [\"void*\", \"uint64_t\", \"flags\","
    " \"flags\", \"int32_t\", \"uint64_t\"]},"
    "{\"number\": 11, \"name\": \"munprotect\", \"params\": [\"void*\", \"uint64_t\"]},"
    "{\"number\": 12, \"name\": \"odd\", \"params\": [\"uint32_t\", \"unknown\", \"void*\"]},"
    "{\"number\": 21, \"name\": \"access\", \"params\": [\"char*\", \"flags\"]},"
    "{\"number\": 57, \"name\": \"fork\", \"params\": []},"
    "{\"number\": 231, \"name\": \"exit_group\", \"params\": [\"int32_t\"]},"
    "{\"number\": 257, \"name\": \"openat\", \"params\": [\"int32_t\", \"char*\", \"flags\","
    " \"flags\"]}]";

static void check_line(const Notation *notation, Call call, uint32_t number, const char *expected)
{
    bool hidden = true;
    g_autofree char *line = call_line_render(notation, &call, number, &hidden);
    g_autoptr(GString) start = call_line_start(notation, call.abi, number);

    snapshot_clear(&call.judged);
    assert_string_equal(line, expected);
    assert_true(g_str_has_prefix(line, start->str));
    assert_false(hidden);
}

/* A page, followed by one that cannot be read. */
static char *map_edge(void)
{
    char *page =
        mmap(NULL, 2 * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    assert_int_equal(mprotect(page + PAGE_SIZE, PAGE_SIZE, PROT_NONE), 0);
    return page + PAGE_SIZE;
}

static void renders_gravelbox_lines_from_definitions(void **state)
{
    (void)state;
    g_autoptr(GHashTable) table = call_definitions_parse("test", definitions, NULL);
    Notation notation = {table, 32};
    const char *cut = "access(\"01234567890123456789012345678901\"..., 4)";
    char *unended = memcpy(map_edge() - 3, (char[]){'a', 'b', 'c'}, 3);

    SHOWS("openat(-100, \"notes.txt\", 524288, 0)", SYS_openat, AT_FDCWD, AT("notes.txt"),
          O_RDONLY | O_CLOEXEC);
    SHOWS("openat(-100, \"/nonexistent/x\", 577, 420)", SYS_openat, AT_FDCWD, AT("/nonexistent/x"),
          O_WRONLY | O_CREAT | O_TRUNC, 0644);
    SHOWS("access(\"0123456789012345678901234567890\", 4)", SYS_access,
          AT("0123456789012345678901234567890"), R_OK);
    SHOWS(cut, SYS_access, AT("01234567890123456789012345678901"), R_OK);
    SHOWS(cut, SYS_access, AT("0123456789012345678901234567890123456789"), R_OK);
    /* These two differ from GravelBox, which leaves the quote bare and gives \xffc3\xffa9. */
    SHOWS("access(\"a\\\\b\\nc\\td\\x0de\\\"f\\x01\\x7f\", 0)", SYS_access,
          AT("a\\b\nc\td\re\"f\x01\x7f"));
    SHOWS("access(\"caf\\xc3\\xa9\", 0)", SYS_access, AT("caf\xc3\xa9"));
    SHOWS("access(\"\", 0)", SYS_access, AT(""));
    SHOWS("access(<fault>, 0)", SYS_access, 0);
    SHOWS("access(\"x\", 18446744073709551615)", SYS_access, AT("x"), -1);
    SHOWS("access(\"abc\", 0)", SYS_access, AT(unended));
    SHOWS("write(-1, \"hello world\", 5)", SYS_write, -1, AT("hello world"), 5);
    SHOWS("read(-1, NULL, 16)", SYS_read, -1, 0, 16);
    SHOWS("lseek(-1, -5, 2)", SYS_lseek, -1, -5, SEEK_END);
    SHOWS("mmap(NULL, 8192, 3, 34, -1, 0)", SYS_mmap, 0, 8192, PROT_READ | PROT_WRITE,
          MAP_PRIVATE | MAP_ANONYMOUS, -1);
    SHOWS("munprotect(NULL, 0)", SYS_munmap, 0);
    SHOWS("syscall(39, 0x1, 0xff, 0x0, 0xffffffffffffffff, 0x0, 0x0)", SYS_getpid, 1, 255, 0, -1);
    check_line(&notation, CALL_OF(ABI_I386, 1, 2, 3, 4, 5, 0x4a16f0), 20,
               "syscall32(20, 0x1, 0x2, 0x3, 0x4, 0x5, 0x4a16f0)");
    SHOWS("exit_group(7)", SYS_exit_group, 7);
    SHOWS("odd(4294967295, [0x0], 0x1000)", 12, -1, 0, 0x1000);
    SHOWS("fork()", SYS_fork, 0);
    SHOWS("syscall(1073741863, 0x0, 0x0, 0x0, 0x0, 0x0, 0x0)", 0x40000000 | SYS_getpid, 0);
}

static void spells_out_what_arguments_point_at(void **state)
{
    (void)state;
    Notation notation = {NULL, 8};
    struct sockaddr_in ipv4 = {AF_INET, htons(80), {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_in6 ipv6 = {AF_INET6, htons(81), 0, IN6ADDR_LOOPBACK_INIT, 0};
    struct mmsghdr messages[2] = {{.msg_hdr = {.msg_name = &ipv4, .msg_namelen = sizeof ipv4}}};
    const char *argv[] = {"a b", "123456789", (const char *)8, NULL};

    SHOWS("openat(-100, \"x\", 1, 0)", SYS_openat, AT_FDCWD, AT("x"), 1 | 1ULL << 40);
    SHOWS("openat2(3, \"x\", {65, 384, 4}, 24)", SYS_openat2, 3, AT("x"),
          AT(((uint64_t[]){65, 0600, 4})), 24);
    SHOWS("write(1, \"a\\x00b\", 3)", SYS_write, 1, AT("a\0bc"), 3);
    SHOWS("write(1, \"12345678\"..., 9)", SYS_write, 1, AT("123456789"), 9);
    SHOWS("execve(\"x\", [\"a b\", \"12345678\"..., <fault>], NULL)", SYS_execve, AT("x"),
          AT(argv));
    SHOWS("execve(\"x\", NULL, NULL)", SYS_execve, AT("x"));
    SHOWS("connect(3, \"127.0.0.1:80\", 16)", SYS_connect, 3, AT(&ipv4), sizeof ipv4);
    SHOWS("connect(3, <family 2>, 4)", SYS_connect, 3, AT(&ipv4), 4);
    SHOWS("connect(3, <fault>, 16)", SYS_connect, 3, 8, 16);
    SHOWS("bind(3, \"[::1]:81\", 28)", SYS_bind, 3, AT(&ipv6), sizeof ipv6);
    inet_pton(AF_INET6, "::ffff:127.0.0.2", &ipv6.sin6_addr);
    SHOWS("bind(3, \"127.0.0.2:81\", 28)", SYS_bind, 3, AT(&ipv6), sizeof ipv6);
    SHOWS("bind(3, \"a/b\", 5)", SYS_bind, 3, AT("\1\0a/bc"), 5);
    SHOWS("bind(3, \"@a\\x00\", 5)", SYS_bind, 3, AT("\1\0\0a"), 5);
    SHOWS("sendto(3, \"hi\", 2, 0, NULL, 0)", SYS_sendto, 3, AT("hi"), 2);
    SHOWS("sendmsg(3, {\"127.0.0.1:80\"}, 0)", SYS_sendmsg, 3, AT(messages));
    SHOWS("sendmmsg(3, [{\"127.0.0.1:80\"}, {NULL}], 2, 0)", SYS_sendmmsg, 3, AT(messages), 2);
}

static void later_reads_get_what_the_line_showed(void **state)
{
    (void)state;
    char *edge = map_edge();
    char name[] = "abcdef";
    char seen[PATH_MAX];
    bool hidden;
    Call call = CALL_OF(ABI_X86_64, AT(name), AT(edge));

    g_free(call_line_render(&(Notation){NULL, 4}, &call, SYS_rename, &hidden));
    memcpy(name, "ABCDEF", sizeof name);
    assert_int_equal(mprotect(edge, PAGE_SIZE, PROT_READ), 0);
    assert_int_equal(call_read_string(&call, AT(name), seen, sizeof seen), 0);
    assert_string_equal(seen, "abcdEF");
    assert_int_equal(call_read(&call, AT(name + 2), seen, 5), 0);
    assert_string_equal(seen, "cdEF");
    assert_int_equal(call_read_string(&call, AT(edge), seen, sizeof seen), -EFAULT);
    snapshot_clear(&call.judged);
}

static void names_every_call_of_the_table(void **state)
{
    (void)state;
    for (const CallInfo *info = call_table; info < call_table + call_table_length; info++) {
        for (int abi = 0; abi < ABI_COUNT; abi++) {
            const CallShape *shape = call_shape_find(abi, info->numbers[abi]);
            if (info->numbers[abi] != CALL_ABSENT && !shape)
                fail_msg("%s has no shape", info->name);
            for (size_t i = 0; shape && info->signature[i]; i++) {
                if (strchr("plntm", info->signature[i]) && !strchr(shape->types, TYPE_OFFSET))
                    assert_int_equal(shape->types[i], TYPE_STRING);
            }
        }
    }
}

static void numbers_names_as_libseccomp_does(void **state)
{
    (void)state;
    for (const CallShape *shape = call_shapes; shape < call_shapes + call_shapes_length; shape++) {
        char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_X86_64, shape->numbers[ABI_X86_64]);
        assert_in_range(strlen(shape->types), 0, CALL_ARGUMENTS);
        if (name && shape->numbers[ABI_X86_64] != CALL_ABSENT)
            assert_string_equal(shape->name, name);
        free(name);
    }
}

/* The names of the 64-bit calls that are trapped when these patterns deny. */
static void check_trapped(const char *const *patterns, const char *expected)
{
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    g_autoptr(GString) names = g_string_new(NULL);

    assert_true(weir_policy_add_call_rule(policy, WEIR_CALL_ALLOW, 0, "write\\(1,.*", NULL));
    for (; *patterns; patterns++)
        assert_true(weir_policy_add_call_rule(policy, WEIR_CALL_DENY, 0, *patterns, NULL));

    Rulebook *rulebook = rulebook_new(policy, NULL);
    for (uint32_t number = 0; number <= LAST_KNOWN_CALL; number++) {
        g_autoptr(GString) start = call_line_start(rulebook_notation(rulebook), ABI_X86_64, number);
        if (rulebook_concerns(rulebook, ABI_X86_64, number))
            g_string_append(names, start->str);
    }
    rulebook_free(rulebook);
    assert_string_equal(names->str, expected);
}

#define TRAPS(expected, ...) check_trapped((const char *[]){__VA_ARGS__, NULL}, expected)

static void traps_only_what_a_pattern_could_refuse(void **state)
{
    (void)state;
    TRAPS("open(openat(", "open(at)?\\(.*\"x\".*");
    TRAPS("read(close(", "read\\(0.*", "close\\(\\d\\)", "mmap");
    TRAPS("getpid(", "(?i)GETPID\\(\\)");
    TRAPS("dup(dup3(", "(?!dup2)dup\\d?\\(.*");
    TRAPS("dup(", "(?=dup\\(7).*");
    TRAPS("syscall(185, 0x", "syscall\\(185,.*");
    TRAPS("", "exit(_group)?\\(.*", "rt_sigreturn.*");
}

static void joined_patterns_keep_their_own_meaning(void **state)
{
    (void)state;
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    const char *const patterns[] = {"(a)b\\1", "(c)d\\1|e", "f(*COMMIT)g",
                                    "fh",      "(i)(?1)",   "\\Qj)"};
    const char *const lines[] = {"aba", "cdc", "fg", "fh", "ii", "j)"};

    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        assert_true(weir_policy_add_call_rule(policy, WEIR_CALL_DENY, 0, patterns[i], NULL));

    Rulebook *rulebook = rulebook_new(policy, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        assert_ptr_equal(rulebook_judge(rulebook, lines[i]).rule, policy->call_rules->pdata[i]);
    assert_ptr_equal(rulebook_judge(rulebook, "cdce").rule, &policy->call_default);
    rulebook_free(rulebook);
}

static void a_long_line_is_judged_to_its_end(void **state)
{
    (void)state;
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    g_autofree char *line = g_strnfill(100000, 'a');

    assert_true(weir_policy_add_call_rule(policy, WEIR_CALL_DENY, 0, ".*b.*", NULL));
    assert_true(weir_policy_add_call_rule(policy, WEIR_CALL_DENY, 0, "(a|c)*", NULL));

    Rulebook *rulebook = rulebook_new(policy, NULL);
    Verdict verdict = rulebook_judge(rulebook, line);
    assert_ptr_equal(verdict.rule, policy->call_rules->pdata[1]);
    assert_false(verdict.gave_up);
    rulebook_free(rulebook);
}

static void check_refused(int number, const char *pattern, const char *expected)
{
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    g_autoptr(WeirError) error = NULL;

    assert_false(weir_policy_add_call_rule(policy, WEIR_CALL_DENY, number, pattern, &error));
    if (!g_str_has_prefix(error->message, expected))
        fail_msg("%s", error->message);
    assert_int_equal(policy->call_rules->len, 0);
}

static void says_what_is_wrong_with_a_rule(void **state)
{
    (void)state;
    check_refused(0, "open(", "the pattern \"open(\" is not valid: missing terminating )");
    check_refused(0, "a)|(b", "the pattern \"a)|(b\" is not valid");
    check_refused(512, "a", "512 is not an errno");
    check_refused(0, NULL, "a call rule needs a pattern");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(renders_gravelbox_lines_from_definitions),
        cmocka_unit_test(spells_out_what_arguments_point_at),
        cmocka_unit_test(later_reads_get_what_the_line_showed),
        cmocka_unit_test(names_every_call_of_the_table),
        cmocka_unit_test(numbers_names_as_libseccomp_does),
        cmocka_unit_test(traps_only_what_a_pattern_could_refuse),
        cmocka_unit_test(joined_patterns_keep_their_own_meaning),
        cmocka_unit_test(a_long_line_is_judged_to_its_end),
        cmocka_unit_test(says_what_is_wrong_with_a_rule),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
