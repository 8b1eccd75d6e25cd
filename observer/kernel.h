/* System calls without libc. An errno is negated. */
#pragma once

#include <asm/unistd.h>

#include "observer/records.h"

static inline long kernel_call(long number, long a, long b, long c, long d)
{
    register long fourth __asm__("r10") = d;
    register long sixth __asm__("r9") = OBSERVER_PASS;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}
