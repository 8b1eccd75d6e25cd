/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The files that hold the program's code, with the tables that the host has read from each.
 */
#pragma once

#include "host.h"

/* One executable mapping. */
typedef struct Module {
    struct Module *next;
    Addr start;
    SizeT size;
    ULong offset; /* of start, in the file */
    Addr bias;    /* an address in memory, less the same in the tables */
    UInt number;  /* as in a TrailFrame */
    UInt hash;    /* of its name */
    bool runtime;
    bool is_libc; /* or the loader */
    bool is_loader;
    ModuleTables counts;
    const RoutineEntry *routines;
    const VariableEntry *globals;
    const FunctionEntry *functions;
    const VariableEntry *locals;
} Module;

/* Generated code has a module with empty tables. */
const Module *module_at(Addr instruction);
void modules_forget(Addr start, SizeT length);

/* Each gives NULL if there is none. */
const RoutineEntry *module_routine(const Module *module, Addr entry);
const FunctionEntry *module_function(const Module *module, Addr instruction);
const VariableEntry *modules_global(Addr address, const Module **holder);
/* False also if neither has debug information. */
bool modules_in_one_function(Addr instruction, Addr other);

/* Whether it is in the C library, whose routines read whole words around the bytes that they need.
 */
bool module_reads_words(const Module *module, Addr instruction);
/* Whether it is in the C or C++ library or the loader, even where those are linked statically. */
bool module_is_runtime(const Module *module, Addr instruction);
/* The same in every run, wherever the module is mapped. */
UInt module_hash(const Module *module, Addr address);
