/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Numbering the values of temporaries, registers and variables, so that each use in the trace names
 * the line that made it. Only printed lines count.
 */
#pragma once

#include "trace_step.h"

/* tN_K or rN_K. */
typedef struct {
    ULong version;
    UInt number;
} Name;

/* Generated code sets it on entering a block, which ends the lives of all temporaries. */
extern UWord trace_block_is_new;

void trace_names_start(void);
void reserve_temporaries(UInt count);

Name define_temporary(IRTemp temporary, bool tainted);
Name use_temporary(IRTemp temporary);
bool is_tainted_temporary(IRTemp temporary);

bool name_is_among(Name name, const Name *names, UInt count);

Name define_register(const Event *put);
/* Writes the names of the values that tainted bytes come from, or if all are clean that of the
 * first byte, and returns how many. There are at most VALUE_SIZE. */
UInt use_register(const Event *get, Name *names);

/* The version of a variable after a store, or at a load, at this address. variable is a result of
 * printable(), or NULL for nameless memory. The version is 0 until the first store. */
ULong define_variable(const HChar *variable, Addr address);
ULong use_variable(const HChar *variable, Addr address);
