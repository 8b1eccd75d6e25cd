/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The engine as a Valgrind tool: its options, and the events that it follows.
 */
#include "branches.h"
#include "checks.h"
#include "config.h"
#include "debuginfo.h"
#include "formulas.h"
#include "hooks.h"
#include "instrument.h"
#include "journal.h"
#include "labels.h"
#include "mappings.h"
#include "memory.h"
#include "options.h"
#include "server.h"
#include "shadow.h"
#include "sites.h"
#include "threads.h"
#include "trace.h"

Options options = {.journal = -1,
                   .origins = true,
                   .max_ranges = 1000000,
                   .formula_memory = FORMULA_MEMORY_DEFAULT};

static bool layer_option(const HChar *argument)
{
    return VG_INT_CLO(argument, "--weir-journal", options.journal) ||
           VG_BOOL_CLO(argument, "--weir-origins", options.origins) ||
           VG_BOOL_CLO(argument, "--weir-exact", options.exact) ||
           VG_BOOL_CLO(argument, "--weir-pointers", options.pointers) ||
           VG_BOOL_CLO(argument, "--weir-formulas", options.formulas) ||
           VG_BOOL_CLO(argument, "--weir-turns", options.turns) ||
           VG_BOOL_CLO(argument, "--smt2", options.formulas) ||
           VG_BINT_CLO(argument, "--formula-memory", options.formula_memory, 1,
                       FORMULA_MEMORY_LIMIT) ||
           VG_BINT_CLO(argument, "--weir-max-ranges", options.max_ranges, 1, 1000000);
}

static Bool take_option(const HChar *argument)
{
    return layer_option(argument) || process_option(argument) || sources_option(argument) ||
           trace_option(argument) || checks_option(argument);
}

static void no_debugging_options(void)
{
    VG_(printf)("    (none)\n");
}

static void forked(ThreadId thread)
{
    journal_forked();
    sites_forked();
    sources_forked();
    if (options.formulas)
        formulas_forked();
    threads_forked(thread);
    if (options.input)
        server_forked();
    /* Generated code holds the addresses of the parent's records. */
    if (shadow_awake && options.journal >= 0 && !server_is_forking)
        VG_(discard_translations)(0, ~(Addr)0, "weir.fork");
}

static void start(void)
{
    options.origins &= options.journal >= 0 && !options.formulas;
    /* In an unrolled loop, a branch's guard changes its sense from one copy to the next. */
    if (options.formulas)
        VG_(clo_vex_control).iropt_unroll_thresh = 0;

    process_start();
    journal_open();
    if (options.input)
        checks_start();
    sites_start();
    instrument_start();
    if (options.origins)
        labels_start();
    threads_start();
    if (options.journal < 0)
        trace_start();
    sources_start();
    VG_(atfork)(NULL, NULL, forked);
}

static void before_call(ThreadId thread, UInt number, UWord *arguments, UInt count)
{
    (void)count;
    trace_flush();
    if (options.input)
        checks_before_call(thread, number, arguments);
    if (follows_input())
        traffic_before_call(thread, number, arguments);
    process_before_call(thread, number, arguments);
}

static void after_call(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result)
{
    (void)count;
    threads_switch_to(thread);
    process_after_call(thread, number, arguments, result);
    if (follows_input())
        traffic_after_call(thread, number, arguments, result);
    if (options.input)
        checks_after_call(thread, number, arguments, result);
}

static void finish(Int status)
{
    (void)status;
    mappings_flush();
    if (options.formulas)
        formulas_finish();
    if (options.journal < 0)
        trace_finish();
}

static void describe_tool(void)
{
    VG_(details_name)("Taintgrind");
    VG_(details_version)(WEIR_VERSION);
    VG_(details_description)("weir's taint analysis engine");
    VG_(details_copyright_author)
    ("Copyright (C) weir's authors, and GNU GPL'd, version 2 or later.");
    VG_(details_bug_reports_to)("weir's maintainers");
    VG_(details_avg_translation_sizeB)(500);
    if (branches_take_over())
        return;

    VG_(basic_tool_funcs)(start, instrument, finish);
    VG_(needs_command_line_options)(take_option, trace_usage, no_debugging_options);
    VG_(needs_client_requests)(requests_handle);
    VG_(needs_syscall_wrapper)(before_call, after_call);
    VG_(needs_superblock_discards)(instrument_discard);
    debuginfo_prepare();
    memory_track();
    threads_track();
}

VG_DETERMINE_INTERFACE_VERSION(describe_tool)
