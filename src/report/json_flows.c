/* Writes where input went as JSON. Flows come in millions, so what they share is rendered once. */
#include "report/flows.h"
#include "report/forms.h"
#include "report/report.h"
#include "report/words.h"

enum { FLUSH_BYTES = 256 * 1024 };

typedef struct {
    const Flows *flows;
    GString *out;
    FILE *stream;
    GPtrArray *source_openings;
    const Sink *sink;
    GString *opening; /* of a flow into that sink */
    GString *closing;
} Writer;

void json_append_selector(GString *out, const WeirReport *report, size_t index)
{
    const WeirSelector *selector = weir_report_selector(report, index);

    json_put_string(out, "{", "kind", selector_kind_words.names[selector->kind]);
    json_put_string(out, IN_ENTRY, "name", selector->name);
    if (selector->start)
        json_put_integer(out, IN_ENTRY, "start", selector->start);
    if (selector->length)
        json_put_integer(out, IN_ENTRY, "length", selector->length);
    g_string_append_c(out, '}');
}

static void put_ranges(GString *out, const char *key, const WeirRange *ranges, size_t count)
{
    g_string_append_printf(out, IN_ENTRY "\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        if (i)
            words_append_literal(out, IN_ENTRY);
        words_append_literal(out, "{\"start\": ");
        words_append_integer(out, ranges[i].start);
        words_append_literal(out, IN_ENTRY "\"end\": ");
        words_append_integer(out, ranges[i].end);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

void json_append_source(GString *out, const WeirReport *report, size_t index)
{
    const WeirSource *source = weir_report_source(report, index);
    const WeirTaint *taint = weir_report_taint(report);

    json_put_string(out, "{", "name", source->name);
    if (source->has_size)
        json_put_integer(out, IN_ENTRY, "size", source->size);
    put_ranges(out, "read", source->read, source->read_count);
    if (taint && taint->origins)
        put_ranges(out, "unused", source->unused, source->unused_count);
    g_string_append_c(out, '}');
}

void json_append_location(GString *out, const WeirLocation *location)
{
    g_autoptr(GString) fields = g_string_new(NULL);
    json_put_string(fields, IN_ENTRY, "function", location->function);
    json_put_string(fields, IN_ENTRY, "file", location->file);
    json_put_string(fields, IN_ENTRY, "module", location->module);
    if (location->file)
        json_put_integer(fields, IN_ENTRY, "line", location->line);
    else
        json_put_integer(fields, IN_ENTRY, "offset", location->offset);
    g_string_append_printf(out, "{%s}", fields->str + strlen(IN_ENTRY));
}

void json_put_location(GString *out, const char *key, const WeirLocation *location)
{
    if (!location)
        return;
    g_string_append_printf(out, IN_ENTRY "\"%s\": ", key);
    json_append_location(out, location);
}

static void render_sink(Writer *writer, const Sink *sink)
{
    writer->sink = sink;
    g_string_printf(writer->opening, "\n    {\"process\": %u", sink->public.process);
    json_put_string(writer->opening, IN_ENTRY, "sink", sink_kind_words.names[sink->public.kind]);
    json_put_string(writer->opening, IN_ENTRY, "target", sink->public.target);
    g_string_assign(writer->closing, "]");
    json_put_location(writer->closing, "location", sink->public.location);
    json_put_location(writer->closing, "inside", sink->public.inside);
    g_string_append_c(writer->closing, '}');
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

static GPtrArray *render_sources(const Flows *flows)
{
    GPtrArray *openings = g_ptr_array_new_with_free_func(free_string);

    for (guint i = 0; i < flows->sources->len; i++) {
        const WeirSource *source = flows->sources->pdata[i];
        GString *opening = g_string_new(NULL);
        json_put_string(opening, "{", "source", source->name);
        words_append_literal(opening, IN_ENTRY "\"start\": ");
        g_ptr_array_add(openings, opening);
    }
    return openings;
}

static void flush_if_full(Writer *writer)
{
    if (writer->out->len >= FLUSH_BYTES)
        form_flush(writer->out, writer->stream);
}

static void write_flow(Writer *writer, const Flow *flow)
{
    const Sink *sink = flow_sink(writer->flows, flow);
    const Origin *origins = flow_origins(writer->flows, flow);
    size_t count = flow_origin_count(writer->flows, flow);
    GString *out = writer->out;

    if (sink != writer->sink)
        render_sink(writer, sink);
    words_append_text(out, writer->opening->str, writer->opening->len);
    if (flow->start < flow->end) {
        words_append_literal(out, IN_ENTRY "\"start\": ");
        words_append_integer(out, flow->start);
        words_append_literal(out, IN_ENTRY "\"end\": ");
        words_append_integer(out, flow->end);
    }
    if (flow->copy)
        words_append_literal(out, IN_ENTRY "\"copy\": true");
    if (flow->coarse)
        words_append_literal(out, IN_ENTRY "\"coarse\": true");
    words_append_literal(out, IN_ENTRY "\"origins\": [");
    for (size_t i = 0; i < count; i++) {
        const GString *opening = writer->source_openings->pdata[origins[i].source];
        if (i)
            words_append_literal(out, IN_ENTRY);
        words_append_text(out, opening->str, opening->len);
        words_append_integer(out, origins[i].start);
        words_append_literal(out, IN_ENTRY "\"end\": ");
        words_append_integer(out, origin_end(&origins[i]));
        g_string_append_c(out, '}');
        flush_if_full(writer);
    }
    words_append_text(out, writer->closing->str, writer->closing->len);
    flush_if_full(writer);
}

void json_write_flows(const WeirReport *report, GString *out, FILE *stream)
{
    const Flows *flows = report_flows(report);
    g_autoptr(GPtrArray) source_openings = render_sources(flows);
    g_autoptr(GString) opening = g_string_new(NULL);
    g_autoptr(GString) closing = g_string_new(NULL);
    Writer writer = {flows, out, stream, source_openings, NULL, opening, closing};

    g_string_append_c(out, '[');
    for (size_t i = 0; i < flows->count && !ferror_unlocked(stream); i++) {
        if (i)
            g_string_append_c(out, ',');
        write_flow(&writer, &flows->items[i]);
    }
    g_string_append(out, flows->count ? "\n  ]" : "]");
}
