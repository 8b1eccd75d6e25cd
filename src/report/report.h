/* The model of what a run did. Its readers use the functions of weir.h; these build it. */
#pragma once

#include <glib.h>
#include <sys/stat.h>
#include <time.h>

#include "weir/weir.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirReport, weir_report_free)

/* A report copies every string that it is given, once: equal paths are one pointer. */
WeirReport *report_new(const char *const *command, const char *cwd);

WeirOutcome *report_outcome(WeirReport *report);

/* For a run in which a folder stands in for "/". Accesses and refusals then have the paths that the
 * program saw, and report_locate gives the machine's name for one. */
void report_set_root(WeirReport *report, const char *root);
const char *report_root(const WeirReport *report); /* empty for an ordinary run */
const char *report_shorten(const WeirReport *report, const char *path);
char *report_locate(const WeirReport *report, const char *path);
/* path as it is seen from root. Either may be NULL. */
const char *path_below_root(const char *root, const char *path);

/* Adds a process, or updates the one with its id. A new id must be above all earlier ones. */
const WeirProcess *report_put_process(WeirReport *report, const WeirProcess *process);

/* These return the new entry, or NULL if they only added to an earlier one. */
const WeirAccess *report_add_access(WeirReport *report, const WeirAccess *access);
const WeirConnection *report_add_connection(WeirReport *report, const WeirConnection *connection);
const WeirRefusal *report_add_refusal(WeirReport *report, const WeirRefusal *refusal);
const char *report_add_incomplete(WeirReport *report, const char *sentence);

/* The caller fills in the answer when it comes. */
WeirQuestion *report_add_question(WeirReport *report, const WeirQuestion *question);

/* A second call replaces the first. */
void report_set_closure(WeirReport *report, const WeirClosure *closure);

/* The report's own copy of text, or NULL for NULL. */
const char *report_intern(WeirReport *report, const char *text);

/* Says that the run follows taint, and what it was asked to follow. */
void report_set_taint(WeirReport *report, const WeirTaint *taint);
void report_add_selector(WeirReport *report, const WeirSelector *selector);

/* See flows.h and findings.h. */
struct Flows *report_flows(const WeirReport *report);
struct Findings *report_findings(const WeirReport *report);

/* Stands for a file's identity, size and time of change. 0 is no stamp. */
uint64_t report_stamp(const struct stat *status);

/* What was at the path of a new write entry. Only the first for a path counts. */
void report_note_stamp(WeirReport *report, const WeirAccess *write, uint64_t stamp);

/* Looks at each written path as it is now, for exists_after, changed and type. Without a stamp,
 * a file has changed if it did so after started, the coarse real time at which the run began. */
void report_settle_writes(WeirReport *report, const struct timespec *started);

/* Frees the tables that merge repeats. Nothing can be added afterwards. */
void report_seal(WeirReport *report);

WeirFileType report_file_type(mode_t mode);
