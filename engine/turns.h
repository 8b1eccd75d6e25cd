/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Counting the passes of each branch and indirect jump, so that the host can name one of them in a
 * run with formulas, and see which way it goes in another run. Only if options.turns is set.
 */
#pragma once

#include "core.h"

typedef struct Passes {
    struct Passes *next;
    UWord key;
    UInt order; /* of the run that count is for */
    ULong count;
} Passes;

/* Of the branch or jump that was instrumented last. */
extern const Passes *turns_latest;

/* Before the formulas layer sees each of these. */
void turns_before(const IRStmt *statement);
void turns_end_block(const IRSB *original);
