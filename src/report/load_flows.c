#include "report/load_flows.h"

#include "report/report.h"

enum { MEMBER_BYTES = 32 };

/* Steps into one of the object's members, and returns the object. */
static json_object *enter(JsonCursor *cursor, const char *key)
{
    json_object *owner = cursor->object;

    cursor->object = field_of_type(cursor, key, json_type_object);
    cursor->member = key;
    return owner;
}

static void leave(JsonCursor *cursor, json_object *owner)
{
    cursor->object = owner;
    cursor->member = NULL;
}

static bool optional_flag(JsonCursor *cursor, const char *key)
{
    return field_present(cursor, key) && field_flag(cursor, key);
}

WeirRange load_span(JsonCursor *cursor)
{
    uint64_t start = field_integer(cursor, "start", 0, UINT64_MAX - 1);

    return (WeirRange){start, field_integer(cursor, "end", start + 1, UINT64_MAX)};
}

static void read_origin(JsonCursor *cursor, Flows *flows, WeirRange range, GArray *origins)
{
    g_autofree char *name = field_string(cursor, "source");
    Origin origin = {range.start, (uint32_t)(range.end - range.start),
                     flows_source(flows, name)->index};

    if (range.end - range.start > UINT32_MAX)
        field_fail(cursor, "end", "an origin must be shorter than 4 GiB");
    g_array_append_val(origins, origin);
}

void load_range(JsonCursor *cursor, WeirReport *report, const char *key, size_t index,
                EntryRanges *ranges)
{
    char member[MEMBER_BYTES];

    g_snprintf(member, sizeof member, "%s[%zu]", key, index);
    cursor->member = member;
    if (!json_object_is_type(cursor->object, json_type_object))
        field_fail(cursor, NULL, "expected an object");

    WeirRange range = load_span(cursor);
    if (g_str_equal(key, "origins"))
        read_origin(cursor, report_flows(report), range, ranges->origins);
    else
        ranges_add(g_str_equal(key, "read") ? &ranges->read : &ranges->unused, range.start,
                   range.end);
    cursor->member = NULL;
}

void entry_ranges_reset(EntryRanges *ranges)
{
    g_array_set_size(ranges->origins, 0);
    ranges_clear(&ranges->read);
    ranges_clear(&ranges->unused);
}

static void add_all(Ranges *ranges, const Ranges *more)
{
    for (size_t i = 0; i < more->count; i++)
        ranges_add(ranges, more->items[i].start, more->items[i].end);
}

void load_selector(JsonCursor *cursor, WeirReport *report)
{
    WeirSelector selector = {.kind = field_word(cursor, "kind", &selector_kind_words)};
    bool is_named = selector.kind == WEIR_SELECT_FILE || selector.kind == WEIR_SELECT_GLOB ||
                    selector.kind == WEIR_SELECT_ENV;
    g_autofree char *name =
        is_named ? field_string(cursor, "name") : field_optional_string(cursor, "name");

    selector.name = name;
    selector.start = field_optional_count(cursor, "start", 0);
    selector.length = field_optional_count(cursor, "length", 0);
    report_add_selector(report, &selector);
}

void load_source(JsonCursor *cursor, WeirReport *report, const EntryRanges *ranges)
{
    g_autofree char *name = field_string(cursor, "name");
    Source *source = flows_source(report_flows(report), name);

    source->public.has_size = field_present(cursor, "size");
    source->public.size = field_optional_count(cursor, "size", 0);
    field_of_type(cursor, "read", json_type_array);
    if (field_present(cursor, "unused"))
        field_of_type(cursor, "unused", json_type_array);
    add_all(&source->read, &ranges->read);
    add_all(&source->unused, &ranges->unused);
}

const WeirLocation *load_location(JsonCursor *cursor, Flows *flows)
{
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
    return flows_location(flows, &location);
}

static const WeirLocation *read_location(JsonCursor *cursor, Flows *flows, const char *key)
{
    json_object *owner = enter(cursor, key);
    const WeirLocation *location = load_location(cursor, flows);

    leave(cursor, owner);
    return location;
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

void load_flow(JsonCursor *cursor, WeirReport *report, const EntryRanges *ranges)
{
    Flows *flows = report_flows(report);
    Sink *sink = read_sink(cursor, flows);
    WeirRange bytes = sink->public.target ? load_span(cursor) : (WeirRange){0};
    FlowDraft draft = {
        .start = bytes.start,
        .end = bytes.end,
        .origins = (const Origin *)ranges->origins->data,
        .origin_count = ranges->origins->len,
        .copy = optional_flag(cursor, "copy"),
        .coarse = optional_flag(cursor, "coarse"),
    };

    field_of_type(cursor, "origins", json_type_array);
    if (draft.copy && (draft.origin_count != 1 || draft.origins->length != bytes.end - bytes.start))
        field_fail(cursor, "copy", "a copy must have one origin, as long as the flow");
    flows_append(flows, sink, &draft);
}

void load_taint(JsonCursor *cursor, WeirReport *report)
{
    Flows *flows = report_flows(report);

    flows_settle_sources(flows);
    if (field_present(cursor, "taint")) {
        json_object *owner = enter(cursor, "taint");
        WeirTaint taint = {.origins = field_flag(cursor, "origins")};
        taint.pointers = field_flag(cursor, "pointers");
        report_set_taint(report, &taint);
        leave(cursor, owner);
    }
}
