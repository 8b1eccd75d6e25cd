/* How taint passed from process to process, in each form of a report. */
#pragma once

#include "report/json_fields.h"
#include "report/places.h"

void hops_append_json(GString *out, const WeirReport *report, size_t index);
void hops_load(JsonCursor *cursor, WeirReport *report);
void hops_append_text(GString *out, const WeirReport *report);

/* For a screen: lines such as "tail -> mid -> head -> pipe -> dd". */
GStrv hops_tell(const WeirReport *report, const Places *places, unsigned most_chains);
