/* Sources and flows in the text form, one to a line. Ranges are half-open, as in the JSON. */
#include "report/flow_words.h"
#include "report/flows.h"
#include "report/forms.h"
#include "report/hops.h"
#include "report/printable.h"
#include "report/report.h"
#include "report/words.h"

static void append_range(GString *out, uint64_t start, uint64_t end)
{
    words_append_literal(out, " [");
    words_append_integer(out, start);
    g_string_append_c(out, ',');
    words_append_integer(out, end);
    g_string_append_c(out, ')');
}

static void append_ranges(GString *out, const char *label, const WeirRange *ranges, size_t count)
{
    g_string_append(out, count ? label : "");
    for (size_t i = 0; i < count; i++)
        append_range(out, ranges[i].start, ranges[i].end);
}

static void append_source(GString *out, const WeirSource *source, const char *name)
{
    g_string_append_printf(out, "Source: %s", name);
    if (source->has_size) {
        g_string_append(out, "; size ");
        words_append_integer(out, source->size);
    }
    append_ranges(out, "; read", source->read, source->read_count);
    append_ranges(out, "; never used", source->unused, source->unused_count);
    g_string_append_c(out, '\n');
}

static void render_sink(const WeirSink *sink, GString *opening, GString *closing)
{
    g_string_printf(opening, "Flow: %s", sink_kind_words.names[sink->kind]);
    if (sink->target) {
        g_string_append_c(opening, ' ');
        printable_append(opening, sink->target);
    }
    g_string_assign(closing, "; at ");
    words_append_location(closing, sink->location, NULL);
    if (sink->inside) {
        g_string_append(closing, "; inside ");
        words_append_location(closing, sink->inside, NULL);
    }
    g_string_append_printf(closing, "; process %u\n", sink->process);
}

static void append_origins(GString *out, const Flows *flows, const Flow *flow, char **names)
{
    const Origin *origins = flow_origins(flows, flow);

    for (size_t i = 0; i < flow_origin_count(flows, flow); i++) {
        if (i == 0)
            g_string_append(out, flow->copy     ? " <- copy of "
                                 : flow->coarse ? " <- at most "
                                                : " <- ");
        if (i == 0 || origins[i].source != origins[i - 1].source) {
            g_string_append(out, i ? ", " : "");
            g_string_append(out, names[origins[i].source]);
        }
        append_range(out, origins[i].start, origin_end(&origins[i]));
    }
}

void text_write_flows(const WeirReport *report, GString *out, FILE *stream)
{
    const Flows *flows = report_flows(report);
    g_auto(GStrv) names = g_new0(char *, flows->sources->len + 1);
    g_autoptr(GString) opening = g_string_new(NULL);
    g_autoptr(GString) closing = g_string_new(NULL);

    for (guint i = 0; i < flows->sources->len; i++) {
        const WeirSource *source = flows->sources->pdata[i];
        names[i] = weir_printable(source->name);
        g_string_append(out, i ? "" : "\nSources:\n");
        append_source(out, source, names[i]);
        form_flush(out, stream);
    }
    hops_append_text(out, report);
    g_string_append(out, flows->count ? "\nFlows:\n" : "");
    for (size_t i = 0; i < flows->count; i++) {
        const Flow *flow = &flows->items[i];
        if (i == 0 || flow->sink != flow[-1].sink)
            render_sink(&flow_sink(flows, flow)->public, opening, closing);
        words_append_text(out, opening->str, opening->len);
        if (flow->start < flow->end)
            append_range(out, flow->start, flow->end);
        append_origins(out, flows, flow, names);
        words_append_text(out, closing->str, closing->len);
        form_flush(out, stream);
    }
}
