#include "report/flows.h"

#include <string.h>

#include "report/report.h"

static void free_source(void *data)
{
    Source *source = data;

    ranges_clear(&source->read);
    ranges_clear(&source->unused);
    g_free(source);
}

static guint hash_location(const void *key)
{
    const WeirLocation *location = key;
    guint hash = g_direct_hash(location->file) * 31 + g_direct_hash(location->module);

    return hash * 31 + location->line + (guint)location->offset;
}

static gboolean same_location(const void *left, const void *right)
{
    const WeirLocation *a = left;
    const WeirLocation *b = right;

    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->module == b->module && a->offset == b->offset;
}

static guint hash_sink(const void *key)
{
    const WeirSink *sink = key;
    guint hash = hash_location(sink->location) * 31 + g_direct_hash(sink->target);

    return hash * 31 + sink->process * 65599 + sink->kind;
}

/* A line is one place, even if it holds several functions, as a template's does. */
static gboolean same_sink(const void *left, const void *right)
{
    const WeirSink *a = left;
    const WeirSink *b = right;
    WeirLocation renamed = *a->location;

    renamed.function = b->location->function;
    return a->process == b->process && a->kind == b->kind && a->target == b->target &&
           same_location(&renamed, b->location);
}

static guint hash_hop(const void *key)
{
    const WeirHop *hop = key;

    return (g_direct_hash(hop->name) * 31 + hop->from) * 65599 + hop->to;
}

static gboolean same_hop(const void *left, const void *right)
{
    const WeirHop *a = left;
    const WeirHop *b = right;

    return a->from == b->from && a->to == b->to && a->via == b->via && a->name == b->name;
}

Flows *flows_new(WeirReport *report)
{
    Flows *flows = g_new0(Flows, 1);

    flows->report = report;
    flows->sources = g_ptr_array_new_with_free_func(free_source);
    flows->sinks = g_ptr_array_new_with_free_func(g_free);
    flows->hops = g_ptr_array_new_with_free_func(g_free);
    flows->origin_capacity = 1;
    flows->origins = g_new(Origin, flows->origin_capacity);
    flows->known_sources = g_hash_table_new(NULL, NULL);
    flows->known_locations = g_hash_table_new_full(hash_location, same_location, g_free, NULL);
    flows->known_sinks = g_hash_table_new(hash_sink, same_sink);
    flows->known_hops = g_hash_table_new(hash_hop, same_hop);
    return flows;
}

void flows_free(Flows *flows)
{
    g_hash_table_unref(flows->known_sources);
    g_hash_table_unref(flows->known_locations);
    g_hash_table_unref(flows->known_sinks);
    g_hash_table_unref(flows->known_hops);
    g_ptr_array_unref(flows->hops);
    g_ptr_array_unref(flows->sources);
    g_ptr_array_unref(flows->sinks);
    g_free(flows->items);
    g_free(flows->origins);
    g_free(flows);
}

Source *flows_source(Flows *flows, const char *name)
{
    const char *kept = report_intern(flows->report, name);
    Source *source = g_hash_table_lookup(flows->known_sources, kept);

    if (!source) {
        source = g_new(Source, 1);
        *source = (Source){.public.name = kept, .index = flows->sources->len};
        g_ptr_array_add(flows->sources, source);
        g_hash_table_insert(flows->known_sources, (void *)kept, source);
    }
    return source;
}

const WeirLocation *flows_location(Flows *flows, const WeirLocation *location)
{
    WeirLocation key = *location;
    key.function = report_intern(flows->report, location->function);
    key.file = report_intern(flows->report, location->file);
    key.module = report_intern(flows->report, location->module);

    WeirLocation *kept = g_hash_table_lookup(flows->known_locations, &key);
    if (!kept) {
        kept = g_memdup2(&key, sizeof key);
        g_hash_table_add(flows->known_locations, kept);
    }
    return kept;
}

Sink *flows_sink(Flows *flows, const WeirSink *sink)
{
    Sink key = {.public = *sink, .index = flows->sinks->len};
    key.public.target = report_intern(flows->report, sink->target);

    Sink *kept = g_hash_table_lookup(flows->known_sinks, &key);
    if (!kept) {
        kept = g_memdup2(&key, sizeof key);
        g_ptr_array_add(flows->sinks, kept);
        g_hash_table_add(flows->known_sinks, kept);
    }
    return kept;
}

void flows_add_hop(Flows *flows, const WeirHop *hop)
{
    WeirHop key = *hop;
    key.name = report_intern(flows->report, hop->name);

    WeirHop *kept = g_hash_table_lookup(flows->known_hops, &key);
    if (kept) {
        kept->bytes += hop->bytes;
        return;
    }
    kept = g_memdup2(&key, sizeof key);
    g_ptr_array_add(flows->hops, kept);
    g_hash_table_add(flows->known_hops, kept);
}

static void append_origins(Flows *flows, const Origin *origins, size_t count)
{
    if (flows->origin_count + count > flows->origin_capacity) {
        flows->origin_capacity = 2 * (flows->origin_count + count);
        flows->origins = g_renew(Origin, flows->origins, flows->origin_capacity);
    }
    for (size_t i = 0; i < count; i++)
        flows->origins[flows->origin_count++] = origins[i];
}

void flows_append(Flows *flows, Sink *sink, const FlowDraft *draft)
{
    if (flows->count == flows->capacity) {
        flows->capacity = MAX(16, 2 * flows->capacity);
        flows->items = g_renew(Flow, flows->items, flows->capacity);
    }
    flows->items[flows->count++] = (Flow){
        .start = draft->start,
        .end = draft->end,
        .first_origin = (uint32_t)flows->origin_count,
        .sink = sink->index,
        .copy = draft->copy,
        .coarse = draft->coarse,
    };
    sink->latest = (uint32_t)flows->count;
    append_origins(flows, draft->origins, draft->origin_count);
}

bool origin_lengthen(Origin *origin, const Origin *next)
{
    if (origin->source != next->source || origin_end(origin) != next->start ||
        next->length > UINT32_MAX - origin->length)
        return false;
    origin->length += next->length;
    return true;
}

/* A copy of one byte is also a flow whose bytes all have the same origins. */
static bool is_uniform(bool copy, uint64_t length)
{
    return !copy || length == 1;
}

static bool join(Flows *flows, Flow *flow, const FlowDraft *draft)
{
    Origin *origins = flows->origins + flow->first_origin;
    size_t count = draft->origin_count;

    if (flow->end != draft->start || flow->coarse != draft->coarse ||
        flow_origin_count(flows, flow) != count)
        return false;
    if (!(flow->copy && draft->copy && origin_lengthen(origins, draft->origins))) {
        if (count && (origins->start != draft->origins->start ||
                      memcmp(origins, draft->origins, count * sizeof *origins) != 0))
            return false;
        if (!is_uniform(flow->copy, flow->end - flow->start) ||
            !is_uniform(draft->copy, draft->end - draft->start))
            return false;
        flow->copy = false;
    }
    flow->end = draft->end;
    return true;
}

void flows_add_output(Flows *flows, Sink *sink, const FlowDraft *draft)
{
    if (!sink->latest || !join(flows, &flows->items[sink->latest - 1], draft))
        flows_append(flows, sink, draft);
}

void flows_add_origin(Flows *flows, Origin origin)
{
    bool has_one = flows->origin_count > flows->items[flows->count - 1].first_origin;

    if (!has_one || !origin_lengthen(&flows->origins[flows->origin_count - 1], &origin))
        append_origins(flows, &origin, 1);
}

void flows_find_unused(Flows *flows)
{
    g_autofree Ranges *used = g_new0(Ranges, flows->sources->len);

    for (size_t i = 0; i < flows->origin_count; i++) {
        const Origin *origin = &flows->origins[i];
        ranges_add(&used[origin->source], origin->start, origin_end(origin));
    }
    for (guint i = 0; i < flows->sources->len; i++) {
        Source *source = flows->sources->pdata[i];
        ranges_settle(&used[i]);
        ranges_settle(&source->read);
        source->unused = ranges_without(&source->read, &used[i]);
        ranges_clear(&used[i]);
    }
}

void flows_settle_sources(Flows *flows)
{
    for (guint i = 0; i < flows->sources->len; i++) {
        Source *source = flows->sources->pdata[i];
        ranges_settle(&source->read);
        ranges_settle(&source->unused);
        source->public.read = source->read.items;
        source->public.read_count = source->read.count;
        source->public.unused = source->unused.items;
        source->public.unused_count = source->unused.count;
    }
}

size_t weir_report_source_count(const WeirReport *report)
{
    return report_flows(report)->sources->len;
}

const WeirSource *weir_report_source(const WeirReport *report, size_t index)
{
    const GPtrArray *sources = report_flows(report)->sources;

    return index < sources->len ? sources->pdata[index] : NULL;
}

size_t weir_report_flow_count(const WeirReport *report)
{
    return report_flows(report)->count;
}

WeirFlow weir_report_flow(const WeirReport *report, size_t index)
{
    const Flows *flows = report_flows(report);
    if (index >= flows->count)
        return (WeirFlow){0};

    const Flow *flow = &flows->items[index];
    return (WeirFlow){
        .sink = &flow_sink(flows, flow)->public,
        .start = flow->start,
        .end = flow->end,
        .origin_count = (uint32_t)flow_origin_count(flows, flow),
        .copy = flow->copy,
        .coarse = flow->coarse,
    };
}

WeirOrigin weir_report_origin(const WeirReport *report, size_t flow, size_t index)
{
    const Flows *flows = report_flows(report);
    if (flow >= flows->count || index >= flow_origin_count(flows, &flows->items[flow]))
        return (WeirOrigin){0};

    const Origin *origin = flow_origins(flows, &flows->items[flow]) + index;
    return (WeirOrigin){flows->sources->pdata[origin->source], origin->start, origin_end(origin)};
}

const char *source_file(const WeirReport *report, const WeirSource *source)
{
    const WeirSelector *selector;

    for (size_t i = 0; (selector = weir_report_selector(report, i)); i++) {
        if (selector->kind == WEIR_SELECT_STDIN && g_str_equal(source->name, "stdin"))
            return selector->name;
    }
    return *source->name == '/' ? source->name : NULL;
}
