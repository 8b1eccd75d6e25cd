/* The read of a secret that closed the network, in each form of a report. */
#pragma once

#include "report/json_fields.h"
#include "report/places.h"

/* Each does nothing if the network did not close. */
void closure_put_json(GString *out, const char *separator, const WeirReport *report);
void closure_load(JsonCursor *top, WeirReport *report);

/* A printable sentence, or NULL. With places, paths are shortened for a screen. */
char *closure_tell(const WeirReport *report, const Places *places);
