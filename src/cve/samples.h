/* The model-written entries of 'weir cve init'. */
#pragma once

#include "cve/settings.h"

/* Makes the entries that are not there yet, and their repositories. Returns how many, or -1. */
int samples_write(const Settings *settings, WeirError **error);
/* How the weir-hunt driver builds and runs each. */
json_object *samples_hunt_options(void);
