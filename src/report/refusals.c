#include "report/refusals.h"

#include <string.h>

#include "report/footprint.h"
#include "report/places.h"
#include "report/printable.h"
#include "report/programs.h"
#include "report/words.h"

enum {
    FEW = 60, /* more targets than this, for one action and rule, are a flood */
    MOST_FLOODS = 6,
    MOST_TOLD = 150,
    PROGRAMS_NAMED = 3,
};

/* The refusals of one action on one target, by whichever programs. */
typedef struct {
    const WeirRefusal *first;
    size_t order;
    const char *programs[PROGRAMS_NAMED + 1];
} Case;

/* Neighbours in the sorted list. */
typedef struct {
    Case **start;
    size_t length;
} Span;

typedef struct {
    Telling telling;
    size_t order;
    size_t weight;
} Told;

typedef struct {
    Places places;
    GPtrArray *told;
} Teller;

static void add_program(Case *self, const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(self->programs); i++) {
        if (!self->programs[i])
            self->programs[i] = name;
        if (g_str_equal(self->programs[i], name))
            return;
    }
}

static int compare_causes(const WeirRefusal *a, const WeirRefusal *b)
{
    int order = strcmp(a->action, b->action);

    order = order ? order : g_strcmp0(a->rule, b->rule);
    return order ? order : (a->target[0] == '/') - (b->target[0] == '/');
}

static int compare_cases(const void *left, const void *right)
{
    const WeirRefusal *a = (*(Case *const *)left)->first;
    const WeirRefusal *b = (*(Case *const *)right)->first;
    int order = compare_causes(a, b);

    return order ? order : strcmp(a->target, b->target);
}

static GPtrArray *sorted_cases(const WeirReport *report)
{
    GPtrArray *cases = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const WeirRefusal *refusal;

    for (size_t i = 0; (refusal = weir_report_refusal(report, i)); i++) {
        const WeirProcess *process = weir_report_find_process(report, refusal->process);
        g_autofree char *key = g_strjoin("\n", refusal->action, refusal->target, NULL);
        Case *found = g_hash_table_lookup(known, key);
        if (!found) {
            found = g_memdup2(&(Case){.first = refusal, .order = i}, sizeof *found);
            g_ptr_array_add(cases, found);
            g_hash_table_insert(known, g_steal_pointer(&key), found);
        }
        add_program(found, process ? program_name(process) : "a process");
    }
    g_ptr_array_sort(cases, compare_cases);
    return cases;
}

static const char *target_at(Span span, size_t index)
{
    return span.start[index]->first->target;
}

/* Of the folder that holds every target, with its slash. */
static size_t shared_length(Span span)
{
    const char *first = target_at(span, 0);
    const char *last = target_at(span, span.length - 1);
    size_t shared = 0;

    for (size_t i = 0; first[i] && first[i] == last[i]; i++) {
        if (first[i] == '/')
            shared = i + 1;
    }
    return shared;
}

/* Such as / or a home, which a flag should not open for the sake of a flood. */
static bool is_wide(const Teller *teller, const char *folder)
{
    const char *cwd = teller->places.cwd;
    unsigned depth = 0;

    for (const char *byte = folder; *byte; byte++)
        depth += *byte == '/';
    return depth <= 2 || (!g_str_equal(folder, cwd) && path_relative(cwd, folder) != cwd);
}

static char *shared_folder(Span span)
{
    return g_strndup(target_at(span, 0), MAX(shared_length(span), 2) - 1);
}

static void append_target(GString *out, const Teller *teller, const char *target, bool is_folder)
{
    g_autofree char *name = places_name(&teller->places, target, is_folder);

    printable_append(out, name);
}

static char *say_what(const Teller *teller, Span span, const Case *sample)
{
    GString *what = g_string_new(NULL);
    const WeirRefusal *refusal = sample->first;

    for (size_t i = 0; i < G_N_ELEMENTS(sample->programs) && sample->programs[i]; i++) {
        g_string_append(what, i ? ", " : "");
        printable_append(what, i < PROGRAMS_NAMED ? sample->programs[i] : "...");
    }
    g_string_append_printf(what, ": %s ", refusal->action);
    if (span.length > 1 && refusal->target[0] == '/') {
        g_autofree char *folder = shared_folder(span);
        g_string_append_printf(what, "%zu paths in ", span.length);
        append_target(what, teller, folder, true);
        g_string_append(what, ", such as ");
    } else if (span.length > 1) {
        g_string_append_printf(what, "%zu addresses, such as ", span.length);
    }
    append_target(what, teller, refusal->target, false);
    return g_string_free(what, false);
}

static char *say_why(const Teller *teller, Span span, const WeirRefusal *sample)
{
    if (!sample->remedy)
        return g_strconcat(sample->rule, "; no flag allows it", NULL);

    bool one_remedy = true;
    for (size_t i = 0; i < span.length; i++)
        one_remedy &= g_strcmp0(span.start[i]->first->remedy, sample->remedy) == 0;
    if (one_remedy)
        return g_strconcat(sample->rule, "; allow with ", sample->remedy, NULL);

    g_autofree char *folder = shared_folder(span);
    if (sample->target[0] != '/' || is_wide(teller, folder))
        return g_strconcat(sample->rule, "; allow that one with ", sample->remedy, NULL);

    /* At one and the same path a deny wins, and the report does not say where the rule is. */
    bool is_deny = g_str_has_prefix(sample->rule, "--deny ") || strstr(sample->rule, ": deny ");
    g_autofree char *flag = g_strndup(sample->remedy, strcspn(sample->remedy, " "));
    GString *why = g_string_new(sample->rule);
    g_string_append_printf(why, "; allow with %s ", flag);
    words_append_for_shell(why, folder);
    g_string_append(why, is_deny ? " in place of that rule" : "");
    return g_string_free(why, false);
}

static void tell_as_one(Teller *teller, Span span)
{
    Case sample = *span.start[0];

    for (size_t i = 1; i < span.length; i++) {
        const Case *each = span.start[i];
        if (each->order < sample.order) {
            sample.order = each->order;
            sample.first = each->first;
        }
        for (size_t j = 0; j < G_N_ELEMENTS(each->programs); j++)
            add_program(&sample, each->programs[j]);
    }

    Told told = {{say_what(teller, span, &sample), say_why(teller, span, sample.first)},
                 sample.order,
                 span.length};
    g_ptr_array_add(teller->told, g_memdup2(&told, sizeof told));
}

static void tell_each(Teller *teller, Span span)
{
    for (size_t i = 0; i < span.length; i++)
        tell_as_one(teller, (Span){span.start + i, 1});
}

/* A Span for each entry of the shared folder. */
static GArray *split(Span span)
{
    GArray *parts = g_array_new(false, false, sizeof(Span));
    size_t shared = shared_length(span);

    for (size_t start = 0, end = 1; start < span.length; start = end++) {
        const char *first = target_at(span, start);
        size_t length = shared + strcspn(first + shared, "/") + 1;
        while (end < span.length && strncmp(target_at(span, end), first, length) == 0)
            end++;
        g_array_append_vals(parts, &(Span){span.start + start, end - start}, 1);
    }
    return parts;
}

/* What lies beside a flood is still told on its own. */
static void tell_span(Teller *teller, Span span)
{
    if (span.length <= FEW) {
        tell_each(teller, span);
        return;
    }

    g_autoptr(GArray) parts = split(span);
    g_autofree char *folder = shared_folder(span);
    size_t floods = 0;
    size_t beside = 0;
    for (guint i = 0; i < parts->len; i++) {
        size_t length = g_array_index(parts, Span, i).length;
        floods += length > FEW;
        beside += length > FEW ? 0 : length;
    }

    bool is_even = floods > MOST_FLOODS || beside > FEW;
    if (is_even && (parts->len > FEW || !is_wide(teller, folder))) {
        tell_as_one(teller, span);
        return;
    }
    for (guint i = 0; i < parts->len; i++) {
        Span part = g_array_index(parts, Span, i);
        if (part.length <= FEW && beside > FEW)
            tell_as_one(teller, part);
        else
            tell_span(teller, part);
    }
}

static void free_told(void *data)
{
    Telling *telling = data;

    g_free(telling->what);
    g_free(telling->why);
    g_free(telling);
}

static int compare_order(const void *left, const void *right)
{
    size_t a = (*(Told *const *)left)->order;
    size_t b = (*(Told *const *)right)->order;

    return (a > b) - (a < b);
}

static void count_the_rest(GPtrArray *told)
{
    Told rest = {0};

    for (guint i = MOST_TOLD; i < told->len; i++)
        rest.weight += ((Told *)told->pdata[i])->weight;
    rest.telling = (Telling){g_strdup_printf("and %zu more", rest.weight),
                             g_strdup("a .json report has them all")};
    g_ptr_array_set_size(told, MOST_TOLD);
    g_ptr_array_add(told, g_memdup2(&rest, sizeof rest));
}

GPtrArray *refusals_tell(const WeirReport *report)
{
    g_autoptr(GPtrArray) cases = sorted_cases(report);
    Case **all = (Case **)cases->pdata;
    Teller teller = {.told = g_ptr_array_new_with_free_func(free_told)};

    places_init(&teller.places, weir_report_outcome(report)->cwd);
    for (size_t start = 0, end = 1; start < cases->len; start = end++) {
        while (end < cases->len && compare_causes(all[start]->first, all[end]->first) == 0)
            end++;
        tell_span(&teller, (Span){all + start, end - start});
    }
    places_clear(&teller.places);
    g_ptr_array_sort(teller.told, compare_order);
    if (teller.told->len > MOST_TOLD)
        count_the_rest(teller.told);
    return teller.told;
}

void refusals_append_lines(GString *out, const WeirReport *report, const char *lead)
{
    g_autoptr(GPtrArray) told = refusals_tell(report);

    for (guint i = 0; i < told->len; i++) {
        const Telling *telling = told->pdata[i];
        g_string_append_printf(out, "%s%s (%s)\n", lead, telling->what, telling->why);
    }
}
