/* Naming instructions, each once. Only files on this machine are consulted. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Symbols Symbols;

typedef struct {
    const WeirLocation *location;
    const WeirLocation *inside; /* code of a system header that is inlined there, or NULL */
} Frames;

/* The locations that it gives belong to the report. */
Symbols *symbols_new(WeirReport *report);
void symbols_free(Symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Symbols, symbols_free)

/* offset is in the module's file. For generated code module is NULL, and offset is the address. */
Frames symbols_frames(Symbols *symbols, const char *module, uint64_t offset);
/* Appends the WeirLocation of that instruction, then those of the inlined calls that led to it. */
void symbols_append_calls(Symbols *symbols, const char *module, uint64_t offset, GArray *locations);
/* The function, module and offset only, which need no debug information. */
const WeirLocation *symbols_function(Symbols *symbols, const char *module, uint64_t offset);
