#include "report/digest.h"

#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/report.h"

/* A group while it is being filled. */
typedef struct {
    Group group;
    GHashTable *by_source;
    Share *latest;
} Filling;

static void free_share(void *share)
{
    ranges_clear(&((Share *)share)->ranges);
    g_free(share);
}

static Filling *filling_new(void)
{
    Filling *filling = g_new0(Filling, 1);

    filling->group.shares = g_ptr_array_new_with_free_func(free_share);
    filling->by_source = g_hash_table_new(NULL, NULL);
    return filling;
}

static void filling_free(void *data)
{
    Filling *filling = data;

    g_ptr_array_unref(filling->group.shares);
    ranges_clear(&filling->group.output);
    g_hash_table_unref(filling->by_source);
    g_free(filling);
}

static Share *share_of(Filling *filling, const WeirSource *source)
{
    Share *share = g_hash_table_lookup(filling->by_source, source);

    if (!share) {
        share = g_memdup2(&(Share){.source = source}, sizeof *share);
        g_ptr_array_add(filling->group.shares, share);
        g_hash_table_insert(filling->by_source, (void *)source, share);
    }
    return share;
}

static void add_origins(Filling *filling, const Flows *flows, const Origin *origins, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const WeirSource *source = flows->sources->pdata[origins[i].source];
        if (!filling->latest || filling->latest->source != source)
            filling->latest = share_of(filling, source);
        ranges_add(&filling->latest->ranges, origins[i].start, origin_end(&origins[i]));
    }
}

static void settle(Group *group)
{
    for (guint i = 0; i < group->shares->len; i++) {
        Share *share = group->shares->pdata[i];
        ranges_settle(&share->ranges);
        group->input_bytes += ranges_bytes(&share->ranges);
    }
    ranges_settle(&group->output);
}

GPtrArray *shares_of_origins(const Flows *flows, const Origin *origins, size_t count)
{
    Filling *filling = filling_new();
    GPtrArray *shares = g_ptr_array_ref(filling->group.shares);

    add_origins(filling, flows, origins, count);
    settle(&filling->group);
    filling_free(filling);
    return shares;
}

/* A change of byte order comes as a flow for each byte. */
static bool lengthen_backwards(Stretch *stretch, const Origin *next)
{
    Origin *copied = &stretch->copied;

    if (next->length != 1 || (copied->length != 1 && !stretch->reversed) ||
        next->source != copied->source || origin_end(next) != copied->start ||
        copied->length == UINT32_MAX)
        return false;
    copied->start--;
    copied->length++;
    stretch->reversed = true;
    return true;
}

static bool lengthen(Stretch *stretch, const Origin *next)
{
    return (!stretch->reversed && origin_lengthen(&stretch->copied, next)) ||
           lengthen_backwards(stretch, next);
}

static void add_stretch(Group *group, const Flow *flow, const Origin *origins)
{
    if (group->stretches > FIRST_FLOWS)
        return;

    Stretch *last = group->stretches ? &group->first[group->stretches - 1] : NULL;
    if (last && last->flow->copy && flow->copy && last->output.end == flow->start &&
        lengthen(last, origins))
        last->output.end = flow->end;
    else if (group->stretches++ < FIRST_FLOWS)
        group->first[group->stretches - 1] =
            (Stretch){{flow->start, flow->end}, flow->copy ? *origins : (Origin){0}, flow, false};
}

static unsigned distance_of(const WeirReport *report, const WeirSink *sink)
{
    const WeirProcess *process = weir_report_find_process(report, sink->process);
    const WeirLocation *location = sink->location;

    if (location->file)
        return g_path_is_absolute(location->file) && !file_is_system_header(location->file) ? 0 : 1;
    return process && location->module == process->path ? 2 : 3;
}

static char *key_of(const WeirSink *sink, bool by_place)
{
    bool is_stream = sink->kind == WEIR_SINK_WRITE || sink->kind == WEIR_SINK_SEND;
    const WeirLocation *place = by_place || !is_stream ? sink->location : &(WeirLocation){0};

    return g_strdup_printf("%d %p %p %u %p %" G_GUINT64_FORMAT, sink->kind,
                           (const void *)sink->target, (const void *)place->file, place->line,
                           (const void *)place->module, place->offset);
}

static int compare_steered(const void *left, const void *right)
{
    const Group *a = *(const Group *const *)left;
    const Group *b = *(const Group *const *)right;

    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    if (a->input_bytes != b->input_bytes)
        return a->input_bytes < b->input_bytes ? -1 : 1;
    return (a->sink->location->line > b->sink->location->line) -
           (a->sink->location->line < b->sink->location->line);
}

/* The files and FIFOs by which input passed on, under the names that they were written by too. */
static GHashTable *find_read_back(const WeirReport *report)
{
    g_autoptr(GHashTable) final_names = footprint_final_names(report);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    const WeirHop *hop;
    GHashTableIter each;

    for (size_t i = 0; (hop = weir_report_hop(report, i)); i++) {
        if (hop->name)
            g_hash_table_add(names, (void *)hop->name);
    }
    g_hash_table_iter_init(&each, final_names);
    for (void *first, *last; g_hash_table_iter_next(&each, &first, &last);) {
        if (g_hash_table_contains(names, last))
            g_hash_table_add(names, first);
    }
    return names;
}

/* Files and sockets first, then what may only lead to those, then names. */
static unsigned rank_of(const WeirSink *sink, GHashTable *read_back)
{
    if (sink->kind == WEIR_SINK_EXEC || sink->kind == WEIR_SINK_PATH)
        return sink->kind == WEIR_SINK_EXEC ? 2 : 3;
    return g_str_has_prefix(sink->target, "pipe:") || g_str_has_prefix(sink->target, "socket:") ||
           g_hash_table_contains(read_back, sink->target);
}

static int compare_outputs(const void *left, const void *right)
{
    return (int)(*(const Group *const *)left)->distance -
           (int)(*(const Group *const *)right)->distance;
}

static Filling *filling_for(Digest *digest, GHashTable *known, const WeirSink *sink, bool by_place)
{
    g_autofree char *key = key_of(sink, by_place);
    Filling *filling = g_hash_table_lookup(known, key);

    if (!filling) {
        filling = filling_new();
        filling->group.sink = sink;
        g_hash_table_insert(known, g_steal_pointer(&key), filling);
        g_ptr_array_add(sink->target ? digest->outputs : digest->steered, filling);
    }
    return filling;
}

Digest digest_make(const WeirReport *report, bool by_place)
{
    const Flows *flows = report_flows(report);
    Digest digest = {g_ptr_array_new_with_free_func(filling_free),
                     g_ptr_array_new_with_free_func(filling_free)};
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree Filling **by_sink = g_new0(Filling *, flows->sinks->len);

    for (size_t i = 0; i < flows->count; i++) {
        const Flow *flow = &flows->items[i];
        if (!by_sink[flow->sink])
            by_sink[flow->sink] =
                filling_for(&digest, known, &flow_sink(flows, flow)->public, by_place);

        Filling *filling = by_sink[flow->sink];
        add_origins(filling, flows, flow_origins(flows, flow), flow_origin_count(flows, flow));
        if (flow->start < flow->end) {
            ranges_add(&filling->group.output, flow->start, flow->end);
            add_stretch(&filling->group, flow, flow_origins(flows, flow));
        }
    }
    g_autoptr(GHashTable) read_back = find_read_back(report);
    for (guint i = 0; i < digest.outputs->len; i++) {
        Group *group = digest.outputs->pdata[i];
        settle(group);
        group->distance = rank_of(group->sink, read_back);
    }
    for (guint i = 0; i < digest.steered->len; i++) {
        Group *group = digest.steered->pdata[i];
        settle(group);
        group->distance = distance_of(report, group->sink);
    }
    g_ptr_array_sort(digest.outputs, compare_outputs);
    g_ptr_array_sort(digest.steered, compare_steered);
    return digest;
}

void digest_clear(Digest *digest)
{
    g_ptr_array_unref(digest->outputs);
    g_ptr_array_unref(digest->steered);
}
