/* Carries the caller's signal mask and ignored signals to the command, past the supervisor. */
#pragma once

#include <stdint.h>

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

uint64_t dispositions_blocked(void);
uint64_t dispositions_ignored(void);
void dispositions_apply(uint64_t blocked, uint64_t ignored);
