/* Reading the entries of a saved report that a search filled. */
#pragma once

#include "report/json_fields.h"

void load_finding(JsonCursor *cursor, WeirReport *report);
/* The cursor is at the top level. */
void load_search(JsonCursor *cursor, WeirReport *report);
