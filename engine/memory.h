/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Keeping taint in step with what the kernel does to the program's memory.
 */
#pragma once

void memory_track(void);
