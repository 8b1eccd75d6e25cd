#include "policy/call_rules.h"

#include <errno.h>
#include <string.h>

#include "report/error.h"

#define LIMITS "(*LIMIT_MATCH=" G_STRINGIFY(CALL_MATCH_LIMIT) ")(*LIMIT_HEAP=65536)"

GRegex *call_pattern_compile(const char *pattern, GRegexCompileFlags flags, GError **error)
{
    /* The \E ends a quotation that the pattern left open. */
    g_autofree char *whole = g_strconcat(LIMITS "(?:", pattern, "\\E)\\z", NULL);

    return g_regex_new(whole, G_REGEX_RAW | G_REGEX_ANCHORED | flags, 0, error);
}

char *call_pattern_of_line(const char *line)
{
    /* Skips strings. A call without a name shows all of its numbers as if they were pointers. */
    g_auto(GStrv) parts = g_regex_split_simple("(?:^(?:syscall|syscall32|ipc)\\(.*|\"(?:[^\"\\\\]++"
                                               "|\\\\.)*+\")(*SKIP)(*FAIL)|(?<=[( ])0x[0-9a-f]+",
                                               line, G_REGEX_RAW, 0);

    for (char **part = parts; *part; part++) {
        g_autofree char *plain = *part;
        *part = g_regex_escape_string(plain, -1);
    }
    return g_strjoinv("0x[0-9a-f]+", parts);
}

/* GLib's message repeats the pattern, in words that vary with its version and the locale. */
static const char *cause_in(const GError *fault)
{
    const char *colon = g_strrstr(fault->message, ": ");

    return colon ? colon + 2 : fault->message;
}

static bool check_pattern(const char *pattern, const char *shown, WeirError **error)
{
    g_autoptr(GError) fault = NULL;
    /* Alone first, since "a)|(b" would be valid between brackets. */
    g_autoptr(GRegex) alone = g_regex_new(pattern, G_REGEX_RAW, 0, &fault);
    g_autoptr(GRegex) whole = alone ? call_pattern_compile(pattern, 0, &fault) : NULL;
    if (whole)
        return true;

    g_autofree char *cause = weir_printable(cause_in(fault));
    return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "the pattern \"%s\" is not valid: %s",
                     shown, cause);
}

bool policy_add_call_rule(WeirPolicy *policy, WeirCallAction action, int number,
                          const char *pattern, const char *origin, WeirError **error)
{
    if (!pattern)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "a call rule needs a pattern");
    if ((unsigned)action > WEIR_CALL_ASK)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "%d is not an action", (int)action);
    if (number < 0 || number > LARGEST_ERRNO)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "%d is not an errno, which is from 1 to %d", number, LARGEST_ERRNO);

    g_autofree char *shown = weir_printable(pattern);
    if (!check_pattern(pattern, shown, error))
        return false;

    CallRule rule = {action, number ? number : EPERM, g_strdup(pattern),
                     origin ? g_strdup(origin) : g_strdup_printf("the call rule \"%s\"", shown)};
    g_ptr_array_add(policy->call_rules, g_memdup2(&rule, sizeof rule));
    return true;
}

bool weir_policy_add_call_rule(WeirPolicy *policy, WeirCallAction action, int number,
                               const char *pattern, WeirError **error)
{
    return policy_add_call_rule(policy, action, number, pattern, NULL, error);
}

void weir_policy_set_call_default(WeirPolicy *policy, WeirCallAction action, int number)
{
    policy->call_default.action = (unsigned)action > WEIR_CALL_ASK ? WEIR_CALL_DENY : action;
    policy->call_default.number = number > 0 && number <= LARGEST_ERRNO ? number : EPERM;
}

void weir_policy_set_call_string_length(WeirPolicy *policy, uint32_t bytes)
{
    policy->call_string_length = bytes;
}
