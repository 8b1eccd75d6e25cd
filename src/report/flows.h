/* The part of a report that says where input went. A run may give millions of flows, so they are
 * packed in two arrays, and all that they have in common is in their sinks. */
#pragma once

#include "report/ranges.h"

typedef struct {
    WeirSource public;
    uint32_t index;
    Ranges read;
    Ranges unused;
} Source;

typedef struct {
    WeirSink public;
    uint32_t index;
    uint32_t latest; /* one more than the index of its last flow; 0 while it has none */
} Sink;

typedef struct {
    uint64_t start;
    uint32_t length;
    uint32_t source;
} Origin;

typedef struct {
    uint64_t start;
    uint64_t end;
    uint32_t first_origin; /* its origins end where the next flow's begin */
    uint32_t sink : 30;
    bool copy : 1;
    bool coarse : 1;
} Flow;

typedef struct Flows {
    WeirReport *report; /* keeps the strings */
    GPtrArray *sources;
    GPtrArray *sinks;
    GPtrArray *hops; /* of WeirHop */
    Flow *items;
    size_t count;
    size_t capacity;
    Origin *origins;
    size_t origin_count;
    size_t origin_capacity;
    GHashTable *known_sources;
    GHashTable *known_locations;
    GHashTable *known_sinks;
    GHashTable *known_hops;
} Flows;

/* A flow on its way in. */
typedef struct {
    uint64_t start;
    uint64_t end;
    const Origin *origins;
    size_t origin_count;
    bool copy;
    bool coarse;
} FlowDraft;

Flows *flows_new(WeirReport *report);
void flows_free(Flows *flows);

/* Each of these gives the one entry that equals its argument, and adds it if need be. A sink's
 * locations come from flows_location, and the first inside that it is given stays. */
Source *flows_source(Flows *flows, const char *name);
const WeirLocation *flows_location(Flows *flows, const WeirLocation *location);
Sink *flows_sink(Flows *flows, const WeirSink *sink);

void flows_append(Flows *flows, Sink *sink, const FlowDraft *draft);
/* The same, but output that carries on from the sink's last flow joins it if nothing is lost. */
void flows_add_output(Flows *flows, Sink *sink, const FlowDraft *draft);
/* Gives the last flow one more origin, or lengthens the last that it has. */
void flows_add_origin(Flows *flows, Origin origin);

/* The path of the file that a source is, or NULL. */
const char *source_file(const WeirReport *report, const WeirSource *source);

/* Adds its bytes to an equal one, if there is one. */
void flows_add_hop(Flows *flows, const WeirHop *hop);

/* Works out which of the bytes that were read are in no flow. */
void flows_find_unused(Flows *flows);
/* Shows each source's ranges to the readers of the report. */
void flows_settle_sources(Flows *flows);

static inline const Sink *flow_sink(const Flows *flows, const Flow *flow)
{
    return flows->sinks->pdata[flow->sink];
}

static inline const Origin *flow_origins(const Flows *flows, const Flow *flow)
{
    return flows->origins + flow->first_origin;
}

static inline size_t flow_origin_count(const Flows *flows, const Flow *flow)
{
    bool is_last = flow + 1 == flows->items + flows->count;

    return (is_last ? flows->origin_count : flow[1].first_origin) - flow->first_origin;
}

/* Adds next to origin, if it carries on from there. */
bool origin_lengthen(Origin *origin, const Origin *next);

static inline uint64_t origin_end(const Origin *origin)
{
    return origin->start + origin->length;
}

static inline bool sink_kind_has_target(WeirSinkKind kind)
{
    return kind != WEIR_SINK_BRANCH && kind != WEIR_SINK_ADDRESS && kind != WEIR_SINK_JUMP;
}
