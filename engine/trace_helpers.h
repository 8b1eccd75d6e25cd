/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Lines for VEX's helpers that reach into registers and memory themselves, as those for AES, string
 * comparison and a saved x87 state do.
 */
#pragma once

#include "trace_names.h"

enum { HELPER_INPUT_LIMIT = 16 };

/* What was tainted, of all that the running helper read other than its arguments. */
typedef struct {
    Name registers[HELPER_INPUT_LIMIT];
    UInt register_count;
    Addr memory; /* its first tainted byte, or 0 */
} HelperInputs;

extern HelperInputs helper_inputs;

/* Each emits a call: the first before the helper, and the second once its masks are known. */
void helpers_note_inputs(const IRDirty *call, IRExpr *guard);
void helpers_print_registers(const IRDirty *call, const Step *step, IRExpr *guard);
