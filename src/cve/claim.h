/* A lock between threads, processes and machines, which ends with its holder and leaves no file. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Claim Claim;

/* Waits for it. Fails with EINTR if weir is told to stop, and with EAGAIN if it may not wait. */
Claim *claim_take(const char *path, bool wait, WeirError **error);
void claim_release(Claim *claim);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Claim, claim_release)
