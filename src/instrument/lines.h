/* The source lines of a module's code, from its DWARF. */
#pragma once

#include <glib.h>
#include <libelf.h>
#include <stdint.h>

typedef struct Lines Lines;

typedef struct {
    const char *function; /* mangled, or NULL */
    char *file;
    uint32_t line;
} SourceLine;

/* NULL if the file has no debug information. */
Lines *lines_new(Elf *elf);
void lines_free(Lines *lines);

/* An array of SourceLine: the line at address, then each inlined call that led to it. It is empty
 * if there is no line. */
GArray *lines_find(Lines *lines, uint64_t address);
