#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/policy_options.h"
#include "policy/address.h"
#include "policy/canonical.h"
#include "policy/file.h"
#include "policy/rights.h"
#include "report/error.h"

static const Usage usage = {
    .name = "policy explain",
    .operands = "[POLICY.json] PATH|HOST:PORT...",
    .summary = "Show what 'weir run' would allow at a path or an address, if it were started\n"
               "here with these flags, and the rule that decides each right.",
    .examples = "Examples:\n"
                "  weir policy explain --write . --deny .env .env src/main.c\n"
                "  weir policy explain weir.json ~/.ssh 127.0.0.1:5432\n",
};

/* The rights as they are, and as they would be if the user always said yes. */
typedef struct {
    const Scopes *plain;
    const Scopes *granted;
} Views;

static void print_verdict(const char *right, const char *verdict, const char *reason)
{
    printf("  %-14s  %-7s  %s\n", right, verdict, reason);
}

static void explain_right(const Views *views, const char *path, const char *name, unsigned right)
{
    bool allowed = scopes_look_up(views->plain, path).own & right;
    bool asked = !allowed && scopes_look_up(views->granted, path).own & right;
    g_autofree char *reason = rights_reason(asked ? views->granted : views->plain, path, right);

    if (asked)
        print_verdict(name, "asked", reason);
    else if (right == WEIR_RIGHT_REPORT)
        print_verdict(name, allowed ? "yes" : "no", reason);
    else
        print_verdict(name, allowed ? "allowed" : "refused", reason);
}

static void explain_rights(const Views *views, const char *path)
{
    const Scopes *scopes = views->plain;
    unsigned own = scopes_look_up(scopes, path).own;
    bool probes_alike = scopes_explain(scopes, path, WEIR_RIGHT_PROBE_EXISTING) ==
                            scopes_explain(scopes, path, WEIR_RIGHT_PROBE_ABSENT) &&
                        !(own & WEIR_RIGHT_PROBE_EXISTING) == !(own & WEIR_RIGHT_PROBE_ABSENT);

    for (const RightName *each = right_names; each->name; each++) {
        unsigned right = each->rights;
        bool is_both_probes = right == WEIR_RIGHTS_PROBING;
        if (right == WEIR_RIGHTS_ALL ||
            (right & WEIR_RIGHTS_PROBING && is_both_probes != probes_alike))
            continue;
        if (right == WEIR_RIGHT_WRITE && own & RIGHT_WRITE_CONTENT)
            right = RIGHT_WRITE_CONTENT;
        explain_right(views, path, each->name, right);
    }
}

static bool is_loopback(const struct in6_addr *host)
{
    struct in6_addr ipv4 = address_from_ipv4((struct in_addr){htonl(INADDR_LOOPBACK)});

    return IN6_IS_ADDR_LOOPBACK(host) || IN6_ARE_ADDR_EQUAL(host, &ipv4);
}

/* Names are compared as they are written: only a run resolves them. */
static bool covers(const AddressRule *rule, const AddressRule *asked)
{
    if (rule->socket || asked->socket) {
        if (!rule->socket || !asked->socket || *rule->socket == '@' || *asked->socket == '@')
            return g_strcmp0(rule->socket, asked->socket) == 0;
        g_autofree char *folder = canonical_path(rule->socket, NULL);
        return canonical_is_within(asked->socket, folder);
    }
    if (asked->first_port < rule->first_port || asked->last_port > rule->last_port)
        return false;
    if (rule->name && asked->name)
        return g_ascii_strcasecmp(rule->name, asked->name) == 0;
    if (rule->name)
        return g_str_equal(rule->name, "localhost") && is_loopback(&asked->network);

    Endpoint endpoint = {asked->network, asked->first_port};
    if (g_strcmp0(asked->name, "localhost") == 0)
        address_parse_host("127.0.0.1", &endpoint.host);
    else if (asked->name || asked->prefix_bits < rule->prefix_bits)
        return rule->prefix_bits == 0;
    return address_matches(rule, &endpoint);
}

/* The origin of the first entry that covers the address, or NULL. */
static char *find_cover(const WeirPolicy *policy, const GPtrArray *entries, const char *flag,
                        const AddressRule *asked, bool *may_resolve)
{
    bool listens = entries == policy->listen || entries == policy->ask_listen;

    for (guint i = 0; i < entries->len; i++) {
        g_auto(AddressRule) rule = {0};
        (listens ? address_parse_listen : address_parse)(entries->pdata[i], &rule, NULL);
        *may_resolve |= (!listens && asked->name) || (rule.name && !asked->socket);
        if (!covers(&rule, asked))
            continue;
        const char *origin = g_hash_table_lookup(policy->address_origins, entries->pdata[i]);
        return origin ? g_strdup(origin) : policy_spell_flag(flag, entries->pdata[i]);
    }
    return NULL;
}

static void explain_use(const WeirPolicy *policy, const GPtrArray *entries,
                        const AddressRule *asked)
{
    bool listens = entries == policy->listen;
    const char *use = listens ? "listen" : "connect";
    bool may_resolve = false;
    g_autofree char *allowing =
        find_cover(policy, entries, listens ? "--listen" : "--connect", asked, &may_resolve);
    g_autofree char *asking =
        find_cover(policy, listens ? policy->ask_listen : policy->ask_connect,
                   listens ? "--ask-listen" : "--ask-connect", asked, &may_resolve);

    if (allowing || policy->open_network)
        print_verdict(use, "allowed", allowing ? allowing : "--allow-all");
    else if (asking)
        print_verdict(use, "asked", asking);
    else
        print_verdict(use, "refused",
                      may_resolve ? "no rule allows it, unless a name resolves so in the run"
                                  : "no rule allows it");
}

static void explain_secret(const WeirPolicy *policy, const char *path)
{
    g_autoptr(Scopes) secrets = rights_of_secrets(policy, NULL);
    const Rule *rule = scopes_explain(secrets, path, WEIR_RIGHT_READ);

    if (rule)
        print_verdict("secret", "yes", rule->origin);
}

static void explain_path(const WeirPolicy *policy, const Views *views, const char *given)
{
    g_autofree char *path = canonical_path(given, NULL);
    g_autofree char *shown = weir_printable(path);
    struct stat status;

    puts(shown);
    explain_rights(views, path);
    explain_secret(policy, path);
    if (stat(path, &status) == 0 && S_ISSOCK(status.st_mode))
        explain_use(policy, policy->connect, &(AddressRule){.socket = path});
}

static bool looks_like_address(const char *text)
{
    const char *colon = strrchr(text, ':');
    const char *slash = strchr(text, '/');
    /* The only slash of an address is that of a range, or of a URL. */
    bool has_folders = slash && !g_ascii_isdigit(slash[1]) && !strstr(text, "://");

    return *text != '/' && *text != '.' && (*text == '@' || (colon && !has_folders)) &&
           !g_file_test(text, G_FILE_TEST_EXISTS);
}

static bool explain_address(const WeirPolicy *policy, const char *text)
{
    g_autoptr(WeirError) error = NULL;
    g_auto(AddressRule) asked = {0};
    g_autofree char *shown = weir_printable(text);

    if (!address_parse(text, &asked, &error)) {
        cli_say("%s (for a path, begin with ./)", error->message);
        return false;
    }
    puts(shown);
    explain_use(policy, policy->connect, &asked);
    if (!asked.socket)
        explain_use(policy, policy->listen, &asked);
    return true;
}

static bool names_policy_file(const char *word)
{
    g_autofree char *lower = g_ascii_strdown(word, -1);

    return g_str_has_suffix(lower, ".json") || g_str_has_suffix(lower, ".jsonc");
}

int command_explain(char **argv)
{
    g_autoptr(PolicyOptions) rules = policy_options_new();
    char **subjects =
        cli_parse(&usage, (const GOptionEntry *[]){policy_options_table(rules), NULL}, argv);
    if (!subjects)
        return STATUS_WEIR_FAILED;
    if (!*subjects || g_strv_contains((const char *const *)subjects, ""))
        return cli_misuse(&usage, "expected a path or an address to explain");
    if (subjects[1] && !*policy_options_files(rules) && names_policy_file(*subjects))
        policy_options_add_file(rules, *subjects++);

    g_autoptr(WeirPolicy) policy = policy_options_build(rules, &usage);
    if (!policy)
        return STATUS_WEIR_FAILED;

    g_auto(GStrv) given = g_get_environ();
    g_auto(GStrv) environment = policy_filter_environment(policy, given);
    g_autoptr(Scopes) scopes = rights_compile(policy, &(Surroundings){.environment = environment});
    g_autoptr(Scopes) granted =
        rights_compile(policy, &(Surroundings){.environment = environment, .asks_allowed = true});
    scopes_seal(scopes);
    scopes_seal(granted);
    for (; *subjects; subjects++) {
        if (!looks_like_address(*subjects))
            explain_path(policy, &(Views){scopes, granted}, *subjects);
        else if (!explain_address(policy, *subjects))
            return STATUS_WEIR_FAILED;
    }
    return EXIT_SUCCESS;
}
