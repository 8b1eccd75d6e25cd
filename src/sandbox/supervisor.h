/* One run, from the launch to the last message. */
#pragma once

#include "sandbox/spec.h"

/* socket leads to the host, which is told of every failure. Returns when no process is left to
 * serve, or the host has died; whatever then remains of the tree dies with the caller. */
void supervise(const WeirSpec *spec, int socket);
