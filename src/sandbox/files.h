/* What each call on paths means: for the report, and for the policy. */
#pragma once

#include "sandbox/call.h"

void files_serve(Call *call);
