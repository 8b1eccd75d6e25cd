#include "sandbox/rulebook.h"

#include <string.h>
#include <sys/syscall.h>

#include "policy/call_definitions.h"
#include "policy/call_rules.h"
#include "report/error.h"
#include "sandbox/call_line.h"

/* Consecutive patterns are joined into one that matches if any does. Most lines match none, and a
 * match costs far more to set up than to run. */
enum { BATCH_RULES = 64, BATCH_BYTES = 4096, MOST_SHARED_BYTES = 256 };

/* The longest argument that a program can be given. A write may be of gigabytes. */
enum { LONGEST_STRING = 128 * 1024 };

typedef struct {
    guint first;
    guint end;
    GRegex *screen; /* NULL for a pattern on its own */
} Batch;

struct Rulebook {
    const WeirPolicy *policy;
    Notation notation;
    GPtrArray *patterns; /* of GRegex, one for each rule */
    GArray *batches;
};

typedef enum { MATCH_NONE, MATCH_FOUND, MATCH_GAVE_UP } Match;

static const CallRule *rule_at(const WeirPolicy *policy, guint index)
{
    return policy->call_rules->pdata[index];
}

bool rulebook_is_needed(const WeirPolicy *policy)
{
    for (guint i = 0; i < policy->call_rules->len; i++) {
        if (rule_at(policy, i)->action != WEIR_CALL_ALLOW)
            return true;
    }
    return policy->call_default.action != WEIR_CALL_ALLOW;
}

/* Verbs, names and calls of groups would reach into the patterns beside it. */
static bool can_be_joined(const char *pattern)
{
    for (const char *at = pattern; (at = strstr(at, "(?")); at++) {
        if (!at[2] || !strchr(":=!", at[2]))
            return false;
    }
    return !strstr(pattern, "(*") && !strstr(pattern, "\\g") && !strstr(pattern, "\\Q");
}

/* Whether each pattern means the same with all that follows its first length bytes in brackets.
 * They are known to share those bytes. */
static bool can_be_cut(const WeirPolicy *policy, Batch batch, size_t length)
{
    g_autofree char *start = g_strndup(rule_at(policy, batch.first)->pattern, length);

    /* These two end a token wherever they stand. */
    if (!strchr("\"/", start[length - 1]))
        return false;
    for (guint i = batch.first; i < batch.end; i++) {
        const char *rest = rule_at(policy, i)->pattern + length;
        if (strchr("*+?{", *rest) || g_str_has_prefix(rest, "\\E") || strchr(rest, '|'))
            return false;
    }
    /* It fails inside a group or a class. */
    g_autoptr(GRegex) alone = g_regex_new(start, G_REGEX_RAW, 0, NULL);
    return alone != NULL;
}

/* Patterns on one call mostly differ only in a name, and PCRE2 would match the rest anew for each.
 */
static size_t shared_start(const WeirPolicy *policy, Batch batch)
{
    const char *model = rule_at(policy, batch.first)->pattern;
    size_t length = strnlen(model, MOST_SHARED_BYTES);

    for (guint i = batch.first + 1; i < batch.end; i++) {
        while (strncmp(rule_at(policy, i)->pattern, model, length) != 0)
            length--;
    }
    while (length > 0 && !can_be_cut(policy, batch, length))
        length--;
    return length;
}

static Batch make_batch(const WeirPolicy *policy, guint first)
{
    Batch batch = {first, first, NULL};

    for (size_t bytes = 0; batch.end < policy->call_rules->len && batch.end - first < BATCH_RULES &&
                           bytes < BATCH_BYTES &&
                           can_be_joined(rule_at(policy, batch.end)->pattern);)
        bytes += strlen(rule_at(policy, batch.end++)->pattern);
    if (batch.end - first < 2)
        return (Batch){first, first + 1, NULL};

    size_t shared = shared_start(policy, batch);
    g_autoptr(GString) joined = g_string_new_len(rule_at(policy, first)->pattern, (gssize)shared);
    /* Each branch of this kind of group numbers its captures from the same start. */
    for (guint i = first; i < batch.end; i++)
        g_string_append_printf(joined, "%s(?:%s)", i > first ? "|" : "(?|",
                               rule_at(policy, i)->pattern + shared);
    g_string_append_c(joined, ')');
    /* Machine code has a small stack, but a screen that gives up only defers to its patterns. */
    batch.screen = call_pattern_compile(joined->str, G_REGEX_OPTIMIZE, NULL);
    return batch;
}

static bool compile(Rulebook *self, WeirError **error)
{
    const WeirPolicy *policy = self->policy;

    for (guint i = 0; i < policy->call_rules->len; i++) {
        GRegex *pattern = call_pattern_compile(rule_at(policy, i)->pattern, 0, NULL);
        if (!pattern)
            return error_set(error, WEIR_STEP_SET_UP, NULL, 0, "cannot compile %s",
                             rule_at(policy, i)->origin);
        g_ptr_array_add(self->patterns, pattern);
    }
    for (guint first = 0; first < policy->call_rules->len;) {
        Batch batch = make_batch(policy, first);
        g_array_append_val(self->batches, batch);
        first = batch.end;
    }
    return !*policy->call_definitions || (self->notation.definitions = call_definitions_parse(
                                              NULL, policy->call_definitions, error));
}

static void clear_batch(void *data)
{
    g_clear_pointer(&((Batch *)data)->screen, g_regex_unref);
}

Rulebook *rulebook_new(const WeirPolicy *policy, WeirError **error)
{
    Rulebook *self = g_new(Rulebook, 1);

    *self = (Rulebook){policy,
                       {NULL, MIN(policy->call_string_length, LONGEST_STRING)},
                       g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref),
                       g_array_new(false, false, sizeof(Batch))};
    g_array_set_clear_func(self->batches, clear_batch);
    if (compile(self, error))
        return self;
    rulebook_free(self);
    return NULL;
}

void rulebook_free(Rulebook *rulebook)
{
    g_clear_pointer(&rulebook->notation.definitions, g_hash_table_unref);
    g_ptr_array_unref(rulebook->patterns);
    g_array_unref(rulebook->batches);
    g_free(rulebook);
}

const Notation *rulebook_notation(const Rulebook *rulebook)
{
    return &rulebook->notation;
}

/* With is_start, whether it could match some line that starts with text. */
static Match match(const GRegex *pattern, const char *text, bool is_start)
{
    g_autoptr(GMatchInfo) details = NULL;
    g_autoptr(GError) fault = NULL;
    bool found = g_regex_match_full(pattern, text, -1, 0, is_start ? G_REGEX_MATCH_PARTIAL_HARD : 0,
                                    &details, &fault);

    if (fault)
        return MATCH_GAVE_UP;
    return found || (is_start && g_match_info_is_partial_match(details)) ? MATCH_FOUND : MATCH_NONE;
}

/* The first rule that matches or gives up. For the start of a line, only those that could refuse
 * are of interest. */
static Verdict search(const Rulebook *self, const char *text, bool is_start)
{
    for (guint each = 0; each < self->batches->len; each++) {
        const Batch *batch = &g_array_index(self->batches, Batch, each);
        if (batch->screen && match(batch->screen, text, is_start) == MATCH_NONE)
            continue;

        for (guint i = batch->first; i < batch->end; i++) {
            const CallRule *rule = rule_at(self->policy, i);
            Match outcome = is_start && rule->action == WEIR_CALL_ALLOW
                                ? MATCH_NONE
                                : match(self->patterns->pdata[i], text, is_start);
            if (outcome != MATCH_NONE)
                return (Verdict){rule, outcome == MATCH_GAVE_UP};
        }
    }
    return (Verdict){&self->policy->call_default, false};
}

Verdict rulebook_judge(const Rulebook *rulebook, const char *line)
{
    return search(rulebook, line, false);
}

/* Without these a process could not end, or come back from a signal. */
static bool always_passes(Abi abi, uint32_t number)
{
    enum { I386_SIGRETURN = 119 };
    const CallShape *shape = call_shape_find(abi, number);

    switch (shape ? shape->numbers[ABI_X86_64] : CALL_ABSENT) {
    case SYS_exit:
    case SYS_exit_group:
    case SYS_rt_sigreturn:
    case SYS_restart_syscall:
        return true;
    default:
        return abi == ABI_I386 && number == I386_SIGRETURN;
    }
}

bool rulebook_concerns(const Rulebook *rulebook, Abi abi, uint32_t number)
{
    if (always_passes(abi, number))
        return false;
    /* A socketcall's name is in its arguments. The others must at least be admitted. */
    if (abi == ABI_I386 &&
        (number == I386_SOCKETCALL || call_line_is_opaque(&rulebook->notation, abi, number)))
        return true;

    g_autoptr(GString) start = call_line_start(&rulebook->notation, abi, number);
    return search(rulebook, start->str, true).rule->action != WEIR_CALL_ALLOW;
}
