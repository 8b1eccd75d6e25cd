#include "policy/file.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "policy/address.h"
#include "policy/canonical.h"
#include "policy/quantity.h"
#include "policy/reader.h"
#include "report/error.h"
#include "report/json_file.h"

enum { MAX_FILE_MIB = 16, PASSWORD_DIGITS = 128 };

const RightName right_names[] = {
    {"all", WEIR_RIGHTS_ALL},
    {"read", WEIR_RIGHT_READ},
    {"list", WEIR_RIGHT_LIST},
    {"probe", WEIR_RIGHTS_PROBING},
    {"probe-existing", WEIR_RIGHT_PROBE_EXISTING},
    {"probe-absent", WEIR_RIGHT_PROBE_ABSENT},
    {"execute", WEIR_RIGHT_EXECUTE},
    {"write", WEIR_RIGHT_WRITE},
    {"mkdir", WEIR_RIGHT_MAKE_DIRECTORY},
    {"link", WEIR_RIGHT_MAKE_LINK},
    {"report", WEIR_RIGHT_REPORT},
    {NULL, 0},
};

/* The scope that is being read. */
typedef struct {
    Rule rule;
    unsigned asked;
} Scope;

static Scope *scope_of(const Reader *reader)
{
    return reader->section;
}

static bool add_rule(Reader *reader, const JsonNode *value, Rule rule, const char *key)
{
    g_autofree char *text = reader_take_expanded(reader, value, "a path");
    if (!text)
        return false;

    g_autofree char *path = reader_from_base(reader, text);
    if (strlen(path) >= PATH_MAX)
        return reader_fail(reader, value, "the path is longer than %d bytes", PATH_MAX - 1);
    if (strchr(text, '*') && policy_is_pattern(path))
        return reader_fail(reader, value, NO_PATTERNS);
    if ((*text == ' ' || g_str_has_suffix(text, " ")) && !g_file_test(path, G_FILE_TEST_EXISTS))
        return reader_fail(
            reader, value,
            "the path begins or ends with a space; if that is meant, write it as \"./ NAME /\"");

    g_autofree char *origin = reader_origin(reader, key, value);
    policy_add_rule(reader->policy, rule, path, origin);
    return true;
}

static bool read_readable(Reader *reader, const JsonNode *value)
{
    return add_rule(reader, value, rule_of_read, "read");
}

static bool read_writable(Reader *reader, const JsonNode *value)
{
    return add_rule(reader, value, rule_of_write, "write");
}

static bool read_denied(Reader *reader, const JsonNode *value)
{
    return add_rule(reader, value, rule_of_deny, "deny");
}

static void note_origin(Reader *reader, const GPtrArray *list, const char *key,
                        const JsonNode *value)
{
    g_hash_table_insert(reader->policy->address_origins, list->pdata[list->len - 1],
                        reader_origin(reader, key, value));
}

static bool add_destination(Reader *reader, const JsonNode *value, GPtrArray *list, const char *key)
{
    g_autofree char *text = reader_take_expanded(reader, value, "an address");
    g_autoptr(WeirError) error = NULL;
    g_auto(AddressRule) rule = {0};
    if (!text)
        return false;
    if (!address_parse(text, &rule, &error))
        return reader_fail(reader, value, "%s", error->message);

    bool is_path = rule.socket && *text != '@';
    g_ptr_array_add(list, is_path ? reader_from_base(reader, text) : g_strdup(text));
    note_origin(reader, list, key, value);
    return true;
}

static bool add_port(Reader *reader, const JsonNode *value, GPtrArray *list, const char *key)
{
    g_autofree char *text = value->type == json_type_int
                                ? g_strdup(json_tree_text(value))
                                : reader_take_expanded(reader, value, "a port");
    g_autoptr(WeirError) error = NULL;
    g_auto(AddressRule) rule = {0};
    if (!text)
        return false;
    if (!address_parse_listen(text, &rule, &error))
        return reader_fail(reader, value, "%s", error->message);
    g_ptr_array_add(list, g_strdup(text));
    note_origin(reader, list, key, value);
    return true;
}

static bool read_connect(Reader *reader, const JsonNode *value)
{
    return add_destination(reader, value, reader->policy->connect, "connect");
}

static bool read_listen(Reader *reader, const JsonNode *value)
{
    return add_port(reader, value, reader->policy->listen, "listen");
}

static bool read_asked(Reader *reader, const JsonNode *value)
{
    return add_rule(reader, value, rule_of_ask, "ask");
}

static bool read_secret(Reader *reader, const JsonNode *value)
{
    return add_rule(reader, value, rule_of_secret, "secret");
}

static bool read_after_network(Reader *reader, const JsonNode *value)
{
    int choice = reader_expect_text(reader, value, "close, ask or refuse")
                     ? reader_find_word(reader, value, "choice", after_network_names)
                     : -1;

    reader->policy->after_network = MAX(choice, 0);
    return choice >= 0;
}

static bool read_ask_connect(Reader *reader, const JsonNode *value)
{
    return add_destination(reader, value, reader->policy->ask_connect, "ask_connect");
}

static bool read_ask_listen(Reader *reader, const JsonNode *value)
{
    return add_port(reader, value, reader->policy->ask_listen, "ask_listen");
}

static bool read_password(Reader *reader, const JsonNode *value)
{
    reader->policy->given.password = g_ascii_strdown(json_tree_text(value), -1);
    return reader_expect_hex(reader, value, PASSWORD_DIGITS);
}

static bool read_pinentry(Reader *reader, const JsonNode *value)
{
    g_autofree char *text = reader_take_expanded(reader, value, "a program");

    if (text)
        reader->policy->given.pinentry =
            strchr(text, '/') ? reader_from_base(reader, text) : g_strdup(text);
    return text != NULL;
}

static bool read_allow_all(Reader *reader, const JsonNode *value)
{
    g_autofree char *origin = g_strdup_printf("%s:%zu: allow_all", reader->name, value->line);

    if (!reader_take_flag(reader, value, &reader->policy->open_network))
        return false;
    if (reader->policy->open_network)
        policy_add_rule(reader->policy, rule_of_write, "/", origin);
    return true;
}

static bool read_defaults(Reader *reader, const JsonNode *value)
{
    return reader_take_flag(reader, value, &reader->policy->use_defaults);
}

static bool read_timeout(Reader *reader, const JsonNode *value)
{
    double *seconds = &reader->policy->timeout;

    return (quantity_parse_seconds(json_tree_text(value), seconds) && *seconds >= 0 &&
            *seconds <= MOST_LIMIT_SECONDS) ||
           reader_fail(reader, value, "expected " SECONDS_FORM " from 0 to %d", MOST_LIMIT_SECONDS);
}

static bool read_memory(Reader *reader, const JsonNode *value)
{
    return quantity_parse_size(json_tree_text(value), &reader->policy->memory) ||
           reader_fail(reader, value, "expected " SIZE_FORM);
}

static bool read_processes(Reader *reader, const JsonNode *value)
{
    return quantity_parse_count(json_tree_text(value), &reader->policy->processes) ||
           reader_fail(reader, value, "expected " COUNT_FORM);
}

static bool read_limits(Reader *reader, const JsonNode *value)
{
    static const Key keys[] = {
        {"timeout", read_timeout, false},
        {"memory", read_memory, false},
        {"processes", read_processes, false},
        {0},
    };

    return reader_take_object(reader, value, keys);
}

static bool add_pattern(Reader *reader, const JsonNode *value, GPtrArray *patterns)
{
    const char *pattern = json_tree_text(value);

    if (!reader_expect_text(reader, value, "a variable's name"))
        return false;
    if (!policy_is_variable_pattern(pattern))
        return reader_fail(reader, value, "expected " VARIABLE_FORM);
    g_ptr_array_add(patterns, g_strdup(pattern));
    return true;
}

static bool read_dropped(Reader *reader, const JsonNode *value)
{
    return add_pattern(reader, value, reader->policy->dropped_variables);
}

static bool read_kept(Reader *reader, const JsonNode *value)
{
    return add_pattern(reader, value, reader->policy->kept_variables);
}

static bool read_environment(Reader *reader, const JsonNode *value)
{
    static const Key keys[] = {{"drop", read_dropped, true}, {"keep", read_kept, true}, {0}};

    return reader_take_object(reader, value, keys);
}

static bool take_right(Reader *reader, const JsonNode *value, unsigned *rights)
{
    const char *names[G_N_ELEMENTS(right_names)];

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        names[i] = right_names[i].name;

    int index = reader_expect_text(reader, value, "a right")
                    ? reader_find_word(reader, value, "right", names)
                    : -1;
    *rights |= index < 0 ? 0 : right_names[index].rights;
    return index >= 0;
}

static bool read_inherited(Reader *reader, const JsonNode *value)
{
    bool is_list = value->type == json_type_array;
    unsigned mask = 0;

    for (guint i = 0; i < (is_list ? value->items->len : 1); i++) {
        if (!take_right(reader, is_list ? value->items->pdata[i] : value, &mask))
            return false;
    }
    scope_of(reader)->rule.keep &= mask;
    return true;
}

static bool read_allowed_right(Reader *reader, const JsonNode *value)
{
    return take_right(reader, value, &scope_of(reader)->rule.grant);
}

static bool read_denied_right(Reader *reader, const JsonNode *value)
{
    return take_right(reader, value, &scope_of(reader)->rule.deny);
}

static bool read_reported(Reader *reader, const JsonNode *value)
{
    gboolean reported = false;

    if (!reader_take_flag(reader, value, &reported))
        return false;
    if (reported)
        scope_of(reader)->rule.grant |= WEIR_RIGHT_REPORT;
    else
        scope_of(reader)->rule.keep &= ~WEIR_RIGHT_REPORT;
    return true;
}

static bool read_only_this_path(Reader *reader, const JsonNode *value)
{
    gboolean only = false;
    bool valid = reader_take_flag(reader, value, &only);

    scope_of(reader)->rule.kind = only ? RULE_PATH : RULE_SCOPE;
    return valid;
}

static bool read_asked_right(Reader *reader, const JsonNode *value)
{
    unsigned rights = 0;

    if (!take_right(reader, value, &rights))
        return false;
    scope_of(reader)->asked |= rights & rule_of_ask.grant;
    return rights & rule_of_ask.grant ||
           reader_fail(reader, value, "weir does not ask about probing or reporting");
}

static bool read_scope_path(Reader *reader, const JsonNode *value)
{
    return reader_expect_text(reader, value, "a path");
}

static bool read_scope(Reader *outer, const JsonNode *value)
{
    static const Key keys[] = {
        {"path", read_scope_path, false},
        {"inherit", read_inherited, false},
        {"allow", read_allowed_right, true},
        {"deny", read_denied_right, true},
        {"ask", read_asked_right, true},
        {"report", read_reported, false},
        {"only_this_path", read_only_this_path, false},
        {0},
    };
    Scope scope = {.rule = {RULE_SCOPE, .keep = ~0U}};
    Reader reader = *outer;

    reader.section = &scope;
    if (!reader_take_object(&reader, value, keys))
        return false;

    const JsonNode *path = reader_find_member(value, "path");
    if (!path)
        return reader_fail(&reader, value, "a scope needs a \"path\"");
    if (!scope.asked)
        return add_rule(&reader, path, scope.rule, "scope");
    if (scope.rule.kind == RULE_PATH)
        return reader_fail(&reader, value, "\"ask\" cannot go with \"only_this_path\"");

    bool only_asks = scope.rule.keep == ~0U && !scope.rule.grant && !scope.rule.deny;
    return (only_asks || add_rule(&reader, path, scope.rule, "scope")) &&
           add_rule(&reader, path, (Rule){RULE_ASK, .keep = ~0U, .grant = scope.asked}, "scope");
}

static bool read_format(Reader *reader, const JsonNode *value)
{
    uint32_t format = 0;

    if (!quantity_parse_count(json_tree_text(value), &format) || format == 0)
        return reader_fail(reader, value, "expected the number of the format, which is %d",
                           POLICY_FORMAT);
    return format <= POLICY_FORMAT ||
           reader_fail(reader, value, "format %u is newer than this weir reads (%d); upgrade weir",
                       format, POLICY_FORMAT);
}

static bool read_schema(Reader *reader, const JsonNode *value)
{
    return reader_expect(reader, value, json_type_string, "a string");
}

static bool read_policy(Reader *reader, const JsonNode *root)
{
    static const Key keys[] = {
        {"format", read_format, false},
        {"read", read_readable, true},
        {"write", read_writable, true},
        {"deny", read_denied, true},
        {"connect", read_connect, true},
        {"listen", read_listen, true},
        {"ask", read_asked, true},
        {"ask_connect", read_ask_connect, true},
        {"ask_listen", read_ask_listen, true},
        {"secret", read_secret, true},
        {"secret_after_network", read_after_network, false},
        {"password", read_password, false},
        {"pinentry", read_pinentry, false},
        {"calls", read_calls, false},
        {"allow_all", read_allow_all, false},
        {"defaults", read_defaults, false},
        {"limits", read_limits, false},
        {"environment", read_environment, false},
        {"scopes", read_scope, true},
        {"$schema", read_schema, false},
        {0},
    };

    /* A newer format explains any other fault, so it goes first. */
    for (guint i = 0; i < root->items->len; i++) {
        const JsonNode *value = root->items->pdata[i];
        if (reader_is_word(value->key, "format") && !read_format(reader, value))
            return false;
    }
    return reader_take_object(reader, root, keys);
}

/* A pipe, or a name for a descriptor, is in no folder that its author could mean. */
static bool is_stream(const char *path)
{
    struct stat status;

    return (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) ||
           g_str_equal(path, "/dev/stdin") || g_str_has_prefix(path, "/dev/fd/") ||
           g_str_has_prefix(path, "/proc/self/fd/");
}

char *policy_file_base(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return canonical_path(is_stream(path) ? "." : folder, NULL);
}

static bool differ(const char *one, const char *other)
{
    return one && other && *one && *other && !g_str_equal(one, other);
}

/* Letting either file win would weaken the other. */
static bool check_agreement(Reader *reader, const JsonNode *root, const WeirPolicy *earlier)
{
    if (differ(earlier->given.password, reader->policy->given.password))
        return reader_fail(reader, reader_find_member(root, "password"),
                           "an earlier policy has another password");
    if (differ(earlier->call_definitions, reader->policy->call_definitions))
        return reader_fail(reader, reader_find_member(root, "calls"),
                           "an earlier policy has other definitions");
    return true;
}

static void protect_file(WeirPolicy *policy, const char *path)
{
    g_autofree char *file = is_stream(path) ? canonical_path(path, NULL) : g_strdup(path);
    g_autofree char *signature = g_strconcat(file, ".sig", NULL);

    if (!g_file_test(file, G_FILE_TEST_IS_REGULAR))
        return;
    weir_policy_protect(policy, file);
    weir_policy_protect(policy, signature);
}

static bool load_text(WeirPolicy *policy, const char *path, const char *text, WeirError **error)
{
    g_autoptr(JsonNode) root = json_tree_parse(path, text, error);
    if (!root)
        return false;

    g_autoptr(WeirPolicy) loaded = weir_policy_new();
    g_autofree char *name = weir_printable(path);
    g_autofree char *base = policy_file_base(path);
    Reader reader = {{.path = path, .text = text, .error = error}, name, base, .policy = loaded};
    if (!read_policy(&reader, root) || !check_agreement(&reader, root, policy))
        return false;
    protect_file(loaded, path);
    policy_absorb(policy, loaded);
    return true;
}

bool policy_load_bytes(WeirPolicy *policy, const char *path, GBytes *bytes, WeirError **error)
{
    g_autofree char *text = json_file_text(path, "policy", bytes, error);

    return text && load_text(policy, path, text, error);
}

bool weir_policy_load(WeirPolicy *policy, const char *path, WeirError **error)
{
    g_autofree char *text = json_file_read(path, "policy", MAX_FILE_MIB, error);

    return text && load_text(policy, path, text, error);
}
