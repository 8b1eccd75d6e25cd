#include "policy/policy.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "policy/address.h"
#include "report/words.h"

const Rule rule_of_read = {RULE_READ_ONLY, .keep = ~WEIR_RIGHTS_WRITING,
                           .grant = WEIR_RIGHTS_READING};
const Rule rule_of_write = {RULE_SCOPE, .keep = ~0U, .grant = WEIR_RIGHTS_ALL};
const Rule rule_of_deny = {RULE_SCOPE, .keep = ~0U, .deny = WEIR_RIGHTS_ALL};

const Rule rule_of_ask = {RULE_ASK, .keep = ~0U, .grant = WEIR_RIGHTS_ALL & ~WEIR_RIGHTS_PROBING};

const Rule rule_of_secret = {RULE_SECRET, .keep = ~0U, .grant = WEIR_RIGHTS_READING};

const char *const after_network_names[] = {"close", "ask", "refuse", NULL};

/* What --keep-env keeps unasked. */
static const char *const basic_variables[] = {"PATH", "HOME", "TERM", "LANG", "LC_*"};

static void free_rule(void *data)
{
    Rule *rule = data;

    g_free(rule->path);
    g_free(rule->origin);
    g_free(rule);
}

static void free_call_rule(void *data)
{
    CallRule *rule = data;

    g_free(rule->pattern);
    g_free(rule->origin);
    g_free(rule);
}

WeirPolicy *weir_policy_new(void)
{
    WeirPolicy *policy = g_new(WeirPolicy, 1);

    *policy = (WeirPolicy){
        .rules = g_ptr_array_new_with_free_func(free_rule),
        .connect = g_ptr_array_new_with_free_func(g_free),
        .listen = g_ptr_array_new_with_free_func(g_free),
        .dropped_variables = g_ptr_array_new_with_free_func(g_free),
        .kept_variables = g_ptr_array_new_with_free_func(g_free),
        .address_origins = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .ask_connect = g_ptr_array_new_with_free_func(g_free),
        .ask_listen = g_ptr_array_new_with_free_func(g_free),
        .call_rules = g_ptr_array_new_with_free_func(free_call_rule),
        .call_default = {WEIR_CALL_ALLOW, EPERM, NULL, NULL},
        .call_definitions = g_strdup(""),
        .call_string_length = PATH_MAX,
        .use_defaults = true,
    };
    return policy;
}

void weir_policy_free(WeirPolicy *policy)
{
    if (!policy)
        return;
    g_ptr_array_unref(policy->rules);
    g_ptr_array_unref(policy->connect);
    g_ptr_array_unref(policy->listen);
    g_ptr_array_unref(policy->dropped_variables);
    g_ptr_array_unref(policy->kept_variables);
    g_hash_table_unref(policy->address_origins);
    g_ptr_array_unref(policy->ask_connect);
    g_ptr_array_unref(policy->ask_listen);
    g_ptr_array_unref(policy->call_rules);
    g_free(policy->call_definitions);
    g_free(policy->given.password);
    g_free(policy->given.pinentry);
    g_free(policy->given.definitions);
    g_free(policy->given.definitions_sha256);
    g_free(policy);
}

/* ".." stays, since what it means depends on links. An empty path stays, to be refused later. */
static char *make_absolute(const char *path)
{
    if (!path || !*path || g_path_is_absolute(path))
        return g_strdup(path ? path : "");

    g_autofree char *directory = g_get_current_dir();
    return g_build_filename(directory, path, NULL);
}

void policy_add_rule(WeirPolicy *policy, Rule rule, const char *path, const char *origin)
{
    rule.path = make_absolute(path);
    rule.origin = g_strdup(origin);
    g_ptr_array_add(policy->rules, g_memdup2(&rule, sizeof rule));
}

char *policy_spell_flag(const char *flag, const char *value)
{
    GString *spelled = g_string_append_c(g_string_new(flag), ' ');

    words_append_for_shell(spelled, value ? value : "");
    return g_string_free(spelled, false);
}

bool policy_is_pattern(const char *path)
{
    struct stat status;

    return strchr(path, '*') && lstat(path, &status) != 0;
}

bool policy_is_variable_pattern(const char *text)
{
    return !strpbrk(text, "$=, ");
}

#define TIGHTER(a, b) ((a) && (b) ? MIN(a, b) : MAX(a, b))

static void move_all(GPtrArray *to, GPtrArray *from)
{
    size_t count = 0;
    g_autofree void **items = g_ptr_array_steal(from, &count);

    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(to, items[i]);
}

static void move_text(char **to, char **from)
{
    if (!*from || !**from)
        return;
    g_free(*to);
    *to = g_steal_pointer(from);
}

static void absorb_calls(WeirPolicy *policy, WeirPolicy *other)
{
    static const int strictness[] = {[WEIR_CALL_ASK] = 1, [WEIR_CALL_DENY] = 2};

    move_all(policy->call_rules, other->call_rules);
    if (strictness[other->call_default.action] > strictness[policy->call_default.action])
        policy->call_default = other->call_default;
    if (other->call_string_length != PATH_MAX)
        policy->call_string_length = other->call_string_length;
    move_text(&policy->call_definitions, &other->call_definitions);
    move_text(&policy->given.definitions, &other->given.definitions);
    move_text(&policy->given.definitions_sha256, &other->given.definitions_sha256);
}

void policy_absorb(WeirPolicy *policy, WeirPolicy *other)
{
    GHashTableIter origins;
    void *address = NULL;

    g_hash_table_iter_init(&origins, other->address_origins);
    for (void *origin; g_hash_table_iter_next(&origins, &address, &origin);)
        g_hash_table_insert(policy->address_origins, address, g_strdup(origin));
    move_all(policy->rules, other->rules);
    move_all(policy->connect, other->connect);
    move_all(policy->listen, other->listen);
    move_all(policy->dropped_variables, other->dropped_variables);
    move_all(policy->kept_variables, other->kept_variables);
    move_all(policy->ask_connect, other->ask_connect);
    move_all(policy->ask_listen, other->ask_listen);
    move_text(&policy->given.password, &other->given.password);
    move_text(&policy->given.pinentry, &other->given.pinentry);
    absorb_calls(policy, other);
    policy->use_defaults &= other->use_defaults;
    policy->open_network |= other->open_network;
    policy->after_network = MAX(policy->after_network, other->after_network);
    policy->timeout = TIGHTER(policy->timeout, other->timeout);
    policy->memory = TIGHTER(policy->memory, other->memory);
    policy->processes = TIGHTER(policy->processes, other->processes);
}

static void add_spelled(WeirPolicy *policy, Rule rule, const char *flag, const char *path)
{
    g_autofree char *origin = policy_spell_flag(flag, path);

    policy_add_rule(policy, rule, path, origin);
}

void weir_policy_allow_reading(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, rule_of_read, "--read", path);
}

void weir_policy_allow_writing(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, rule_of_write, "--write", path);
}

void weir_policy_deny(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, rule_of_deny, "--deny", path);
}

void weir_policy_allow_all(WeirPolicy *policy)
{
    policy_add_rule(policy, rule_of_write, "/", "--allow-all");
    policy->open_network = true;
}

void weir_policy_add_scope(WeirPolicy *policy, const char *path, unsigned keep, unsigned grant)
{
    add_spelled(policy, (Rule){RULE_SCOPE, .keep = keep, .grant = grant}, "the scope", path);
}

void weir_policy_add_path(WeirPolicy *policy, const char *path, unsigned keep, unsigned grant)
{
    add_spelled(policy, (Rule){RULE_PATH, .keep = keep, .grant = grant}, "the rule for", path);
}

void weir_policy_protect(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, (Rule){RULE_PROTECTION, .keep = ~0U, .deny = WEIR_RIGHTS_WRITING},
                "weir's protection of", path);
}

void weir_policy_set_defaults(WeirPolicy *policy, bool use)
{
    policy->use_defaults = use;
}

static bool add_destination(GPtrArray *list, const char *address, WeirError **error)
{
    g_auto(AddressRule) rule = {0};

    if (!address_parse(address, &rule, error))
        return false;
    g_ptr_array_add(list, rule.socket && *rule.socket != '@' ? make_absolute(address)
                                                             : g_strdup(address));
    return true;
}

static bool add_port(GPtrArray *list, const char *port, WeirError **error)
{
    g_auto(AddressRule) rule = {0};

    if (!address_parse_listen(port, &rule, error))
        return false;
    g_ptr_array_add(list, g_strdup(port));
    return true;
}

bool weir_policy_allow_connect(WeirPolicy *policy, const char *address, WeirError **error)
{
    return add_destination(policy->connect, address, error);
}

bool weir_policy_allow_listen(WeirPolicy *policy, const char *port, WeirError **error)
{
    return add_port(policy->listen, port, error);
}

bool weir_policy_ask_connect(WeirPolicy *policy, const char *address, WeirError **error)
{
    return add_destination(policy->ask_connect, address, error);
}

bool weir_policy_ask_listen(WeirPolicy *policy, const char *port, WeirError **error)
{
    return add_port(policy->ask_listen, port, error);
}

void weir_policy_ask(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, rule_of_ask, "--ask", path);
}

void weir_policy_secret(WeirPolicy *policy, const char *path)
{
    add_spelled(policy, rule_of_secret, "--secret", path);
}

void weir_policy_set_secret_after_network(WeirPolicy *policy, WeirAfterNetwork choice)
{
    policy->after_network = MIN(choice, WEIR_AFTER_NETWORK_REFUSE);
}

bool policy_has_secrets(const WeirPolicy *policy)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        if (((const Rule *)policy->rules->pdata[i])->kind == RULE_SECRET)
            return true;
    }
    return false;
}

void weir_policy_limit_time(WeirPolicy *policy, double seconds)
{
    policy->timeout = seconds;
}

void weir_policy_limit_memory(WeirPolicy *policy, uint64_t bytes)
{
    policy->memory = bytes;
}

void weir_policy_limit_processes(WeirPolicy *policy, uint32_t at_once)
{
    policy->processes = at_once;
}

void weir_policy_drop_variable(WeirPolicy *policy, const char *pattern)
{
    g_ptr_array_add(policy->dropped_variables, g_strdup(pattern));
}

void weir_policy_keep_variable(WeirPolicy *policy, const char *pattern)
{
    g_ptr_array_add(policy->kept_variables, g_strdup(pattern));
}

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (g_pattern_match_simple(patterns[i], name))
            return true;
    }
    return false;
}

static bool is_listed(const char *name, const GPtrArray *patterns)
{
    return matches_any(name, (const char *const *)patterns->pdata, patterns->len);
}

char **policy_filter_environment(const WeirPolicy *policy, char **environment)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

    for (char **entry = environment; *entry; entry++) {
        g_autofree char *name = g_utf8_make_valid(*entry, (gssize)strcspn(*entry, "="));
        bool wanted = policy->kept_variables->len == 0 || is_listed(name, policy->kept_variables) ||
                      matches_any(name, basic_variables, G_N_ELEMENTS(basic_variables));
        if (wanted && !is_listed(name, policy->dropped_variables))
            g_strv_builder_add(kept, *entry);
    }
    return g_strv_builder_end(kept);
}

static GVariant *encode_strings(const GPtrArray *strings)
{
    return g_variant_new_bytestring_array((const char *const *)strings->pdata, strings->len);
}

static GVariant *encode_calls(const WeirPolicy *policy)
{
    g_auto(GVariantBuilder) rules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(uiayay)"));

    for (guint i = 0; i < policy->call_rules->len; i++) {
        const CallRule *rule = policy->call_rules->pdata[i];
        g_variant_builder_add(&rules, "(ui^ay^ay)", rule->action, rule->number, rule->pattern,
                              rule->origin);
    }
    return g_variant_new("(a(uiayay)ui^ayu)", &rules, policy->call_default.action,
                         policy->call_default.number, policy->call_definitions,
                         policy->call_string_length);
}

static void decode_calls(GVariant *encoded, WeirPolicy *policy)
{
    g_autoptr(GVariantIter) rules = NULL;
    CallRule rule;

    g_free(policy->call_definitions);
    g_variant_get(encoded, "(a(uiayay)ui^ayu)", &rules, &policy->call_default.action,
                  &policy->call_default.number, &policy->call_definitions,
                  &policy->call_string_length);
    while (g_variant_iter_next(rules, "(ui^ay^ay)", &rule.action, &rule.number, &rule.pattern,
                               &rule.origin))
        g_ptr_array_add(policy->call_rules, g_memdup2(&rule, sizeof rule));
}

GVariant *policy_encode(const WeirPolicy *policy)
{
    g_auto(GVariantBuilder) rules = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(uuuuayay)"));

    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        g_variant_builder_add(&rules, "(uuuu^ay^ay)", rule->kind, rule->keep, rule->grant,
                              rule->deny, rule->path, rule->origin);
    }
    return g_variant_new("(a(uuuuayay)@aay@aay@aay@aay@aay@aaybbudtuv)", &rules,
                         encode_strings(policy->connect), encode_strings(policy->listen),
                         encode_strings(policy->dropped_variables),
                         encode_strings(policy->kept_variables),
                         encode_strings(policy->ask_connect), encode_strings(policy->ask_listen),
                         policy->use_defaults, policy->open_network, policy->after_network,
                         policy->timeout, policy->memory, policy->processes, encode_calls(policy));
}

WeirPolicy *policy_decode(GVariant *encoded)
{
    WeirPolicy *policy = weir_policy_new();
    GPtrArray *lists[] = {policy->connect,        policy->listen,      policy->dropped_variables,
                          policy->kept_variables, policy->ask_connect, policy->ask_listen};
    g_autoptr(GVariant) calls = NULL;
    char **strings[G_N_ELEMENTS(lists)];
    g_autoptr(GVariantIter) rules = NULL;

    g_variant_get(encoded, "(a(uuuuayay)^aay^aay^aay^aay^aay^aaybbudtuv)", &rules, &strings[0],
                  &strings[1], &strings[2], &strings[3], &strings[4], &strings[5],
                  &policy->use_defaults, &policy->open_network, &policy->after_network,
                  &policy->timeout, &policy->memory, &policy->processes, &calls);
    decode_calls(calls, policy);
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (char **each = strings[i]; *each; each++)
            g_ptr_array_add(lists[i], *each);
        g_free(strings[i]);
    }

    Rule rule;
    while (g_variant_iter_next(rules, "(uuuu^ay^ay)", &rule.kind, &rule.keep, &rule.grant,
                               &rule.deny, &rule.path, &rule.origin))
        g_ptr_array_add(policy->rules, g_memdup2(&rule, sizeof rule));
    return policy;
}
