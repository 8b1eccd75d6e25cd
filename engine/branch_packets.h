/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The encoder of Intel PT. Valgrind runs one thread at a time, so one encoder serves them all, and
 * starts afresh whenever the thread changes.
 */
#pragma once

#include "state.h"

#define RETURN_SLOTS 64
/* Once this many outcomes wait, packets_spill is due. There is room for OUTCOME_ROOM more. */
#define OUTCOME_BATCH 48
#define OUTCOME_ROOM 15

/* What generated code updates by itself. It lies beside the running thread's registers. */
typedef struct {
    ULong outcomes; /* of branches, oldest first, under a leading 1 */
    Word calls;     /* in bytes: the newest of return_addresses is at this offset, which wraps */
} Pending;

#define OFFSET_PENDING STATE_OFFSET(scratch)

extern Addr return_addresses[RETURN_SLOTS];
/* The latest address that was reached other than by a branch, of those where it matters. */
extern Addr unlisted_address;

/* For generated code. */
void packets_spill(ThreadRegisters *registers);
void packets_jump(ThreadRegisters *registers, Addr target);
void packets_return(ThreadRegisters *registers, Addr target);
void packets_forget_calls(void);
void packets_enter_kernel(void);
/* Valgrind runs the code at to, where the program asked for from. */
void packets_redirect(Addr from, Addr to);
/* Makes decoders list the instruction that is about to run as the start of a block. */
void packets_list(Addr address);

/* For Valgrind's events. */
void packets_begin_image(ThreadId only_thread);
void packets_add_thread(ThreadId thread);
void packets_resume(ThreadId thread, ULong blocks_run);
void packets_pause(ThreadId thread, ULong blocks_run);
/* The thread will not go on at its next instruction. */
void packets_interrupt(ThreadId thread);
void packets_end_run(void);

/* The number of the thread that ran last. */
UInt packets_thread(void);
