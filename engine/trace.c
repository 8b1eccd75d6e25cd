/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * taintgrind's options for its trace, and what switches the trace on and off.
 */
#include "trace.h"

#include <pub_tool_replacemalloc.h>

#include "hooks.h"
#include "options.h"
#include "shadow.h"
#include "trace_log.h"
#include "trace_names.h"
#include "trace_step.h"
#include "trace_symbols.h"

#define BYTES_SHOWN 8

extern Bool VG_(clo_sigill_diag);
extern Bool VG_(clo_trace_children);

TraceSettings trace;
UWord trace_printing;

static Bool tainted_only = True;
static bool has_filter;
static Int first_process;

static const HChar nothing_tainted[] =
    "Nothing was tainted in this process. Check that --file-filter is the file's resolved path,\n"
    "and that --taint-start is inside it. If another program reads it, add --trace-children=yes.\n";

static bool refused_option(const HChar *argument)
{
    const HChar *file = NULL;

    if (!VG_STR_CLO(argument, "--trace-file", file))
        return false;
    VG_(printf)
    ("taintgrind: --trace-file is not supported; --smt2=yes writes SMT-LIB to the log, "
     "so use --log-file=%s\n",
     file);
    VG_(exit)(1);
}

static bool layout_option(const HChar *argument)
{
    const HChar *layout = NULL;

    if (!VG_STR_CLO(argument, "--layout", layout))
        return false;
    trace.modern = VG_STREQ(layout, "modern");
    if (!trace.modern && !VG_STREQ(layout, "classic"))
        VG_(fmsg_bad_option)(argument, "The layouts are 'classic' and 'modern'.\n");
    return true;
}

bool trace_option(const HChar *argument)
{
    return VG_BOOL_CLO(argument, "--tainted-ins-only", tainted_only) ||
           VG_BOOL_CLO(argument, "--critical-ins-only", trace.critical_only) ||
           VG_BOOL_CLO(argument, "--compact", trace.compact) ||
           VG_BOOL_CLO(argument, "--head", options.head) || layout_option(argument) ||
           refused_option(argument) || VG_(replacement_malloc_process_cmd_line_option)(argument);
}

void trace_usage(void)
{
    static const HChar usage[] =
        "    --file-filter=<path>        taint files whose path starts so; '*<end>' matches\n"
        "                                the end of a path, and '*' is --taint-all [none]\n"
        "    --taint-start=<hex>         first byte to taint in each file or stdin [0]\n"
        "    --taint-len=<hex>           number of bytes to taint from there [800000]\n"
        "    --taint-stdin=no|yes        taint standard input [no]\n"
        "    --taint-network=no|yes      taint what sockets receive [no]\n"
        "    --taint-all=no|yes          taint stdin, sockets and all but system files [no]\n"
        "    --tainted-ins-only=no|yes   print only tainted statements [yes]\n"
        "    --critical-ins-only=no|yes  print only tainted loads, stores and jumps [no]\n"
        "    --head=no|yes               follow only bytes that are moved, not computed [no]\n"
        "    --compact=no|yes            give a statement's address without its names [no]\n"
        "    --layout=classic|modern     five fields with taint masks, or the layout that\n"
        "                                Taintgrind has had since 2018 [classic]\n"
        "    --smt2=no|yes               in place of the trace, SMT-LIB 2 with a query at\n"
        "                                each tainted branch, jump and address [no]\n"
        "    --formula-memory=<MiB>      past this, values are concrete [256]\n";

    VG_(printf)("%s", usage);
}

void trace_start(void)
{
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    /* explain_instruction says it more briefly. */
    VG_(clo_sigill_diag) = VG_(clo_verbosity) > 1;
    first_process = VG_(getpid)();
    trace_log_start();
    trace_names_start();
    if (tainted_only || trace.critical_only || options.formulas)
        return;
    trace.mode = PRINT_ALL;
    if (!trace.waiting_for_taint)
        shadow_wake();
}

/* Of several processes, one may well read nothing. */
static bool speaks_for_the_run(void)
{
    return VG_(getpid)() == first_process && !VG_(clo_trace_children);
}

void trace_finish(void)
{
    trace_flush();
    if (has_filter && !shadow_awake && VG_(clo_verbosity) > 0 && speaks_for_the_run())
        VG_(umsg)("%s", nothing_tainted);
}

void trace_wait_for_taint(void)
{
    trace.waiting_for_taint = has_filter = true;
}

/* Code is translated afresh only at the first request, so later ones may stand in a loop. */
static void print_on_request(bool printing)
{
    trace_printing = printing;
    if (trace.mode == PRINT_ON_REQUEST)
        return;
    trace.mode = PRINT_ON_REQUEST;
    trace.critical_only = trace.waiting_for_taint = false;
    if (shadow_awake)
        VG_(discard_translations)(0, ~(Addr)0, "weir.print");
}

void trace_start_printing(void)
{
    if (options.journal >= 0 || options.formulas)
        return;
    print_on_request(true);
    shadow_wake();
}

void trace_stop_printing(void)
{
    if (options.journal < 0 && !options.formulas)
        print_on_request(false);
}

/* ud0, ud1 and ud2 are meant to fault. */
static bool is_deliberate_trap(const UChar *code, UInt length)
{
    for (UInt i = 0; i + 1 < length; i++)
        if (code[i] != 0x66 && code[i] != 0x67)
            return code[i] == 0x0f &&
                   (code[i + 1] == 0xff || code[i + 1] == 0xb9 || code[i + 1] == 0x0b);
    return false;
}

static void explain_instruction(Addr address)
{
    const UChar *code = (const UChar *)address;
    HChar bytes[3 * BYTES_SHOWN + 1] = "";
    UInt length = 0;

    for (; length < BYTES_SHOWN && VG_(am_is_valid_for_client)(address + length, 1, VKI_PROT_READ);
         length++)
        VG_(sprintf)(bytes + 3 * length, " %02x", code[length]);
    if (!is_deliberate_trap(code, length))
        VG_(umsg)
    ("Valgrind cannot run the instruction that starts with%s at %s, so the program gets "
     "SIGILL. "
     "Rebuild it for AVX2 at most: -march=haswell in place of -march=native.\n",
     bytes, location_of(address));
}

// NOLINTNEXTLINE(bugprone-reserved-identifier)
WRAPPER(void, vgPlain_synth_sigill, ThreadId thread, Addr address)
{
    if (options.journal < 0)
        explain_instruction(address);
    __real_vgPlain_synth_sigill(thread, address);
}

static bool moves_bits(IROp op)
{
    switch (op) {
    case Iop_And8 ... Iop_And64:
    case Iop_AndV128:
    case Iop_AndV256:
    case Iop_Or8 ... Iop_Or64:
    case Iop_OrV128:
    case Iop_OrV256:
    case Iop_Shl8 ... Iop_Shl64:
    case Iop_Shr8 ... Iop_Shr64:
        return true;
    default:
        return false;
    }
}

static bool converts_a_bit(IROp op)
{
    IRType result, operands[4];

    typeOfPrimop(op, &result, &operands[0], &operands[1], &operands[2], &operands[3]);
    return result == Ity_I1 || operands[0] == Ity_I1;
}

bool head_keeps(const IRExpr *expression)
{
    switch (expression->tag) {
    case Iex_Unop:
        return !converts_a_bit(expression->Iex.Unop.op);
    case Iex_Binop:
        return moves_bits(expression->Iex.Binop.op);
    case Iex_Triop:
    case Iex_Qop:
    case Iex_CCall:
    case Iex_ITE:
        return false;
    default:
        return true;
    }
}
