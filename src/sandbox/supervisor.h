/* One run, from the launch to the last message. */
#pragma once

#include "sandbox/spec.h"

/* socket leads to the host, which is told of every failure. Returns when no process is left to
 * serve, or the host has died; what then remains of the tree is killed. The caller must
 * then exit. */
void supervise(const WeirSpec *spec, int socket);
