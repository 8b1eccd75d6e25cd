/* What weir record says when it has finished. */
#pragma once

#include "record/manifest.h"

/* name is the directory as the user typed it. A quiet summary has only the warnings. */
void record_summary(const Manifest *manifest, const char *name, const char *directory, bool quiet);
