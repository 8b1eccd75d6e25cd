/* Reading the entries of a saved report that say where input went. */
#pragma once

#include "report/json_fields.h"

void load_selector(JsonCursor *cursor, WeirReport *report);
void load_source(JsonCursor *cursor, WeirReport *report);
void load_flow(JsonCursor *cursor, WeirReport *report);
/* The cursor is at the top level, and the lists have been read. */
void load_taint(JsonCursor *cursor, WeirReport *report);
