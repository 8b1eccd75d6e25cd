/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Writing whole lines of the trace to Valgrind's log, many at a time.
 */
#pragma once

#include "core.h"

typedef enum { PLAIN = 0, RED = 31, GREEN = 32, MAGENTA = 35 } Colour;

void trace_log_start(void);

void put_text(const HChar *text);
void put_decimal(ULong number);
/* Lower case, with no prefix and no padding. */
void put_hex(ULong number);
/* A little-endian number, likewise but with 0x. */
void put_value(const UChar *bytes, UInt size);
/* It does nothing unless the log is a terminal. */
void put_colour(Colour colour);
void end_line(void);

/* A copy of text from the program that can neither drive a terminal nor pass for the trace's own
 * punctuation. Equal texts get the same copy, which lasts. With one_word, spaces are escaped too.
 */
const HChar *printable(const HChar *text, bool one_word);

/* While it is muted, whatever Valgrind says is dropped. */
void log_mute(bool muted);
