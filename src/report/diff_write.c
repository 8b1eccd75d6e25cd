/* Writes differences as text, one on each line. */
#include <string.h>

#include "report/diff.h"
#include "report/flow_words.h"
#include "report/forms.h"
#include "report/printable.h"
#include "report/programs.h"

typedef struct {
    const Difference *difference;
    char *name;      /* printable */
    bool is_routine; /* it only looks at the system's own files */
} Line;

static void line_clear(void *line)
{
    g_free(((Line *)line)->name);
}

static Line make_line(const Difference *difference, const Places *places)
{
    GString *name = g_string_new(NULL);

    if (difference->name) {
        g_autofree char *near = places_name(places, difference->name, false);
        printable_append(name, near);
    } else if (difference->location) {
        WeirLocation location = *difference->location;
        const char **file = location.file ? &location.file : &location.module;
        g_autofree char *near = *file ? places_name(places, *file, false) : NULL;
        *file = near;
        words_append_location(name, &location, NULL);
    }
    return (Line){difference, g_string_free(name, false),
                  difference->name && places_is_system(places, difference->name) &&
                      !g_str_equal(difference->action, "write")};
}

/* A pattern that matches a folder also covers what is in it. */
static GPtrArray *compile_patterns(const char *const *patterns)
{
    GPtrArray *compiled = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free);

    for (; patterns && *patterns; patterns++) {
        const char *pattern = *patterns + (g_str_has_prefix(*patterns, "./") ? strlen("./") : 0);
        g_autofree char *bare =
            g_strndup(pattern, strlen(pattern) - g_str_has_suffix(pattern, "/"));
        g_autofree char *below = g_strconcat(bare, "/*", NULL);
        g_ptr_array_add(compiled, g_pattern_spec_new(bare));
        g_ptr_array_add(compiled, g_pattern_spec_new(below));
    }
    return compiled;
}

static bool is_ignored(const Line *line, const GPtrArray *patterns)
{
    g_autofree char *whole =
        patterns->len && line->difference->name ? weir_printable(line->difference->name) : NULL;

    for (guint i = 0; i < patterns->len; i++) {
        if (g_pattern_spec_match_string(patterns->pdata[i], line->name) ||
            (whole && g_pattern_spec_match_string(patterns->pdata[i], whole)))
            return true;
    }
    return false;
}

/* What a reviewer wants first: the new before the vanished, and a program's libraries last. */
static int by_interest(const void *left, const void *right)
{
    const Line *a = left;
    const Line *b = right;
    const int orders[] = {
        (int)a->difference->group - (int)b->difference->group,
        b->difference->is_new - a->difference->is_new,
        a->is_routine - b->is_routine,
        a->difference->is_probe - b->difference->is_probe,
        strcmp(a->name, b->name),
        strcmp(a->difference->action, b->difference->action),
    };

    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return a->difference->refused - b->difference->refused;
}

static void append_line(GString *out, const Line *line, const WeirReport *report)
{
    const Difference *difference = line->difference;
    const WeirProcess *process = weir_report_find_process(report, difference->process);
    g_autoptr(GString) notes = g_string_new(NULL);

    /* A process is known by the program that it ran last, so its parent is the one to name. */
    if (process && g_strv_contains((const char *[]){"run", "execute", NULL}, difference->action))
        process = weir_report_find_process(report, process->parent);
    if (process) {
        g_string_append(notes, ", by ");
        printable_append(notes, program_name(process));
    }
    if (difference->temporary || difference->absent)
        g_string_append(notes, difference->temporary ? ", temporary" : ", absent");
    if (difference->refused)
        g_string_append(notes, ", refused");
    g_string_append_printf(out, "%c %-9s %s", difference->is_new ? '+' : '-', difference->action,
                           line->name);
    if (notes->len)
        g_string_append_printf(out, "  (%s)", notes->str + strlen(", "));
    g_string_append_c(out, '\n');
}

void diff_write(const WeirReport *const reports[2], const GArray *differences, DiffFilter filter,
                FILE *stream, size_t counts[2])
{
    static const char *const headings[] = {"Findings", "Programs", "Addresses", "Paths"};
    g_autoptr(GPtrArray) patterns = compile_patterns(filter.ignored);
    g_autoptr(GArray) lines = g_array_new(false, false, sizeof(Line));
    g_autoptr(GString) out = g_string_new(NULL);
    Places places[2];

    g_array_set_clear_func(lines, line_clear);
    places_init(&places[0], weir_report_outcome(reports[0])->cwd);
    places_init(&places[1], weir_report_outcome(reports[1])->cwd);
    for (guint i = 0; i < differences->len; i++) {
        const Difference *difference = &g_array_index(differences, Difference, i);
        Line line = make_line(difference, &places[difference->is_new]);
        if ((filter.only_new && !difference->is_new) || is_ignored(&line, patterns))
            line_clear(&line);
        else
            g_array_append_val(lines, line);
    }
    places_clear(&places[0]);
    places_clear(&places[1]);

    g_array_sort(lines, by_interest);
    for (guint i = 0; i < lines->len; i++) {
        const Line *line = &g_array_index(lines, Line, i);
        if (i == 0 || line[-1].difference->group != line->difference->group)
            g_string_append_printf(out, "%s%s:\n", i ? "\n" : "",
                                   headings[line->difference->group]);
        append_line(out, line, reports[line->difference->is_new]);
        counts[line->difference->is_new]++;
        form_flush(out, stream);
    }
}
