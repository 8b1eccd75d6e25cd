/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Logging the integers that the program compares, from which the host guesses better input.
 */
#pragma once

#include "core.h"

/* Just before each statement is emitted. site is its instruction's hash. */
void compares_statement(const IRStmt *statement, UInt site);
/* Before each run. */
void compares_reset(void);
