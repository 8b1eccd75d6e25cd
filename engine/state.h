/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the engine keeps beside each thread's registers. Valgrind gives a tool two more copies of
 * the register file, and saves both around a signal handler. The first holds the registers' masks.
 */
#pragma once

#include "core.h"

#define STATE_SIZE ((Int)sizeof(VexGuestArchState))

typedef struct {
    ULong next_step; /* in mid-block: the steps before this one are due; else 0 */
    ULong caller;    /* the last call out of the program's own code */
    ULong log[STATE_SIZE / 8 - 2];
} Scratch;

typedef struct {
    VexGuestArchState values;
    UChar masks[STATE_SIZE];
    Scratch scratch;
} ThreadRegisters;

#define STATE_OFFSET(member) ((Int)offsetof(ThreadRegisters, member))

#if defined(VGA_amd64)
#define OFFSET_SP STATE_OFFSET(values.guest_RSP)
#define OFFSET_IP STATE_OFFSET(values.guest_RIP)
#define OFFSET_VECTORS STATE_OFFSET(values.guest_YMM0)
#else
#define OFFSET_SP STATE_OFFSET(values.guest_ESP)
#define OFFSET_IP STATE_OFFSET(values.guest_EIP)
#define OFFSET_VECTORS STATE_OFFSET(values.guest_XMM0)
#endif

static inline bool state_within(Int offset, Int start, Int end)
{
    return start <= offset && offset < end;
}

#define STATE_BETWEEN(offset, first, last)                                                         \
    state_within(offset, STATE_OFFSET(values.first),                                               \
                 STATE_OFFSET(values.last) + sizeof(((VexGuestArchState *)0)->last))

/* The others are always clean: the stack and instruction pointers, segments, and the x87 stack's
 * top and tags. Taint in one of those would spread to all that a program does. */
static inline bool state_holds_taint(Int offset)
{
    if (state_within(offset, OFFSET_SP, OFFSET_SP + sizeof(Addr)))
        return false;
    return STATE_BETWEEN(offset, guest_FPREG, guest_FPREG) ||
           STATE_BETWEEN(offset, guest_FC3210, guest_FC3210) ||
           STATE_BETWEEN(offset, guest_FPROUND, guest_FPROUND) ||
           STATE_BETWEEN(offset, guest_SSEROUND, guest_SSEROUND) ||
#if defined(VGA_amd64)
           STATE_BETWEEN(offset, guest_RAX, guest_DFLAG) ||
           STATE_BETWEEN(offset, guest_ACFLAG, guest_IDFLAG) ||
           STATE_BETWEEN(offset, guest_YMM0, guest_YMM16);
#else
           STATE_BETWEEN(offset, guest_EAX, guest_ACFLAG) ||
           STATE_BETWEEN(offset, guest_XMM0, guest_XMM7);
#endif
}
