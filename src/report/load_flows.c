#include "report/load_flows.h"

#include "report/flows.h"
#include "report/report.h"

enum { MEMBER_BYTES = 32 };

/* A cursor's step into one of its object's members. */
typedef struct {
    json_object *owner;
    char member[MEMBER_BYTES];
} Step;

static void enter(JsonCursor *cursor, Step *step, const char *key)
{
    step->owner = cursor->object;
    cursor->object = field_of_type(cursor, key, json_type_object);
    cursor->member = key;
}

static void enter_item(JsonCursor *cursor, Step *step, const char *key, json_object *list,
                       size_t index)
{
    g_snprintf(step->member, sizeof step->member, "%s[%zu]", key, index);
    step->owner = cursor->object;
    cursor->object = json_object_array_get_idx(list, index);
    cursor->member = step->member;
    if (!json_object_is_type(cursor->object, json_type_object))
        field_fail(cursor, NULL, "expected an object");
}

static void leave(JsonCursor *cursor, const Step *step)
{
    cursor->object = step->owner;
    cursor->member = NULL;
}

static size_t length_of(json_object *list)
{
    return list ? json_object_array_length(list) : 0;
}

static bool optional_flag(JsonCursor *cursor, const char *key)
{
    return field_present(cursor, key) && field_flag(cursor, key);
}

static WeirRange read_range(JsonCursor *cursor)
{
    uint64_t start = field_integer(cursor, "start", 0, UINT64_MAX - 1);

    return (WeirRange){start, field_integer(cursor, "end", start + 1, UINT64_MAX)};
}

static void read_ranges(JsonCursor *cursor, const char *key, Ranges *ranges)
{
    json_object *list = field_of_type(cursor, key, json_type_array);
    Step step;

    for (size_t i = 0; i < length_of(list) && !cursor->error; i++) {
        enter_item(cursor, &step, key, list, i);
        WeirRange range = read_range(cursor);
        ranges_add(ranges, range.start, range.end);
        leave(cursor, &step);
    }
}

void load_selector(JsonCursor *cursor, WeirReport *report)
{
    WeirSelector selector = {.kind = field_word(cursor, "kind", &selector_kind_words)};
    bool is_named = selector.kind == WEIR_SELECT_FILE || selector.kind == WEIR_SELECT_GLOB ||
                    selector.kind == WEIR_SELECT_ENV;
    g_autofree char *name = is_named ? field_string(cursor, "name") : NULL;

    selector.name = name;
    selector.start = field_optional_count(cursor, "start", 0);
    selector.length = field_optional_count(cursor, "length", 0);
    report_add_selector(report, &selector);
}

void load_source(JsonCursor *cursor, WeirReport *report)
{
    g_autofree char *name = field_string(cursor, "name");
    Source *source = flows_source(report_flows(report), name);

    source->public.has_size = field_present(cursor, "size");
    source->public.size = field_optional_count(cursor, "size", 0);
    read_ranges(cursor, "read", &source->read);
    if (field_present(cursor, "unused"))
        read_ranges(cursor, "unused", &source->unused);
}

static const WeirLocation *read_location(JsonCursor *cursor, Flows *flows, const char *key)
{
    Step step;
    enter(cursor, &step, key);

    g_autofree char *function = field_optional_string(cursor, "function");
    g_autofree char *file = field_optional_string(cursor, "file");
    g_autofree char *module = field_optional_string(cursor, "module");
    WeirLocation location = {.function = function, .file = file};
    if (file) {
        location.line = (uint32_t)field_integer(cursor, "line", 0, UINT32_MAX);
    } else {
        location.module = module;
        location.offset = field_optional_count(cursor, "offset", 0);
    }
    leave(cursor, &step);
    return flows_location(flows, &location);
}

static Sink *read_sink(JsonCursor *cursor, Flows *flows)
{
    WeirSink sink = {.process = (uint32_t)field_integer(cursor, "process", 1, UINT32_MAX)};
    sink.kind = field_word(cursor, "sink", &sink_kind_words);

    g_autofree char *target =
        sink_kind_has_target(sink.kind) ? field_string(cursor, "target") : NULL;
    sink.target = target;
    sink.location = read_location(cursor, flows, "location");
    if (field_present(cursor, "inside"))
        sink.inside = read_location(cursor, flows, "inside");
    return flows_sink(flows, &sink);
}

static Origin read_origin(JsonCursor *cursor, Flows *flows)
{
    g_autofree char *name = field_string(cursor, "source");
    WeirRange range = read_range(cursor);

    if (range.end - range.start > UINT32_MAX)
        field_fail(cursor, "end", "an origin must be shorter than 4 GiB");
    return (Origin){range.start, (uint32_t)(range.end - range.start),
                    flows_source(flows, name)->index};
}

void load_flow(JsonCursor *cursor, WeirReport *report)
{
    Flows *flows = report_flows(report);
    Sink *sink = read_sink(cursor, flows);
    WeirRange bytes = sink->public.target ? read_range(cursor) : (WeirRange){0};
    json_object *list = field_of_type(cursor, "origins", json_type_array);
    g_autofree Origin *origins = g_new(Origin, length_of(list));
    FlowDraft draft = {
        .start = bytes.start,
        .end = bytes.end,
        .origins = origins,
        .copy = optional_flag(cursor, "copy"),
        .coarse = optional_flag(cursor, "coarse"),
    };
    Step step;

    for (; draft.origin_count < length_of(list) && !cursor->error; draft.origin_count++) {
        enter_item(cursor, &step, "origins", list, draft.origin_count);
        origins[draft.origin_count] = read_origin(cursor, flows);
        leave(cursor, &step);
    }
    if (draft.copy && (draft.origin_count != 1 || origins->length != bytes.end - bytes.start))
        field_fail(cursor, "copy", "a copy must have one origin, as long as the flow");
    flows_append(flows, sink, &draft);
}

void load_taint(JsonCursor *cursor, WeirReport *report)
{
    Flows *flows = report_flows(report);

    flows_settle_sources(flows);
    if (field_present(cursor, "taint")) {
        Step step;
        enter(cursor, &step, "taint");
        WeirTaint taint = {.origins = field_flag(cursor, "origins")};
        taint.pointers = field_flag(cursor, "pointers");
        report_set_taint(report, &taint);
        leave(cursor, &step);
    }
}
