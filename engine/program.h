/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Loading the program that the kernel had executed, before the supervisor put the engine in its
 * place. The engine has that program's arguments and environment, and asks for all else.
 */
#pragma once

#include "core.h"

/* The first thing that the engine does. Without a supervisor it returns, and has changed nothing.
 */
void program_arrive(UWord *stack);

/* Once Valgrind has built the program's stack: makes that what the kernel had built. The first
 * added_arguments words are an interpreter's own. */
void program_restore(UInt added_arguments);

/* Valgrind finds the program by a path, and is given the very file that was executed. */
bool program_is_at(const HChar *path);
Word program_open(void);
