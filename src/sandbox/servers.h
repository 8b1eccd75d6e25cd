/* The threads that wait on the listener. They last as long as the process. */
#pragma once

#include "sandbox/tracer.h"

bool servers_start(Tracer *tracer, WeirError **error);
