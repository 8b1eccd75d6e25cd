/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "own_code.h"

#include <pub_tool_rangemap.h>

#include "elf_types.h"

/* Of a unit in .debug_aranges. Pairs of an address and a length follow. */
typedef struct {
    UInt length;
    UChar unused[12];
} UnitHeader;

#define LARGEST_TABLE (64U << 20)

extern UWord *VG_(client_auxv);
extern Int VG_(cl_exec_fd);
SysRes VG_(pread)(Int fd, void *bytes, Int count, OffT offset);

static RangeMap *linked_in;

static bool read_at(ULong offset, void *bytes, Int count)
{
    SysRes result = VG_(pread)(VG_(cl_exec_fd), bytes, count, offset);

    return !sr_isError(result) && sr_Res(result) == (UWord)count;
}

static UWord auxiliary(UWord type)
{
    const UWord *entry = VG_(client_auxv);

    while (entry[0] != AT_NULL && entry[0] != type)
        entry += 2;
    return entry[1];
}

static void set_range(Addr start, UWord length, bool value)
{
    if (start + length > start)
        VG_(bindRangeMap)(linked_in, start, start + length - 1, value);
}

static void exclude_described(const Section *section, Addr bias)
{
    UChar *table = VG_(malloc)("weir.ranges", section->sh_size);
    SizeT size = read_at(section->sh_offset, table, section->sh_size) ? section->sh_size : 0;

    for (SizeT unit = 0, end; unit + sizeof(UnitHeader) <= size; unit = end) {
        end = MIN(unit + sizeof(UInt) + (ULong)((const UnitHeader *)(table + unit))->length, size);
        for (SizeT at = unit + sizeof(UnitHeader); at + 2 * sizeof(Addr) <= end;
             at += 2 * sizeof(Addr)) {
            const Addr *pair = (const Addr *)(table + at);

            if (pair[0])
                set_range(pair[0] + bias, pair[1], false);
        }
    }
    VG_(free)(table);
}

static bool read_section(const FileHeader *header, UInt index, Section *section)
{
    return index < header->e_shnum &&
           read_at(header->e_shoff + (ULong)index * sizeof *section, section, sizeof *section);
}

static bool find_ranges(const FileHeader *header, Section *found)
{
    static const HChar wanted[] = ".debug_aranges";
    HChar name[sizeof wanted];
    Section names;

    if (!read_section(header, header->e_shstrndx, &names))
        return false;
    for (UInt i = 0; read_section(header, i, found); i++) {
        if (read_at(names.sh_offset + found->sh_name, name, sizeof name) &&
            !VG_(memcmp)(name, wanted, sizeof name))
            return !(found->sh_flags & SHF_COMPRESSED) && found->sh_size - 1 < LARGEST_TABLE;
    }
    return false;
}

void own_code_start(void)
{
    FileHeader header;
    Section ranges;
    Section section;

    if (auxiliary(AT_BASE) || !read_at(0, &header, sizeof header) || !find_ranges(&header, &ranges))
        return;

    Addr bias = auxiliary(AT_ENTRY) - header.e_entry;
    linked_in = VG_(newRangeMap)(VG_(malloc), "weir.ranges", VG_(free), false);
    for (UInt i = 0; read_section(&header, i, &section); i++) {
        if (section.sh_flags & SHF_EXECINSTR)
            set_range(section.sh_addr + bias, section.sh_size, true);
    }
    exclude_described(&ranges, bias);
}

bool is_linked_in(Addr instruction)
{
    UWord first, last, found = false;

    if (linked_in)
        VG_(lookupRangeMap)(&first, &last, &found, linked_in, instruction);
    return found;
}
