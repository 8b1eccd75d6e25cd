/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "branch_snapshot.h"

#include "branch_channel.h"
#include "branch_code.h"
#include "branch_packets.h"
#include "branches.h"
#include "elf_types.h"
#include "supervisor.h"

#define LARGEST_MAPPING (1ULL << 31)
#define LONGEST_INSTRUCTION 15
#define STUB_SIZE 16
#define TAKEN (~0U)

typedef struct Table {
    struct Table *next;
    Addr base; /* of its file */
    Addr start;
    SizeT size;
    SizeT stub_size;
    UInt calls[]; /* of each stub so far, or TAKEN */
} Table;

extern UWord *VG_(client_auxv);
extern Addr VG_(brk_base), VG_(brk_limit);
extern Int VG_(cl_exec_fd);

static bool is_active, is_taken;
static Addr main_address, program_base;
static UInt followed_thread = 1;
static Table *tables;

void snapshot_start(void)
{
    const UWord *entry = VG_(client_auxv);

    while (entry[0] != AT_ENTRY)
        entry += 2;
    is_active = true;
    main_address = entry[1];
    program_base = branch_code_base(main_address);
    if (branch_options.has_snapshot_at) {
        FileHeader header = {0};
        branch_code_read(&header, program_base, sizeof header);
        main_address = branch_options.snapshot_at + (header.e_type == ET_DYN ? program_base : 0);
    }
}

void snapshot_forked(void)
{
    is_active = false;
}

static bool read_at(Int fd, void *copy, SizeT size, ULong offset)
{
    return own_call(__NR_pread64, fd, (UWord)copy, size, offset, 0, 0) == (Word)size;
}

static bool holds_stubs(Int fd, const Section *names, const Section *section)
{
    HChar name[sizeof ".plt.sec"] = "";

    read_at(fd, name, sizeof name, (ULong)names->sh_offset + section->sh_name);
    return !VG_(strncmp)(name, ".plt", sizeof name) ||
           !VG_(strncmp)(name, ".plt.sec", sizeof name) ||
           !VG_(strncmp)(name, ".plt.got", sizeof name);
}

static void add_table(Addr base, Addr start, const Section *section)
{
    SizeT stub_size = section->sh_entsize == 8 ? 8 : STUB_SIZE;

    if (!VG_(am_is_valid_for_client)(start, section->sh_size, VKI_PROT_EXEC))
        return;

    SizeT count = section->sh_size / stub_size + 1;
    Table *table = VG_(calloc)("weir.stubs", 1, sizeof *table + count * sizeof *table->calls);
    *table = (Table){tables, base, start, section->sh_size, stub_size};
    tables = table;
}

void snapshot_add_stubs(const HChar *path, Addr base)
{
    if (!is_active || !branch_options.api)
        return;

    Word fd = own_call(__NR_open, (UWord)path, VKI_O_RDONLY, 0, 0, 0, 0);
    FileHeader header;
    Section names, section;
    if (read_at(fd, &header, sizeof header, 0) && !VG_(memcmp)(header.e_ident, ELFMAG, SELFMAG) &&
        read_at(fd, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names)) {
        for (UInt i = 0; i < header.e_shnum; i++) {
            if (read_at(fd, &section, sizeof section, header.e_shoff + i * sizeof section) &&
                section.sh_flags & SHF_EXECINSTR && holds_stubs(fd, &names, &section))
                add_table(base, section.sh_addr + (header.e_type == ET_DYN ? base : 0), &section);
        }
    }
    own_call(__NR_close, fd, 0, 0, 0, 0, 0);
}

void snapshot_remove_stubs(Addr base)
{
    for (Table **link = &tables, *table; (table = *link);) {
        if (table->base == base) {
            *link = table->next;
            VG_(free)(table);
        } else {
            link = &table->next;
        }
    }
}

static UInt *calls_of_stub(Addr address)
{
    for (Table *table = tables; table; table = table->next) {
        SizeT offset = address - table->start;
        if (offset < table->size && offset % table->stub_size == 0)
            return &table->calls[offset / table->stub_size];
    }
    return NULL;
}

bool snapshot_is_wanted_at(Addr address)
{
    return is_active && ((address == main_address && !is_taken) || calls_of_stub(address));
}

bool snapshot_is_near(Addr address)
{
    return is_active && !is_taken && branch_options.has_snapshot_at &&
           main_address - address - 1 <
               (Addr)VG_(clo_vex_control).guest_max_insns * LONGEST_INSTRUCTION;
}

static SnapshotRegisters read_registers(Addr address)
{
    enum { ALWAYS_SET = 0x202 };
    SnapshotRegisters registers = {.rip = address};
    VexGuestArchState state;

    VG_(get_shadow_regs_area)(VG_(get_running_tid)(), (UChar *)&state, 0, 0, sizeof state);
#if defined(VGA_amd64)
    VG_(memcpy)(registers.general, &state.guest_RAX, sizeof registers.general);
    registers.eflags = LibVEX_GuestAMD64_get_rflags(&state) | ALWAYS_SET;
    registers.cs = 0x33;
    registers.fs_base = state.guest_FS_CONST;
    registers.gs_base = state.guest_GS_CONST;
#else
    UInt general[8];
    VG_(memcpy)(general, &state.guest_EAX, sizeof general);
    for (UInt i = 0; i < COUNT_OF(general); i++)
        registers.general[i] = general[i];
    registers.eflags = LibVEX_GuestX86_get_eflags(&state) | ALWAYS_SET;
    registers.cs = 0x23;
    registers.ds = state.guest_DS;
    registers.es = state.guest_ES;
    registers.fs = state.guest_FS;
    registers.gs = state.guest_GS;
#endif
    registers.ss = 0x2b;
    return registers;
}

static bool is_zero(const UWord *words, SizeT size)
{
    for (SizeT i = 0; i < size / sizeof *words; i++) {
        if (words[i])
            return false;
    }
    return true;
}

static void send_memory(Addr start, SizeT length)
{
    static UWord copy[MESSAGE_DATA_LIMIT / sizeof(UWord)];

    for (SizeT done = 0, size; done < length; done += size ?: VKI_PAGE_SIZE) {
        size = branch_code_read(copy, start + done, MIN(length - done, sizeof copy));
        if (!is_zero(copy, size))
            channel_send(MESSAGE_MEMORY, &(RangeMessage){done, size}, copy, size);
    }
}

static const HChar *name_of(const NSegment *segment)
{
    SizeT last = segment->end - segment->start;
    ThreadId thread = VG_(get_running_tid)();

    if (segment->kind == SkFileC)
        return VG_(am_get_filename)(segment) ?: "0";
    if (VG_(get_SP)(thread) - segment->start <= last)
        return "[stack]";
    return VG_(brk_base) - segment->start <= last ? "[heap]" : "0";
}

static void send_mappings(void)
{
    UInt kinds = SkFileC | SkAnonC | SkShmC;
    Addr first, *starts = NULL;
    Int count = VG_(am_get_segment_starts)(kinds, &first, 1);

    /* Allocating may add a segment, but none of the program's. */
    starts = VG_(malloc)("weir.segments", MAX(count, -count) * sizeof *starts);
    count = VG_(am_get_segment_starts)(kinds, starts, MAX(count, -count));
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        MappingMessage mapping = {segment->start, segment->end - segment->start + 1ULL,
                                  segment->kind == SkFileC ? segment->ino : 0};
        const HChar *name = name_of(segment);
        if (mapping.length >= LARGEST_MAPPING || branch_code_is_engines(segment))
            continue;
        channel_send(MESSAGE_MAPPING, &mapping, name, VG_(strlen)(name));
        if (segment->hasR || segment->hasW)
            send_memory(mapping.start, mapping.length);
    }
    VG_(free)(starts);
}

static void take(Addr address, bool is_api, UInt occurrence)
{
    if (unlisted_address == address && branch_options.packets)
        packets_list(address);
    unlisted_address = 0;
    if (!branch_options.state)
        return;

    SnapshotMessage message = {
        read_registers(address), VG_(brk_limit), program_base, VG_(cl_exec_fd),
        followed_thread,         is_api,         occurrence};
    channel_send(MESSAGE_SNAPSHOT, &message, NULL, 0);
    send_mappings();
    channel_send(MESSAGE_SNAPSHOT_END, NULL, NULL, 0);
    /* The host copies the mapped files, which the program must not change meanwhile. */
    channel_wait();
}

void snapshot_arrive(Addr address)
{
    if (!is_active)
        return;
    if (address == main_address && !is_taken) {
        is_taken = true;
        followed_thread = packets_thread();
        take(address, false, 0);
        return;
    }

    UInt *calls = calls_of_stub(address);
    if (!calls || *calls == TAKEN || packets_thread() != followed_thread)
        return;
    if (is_taken)
        take(address, true, *calls);
    *calls = is_taken ? TAKEN : *calls + 1;
}
