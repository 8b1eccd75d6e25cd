/* The inputs that weir solve made, for a reader. */
#include "report/flow_words.h"
#include "report/forms.h"
#include "report/layout.h"
#include "report/printable.h"

enum { SUMMARY_INPUTS = 15, TURN_COLUMNS = 11, CHANGE_COLUMNS = 16 };

static const char *const TURNS[] = {
    [TURN_UNKNOWN] = "not run",
    [TURN_MADE] = "turned",
    [TURN_NOT_MADE] = "same way",
    [TURN_NOT_REACHED] = "not reached",
};

static void add_row(GString *out, const char *label, const char *sentence, bool wraps)
{
    g_auto(GStrv) lines = wraps ? layout_wrap(sentence, SCREEN_LINES) : NULL;

    for (char **line = lines ?: (char *[]){(char *)sentence, NULL}; *line; line++, label = "")
        g_string_append_printf(out, "  %-*s%s\n", LABEL_COLUMNS - 2, label, *line);
}

static void append_figure(GString *out, uint64_t count, const char *what)
{
    if (!count && out->len)
        return;
    g_string_append(out, out->len ? ", " : "");
    words_append_grouped(out, count);
    g_string_append_printf(out, " %s", what);
}

static void add_figures(GString *out, const Solving *solving, bool wraps)
{
    g_autoptr(GString) text = g_string_new(NULL);

    append_figure(text, solving->questions, "asked");
    append_figure(text, solving->impossible, "impossible");
    append_figure(text, solving->unanswered, "left unanswered");
    append_figure(text, solving->thinned, "passed over in hot loops");
    add_row(out, "Questions", text->str, wraps);

    g_string_truncate(text, 0);
    for (guint i = 0; i < solving->concrete->len; i++) {
        const Concrete *concrete = &g_array_index(solving->concrete, Concrete, i);
        g_autofree char *name = weir_printable(concrete->operation);

        append_figure(text, concrete->count, name);
    }
    if (text->len)
        add_row(out, "No formula", text->str, wraps);
}

static void add_input(GString *out, const SolvedInput *input, const Places *places)
{
    const char *slash = strrchr(input->input, '/');
    g_autofree char *name = weir_printable(slash ? slash + 1 : input->input);
    g_autoptr(GString) changed = g_string_new(input->changed.count ? "" : "cut short");

    if (input->changed.count)
        words_append_bytes(changed, &input->changed);
    g_string_append_printf(out, "  %-*s %-*s %-*s ", LABEL_COLUMNS - 3, name, TURN_COLUMNS,
                           input->aim > AIM_JUMP ? aim_words.names[input->aim] : TURNS[input->turn],
                           CHANGE_COLUMNS, changed->str);
    words_append_location(out, input->location, places);
    if (input->inside && input->inside->function) {
        g_string_append(out, ", inside ");
        words_append_short(out, input->inside->function);
    }
    g_string_append_c(out, '\n');
    if (input->is_faulty)
        add_row(out, "", input->ending, places);
}

/* Where not all fit on a screen, faults come first, and then what turned in the program's own code.
 */
static unsigned rank_of(const SolvedInput *input)
{
    return input->is_faulty ? 0 : input->turn != TURN_MADE ? 3 : input->inside ? 2 : 1;
}

static void add_inputs(GString *out, const GArray *inputs, const Places *places)
{
    size_t room[4] = {0}, left = places ? SUMMARY_INPUTS : inputs->len;

    for (guint i = 0; i < inputs->len; i++)
        room[rank_of(&g_array_index(inputs, SolvedInput, i))]++;
    for (size_t rank = 0; rank < G_N_ELEMENTS(room); rank++)
        left -= room[rank] = MIN(room[rank], left);
    for (guint i = 0; i < inputs->len; i++) {
        const SolvedInput *input = &g_array_index(inputs, SolvedInput, i);

        if (room[rank_of(input)]) {
            room[rank_of(input)]--;
            add_input(out, input, places);
        }
    }
    if (places && inputs->len > SUMMARY_INPUTS)
        g_string_append_printf(out, "  and %u more, which -o FILE.txt shows\n",
                               inputs->len - SUMMARY_INPUTS);
}

void text_append_solving(GString *out, const WeirReport *report, bool is_summary)
{
    const WeirOutcome *outcome = weir_report_outcome(report);
    const Solving *solving = *report_solving(report);
    size_t turned = 0;
    g_auto(Places) places;

    places_init(&places, outcome->cwd);
    for (guint i = 0; i < solving->inputs->len; i++)
        turned += g_array_index(solving->inputs, SolvedInput, i).turn == TURN_MADE;
    words_append_count(out, solving->inputs->len, "input");
    g_string_append(out, " in ");
    words_append_name(out, solving->folder, is_summary ? &places : NULL);
    g_string_append_printf(out, ", of which %zu turned a branch, %safter ", turned,
                           outcome->cancelled ? "interrupted " : "");
    words_append_duration(out, outcome->wall_ms);
    g_string_append_c(out, '\n');
    add_inputs(out, solving->inputs, is_summary ? &places : NULL);
    add_figures(out, solving, is_summary);
    for (size_t i = 0; i < weir_report_incomplete_count(report); i++)
        add_row(out, "Incomplete", weir_report_incomplete(report, i), is_summary);
}
