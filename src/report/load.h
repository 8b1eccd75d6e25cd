/* Turning a saved JSON report back into the model. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* weir_report_load, which also appends to left_out the printable names of the first few fields
 * that the file has and the model has not. */
WeirReport *load_report(const char *path, GString *left_out, WeirError **error);
