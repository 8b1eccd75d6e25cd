/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Mapped files, as sources and as outputs.
 */
#pragma once

#include "core.h"

void mappings_before_call(UInt number, const UWord *arguments);
/* Only for a call that succeeded. */
void mappings_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result);

/* Records what has been stored in every shared file. For exec and the end of the process. */
void mappings_flush(void);
void mappings_forked(void);
