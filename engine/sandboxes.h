/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Taintgrind's requests for modelling a sandbox: a program marks the code that it means to confine,
 * and is warned of whatever that code does without leave.
 */
#pragma once

#include "transfers.h"

/* False if it is not one of them. */
bool sandboxes_request(ThreadId thread, const UWord *arguments);

/* transfer is NULL unless the call moves bytes. */
void sandboxes_before_call(ThreadId thread, UInt number, const Transfer *transfer);
void sandboxes_opened(ThreadId thread, Int fd);
void sandboxes_closed(Int fd);
