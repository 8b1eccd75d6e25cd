/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of what the run has written to regular files. It belongs to the inode, and so is kept
 * through a rename, a link and an unlink.
 */
#pragma once

#include "descriptors.h"

/* NULL unless the run has written taint to this file. */
Conduit *store_of(Descriptor *file);
/* Before that is done. It may give NULL too. */
Conduit *store_make(Descriptor *file);

/* After a call that succeeded: those that make a file shorter, or part of it zero. */
void stores_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result);
/* An open may have truncated the file, or made one with the inode of another that has gone. */
void stores_opened(ThreadId thread, Int fd);
