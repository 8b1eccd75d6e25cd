/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Matching paths against globs.
 */
#pragma once

#include "core.h"

/* As in a shell: *, ?, [a-z], [!a-z] and \ work within a name, and match no leading dot. A name
 * that is just ** stands for any number of folders. */
bool glob_matches(const HChar *pattern, const HChar *path);
