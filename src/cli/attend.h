/* Running one command in the foreground, as a wrapper that a shell and its signals cannot tell
 * from the command itself. */
#pragma once

#include "cli/outputs.h"

/* Runs the spec to its end and writes the report. Returns weir's exit status. */
int attend(WeirSpec *spec, Outputs *outputs);
