/* What each call on paths means for the report. */
#pragma once

#include "sandbox/call.h"

void files_observe(Call *call);
