/* An ELF file that held code, with its separate debug file if it has one. */
#pragma once

#include <stdbool.h>

#include "instrument/lines.h"

typedef struct Module Module;

/* NULL if path is not an ELF file that can be read. libdw must be loaded. */
Module *module_open(const char *path);
void module_free(Module *module);

/* The file itself, and its separate debug file or else the same. */
Elf *module_file(const Module *module);
Elf *module_debug_file(const Module *module);

/* The address that the module's own tables give to an offset in its file. */
bool module_address(const Module *module, uint64_t offset, uint64_t *address);
/* The symbol that covers address, or NULL. */
const char *module_symbol(Module *module, uint64_t address);
/* The same, with the address at which the symbol starts. */
const char *module_symbol_start(Module *module, uint64_t address, uint64_t *start);
/* The symbol whose address the loader puts in the word at address, or NULL. */
const char *module_import(Module *module, uint64_t address);
/* NULL without debug information. */
Lines *module_lines(Module *module);
