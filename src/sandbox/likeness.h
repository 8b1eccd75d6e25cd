/* Making copies look like their originals: no user can set a copy's owner, inode or time of change,
 * or the order of a folder's entries. */
#pragma once

#include "sandbox/call.h"

void likeness_init(GVariant *likenesses);

/* A copy that has since been changed keeps only its original's identity. */
void likeness_apply(const Call *call, struct stat *status);
void likeness_apply_statx(const Call *call, struct statx *status);

/* Answers a getdents64, unless the folder has gained an entry. */
void likeness_list(Call *call, const Resolved *folder);
