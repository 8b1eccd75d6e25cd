/* libdw and libelf, loaded on first use: linked in, they would slow the start of every command. */
#pragma once

#include <elfutils/libdw.h>
#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdbool.h>

#define LIBDW "libdw.so.1"

#define LIBDW_FUNCTIONS(X)                                                                         \
    X(dwarf_aggregate_size)                                                                        \
    X(dwarf_attr)                                                                                  \
    X(dwarf_attr_integrate)                                                                        \
    X(dwarf_begin_elf)                                                                             \
    X(dwarf_cfi_addrframe)                                                                         \
    X(dwarf_cfi_end)                                                                               \
    X(dwarf_child)                                                                                 \
    X(dwarf_diecu)                                                                                 \
    X(dwarf_end)                                                                                   \
    X(dwarf_filesrc)                                                                               \
    X(dwarf_formref_die)                                                                           \
    X(dwarf_formstring)                                                                            \
    X(dwarf_formudata)                                                                             \
    X(dwarf_frame_cfa)                                                                             \
    X(dwarf_frame_info)                                                                            \
    X(dwarf_get_units)                                                                             \
    X(dwarf_getcfi_elf)                                                                            \
    X(dwarf_getfuncs)                                                                              \
    X(dwarf_getlocations)                                                                          \
    X(dwarf_getsrc_die)                                                                            \
    X(dwarf_getsrcfiles)                                                                           \
    X(dwarf_hasattr)                                                                               \
    X(dwarf_haspc)                                                                                 \
    X(dwarf_lineno)                                                                                \
    X(dwarf_linesrc)                                                                               \
    X(dwarf_ranges)                                                                                \
    X(dwarf_siblingof)                                                                             \
    X(dwarf_srclang)                                                                               \
    X(dwarf_tag)                                                                                   \
    X(dwelf_elf_gnu_build_id)                                                                      \
    X(dwelf_elf_gnu_debuglink)                                                                     \
    X(elf_begin)                                                                                   \
    X(elf_cntl)                                                                                    \
    X(elf_end)                                                                                     \
    X(elf_getdata)                                                                                 \
    X(elf_getscn)                                                                                  \
    X(elf_getshdrstrndx)                                                                           \
    X(elf_nextscn)                                                                                 \
    X(elf_strptr)                                                                                  \
    X(elf_version)                                                                                 \
    X(gelf_getclass)                                                                               \
    X(gelf_getehdr)                                                                                \
    X(gelf_getphdr)                                                                                \
    X(gelf_getrela)                                                                                \
    X(gelf_getshdr)                                                                                \
    X(gelf_getsym)

typedef struct {
#define DECLARE(name) typeof(name) *(name);
    LIBDW_FUNCTIONS(DECLARE)
#undef DECLARE
} Libdw;

/* For use once libdw_load has returned true. */
extern Libdw libdw;
bool libdw_load(void);

/* A C++ name as its author wrote it, or else a copy of name. The caller frees it. */
char *demangle(const char *name);
