/* Takes each trapped call to the code that understands it, and answers it. */
#pragma once

#include <linux/seccomp.h>

#include "sandbox/tracer.h"

void dispatch_call(Tracer *tracer, const struct seccomp_notif *request);
