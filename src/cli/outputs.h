/* Where a report goes: the files named by -o, or else a summary. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "weir/weir.h"

typedef struct Outputs Outputs;

Outputs *outputs_new(void);
void outputs_free(Outputs *outputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Outputs, outputs_free)

/* The options -o and --target, for cli_parse. They fill outputs. */
const GOptionEntry *outputs_options(Outputs *outputs);

/* Before the work: each file has a known ending, can be written, and is none of inputs (a
 * NULL-terminated list of words, some of which may name files). False after printing why not. */
bool outputs_check(Outputs *outputs, const char *const *inputs);

/* The same before attend, which lets go of every descriptor but stderr. */
bool outputs_check_for_run(Outputs *outputs, const char *const *inputs);
bool outputs_check_reachable(const char *path);

/* Keeps the command from changing the files. */
void outputs_protect(const Outputs *outputs, WeirPolicy *policy);

/* A quiet run has no summary, and no list of refusals. */
void outputs_set_quiet(Outputs *outputs, bool quiet);
bool outputs_are_quiet(const Outputs *outputs);

/* A page then has no bytes of input or output, and no code. */
void outputs_leave_out_excerpts(Outputs *outputs);

/* Quietly gives the whole report to taker, which returns false after printing what failed. */
typedef bool ReportTaker(const WeirReport *report, void *data);
void outputs_hand_over(Outputs *outputs, ReportTaker *taker, void *data);

bool outputs_are_files(const Outputs *outputs);

/* On stderr, unless the run is quiet. */
void outputs_mention_refusals(const Outputs *outputs, const WeirReport *report);

/* Writes every file, or the summary to summary_stream if there are none. May be called again as
 * the report grows. False after printing what failed. */
bool outputs_write(Outputs *outputs, const WeirReport *report, FILE *summary_stream);
