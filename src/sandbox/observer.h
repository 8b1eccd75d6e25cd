/* The supervisor's side of the observer, which lets a process log the calls that only look, and so
 * spares it their traps. See docs/architecture.md.
 *
 * Everything here needs the lock, and does nothing in a run without the observer. */
#pragma once

#include "sandbox/call.h"

/* Before the filter is built. */
void observer_init(const WeirSpec *spec, Confinement *confinement, const Recorder *recorder);

/* A process or a thread has been added to the tree, and has not yet run. parent may be NULL. */
void observer_note_process(Process *process, Process *parent);
void observer_note_thread(Task *task);

/* The process is starting another task, whose parent it may not be. */
void observer_note_company(Process *process);

/* At the exec stop. */
void observer_note_exec(Task *task);

/* Reports all that was logged before this call. True if the call was trapped only for the
 * observer's sake, and needs nothing but its answer. */
bool observer_take_call(Call *call, uint64_t instruction_pointer);

/* At a signal's stop. False if it is the observer's own, and not to be delivered. */
bool observer_take_signal(Task *task, int signal);

/* At the exit stop, so that a call in which the thread was killed is logged. */
void observer_note_exit(const Task *task);

/* At the stop in which weir lets go of the thread. */
void observer_let_go(Task *task);

/* These report what is left in the logs: of a thread that has ended, and of all of a process's. */
void observer_end_task(Task *task);
void observer_settle(const Process *process);

void observer_clear(Observed *observed);

/* The monotonic time at which observer_collect has work, or G_MAXINT64. */
gint64 observer_due(void);
void observer_collect(void);
