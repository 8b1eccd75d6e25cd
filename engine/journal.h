/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Appending to the journal; see records.h. With no journal, or a full one, records go to private
 * memory, so no caller has to care.
 */
#pragma once

#include "core.h"
#include "records.h"

#define RECORD_SIZE_LIMIT (8U << 20)

extern JournalHeader *journal;

void journal_open(void);
/* In the child of a fork. Records made before it belong to the parent: never update them. */
void journal_forked(void);

/* A zeroed record, which stays where it is. The host sees it from journal_commit on, which must
 * come before the next journal_begin. */
void *journal_begin(RecordKind kind, SizeT size);
void journal_commit(void);

/* By this, any engine of the run can copy the record last begun. 0 if the journal is full. */
ULong journal_whereabouts(const void *record);
bool journal_fetch(ULong whereabouts, void *bytes, SizeT size);

/* Of the record in hand. */
Author journal_author(void);

/* The number of a name. Each text is recorded once. */
UInt journal_name(const HChar *text);
void journal_note(NoteKind kind, UInt value, Place place, const HChar *text);
/* Says that something was not followed. As taintgrind, it goes to the log. */
void admit_once(bool *admitted, const HChar *sentence);
