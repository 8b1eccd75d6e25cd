/* Applying call rules to a trapped call, before the scopes are. */
#pragma once

#include "sandbox/call.h"

/* Without the lock, since it may ask. What the rules refuse answers the call. */
void ruling_judge(Call *call, uint32_t number);

/* False if the call was trapped for the rules alone, and is now the kernel's to make. */
bool ruling_leaves_work(const Call *call, uint32_t number);
