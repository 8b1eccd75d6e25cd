/* Keeps being traced and trapped from changing which calls a signal interrupts. */
#pragma once

#include "sandbox/task.h"

/* Just before a call is let through. */
void interrupts_note_call(Task *task, int number, bool may_block);

/* After that, if the broker made the call and a signal really did interrupt it. */
void interrupts_note_broken_wait(Task *task);

/* At a signal-delivery stop. Returns the signal with which to resume, or 0. */
int interrupts_note_signal(Task *task, int number);

/* Gives back any signals that are being held for the task. */
void interrupts_release(Task *task);
