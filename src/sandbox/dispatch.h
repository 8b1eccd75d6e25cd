/* Takes each trapped call to the code that understands it, and answers it. */
#pragma once

#include "sandbox/tracer.h"

/* For when the listener is readable. */
void dispatch_call(Tracer *tracer);
