/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Client requests: those of weir/taint.h, and those of every version of taintgrind.h.
 */
#include "hooks.h"
#include "kernel.h"
#include "labels.h"
#include "options.h"
#include "sandboxes.h"
#include "shadow.h"
#include "streams.h"
#include "trace.h"

#include <pub_tool_stacktrace.h>

#include <weir/taint.h>
#include <weir/taintgrind.h>

#define CHUNK 256
#define STACK_DEPTH 10

/* Taintgrind renumbered its requests twice. Their arguments show which header a program had.
 *
 *     code   2014          2015          2019
 *     12     untaint       taint, named  taint, named
 *     13     start print   untaint       untaint
 *     14     stop print    start print   is tainted
 *     15                   stop print    start print
 */
static enum { HEADER_OF_2019, HEADER_OF_2015, HEADER_OF_2014 } header;

static bool is_mapped(Addr start, SizeT length)
{
    return length && start + length > start &&
           VG_(am_is_valid_for_client)(start, length, VKI_PROT_NONE);
}

/* Marks under one name are numbered on from each other, like reads of a stream. */
static void mark(Addr start, SizeT length, Addr given_name)
{
    static JournalStream spare;
    const HChar *name = program_string(given_name);

    /* The solver can change only the input. */
    if (!is_mapped(start, length) || (options.formulas && options.journal >= 0))
        return;
    if (!name || !*name)
        name = "request";

    JournalStream *stream = stream_for(hash_text(name)) ?: &spare;
    ULong offset = __sync_fetch_and_add(&stream->read, (ULong)length);
    input_taint(input_named(name), (Span){offset, offset + length}, (Span){0, NO_END}, start);
}

static void clear(Addr start, SizeT length)
{
    if (shadow_awake && is_mapped(start, length))
        shadow_clear(start, length);
}

/* The masks as a little-endian number. Those that do not fit are folded onto it. */
static UWord folded_masks(Addr start, SizeT length)
{
    UWord folded = 0;

    if (!shadow_awake || !is_mapped(start, length))
        return 0;
    for (SizeT i = 0; (i += shadow_clean_prefix(start + i, length - i)) < length; i++) {
        UChar mask;

        shadow_read(start + i, 1, &mask);
        folded |= (UWord)mask << i % sizeof folded * 8;
    }
    return folded;
}

static bool copy_masks(Addr start, SizeT length, Addr to)
{
    if (!is_mapped(start, length) || !VG_(am_is_valid_for_client)(to, length, VKI_PROT_WRITE))
        return !length;
    if (shadow_awake)
        shadow_read(start, length, (UChar *)to);
    else
        VG_(memset)((void *)to, 0, length);
    clear(to, length);
    return true;
}

static Label label_of(Addr start, SizeT length)
{
    UChar masks[CHUNK];
    Label labels[CHUNK];
    Label all = 0;

    for (SizeT done = 0; done < length; done += CHUNK) {
        SizeT count = MIN(length - done, CHUNK);

        shadow_read(start + done, count, masks);
        labels_read(start + done, count, labels);
        for (SizeT i = 0; i < count; i++)
            all = masks[i] ? label_union(all, labels[i]) : all;
    }
    return all;
}

typedef struct {
    WeirTaintOrigin *origins;
    SizeT capacity;
    SizeT count;
    const Input *input; /* of the last one, which ends at end */
    ULong end;
} Listing;

static void list_range(Listing *listing, UInt start, UInt end)
{
    while (start < end) {
        Span bytes;
        const Input *input = input_at(start, end, &bytes);
        bool continues = input && input == listing->input && bytes.start == listing->end;

        start += bytes.end - bytes.start;
        if (!input)
            continue;
        listing->count += !continues;
        listing->input = input;
        listing->end = bytes.end;
        if (listing->count > listing->capacity)
            continue;

        WeirTaintOrigin *origin = &listing->origins[listing->count - 1];
        origin->end = bytes.end;
        if (!continues) {
            origin->start = bytes.start;
            VG_(snprintf)(origin->source, sizeof origin->source, "%s", input_name(input));
        }
        clear((Addr)origin, sizeof *origin);
    }
}

static void list_label(Listing *listing, Label label)
{
    UInt bounds[2 * LEAF_RANGES];
    bool coarse;

    for (Label lower; label && label_halves(label, &lower, &label);)
        list_label(listing, lower);
    for (UInt i = 0, count = label_ranges(label, bounds, LEAF_RANGES, &coarse); i < count; i++)
        list_range(listing, bounds[2 * i], bounds[2 * i + 1]);
}

static SizeT list_origins(Addr start, SizeT length, Addr to, SizeT capacity)
{
    Listing listing = {.origins = (WeirTaintOrigin *)to, .capacity = capacity};
    SizeT size;

    if (!shadow_awake || !options.origins || !is_mapped(start, length) ||
        __builtin_mul_overflow(capacity, sizeof(WeirTaintOrigin), &size) ||
        !VG_(am_is_valid_for_client)(to, size, VKI_PROT_WRITE))
        return 0;
    list_label(&listing, label_of(start, length));
    return listing.count;
}

static bool weir_request(const UWord *arguments, UWord *result)
{
    switch (arguments[0]) {
    case WEIR_TAINT_REQUEST_MARK:
        mark(arguments[1], arguments[2], arguments[3]);
        return true;
    case WEIR_TAINT_REQUEST_CLEAR:
        clear(arguments[1], arguments[2]);
        return true;
    case WEIR_TAINT_REQUEST_ANY:
        *result = folded_masks(arguments[1], arguments[2]) != 0;
        return true;
    case WEIR_TAINT_REQUEST_MASKS:
        *result = copy_masks(arguments[1], arguments[2], arguments[3]);
        return true;
    case WEIR_TAINT_REQUEST_ORIGINS:
        *result = list_origins(arguments[1], arguments[2], arguments[3], arguments[4]);
        return true;
    default:
        return false;
    }
}

/* The code that today's header has for a request. */
static UWord current_code(const UWord *arguments)
{
    bool bare = !arguments[1] && !arguments[2];

    if (arguments[5] == TNT_CURRENT_CODES)
        return arguments[0];
    if (arguments[0] == 12 && !arguments[3]) {
        header = HEADER_OF_2014;
        return VG_USERREQ__TAINTGRIND_UNTAINT;
    }
    if (arguments[0] == 13 && bare) {
        header = HEADER_OF_2014;
        return VG_USERREQ__TAINTGRIND_START_PRINT;
    }
    if (arguments[0] == 14 && bare && header != HEADER_OF_2014) {
        header = HEADER_OF_2015;
        return VG_USERREQ__TAINTGRIND_START_PRINT;
    }
    if ((arguments[0] == 14 && bare) || (arguments[0] == 15 && header == HEADER_OF_2015))
        return VG_USERREQ__TAINTGRIND_STOP_PRINT;
    return arguments[0];
}

static bool taintgrind_request(ThreadId thread, const UWord *arguments, UWord *result)
{
    switch (current_code(arguments)) {
    case VG_USERREQ__TAINTGRIND_TAINT:
        mark(arguments[1], arguments[2], 0);
        return true;
    case VG_USERREQ__TAINTGRIND_TAINT_NAMED:
        mark(arguments[1], arguments[2], arguments[3]);
        return true;
    case VG_USERREQ__TAINTGRIND_UNTAINT:
        clear(arguments[1], arguments[2]);
        return true;
    case VG_USERREQ__TAINTGRIND_IS_TAINTED:
        *result = folded_masks(arguments[1], arguments[2]);
        return true;
    case VG_USERREQ__TAINTGRIND_START_PRINT:
        trace_start_printing();
        return true;
    case VG_USERREQ__TAINTGRIND_STOP_PRINT:
        trace_stop_printing();
        return true;
    case VG_USERREQ__TAINTGRIND_STACKTRACE:
        if (options.journal < 0)
            VG_(get_and_pp_StackTrace)(thread, STACK_DEPTH);
        return true;
    default:
        return sandboxes_request(thread, arguments);
    }
}

Bool requests_handle(ThreadId thread, UWord *arguments, UWord *result)
{
    *result = 0;
    return weir_request(arguments, result) || taintgrind_request(thread, arguments, result);
}
