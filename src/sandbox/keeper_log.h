/* Writing the keeper's folder; see kept.h. After a failure, which the log tells of, these do
 * nothing. One thread may use them at a time. */
#pragma once

#include <glib.h>

#include "sandbox/kept.h"
#include "weir/weir.h"

bool keeper_log_open(const char *folder, WeirError **error);

/* strings ends with NULL. */
void keeper_log(KeptRecord record, const char *const *strings);
void keeper_log_text(KeptRecord record, const GString *text);

/* Copies the whole of an open file. Returns the copy's number, or KEPT_UNREADABLE. */
int64_t keeper_log_copy(int file, uint64_t size);
