/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What main.c calls in each part of the engine.
 */
#pragma once

#include "core.h"

/* process.c: making the engine invisible to the program, and following it through exec. */
extern bool process_is_first_image;            /* false after an exec */
void process_pass_option(const HChar *option); /* to the engines of later images */
bool process_option(const HChar *argument);
void process_start(void); /* before anything else uses options.journal */
void process_before_call(ThreadId thread, UInt number, UWord *arguments);
void process_after_call(ThreadId thread, UInt number, UWord *arguments, SysRes result);

/* sources.c, traffic.c and passages.c: where taint enters and leaves. */
bool sources_option(const HChar *argument);
void sources_start(void);
void sources_first_instruction(ThreadId thread); /* of the image: taints arguments and variables */
void sources_forked(void);
void traffic_before_call(ThreadId thread, UInt number, UWord *arguments);
/* Whether to ignore a write here by the kernel: for recv, Valgrind reports the whole buffer. */
bool traffic_cleans(ThreadId thread, Addr start);
void traffic_after_call(ThreadId thread, UInt number, UWord *arguments, SysRes result);

/* requests.c */
Bool requests_handle(ThreadId thread, UWord *arguments, UWord *result);

/* trace.c: taintgrind's output, used when there is no journal. */
bool trace_option(const HChar *argument);
void trace_usage(void);
void trace_start(void);
void trace_begin_block(const IRSB *original);
void trace_before_statement(const IRStmt *statement);
/* Called once a statement and its masks have been emitted. */
void trace_statement(const IRStmt *statement);
void trace_end_block(const IRSB *original);
void trace_finish(void);
