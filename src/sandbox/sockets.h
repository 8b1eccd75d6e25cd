/* What each call on a socket means for the report. */
#pragma once

#include "sandbox/call.h"

void sockets_observe(const Call *call);

/* Turns a 32-bit program's socketcall into the call that it stands for. */
bool sockets_unpack(Call *call);
