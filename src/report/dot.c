/* Flows as a Graphviz drawing: sources, then the lines that they reach, then outputs. */
#include "report/digest.h"
#include "report/flow_words.h"
#include "report/forms.h"
#include "report/layout.h"
#include "report/words.h"

/* More would take dot minutes to lay out, and nobody could read the result. */
enum { OUTPUTS_DRAWN = 20, STEERED_DRAWN = 40, SOURCES_DRAWN_FOR_EACH = 5 };

#define SOURCE_STYLE "shape=note, fillcolor=\"#dbeafe\""
#define LINE_STYLE "shape=box, style=\"filled,rounded\", fillcolor=\"#f3f4f6\""
#define STEERED_STYLE "shape=box, style=\"filled,rounded\", fillcolor=\"#fef3c7\""
#define OUTPUT_STYLE "shape=note, fillcolor=\"#dcfce7\""
#define REMARK_STYLE "shape=plaintext, style=\"\""

typedef struct {
    const WeirReport *report;
    const Places *places;
    GString *out;
    GString *label;    /* printable lines */
    GHashTable *nodes; /* their numbers, by what they stand for */
    unsigned count;
} Drawing;

/* Graphviz gives a meaning to backslashes and to HTML's entities, even within quotes. */
static void finish_statement(Drawing *drawing, const char *style)
{
    g_string_replace(drawing->label, "\\", "\\\\", 0);
    g_string_replace(drawing->label, "\"", "\\\"", 0);
    g_string_replace(drawing->label, "&", "&amp;", 0);
    g_string_replace(drawing->label, "\n", "\\n", 0);
    g_string_append_printf(drawing->out, " [label=\"%s\"%s%s];\n", drawing->label->str,
                           *style ? ", " : "", style);
    g_string_truncate(drawing->label, 0);
}

/* These take the label that has been built. A node with a thing is drawn once for each style. */
static unsigned node(Drawing *drawing, const void *thing, const char *style)
{
    g_autofree char *key = g_strdup_printf("%p %s", thing, style);
    unsigned number = thing ? GPOINTER_TO_UINT(g_hash_table_lookup(drawing->nodes, key)) : 0;

    if (number) {
        g_string_truncate(drawing->label, 0);
        return number;
    }
    number = ++drawing->count;
    g_hash_table_insert(drawing->nodes, g_steal_pointer(&key), GUINT_TO_POINTER(number));
    g_string_append_printf(drawing->out, "  n%u", number);
    finish_statement(drawing, style);
    return number;
}

static void edge(Drawing *drawing, unsigned from, unsigned to, bool steers)
{
    g_string_append_printf(drawing->out, "  n%u -> n%u", from, to);
    finish_statement(drawing, steers ? "style=dashed" : "");
}

static unsigned source_node(Drawing *drawing, const WeirSource *source)
{
    Ranges read = ranges_view(source->read, source->read_count);
    Ranges unused = ranges_view(source->unused, source->unused_count);

    words_append_name(drawing->label, source->name, drawing->places);
    g_string_append_c(drawing->label, '\n');
    words_append_size(drawing->label, ranges_bytes(&read));
    g_string_append(drawing->label, " read");
    if (unused.count) {
        g_string_append(drawing->label, "\nnever used: ");
        words_append_bytes(drawing->label, &unused);
    }
    return node(drawing, source, SOURCE_STYLE);
}

static unsigned line_node(Drawing *drawing, const WeirSink *sink)
{
    g_string_append_printf(drawing->label, "%s at ", sink_kind_words.names[sink->kind]);
    words_append_place(drawing->label, sink->location, drawing->places);
    if (sink->location->function) {
        g_string_append_c(drawing->label, '\n');
        words_append_short(drawing->label, sink->location->function);
    }
    return node(drawing, NULL, sink->target ? LINE_STYLE : STEERED_STYLE);
}

static unsigned remark(Drawing *drawing, size_t count, const char *noun)
{
    g_string_append(drawing->label, "and ");
    words_append_count(drawing->label, count, noun);
    return node(drawing, NULL, REMARK_STYLE);
}

static void draw_group(Drawing *drawing, const Group *group)
{
    const WeirSink *sink = group->sink;
    unsigned line = line_node(drawing, sink);
    guint shares = group->shares->len;

    for (guint i = 0; i < MIN(shares, SOURCES_DRAWN_FOR_EACH); i++) {
        const Share *share = group->shares->pdata[i];
        unsigned source = source_node(drawing, share->source);
        words_append_bytes(drawing->label, &share->ranges);
        edge(drawing, source, line, !sink->target);
    }
    if (shares > SOURCES_DRAWN_FOR_EACH)
        edge(drawing, remark(drawing, shares - SOURCES_DRAWN_FOR_EACH, "more source"), line,
             !sink->target);
    if (shares == 0) {
        g_string_append(drawing->label, "input");
        edge(drawing, node(drawing, drawing->report, SOURCE_STYLE), line, !sink->target);
    }
    if (sink->target) {
        words_append_name(drawing->label, sink->target, drawing->places);
        unsigned target = node(drawing, sink->target, OUTPUT_STYLE);
        words_append_bytes(drawing->label, &group->output);
        edge(drawing, line, target, false);
    }
}

static void draw_groups(Drawing *drawing, const GPtrArray *groups, guint limit, const char *rest)
{
    for (guint i = 0; i < MIN(groups->len, limit); i++)
        draw_group(drawing, groups->pdata[i]);
    if (groups->len > limit)
        remark(drawing, groups->len - limit, rest);
}

void dot_write(const WeirReport *report, FILE *stream)
{
    const WeirOutcome *outcome = weir_report_outcome(report);
    const WeirTaint *taint = weir_report_taint(report);
    g_autoptr(GString) out = g_string_new(DOT_OPENING);
    g_autoptr(GString) label = g_string_new(NULL);
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(Digest) digest = digest_make(report, true);
    g_auto(Places) places;
    places_init(&places, outcome->cwd);
    Drawing drawing = {report, &places, out, label, nodes, 0};

    words_append_command(label, outcome->command);
    layout_shorten(label, SCREEN_COLUMNS);
    g_string_append(label, weir_report_flow_count(report) ? "" : "\nno flows");
    g_string_append(out, "  graph");
    finish_statement(&drawing, "labelloc=t, rankdir=LR, fontname=Helvetica");
    g_string_append(out, "  node [fontname=Helvetica, fontsize=11, style=filled, color=gray50];\n"
                         "  edge [fontname=Helvetica, fontsize=10, color=gray40];\n");
    draw_groups(&drawing, digest.outputs, OUTPUTS_DRAWN, "more output");
    draw_groups(&drawing, digest.steered, STEERED_DRAWN, "more steered place");

    const WeirSource *source;
    for (size_t i = 0; taint && taint->origins && i < SOURCES_DRAWN_FOR_EACH &&
                       (source = weir_report_source(report, i));
         i++)
        source_node(&drawing, source);
    g_string_append(out, "}\n");
    form_flush(out, stream);
}
