#include "policy/file.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "policy/address.h"
#include "policy/canonical.h"
#include "policy/expand.h"
#include "policy/json_tree.h"
#include "policy/nearest.h"
#include "policy/quantity.h"
#include "report/error.h"
#include "report/json_file.h"

enum { MAX_FILE_MIB = 16, MOST_KEYS = 16, SHOWN_BYTES = 60 };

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

typedef struct {
    JsonScan place;
    const char *name; /* printable */
    const char *base;
    WeirPolicy *policy;
    /* Of the scope that is being read. */
    Rule scope;
    const JsonNode *scope_path;
} Reader;

/* Each gives false after setting the error. */
typedef bool ValueReader(Reader *reader, const JsonNode *value);

typedef struct {
    const char *name;
    ValueReader *read;
    bool is_list; /* read takes each entry, or a lone value */
} Key;

G_GNUC_PRINTF(3, 4)
static bool fail(Reader *reader, const JsonNode *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    reader->place.at = node->at;
    return scan_fail(&reader->place, what);
}

static char *show(const JsonNode *node)
{
    g_autofree char *start = g_strndup(json_tree_text(node), SHOWN_BYTES);

    return weir_printable(start);
}

static bool expect(Reader *reader, const JsonNode *node, json_type type, const char *what)
{
    static const char *const found[] = {
        [json_type_null] = "null",        [json_type_boolean] = "true or false",
        [json_type_double] = "a number",  [json_type_int] = "a number",
        [json_type_object] = "an object", [json_type_array] = "a list",
        [json_type_string] = "a string",
    };

    return node->type == type ||
           fail(reader, node, "expected %s, found %s", what, found[node->type]);
}

static bool is_word(const JsonNode *node, const char *word)
{
    g_autofree char *typed = g_strdelimit(g_strdup(json_tree_text(node)), "-", '_');
    g_autofree char *known = g_strdelimit(g_strdup(word), "-", '_');

    return g_ascii_strcasecmp(g_strstrip(typed), known) == 0;
}

/* Its index in words, or -1. */
static int find_word(Reader *reader, const JsonNode *node, const char *what,
                     const char *const *words)
{
    for (int i = 0; words[i]; i++) {
        if (is_word(node, words[i]))
            return i;
    }

    bool is_close = false;
    const char *nearest = nearest_word(json_tree_text(node), words, &is_close);
    g_autofree char *typed = show(node);
    g_autofree char *all = g_strjoinv(", ", (char **)words);
    if (is_close)
        fail(reader, node, "unknown %s \"%s\"; did you mean \"%s\"?", what, typed, nearest);
    else
        fail(reader, node, "unknown %s \"%s\"; the nearest is \"%s\", of: %s", what, typed, nearest,
             all);
    return -1;
}

static bool read_member(Reader *reader, const JsonNode *value, const Key *key)
{
    if (!key->is_list || value->type != json_type_array)
        return key->read(reader, value);
    for (guint i = 0; i < value->items->len; i++) {
        if (!key->read(reader, value->items->pdata[i]))
            return false;
    }
    return true;
}

static bool read_object(Reader *reader, const JsonNode *object, const Key *keys)
{
    const char *names[MOST_KEYS] = {0};
    size_t seen_on_line[MOST_KEYS] = {0};

    if (!expect(reader, object, json_type_object, "an object"))
        return false;
    for (size_t i = 0; keys[i].name; i++)
        names[i] = keys[i].name;
    for (guint i = 0; i < object->items->len; i++) {
        const JsonNode *value = object->items->pdata[i];
        int index = find_word(reader, value->key, "key", names);
        if (index < 0)
            return false;
        if (seen_on_line[index])
            return fail(reader, value->key,
                        "the key \"%s\" appears twice; the first is on line %zu", names[index],
                        seen_on_line[index]);
        seen_on_line[index] = value->key->line;
        if (!read_member(reader, value, &keys[index]))
            return false;
    }
    return true;
}

static bool take_flag(Reader *reader, const JsonNode *value, gboolean *flag)
{
    *flag = json_object_get_boolean(value->scalar);
    return expect(reader, value, json_type_boolean, "true or false");
}

static bool expect_text(Reader *reader, const JsonNode *value, const char *what)
{
    return expect(reader, value, json_type_string, what) &&
           (*json_tree_text(value) || fail(reader, value, "expected %s, found \"\"", what));
}

static char *take_expanded(Reader *reader, const JsonNode *value, const char *what)
{
    if (!expect_text(reader, value, what))
        return NULL;

    g_autofree char *problem = NULL;
    char *text = expand_text(json_tree_text(value), &problem);
    if (!text)
        fail(reader, value, "%s", problem);
    return text;
}

static char *from_base(const Reader *reader, const char *path)
{
    return *path == '/' ? g_strdup(path) : g_build_filename(reader->base, path, NULL);
}

static char *origin_of(const Reader *reader, const char *key, const JsonNode *value)
{
    g_autofree char *shown = weir_printable(json_tree_text(value));

    return g_strdup_printf("%s:%zu: %s \"%s\"", reader->name, value->line, key, shown);
}

static bool add_rule(Reader *reader, const JsonNode *value, Rule rule, const char *key)
{
    g_autofree char *text = take_expanded(reader, value, "a path");
    if (!text)
        return false;

    g_autofree char *path = from_base(reader, text);
    if (strlen(path) >= PATH_MAX)
        return fail(reader, value, "the path is longer than %d bytes", PATH_MAX - 1);
    if (strchr(text, '*') && policy_is_pattern(path))
        return fail(reader, value, NO_PATTERNS);
    if ((*text == ' ' || g_str_has_suffix(text, " ")) && !g_file_test(path, G_FILE_TEST_EXISTS))
        return fail(
            reader, value,
            "the path begins or ends with a space; if that is meant, write it as \"./ NAME /\"");

    g_autofree char *origin = origin_of(reader, key, value);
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
                        origin_of(reader, key, value));
}

static bool read_connect(Reader *reader, const JsonNode *value)
{
    g_autofree char *text = take_expanded(reader, value, "an address");
    g_autoptr(WeirError) error = NULL;
    g_auto(AddressRule) rule = {0};
    if (!text)
        return false;
    if (!address_parse(text, &rule, &error))
        return fail(reader, value, "%s", error->message);

    bool is_path = rule.socket && *text != '@';
    g_ptr_array_add(reader->policy->connect, is_path ? from_base(reader, text) : g_strdup(text));
    note_origin(reader, reader->policy->connect, "connect", value);
    return true;
}

static bool read_listen(Reader *reader, const JsonNode *value)
{
    g_autofree char *text = value->type == json_type_int ? g_strdup(json_tree_text(value))
                                                         : take_expanded(reader, value, "a port");
    g_autoptr(WeirError) error = NULL;
    if (!text)
        return false;
    if (!weir_policy_allow_listen(reader->policy, text, &error))
        return fail(reader, value, "%s", error->message);
    note_origin(reader, reader->policy->listen, "listen", value);
    return true;
}

static bool read_allow_all(Reader *reader, const JsonNode *value)
{
    g_autofree char *origin = g_strdup_printf("%s:%zu: allow_all", reader->name, value->line);

    if (!take_flag(reader, value, &reader->policy->open_network))
        return false;
    if (reader->policy->open_network)
        policy_add_rule(reader->policy, rule_of_write, "/", origin);
    return true;
}

static bool read_defaults(Reader *reader, const JsonNode *value)
{
    return take_flag(reader, value, &reader->policy->use_defaults);
}

static bool read_timeout(Reader *reader, const JsonNode *value)
{
    double *seconds = &reader->policy->timeout;

    return (quantity_parse_seconds(json_tree_text(value), seconds) && *seconds >= 0 &&
            *seconds <= MOST_LIMIT_SECONDS) ||
           fail(reader, value, "expected " SECONDS_FORM " from 0 to %d", MOST_LIMIT_SECONDS);
}

static bool read_memory(Reader *reader, const JsonNode *value)
{
    return quantity_parse_size(json_tree_text(value), &reader->policy->memory) ||
           fail(reader, value, "expected " SIZE_FORM);
}

static bool read_processes(Reader *reader, const JsonNode *value)
{
    return quantity_parse_count(json_tree_text(value), &reader->policy->processes) ||
           fail(reader, value, "expected " COUNT_FORM);
}

static bool read_limits(Reader *reader, const JsonNode *value)
{
    static const Key keys[] = {
        {"timeout", read_timeout, false},
        {"memory", read_memory, false},
        {"processes", read_processes, false},
        {0},
    };

    return read_object(reader, value, keys);
}

static bool add_pattern(Reader *reader, const JsonNode *value, GPtrArray *patterns)
{
    const char *pattern = json_tree_text(value);

    if (!expect_text(reader, value, "a variable's name"))
        return false;
    if (!policy_is_variable_pattern(pattern))
        return fail(reader, value, "expected " VARIABLE_FORM);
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

    return read_object(reader, value, keys);
}

static bool take_right(Reader *reader, const JsonNode *value, unsigned *rights)
{
    const char *names[G_N_ELEMENTS(right_names)];

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        names[i] = right_names[i].name;

    int index =
        expect_text(reader, value, "a right") ? find_word(reader, value, "right", names) : -1;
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
    reader->scope.keep &= mask;
    return true;
}

static bool read_allowed_right(Reader *reader, const JsonNode *value)
{
    return take_right(reader, value, &reader->scope.grant);
}

static bool read_denied_right(Reader *reader, const JsonNode *value)
{
    return take_right(reader, value, &reader->scope.deny);
}

static bool read_reported(Reader *reader, const JsonNode *value)
{
    gboolean reported = false;

    if (!take_flag(reader, value, &reported))
        return false;
    if (reported)
        reader->scope.grant |= WEIR_RIGHT_REPORT;
    else
        reader->scope.keep &= ~WEIR_RIGHT_REPORT;
    return true;
}

static bool read_only_this_path(Reader *reader, const JsonNode *value)
{
    gboolean only = false;
    bool valid = take_flag(reader, value, &only);

    reader->scope.kind = only ? RULE_PATH : RULE_SCOPE;
    return valid;
}

static bool read_scope_path(Reader *reader, const JsonNode *value)
{
    reader->scope_path = value;
    return true;
}

static bool read_scope(Reader *reader, const JsonNode *value)
{
    static const Key keys[] = {
        {"path", read_scope_path, false},
        {"inherit", read_inherited, false},
        {"allow", read_allowed_right, true},
        {"deny", read_denied_right, true},
        {"report", read_reported, false},
        {"only_this_path", read_only_this_path, false},
        {0},
    };

    reader->scope = (Rule){RULE_SCOPE, .keep = ~0U};
    reader->scope_path = NULL;
    if (!read_object(reader, value, keys))
        return false;
    if (!reader->scope_path)
        return fail(reader, value, "a scope needs a \"path\"");
    return add_rule(reader, reader->scope_path, reader->scope, "scope");
}

static bool read_format(Reader *reader, const JsonNode *value)
{
    uint32_t format = 0;

    if (!quantity_parse_count(json_tree_text(value), &format) || format == 0)
        return fail(reader, value, "expected the number of the format, which is %d", POLICY_FORMAT);
    return format <= POLICY_FORMAT ||
           fail(reader, value, "format %u is newer than this weir reads (%d); upgrade weir", format,
                POLICY_FORMAT);
}

static bool read_schema(Reader *reader, const JsonNode *value)
{
    return expect(reader, value, json_type_string, "a string");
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
        if (is_word(value->key, "format") && !read_format(reader, value))
            return false;
    }
    return read_object(reader, root, keys);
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

bool weir_policy_load(WeirPolicy *policy, const char *path, WeirError **error)
{
    g_autofree char *text = json_file_read(path, "policy", MAX_FILE_MIB, error);
    g_autoptr(JsonNode) root = text ? json_tree_parse(path, text, error) : NULL;
    if (!root)
        return false;

    g_autoptr(WeirPolicy) loaded = weir_policy_new();
    g_autofree char *name = weir_printable(path);
    g_autofree char *base = policy_file_base(path);
    Reader reader = {{.path = path, .text = text, .error = error}, name, base, .policy = loaded};
    if (!read_policy(&reader, root))
        return false;

    g_autofree char *file = is_stream(path) ? canonical_path(path, NULL) : g_strdup(path);
    if (g_file_test(file, G_FILE_TEST_IS_REGULAR))
        weir_policy_protect(loaded, file);
    policy_absorb(policy, loaded);
    return true;
}
