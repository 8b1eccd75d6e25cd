/* ARCUS's other container: a trace that is already decoded, as lines of text. */
#pragma once

#include "record/store.h"

/* Writes trace.perf.gz from the GRIFFIN log of that name. */
void perf_text_write(Store *store, const char *log_name);
