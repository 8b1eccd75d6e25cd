/* Keeps being traced and trapped from changing which calls a signal interrupts. */
#pragma once

#include "sandbox/task.h"

/* Just before a call is let through. */
void interrupts_note_call(Task *task, int number, bool may_block);

/* At a signal-delivery stop. Returns the signal with which to resume, or 0. */
int interrupts_note_signal(Task *task, int number);

/* Gives back any signals that are being held for the task. */
void interrupts_release(Task *task);
