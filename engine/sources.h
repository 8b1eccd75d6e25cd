/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Which of the program's files and sockets the run asks to taint.
 */
#pragma once

#include "descriptors.h"

/* Fills in the descriptor's spans and input, if it is a source. */
void sources_select(Descriptor *descriptor);
