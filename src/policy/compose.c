#include "policy/compose.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

#include "policy/canonical.h"
#include "policy/expand.h"
#include "policy/file.h"
#include "policy/quantity.h"
#include "report/footprint.h"
#include "report/forms.h"

typedef struct {
    const WeirPolicy *policy;
    const Composition *how;
    char *home; /* or NULL */
    GString *out;
    bool in_list;
    const char *last_remark;
} Composer;

static bool holds_home(const Composer *composer, const char *folder)
{
    return !folder[1] || (composer->home && canonical_is_within(composer->home, folder));
}

static char *relative_to_base(const Composer *composer, const char *path)
{
    g_autofree char *folder = g_strdup(composer->how->base);
    GString *route = g_string_new(NULL);

    for (; !canonical_is_within(path, folder); *strrchr(folder, '/') = '\0')
        g_string_append(route, route->len ? "/.." : "..");
    if (!route->len || !g_str_equal(path, folder))
        g_string_append_printf(route, "%s%s", route->len ? "/" : "", path_relative(path, folder));
    return g_string_free(route, false);
}

/* The last name stays, since a rule on a link says more than one on its target. */
static char *resolve_folders(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *resolved = canonical_path(folder, NULL);

    return g_canonicalize_filename(*path_last_name(path) ? path_last_name(path) : ".", resolved);
}

/* So that the file still holds when the project moves, or in another user's home. */
static char *spell_path(const Composer *composer, const char *given)
{
    const char *base = composer->how->base;
    const char *cwd = composer->how->cwd;
    const char *project = canonical_is_within(base, cwd) && !holds_home(composer, cwd) ? cwd : base;
    g_autofree char *path = composer->how->is_resolved ? g_strdup(given) : resolve_folders(given);

    if (canonical_is_within(path, project) && !holds_home(composer, project)) {
        g_autofree char *relative = relative_to_base(composer, path);
        return expand_escape(relative);
    }
    if (!composer->home || !composer->home[1] || !canonical_is_within(path, composer->home))
        return expand_escape(path);

    g_autofree char *below = expand_escape(path + strlen(composer->home));
    return g_strconcat("~", below, NULL);
}

static void append_path(Composer *composer, const char *path)
{
    g_autofree char *spelled = spell_path(composer, path);

    json_append_string(composer->out, spelled);
}

static void start_member(Composer *composer, const char *key)
{
    g_string_append_printf(composer->out, ",\n  \"%s\": ", key);
}

static void start_entry(Composer *composer, const char *key, const char *remark)
{
    if (!composer->in_list)
        start_member(composer, key);
    g_string_append(composer->out, composer->in_list ? ",\n    " : "[\n    ");
    if (remark && g_strcmp0(remark, composer->last_remark) != 0)
        g_string_append_printf(composer->out, "// %s\n    ", remark);
    composer->in_list = true;
    composer->last_remark = remark;
}

static void end_list(Composer *composer)
{
    g_string_append(composer->out, composer->in_list ? "\n  ]" : "");
    composer->in_list = false;
    composer->last_remark = NULL;
}

static bool says_the_same(const Rule *a, const Rule *b)
{
    return a->kind == b->kind && a->keep == b->keep && a->grant == b->grant && a->deny == b->deny;
}

/* NULL if the rule is not written. */
static const char *key_of(const WeirPolicy *policy, const Rule *rule)
{
    if (rule->kind == RULE_PROTECTION)
        return NULL;
    if (says_the_same(rule, &rule_of_write))
        return policy->open_network && g_str_equal(rule->path, "/") ? NULL : "write";
    if (says_the_same(rule, &rule_of_read))
        return "read";
    if (rule->kind == RULE_SECRET)
        return "secret";
    if (says_the_same(rule, &rule_of_ask))
        return "ask";
    return says_the_same(rule, &rule_of_deny) ? "deny" : "scopes";
}

static void append_rights(GString *out, const char *key, unsigned rights)
{
    const char *separator = "";

    g_string_append_printf(out, ", \"%s\": [", key);
    for (const RightName *each = right_names; each->name; each++) {
        if ((rights & each->rights) != each->rights)
            continue;
        g_string_append_printf(out, "%s\"%s\"", separator, each->name);
        separator = ", ";
        rights &= ~each->rights;
    }
    g_string_append_c(out, ']');
}

static void append_scope(Composer *composer, const Rule *rule)
{
    GString *out = composer->out;

    g_string_append(out, "{\"path\": ");
    append_path(composer, rule->path);
    if (rule->keep != ~0U)
        append_rights(out, "inherit", rule->keep);
    if (rule->grant)
        append_rights(out, rule->kind == RULE_ASK ? "ask" : "allow", rule->grant);
    if (rule->deny)
        append_rights(out, "deny", rule->deny);
    g_string_append(out, rule->kind == RULE_PATH ? ", \"only_this_path\": true}" : "}");
}

static void append_rules(Composer *composer, const char *key)
{
    const GPtrArray *rules = composer->policy->rules;

    for (guint i = 0; i < rules->len; i++) {
        const Rule *rule = rules->pdata[i];
        if (g_strcmp0(key_of(composer->policy, rule), key) != 0)
            continue;
        start_entry(composer, key, i >= composer->how->first_remarked ? rule->origin : NULL);
        if (g_str_equal(key, "scopes"))
            append_scope(composer, rule);
        else
            append_path(composer, rule->path);
    }
    end_list(composer);
}

static char *spell_address(const Composer *composer, const char *address)
{
    /* An agent's socket has a new name in each session. */
    if (g_strcmp0(address, g_getenv("SSH_AUTH_SOCK")) == 0)
        return g_strdup("$SSH_AUTH_SOCK");
    if (*address != '/')
        return expand_escape(address);

    g_autofree char *path = spell_path(composer, address);
    bool is_plainly_path = strchr("/~", *path) || g_str_has_prefix(path, "./");
    return g_strconcat(is_plainly_path ? "" : "./", path, NULL);
}

static void append_addresses(Composer *composer, const char *key, const GPtrArray *addresses)
{
    for (guint i = 0; i < addresses->len; i++) {
        g_autofree char *spelled = spell_address(composer, addresses->pdata[i]);
        start_entry(composer, key, NULL);
        json_append_string(composer->out, spelled);
    }
    end_list(composer);
}

static void append_patterns(GString *out, const char *lead, const GPtrArray *patterns)
{
    g_string_append(out, lead);
    for (guint i = 0; i < patterns->len; i++) {
        g_string_append(out, i ? ", " : "");
        json_append_string(out, patterns->pdata[i]);
    }
}

static void append_environment(Composer *composer)
{
    const WeirPolicy *policy = composer->policy;

    if (!policy->dropped_variables->len && !policy->kept_variables->len)
        return;
    start_member(composer, "environment");
    append_patterns(composer->out, "{\"drop\": [", policy->dropped_variables);
    append_patterns(composer->out, "], \"keep\": [", policy->kept_variables);
    g_string_append(composer->out, "]}");
}

static void append_limits(Composer *composer)
{
    const WeirPolicy *policy = composer->policy;
    g_autoptr(GString) limits = g_string_new(NULL);
    g_autofree char *size = quantity_spell_size(policy->memory);
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];

    g_ascii_formatd(seconds, sizeof seconds, "%.12g", policy->timeout);
    if (policy->timeout > 0)
        g_string_append_printf(limits, ", \"timeout\": %s", seconds);
    if (policy->memory)
        g_string_append_printf(limits, ", \"memory\": \"%s\"", size);
    if (policy->processes)
        g_string_append_printf(limits, ", \"processes\": %u", policy->processes);
    if (!limits->len)
        return;
    start_member(composer, "limits");
    g_string_append_printf(composer->out, "{%s}", limits->str + strlen(", "));
}

static void append_asking(Composer *composer)
{
    const WeirPolicy *policy = composer->policy;

    if (policy->after_network != WEIR_AFTER_NETWORK_CLOSE) {
        start_member(composer, "secret_after_network");
        json_append_string(composer->out, after_network_names[policy->after_network]);
    }
    if (policy->given.password) {
        start_member(composer, "password");
        json_append_string(composer->out, policy->given.password);
    }
    if (policy->given.pinentry) {
        g_autofree char *program = expand_escape(policy->given.pinentry);
        start_member(composer, "pinentry");
        json_append_string(composer->out, program);
    }
}

static void append_verdict(GString *out, const char *key, const CallRule *rule)
{
    const char *name = strerrorname_np(rule->number);

    g_string_append_printf(out, "\"%s\": \"%s\"", key, call_action_names[rule->action]);
    if (!name)
        g_string_append_printf(out, ", \"errno\": %d", rule->number);
    else if (rule->number != EPERM)
        g_string_append_printf(out, ", \"errno\": \"%s\"", name);
}

static void append_groups(GString *out, const GPtrArray *rules)
{
    const CallRule *last = NULL;

    for (guint i = 0; i < rules->len; last = rules->pdata[i++]) {
        const CallRule *rule = rules->pdata[i];
        if (last && last->action == rule->action && last->number == rule->number) {
            g_string_append(out, ", ");
        } else {
            g_string_append(out, last ? "]},\n      {" : ",\n    \"groups\": [\n      {");
            append_verdict(out, "action", rule);
            g_string_append(out, ", \"patterns\": [");
        }
        json_append_string(out, rule->pattern);
    }
    g_string_append(out, last ? "]}\n    ]" : "");
}

static void append_calls(Composer *composer)
{
    const WeirPolicy *policy = composer->policy;
    GString *out = composer->out;

    if (!policy->call_rules->len && policy->call_default.action == WEIR_CALL_ALLOW)
        return;
    start_member(composer, "calls");
    g_string_append(out, "{\n    ");
    append_verdict(out, "default", &policy->call_default);
    if (policy->given.definitions) {
        g_string_append(out, ",\n    \"definitions\": ");
        append_path(composer, policy->given.definitions);
    }
    if (policy->given.definitions_sha256)
        g_string_append_printf(out, ",\n    \"definitions_sha256\": \"%s\"",
                               policy->given.definitions_sha256);
    if (policy->call_string_length != PATH_MAX)
        g_string_append_printf(out, ",\n    \"string_length\": %u", policy->call_string_length);
    append_groups(out, policy->call_rules);
    g_string_append(out, "\n  }");
}

static char *find_home(void)
{
    const char *named = g_getenv("HOME");

    return named && *named == '/' ? canonical_path(named, NULL) : NULL;
}

char *compose_scope(const Rule *rule, const Composition *composition)
{
    g_autofree char *home = find_home();
    Composer composer = {NULL, composition, home, .out = g_string_new(NULL)};

    append_scope(&composer, rule);
    return g_string_free(composer.out, false);
}

char *compose_address(const char *address, const Composition *composition)
{
    g_autofree char *home = find_home();
    Composer composer = {NULL, composition, home, .out = g_string_new(NULL)};
    g_autofree char *spelled = spell_address(&composer, address);

    json_append_string(composer.out, spelled);
    return g_string_free(composer.out, false);
}

char *compose_policy(const WeirPolicy *policy, const Composition *composition)
{
    static const char *const rule_keys[] = {"read", "write", "deny", "ask", "secret", "scopes"};
    g_autofree char *home = find_home();
    g_auto(GStrv) preamble = g_strsplit(composition->preamble, "\n", -1);
    Composer composer = {policy, composition, home, .out = g_string_new(NULL)};

    for (char **line = preamble; *line; line++)
        g_string_append_printf(composer.out, "// %s\n", *line);
    g_string_append_printf(composer.out, "{\n  \"format\": %d", POLICY_FORMAT);
    if (!policy->use_defaults)
        g_string_append(composer.out, ",\n  \"defaults\": false");
    if (policy->open_network)
        g_string_append(composer.out, ",\n  \"allow_all\": true");
    for (size_t i = 0; i < G_N_ELEMENTS(rule_keys); i++)
        append_rules(&composer, rule_keys[i]);
    append_addresses(&composer, "connect", policy->connect);
    append_addresses(&composer, "listen", policy->listen);
    append_addresses(&composer, "ask_connect", policy->ask_connect);
    append_addresses(&composer, "ask_listen", policy->ask_listen);
    append_asking(&composer);
    append_calls(&composer);
    append_limits(&composer);
    append_environment(&composer);
    return g_string_free(g_string_append(composer.out, "\n}\n"), false);
}
