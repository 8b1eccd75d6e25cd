/* The policy model, without a run. */
#include <glib.h>
#include <string.h>

#include "policy/address.h"
#include "policy/quantity.h"
#include "policy/rights.h"
#include "unit.h"

enum { EVERYTHING = WEIR_RIGHTS_ALL | WEIR_RIGHT_REPORT, SEED = 20, ROUNDS = 300, RULES = 8 };

static void masks_and_single_paths_work_as_in_buildxl(void **state)
{
    g_autoptr(WeirPolicy) policy = weir_policy_new();
    const unsigned reading = WEIR_RIGHT_READ | WEIR_RIGHT_PROBE_EXISTING;
    const struct {
        const char *path;
        unsigned rights;
    } expected[] = {
        {"/etc/x", WEIR_RIGHTS_ALL},
        {"/px", WEIR_RIGHTS_ALL},
        {"/p/a", EVERYTHING},
        {"/p/src/gen.h", EVERYTHING},
        {"/p/d/child", EVERYTHING},
        {"/p/src/a.c", EVERYTHING & ~WEIR_RIGHT_WRITE},
        {"/p/src/gen.h/x", EVERYTHING & ~WEIR_RIGHT_WRITE},
        {"/p/secret", 0},
        {"/p/secret/k", 0},
        {"/p/d", 0},
        {"/p/secret/pub/f", reading},
    };

    (void)state;
    weir_policy_set_defaults(policy, false);
    weir_policy_add_scope(policy, "/", ~0U, WEIR_RIGHTS_ALL);
    weir_policy_add_scope(policy, "/p", ~0U, WEIR_RIGHT_REPORT);
    weir_policy_add_scope(policy, "/p/src", ~WEIR_RIGHT_WRITE, 0);
    weir_policy_add_path(policy, "/p/src/gen.h", ~0U, WEIR_RIGHT_WRITE);
    weir_policy_add_scope(policy, "/p/secret", 0, 0);
    weir_policy_add_scope(policy, "/p/secret/pub", ~0U, reading);
    weir_policy_add_path(policy, "/p/d", 0, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        assert_int_equal(weir_policy_rights(policy, expected[i].path), expected[i].rights);
}

static const char *const places[] = {"/",     "/a",    "/ab",    "/a/a",
                                     "/a/ab", "/ab/a", "/a/a/a", "/a/a/a/a"};

static unsigned apply_by_hand(const Rule *rules, const char *path, RuleKind kind, unsigned rights)
{
    Rule merged = {.keep = ~0U};

    for (const Rule *rule = rules; rule < rules + RULES; rule++) {
        if (rule->kind != kind || !g_str_equal(rule->path, path))
            continue;
        merged.keep &= rule->keep;
        merged.grant |= rule->grant;
        merged.deny |= rule->deny;
    }
    return ((rights & merged.keep) | merged.grant) & ~merged.deny;
}

static unsigned scope_by_hand(const Rule *rules, const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);

    return apply_by_hand(rules, path, RULE_SCOPE, path[1] ? scope_by_hand(rules, parent) : 0);
}

static void check_place(const Scopes *scopes, const Rule *rules, const char *path)
{
    unsigned rights = apply_by_hand(rules, path, RULE_PATH, scope_by_hand(rules, path));

    assert_int_equal(scopes_look_up(scopes, path).own & EVERYTHING, rights);
    for (unsigned right = 1; right & EVERYTHING; right <<= 1) {
        const Rule *rule = scopes_explain(scopes, path, right);
        if (rights & right)
            assert_true(rule && rule->grant & right);
        else
            assert_true(!rule || (rule->deny | ~rule->keep) & right);
    }
}

static void random_rules_follow_the_formula(void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(Scopes) scopes = scopes_new();
        Rule rules[RULES];
        for (Rule *rule = rules; rule < rules + RULES; rule++) {
            rule->kind = g_rand_boolean(random) ? RULE_SCOPE : RULE_PATH;
            rule->path = (char *)places[g_rand_int_range(random, 0, G_N_ELEMENTS(places))];
            rule->keep = g_rand_int(random);
            rule->grant = g_rand_int(random) & EVERYTHING;
            rule->deny = g_rand_boolean(random) ? g_rand_int(random) : 0;
            rule->origin = NULL;
            scopes_add(scopes, rule->path, rule);
        }
        scopes_seal(scopes);
        for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
            check_place(scopes, rules, places[i]);
    }
}

static void addresses_match_what_they_name(void **state)
{
    const struct {
        const char *rule;
        const char *host;
        uint16_t port;
        bool matches;
    } cases[] = {
        {"127.0.0.1:80", "127.0.0.1", 80, true},
        {"127.0.0.1:80", "::ffff:127.0.0.1", 80, true},
        {"127.0.0.1:80", "127.0.0.2", 80, false},
        {"127.0.0.1:80", "127.0.0.1", 81, false},
        {"10.0.0.0/9:*", "10.127.0.1", 1, true},
        {"10.0.0.0/9:*", "10.128.0.1", 1, false},
        {"0.0.0.0/0:*", "::1", 1, false},
        {"[::/0]:*", "10.0.0.1", 1, false},
        {"[::/0]:*", "::1", 1, true},
        {"[fd00::]/8:1-9", "fdff::1", 9, true},
        {"[fd00::/8]:1-9", "fe00::1", 9, false},
        {"*:443", "::1", 443, true},
        {"example.org:*", "::", 1, false},
    };

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(AddressRule) rule = {0};
        Endpoint endpoint = {.port = cases[i].port};
        assert_true(address_parse(cases[i].rule, &rule, NULL));
        assert_true(address_parse_host(cases[i].host, &endpoint.host));
        assert_int_equal(address_matches(&rule, &endpoint), cases[i].matches);
    }
}

static void sizes_are_binary(void **state)
{
    const struct {
        const char *text;
        uint64_t bytes;
    } sizes[] = {{"4096", 4096},      {"100M", 100 << 20}, {"1.5g", 3 << 29},
                 {"512MiB", 1 << 29}, {"2GB", 1ULL << 31}, {"1 kb", 1024}};
    const char *const wrong[] = {"", "M", "-1", "1.5", "1e3", "1X", "1MM", "1.2.3M", "9999999999T"};
    uint64_t bytes = 0;

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        assert_true(quantity_parse_size(sizes[i].text, &bytes));
        assert_int_equal(bytes, sizes[i].bytes);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_false(quantity_parse_size(wrong[i], &bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(masks_and_single_paths_work_as_in_buildxl),
        cmocka_unit_test(random_rules_follow_the_formula),
        cmocka_unit_test(addresses_match_what_they_name),
        cmocka_unit_test(sizes_are_binary),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
