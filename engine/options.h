/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the run asks of the engine's layers. The options for sources are in sources.h.
 */
#pragma once

#include "core.h"

typedef struct {
    Int journal;         /* --weir-journal=FD; -1 when run as taintgrind, which traces instead */
    Bool origins;        /* --weir-origins=yes|no */
    Bool exact;          /* --weir-exact=yes|no: see sets.h */
    Bool pointers;       /* --weir-pointers=yes|no */
    UInt max_ranges;     /* --weir-max-ranges=N: for the origins of one piece of output */
    Bool literal;        /* set by a layer that must see each statement run just once */
    Bool head;           /* taintgrind's --head */
    Bool formulas;       /* --weir-formulas=yes|no, or taintgrind's --smt2 */
    Bool turns;          /* --weir-turns=yes|no */
    UInt formula_memory; /* --formula-memory=MIB */

    /* For a host that runs many inputs; see checks.h. */
    const HChar *input;  /* --weir-input=PATH */
    Bool input_is_stdin; /* --weir-input-is-stdin=yes|no */
    Bool checks;         /* --weir-checks=yes|no */
    Bool compares;       /* --weir-compares=yes|no */
} Options;

extern Options options;

static inline bool follows_input(void)
{
    return !options.input || options.origins || options.formulas;
}
