#include "policy/scopes.h"
#include "unit.h"

typedef struct {
    const char *path;
    unsigned keep;
    unsigned grant;
} Rule;

static const Rule rules[] = {
    {"/p", ~0U, 0x10},         {"/p/src", ~0x2U, 0}, {"/p/secret", 0, 0},
    {"/p/secret/pub", ~0U, 1}, {"/p/src", ~0x1U, 4},
};

static const struct {
    const char *path;
    unsigned bits;
} answers[] = {
    {"/", 0x3},         {"/px", 0x3},       {"/p", 0x13},         {"/p/a/b", 0x13},
    {"/p/src/a", 0x14}, {"/p/secret/k", 0}, {"/p/secrets", 0x13}, {"/p/secret/pub/f", 1},
};

static void the_most_specific_rule_wins_in_any_order(void **state)
{
    (void)state;
    size_t count = G_N_ELEMENTS(rules);

    /* The count is prime, so each stride visits every rule. */
    for (size_t stride = 1; stride < count; stride++) {
        g_autoptr(Scopes) scopes = scopes_new(0x3);
        for (size_t i = 1; i <= count; i++) {
            const Rule *rule = &rules[i * stride % count];
            scopes_add(scopes, rule->path, rule->keep, rule->grant);
        }
        for (size_t i = 0; i < G_N_ELEMENTS(answers); i++)
            assert_int_equal(scopes_look_up(scopes, answers[i].path), answers[i].bits);
    }
}

static void a_rule_at_the_root_covers_everything(void **state)
{
    (void)state;
    g_autoptr(Scopes) scopes = scopes_new(0x3);

    scopes_add(scopes, "/", ~0x1U, 0);
    assert_int_equal(scopes_look_up(scopes, "/"), 0x2);
    assert_int_equal(scopes_look_up(scopes, "/a/b"), 0x2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_specific_rule_wins_in_any_order),
        cmocka_unit_test(a_rule_at_the_root_covers_everything),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
