/* The host's side of the journal, in which the engines of a run record what they find. */
#pragma once

#include <glib.h>

#include "instrument/walk.h"
#include "weir/weir.h"

typedef struct Journal Journal;

typedef struct {
    uint64_t bytes_tainted;
    uint64_t bytes_written;
} JournalProgress;

Journal *journal_new(WeirError **error);
/* The same, with more bytes in the file after its end. The caller maps those. */
Journal *journal_new_with_annex(size_t annex, WeirError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* For --weir-journal. It is close-on-exec, and belongs to the journal. */
int journal_descriptor(const Journal *journal);

/* Where the annex begins. */
uint64_t journal_size(const Journal *journal);
Walk journal_walk(const Journal *journal);

/* Cheap, and safe from any thread while the run goes on. */
JournalProgress journal_progress(const Journal *journal);

/* Adds the sources, flows and notes to the report, however the run ended. Call it once: after
 * report_set_taint and the last process, and before report_seal. What cannot be read is admitted in
 * the report's incomplete list. */
void journal_read(const Journal *journal, WeirReport *report);
