/* Reading the entries of a saved report that say where input went. */
#pragma once

#include "report/flows.h"
#include "report/json_fields.h"

/* One flow or source may have millions of ranges, so they are read first, one by one. */
typedef struct {
    GArray *origins;
    Ranges read;
    Ranges unused;
} EntryRanges;

/* The cursor's object is the item at index in the entry's list, key. */
void load_range(JsonCursor *cursor, WeirReport *report, const char *key, size_t index,
                EntryRanges *ranges);
void entry_ranges_reset(EntryRanges *ranges);

/* These read the cursor's own object. */
WeirRange load_span(JsonCursor *cursor);
const WeirLocation *load_location(JsonCursor *cursor, Flows *flows);

void load_selector(JsonCursor *cursor, WeirReport *report);
void load_source(JsonCursor *cursor, WeirReport *report, const EntryRanges *ranges);
void load_flow(JsonCursor *cursor, WeirReport *report, const EntryRanges *ranges);
/* The cursor is at the top level, and the lists have been read. */
void load_taint(JsonCursor *cursor, WeirReport *report);
