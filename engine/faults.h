/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Giving the host an account of a fault. The first one ends its process.
 */
#pragma once

#include "heap.h"
#include "host.h"

/* Says where the following are about, and clears the blame. instruction is 0 for the latest call.
 */
void faults_at(Addr instruction, Addr stack);

/* How far from its object an access begins. */
void faults_note_distance(SizeT bytes);

/* block may be NULL. */
__attribute__((noreturn)) void fault_raise(FaultRule rule, const Block *block, const HChar *format,
                                           ...) PRINTF_CHECK(3, 4);

/* For what is a fault only if the input is behind it: whether it is to blame. A run without origins
 * tells the host instead, which then runs the input again. variety tells cases at one place apart.
 */
bool faults_alarm(UInt variety);
/* Other input might raise an alarm here. */
void faults_doubt(void);

/* crashes.c: what generated code leaves for the account of a fatal signal. */
typedef struct {
    Addr jump;    /* the latest indirect jump, call or return */
    Addr address; /* with origins: the latest access */
    UWord writes;
} Latest;
extern Latest latest;
/* It returns unless the signal is for a fault. */
void crashes_explain(Int signal);
