/* The files that a traced process had mapped, and the names of the functions in them. */
#pragma once

#include "record/code.h"
#include "record/recording.h"

typedef struct Modules Modules;

typedef struct {
    uint64_t base;
    uint64_t end;
    char *path;
    char *name;  /* printable: the last component */
    unsigned id; /* from 0 */
} Mapping;

/* The strings are printable, and last as long as the modules do. */
typedef struct {
    const char *name;       /* NULL if there is no symbol */
    const Mapping *mapping; /* NULL for generated code */
    uint64_t start;         /* without a symbol, the address that was asked about */
} Function;

/* recording may be NULL. Both must outlast the modules. */
Modules *modules_new(Code *code, Recording *recording);
void modules_free(Modules *modules);

/* Replaces those that it overlaps. Returns why it cannot, or NULL. */
const char *modules_add(Modules *modules, uint64_t base, uint64_t size, const char *path);

const Mapping *modules_find(const Modules *modules, uint64_t address);

Function modules_function(Modules *modules, uint64_t address);

/* For the jump of a PLT stub: the name of the function that the loader binds it to, or NULL. */
const char *modules_import(Modules *modules, uint64_t jump);

/* "puts", "libc.so.6+0x2724a" or "0x7f00c0de0000" */
void function_append_name(GString *out, const Function *function);
/* "puts+0x1c in libc.so.6", or as above */
void modules_append_place(Modules *modules, GString *out, uint64_t address);
