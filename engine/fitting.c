/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "fitting.h"

#include "options.h"

/* Most of a traced block's statements are calls, so many more would overrun the register allocator,
 * which cannot fail softly. */
enum { TRACED_STATEMENT_LIMIT = 1500 };

static typeof(((VexTranslateArgs *)0)->instrument1) instrument_block;
static bool is_too_long;

static IRSB *instrument_and_measure(void *closure, IRSB *original, const VexGuestLayout *layout,
                                    const VexGuestExtents *extents, const VexArchInfo *host,
                                    IRType guest_word, IRType host_word)
{
    IRSB *block = instrument_block(closure, original, layout, extents, host, guest_word, host_word);

    is_too_long = block->stmts_used > TRACED_STATEMENT_LIMIT && vex_control.guest_max_insns > 1;
    return is_too_long ? original : block;
}

VexTranslateResult translate_to_fit(VexTranslateResult (*translate)(VexTranslateArgs *),
                                    VexTranslateArgs *arguments)
{
    Int usual = vex_control.guest_max_insns;
    VexTranslateResult result;

    if (options.journal < 0) {
        instrument_block = arguments->instrument1;
        arguments->instrument1 = instrument_and_measure;
    }
    do {
        is_too_long = false;
        result = translate(arguments);
    } while ((is_too_long || result.status == VexTransOutputFull) &&
             (vex_control.guest_max_insns /= 2));
    vex_control.guest_max_insns = usual;
    return result;
}
