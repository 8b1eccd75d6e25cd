/* What the engine needs to know of a module: its routines, globals and stack variables. */
#pragma once

#include "engine/records.h"
#include "instrument/module.h"

typedef struct {
    GBytes *bytes;   /* a ModuleTables, and what follows it */
    const char *gap; /* how the module limits the checks: the end of a sentence, or NULL */
} Tables;

/* They are empty if the file cannot be read. */
Tables *tables_read(const char *path);
void tables_free(Tables *tables);

/* locals.c: fills arrays of FunctionEntry and VariableEntry from the module's DWARF. */
void locals_read(const Module *module, GArray *functions, GArray *locals);
/* Sorts variables, and makes one of any that overlap. */
void variables_settle(GArray *variables);
void variable_name(VariableEntry *variable, const char *name);
