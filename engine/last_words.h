/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Under the supervisor, Valgrind's messages are kept from the program's stderr. If Valgrind fails,
 * the latest go to the report.
 */
#pragma once

#include "core.h"

extern bool last_words_are_shown; /* --weir-log=yes */

void last_words_start(void);
/* Valgrind has got past whatever it has said so far. */
void last_words_forget(void);

/* For Valgrind's own write. True if that is a message, and has been dealt with. */
bool last_words_take(Int fd, const HChar *text, SizeT length);
/* For its own exit_group. */
Int last_words_exit_status(Int status);
