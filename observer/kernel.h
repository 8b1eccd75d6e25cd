/* System calls without libc. An errno is negated. */
#pragma once

#include <asm/unistd.h>

#include "observer/records.h"

static inline long kernel_call5(long number, long a, long b, long c, long d, long e)
{
    register long fourth __asm__("r10") = d;
    register long fifth __asm__("r8") = e;
    register long sixth __asm__("r9") = OBSERVER_PASS;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static inline long kernel_call(long number, long a, long b, long c, long d)
{
    return kernel_call5(number, a, b, c, d, 0);
}
