/* Putting the observer into a process, and leading its loader and its libc to it.
 *
 * Nothing is preloaded, so the environment and the loader's list of libraries stay as they are. */
#pragma once

#include "observer/records.h"
#include "sandbox/task.h"

/* The labels are the same in every process. */
const ObserverHeader *plant_header(void);

/* Where the trampolines begin, after the code. */
size_t plant_trampolines_offset(void);

/* At an exec stop. If the program starts in a known loader, it will first ask for the observer. */
void plant_begin(Process *process);

bool plant_is_booting(const Process *process, uint64_t instruction_pointer);

/* Writes the code where the request says, and redirects the loader's calls. */
bool plant_install(Process *process, uint64_t code);

/* At a signal's stop. True if the signal only says that planting failed; it is then undone. */
bool plant_take_failure(Process *process, int signal);

/* While no thread of the process can run. after_call is where one is trapped, or 0. */
void plant_redirect_libc(Process *process, uint64_t after_call);

/* Whether the code is there, and not switched off. */
bool plant_is_working(const Task *task);

/* For the process, and for those that it will fork. */
bool plant_switch_off(const Task *task);
