/* A search and its findings, for a reader. */
#include "report/flow_words.h"
#include "report/forms.h"
#include "report/layout.h"
#include "report/printable.h"
#include "report/words.h"

enum { SUMMARY_FRAMES = 4, SUMMARY_FINDINGS = 10 };

typedef struct {
    const WeirReport *report;
    GString *out;
    const Places *places; /* NULL keeps everything whole */
    bool colour;
} Page;

static void start_row(const Page *page, const char *label)
{
    g_string_append_printf(page->out, "\n  %-*s", LABEL_COLUMNS - 2, label);
}

static void add_sentence(const Page *page, const char *label, const char *sentence)
{
    g_auto(GStrv) lines = page->places ? layout_wrap(sentence, SCREEN_LINES) : NULL;

    for (char **line = lines ?: (char *[]){(char *)sentence, NULL}; *line; line++, label = "") {
        start_row(page, label);
        g_string_append(page->out, *line);
    }
}

/* A summary starts where the program's own code does. */
static size_t first_frame(const Page *page, WeirStack stack)
{
    for (size_t i = 0; page->places && i < stack.count; i++) {
        const char *path = stack.frames[i].file ?: stack.frames[i].module;
        if (path && *path == '/' && !places_is_system(page->places, path))
            return i ? i - 1 : 0;
    }
    return 0;
}

static void add_stack(const Page *page, const char *label, WeirStack stack)
{
    size_t first = first_frame(page, stack);
    size_t end = page->places ? MIN(stack.count, first + SUMMARY_FRAMES) : stack.count;

    for (size_t i = first; i < end; i++, label = "") {
        start_row(page, label);
        words_append_location(page->out, &stack.frames[i], page->places);
    }
}

static void append_bytes(GString *out, WeirBytes bytes)
{
    Ranges view = ranges_view(bytes.ranges, bytes.count);

    words_append_bytes(out, &view);
}

static void add_command(const Page *page, const WeirFinding *finding)
{
    const char *const *command = weir_report_outcome(page->report)->command;
    const WeirSearch *search = weir_report_search(page->report);
    g_autofree char *near = page->places ? places_name(page->places, finding->input, false) : NULL;
    const char *input = near ?: finding->input;

    start_row(page, "Reproduce");
    for (const char *const *word = command; *word; word++) {
        g_autoptr(GString) filled = g_string_new(*word);
        g_string_replace(filled, "@@", input, 0);
        g_string_append(page->out, word == command ? "" : " ");
        words_append_for_shell(page->out, filled->str);
    }
    if (search && search->from_stdin) {
        g_string_append(page->out, " < ");
        words_append_for_shell(page->out, input);
    }
}

static void add_finding(const Page *page, const WeirFinding *finding)
{
    GString *out = page->out;

    g_string_append_printf(out, page->colour ? "\n\n\033[1;31m%s\033[0m" : "\n\n%s",
                           rule_words.names[finding->rule]);
    g_string_append_printf(out, " (CWE-%u) at ", finding->cwe);
    words_append_location(out, finding->location, page->places);
    add_sentence(page, "What", finding->message);
    add_stack(page, "Stack", finding->stack);
    add_stack(page, "Allocated", finding->allocated);
    add_stack(page, "Freed", finding->freed);
    if (finding->origins.count) {
        start_row(page, "Caused by");
        append_bytes(out, finding->origins);
    }
    if (finding->check) {
        start_row(page, "Last check");
        words_append_location(out, finding->check, page->places);
    }
    add_command(page, finding);
}

static void add_figures(const Page *page, const WeirSearch *search)
{
    GString *out = page->out;

    start_row(page, "Runs");
    words_append_grouped(out, search->runs);
    if (search->timeouts) {
        g_string_append(out, ", of which ");
        words_append_grouped(out, search->timeouts);
        g_string_append(out, " timed out");
    }
    start_row(page, "Edges");
    words_append_grouped(out, search->edges);
    g_string_append(out, ", of which the seeds reach ");
    words_append_grouped(out, search->seed_edges);
    start_row(page, "Queue");
    words_append_count(out, search->inputs, "input");
    g_string_append(out, ", of which ");
    words_append_grouped(out, search->solved);
    g_string_append(out, " solved");
    if (search->unconfirmed) {
        start_row(page, "Left out");
        words_append_count(out, search->unconfirmed, "fault");
        g_string_append(out, " that did not happen again");
    }
}

void text_append_search(GString *out, const WeirReport *report, bool is_summary, bool colour)
{
    const WeirOutcome *outcome = weir_report_outcome(report);
    size_t count = weir_report_finding_count(report);
    size_t shown = is_summary ? MIN(count, SUMMARY_FINDINGS) : count;
    g_auto(Places) places;
    places_init(&places, outcome->cwd);
    const Page page = {report, out, is_summary ? &places : NULL, colour};

    words_append_count(out, count, "finding");
    g_string_append(out, " in ");
    words_append_command(out, outcome->command);
    g_string_append(out, outcome->cancelled ? ", interrupted after " : " after ");
    words_append_duration(out, outcome->wall_ms);
    if (weir_report_search(report))
        add_figures(&page, weir_report_search(report));
    for (size_t i = 0; i < weir_report_incomplete_count(report); i++)
        add_sentence(&page, "Incomplete", weir_report_incomplete(report, i));
    for (size_t i = 0; i < shown; i++)
        add_finding(&page, weir_report_finding(report, i));
    if (shown < count)
        g_string_append_printf(out, "\n\nand %zu more, which -o FILE.txt shows", count - shown);
    g_string_append_c(out, '\n');
}
