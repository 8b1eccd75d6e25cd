/* From the input that a caller names to the engine's options. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* Whether the path of a file to taint is a pattern: it has a wildcard, and names no file. */
bool selector_is_pattern(const char *path);

/* The regular files that a pattern matches now. */
GStrv selector_expand(const char *pattern);

/* Checks the selector, and adds it to the report and to the options. environment is the command's.
 */
bool selector_apply(const WeirSelector *selector, char **environment, WeirReport *report,
                    GStrvBuilder *options, WeirError **error);
