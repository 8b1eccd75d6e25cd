/* The "calls" of a policy file. */
#include <errno.h>
#include <string.h>

#include "policy/call_rules.h"
#include "policy/file.h"
#include "policy/quantity.h"
#include "policy/reader.h"
#include "report/error.h"

enum { SHA256_DIGITS = 64, MOST_STRING_BYTES = 1 << 20 };

const char *const call_action_names[] = {"allow", "deny", "ask", NULL};

/* A group, or the default. */
typedef struct {
    WeirCallAction action;
    int number;
} Verdict;

static bool read_action(Reader *reader, const JsonNode *value)
{
    Verdict *verdict = reader->section;
    int index = reader_expect_text(reader, value, "an action")
                    ? reader_find_word(reader, value, "action", call_action_names)
                    : -1;

    verdict->action = MAX(index, 0);
    return index >= 0;
}

static int find_errno(const char *text)
{
    static const struct {
        const char *name;
        int number;
    } aliases[] = {{"ENOTSUP", ENOTSUP}, {"EWOULDBLOCK", EWOULDBLOCK}, {"EDEADLOCK", EDEADLOCK}};
    uint32_t given = 0;

    if (quantity_parse_count(text, &given))
        return given <= LARGEST_ERRNO ? (int)given : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(aliases); i++) {
        if (g_ascii_strcasecmp(text, aliases[i].name) == 0)
            return aliases[i].number;
    }
    for (int number = 1; number <= LARGEST_ERRNO; number++) {
        const char *name = strerrorname_np(number);
        if (name && g_ascii_strcasecmp(text, name) == 0)
            return number;
    }
    return 0;
}

bool reader_take_errno(Reader *reader, const JsonNode *value, int *number)
{
    *number = find_errno(json_tree_text(value));
    return *number || reader_fail(reader, value, "expected an errno such as \"EACCES\", or 1 to %d",
                                  LARGEST_ERRNO);
}

static bool read_errno(Reader *reader, const JsonNode *value)
{
    return reader_take_errno(reader, value, &((Verdict *)reader->section)->number);
}

static bool read_pattern(Reader *reader, const JsonNode *value)
{
    const Verdict *verdict = reader->section;
    g_autofree char *origin = reader_origin(reader, call_action_names[verdict->action], value);
    g_autoptr(WeirError) error = NULL;

    if (!reader_expect_text(reader, value, "a pattern"))
        return false;
    return policy_add_call_rule(reader->policy, verdict->action, verdict->number,
                                json_tree_text(value), origin, &error) ||
           reader_fail(reader, value, "%s", error->message);
}

/* For a value that depends on others, which may follow it. */
static bool read_later(G_GNUC_UNUSED Reader *reader, G_GNUC_UNUSED const JsonNode *value)
{
    return true;
}

static bool read_group(Reader *outer, const JsonNode *group)
{
    static const Key keys[] = {
        {"action", read_action, false},
        {"errno", read_errno, false},
        {"patterns", read_later, false},
        {0},
    };
    Verdict verdict = {0};
    Reader reader = *outer;

    reader.section = &verdict;
    if (!reader_take_object(&reader, group, keys))
        return false;

    const JsonNode *patterns = reader_find_member(group, "patterns");
    if (!patterns || !reader_find_member(group, "action"))
        return reader_fail(&reader, group, "a group needs an \"action\" and \"patterns\"");
    return reader_take_member(&reader, patterns, &(Key){"patterns", read_pattern, true});
}

static bool read_string_length(Reader *reader, const JsonNode *value)
{
    uint32_t bytes = 0;

    if (!quantity_parse_count(json_tree_text(value), &bytes) || bytes > MOST_STRING_BYTES)
        return reader_fail(reader, value, "expected a number of bytes up to %d", MOST_STRING_BYTES);
    weir_policy_set_call_string_length(reader->policy, bytes);
    return true;
}

static bool read_definitions(Reader *reader, const JsonNode *calls)
{
    const JsonNode *file = reader_find_member(calls, "definitions");
    const JsonNode *hash = reader_find_member(calls, "definitions_sha256");
    if (!file)
        return !hash || reader_fail(reader, hash, "a hash needs \"definitions\" beside it");

    g_autofree char *text = reader_take_expanded(reader, file, "a path");
    if (!text || (hash && !reader_expect_hex(reader, hash, SHA256_DIGITS)))
        return false;

    WeirPolicy *policy = reader->policy;
    g_autoptr(WeirError) error = NULL;
    policy->given.definitions = reader_from_base(reader, text);
    policy->given.definitions_sha256 = hash ? g_strdup(json_tree_text(hash)) : NULL;
    return weir_policy_load_call_definitions(policy, policy->given.definitions,
                                             policy->given.definitions_sha256, &error) ||
           reader_fail(reader, file, "%s", error->message);
}

bool read_calls(Reader *reader, const JsonNode *value)
{
    static const Key keys[] = {
        {"groups", read_group, true},
        {"default", read_action, false},
        {"errno", read_errno, false},
        {"definitions", read_later, false},
        {"definitions_sha256", read_later, false},
        {"string_length", read_string_length, false},
        {0},
    };
    Verdict otherwise = {WEIR_CALL_ALLOW, 0};
    Reader inner = *reader;

    inner.section = &otherwise;
    if (!reader_take_object(&inner, value, keys))
        return false;
    weir_policy_set_call_default(reader->policy, otherwise.action, otherwise.number);
    return read_definitions(reader, value);
}
