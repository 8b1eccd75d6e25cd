/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The versions of names in the trace.
 */
#include "trace_names.h"

#include "options.h"
#include "trace.h"

/* Numbers that are equal modulo this share a counter. */
#define COUNTERS 4096
/* A handler that leaves by longjmp never returns, so only the latest few are remembered. */
#define SIGNAL_DEPTH 4

/* Forked processes write to one log, so they share these. */
typedef struct {
    ULong temporaries[COUNTERS];
    ULong registers[COUNTERS];
} Counters;

typedef struct {
    ULong run; /* of a block; the rest is left over from another unless this is the current one */
    ULong version;
    bool tainted;
} Temporary;

/* Registers also change with no line, so a name holds only while the byte is as it was. */
typedef struct {
    Name name;
    UChar value;
    UChar mask;
} RegisterByte;

typedef struct Registers {
    struct Registers *interrupted; /* as they were when the running signal handler began */
    RegisterByte bytes[sizeof(VexGuestArchState)];
} Registers;

/* The latest store at an address; or, keyed by its name, a variable's count of stores. */
typedef struct {
    VgHashNode node;
    const HChar *variable;
    ULong version;
} Stored;

UWord trace_block_is_new;

static Counters *counters;
static Temporary *temporaries;
static UInt temporary_count;
static ULong current_run = 1;
static Registers **thread_registers;
static VgHashTable *stores_by_address;
static VgHashTable *stores_by_variable;

static Counters *map_counters(void)
{
    Int fd = VG_(fd_open)("/dev/zero", VKI_O_RDWR, 0);
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(sizeof(Counters),
                                                            VKI_PROT_READ | VKI_PROT_WRITE, fd, 0);

    if (sr_isError(mapped)) {
        VG_(fmsg)("cannot map /dev/zero for the trace's counters (error %lu)\n", sr_Err(mapped));
        VG_(exit)(1);
    }
    VG_(close)(fd);
    return (Counters *)sr_Res(mapped);
}

void trace_names_start(void)
{
    counters = map_counters();
    thread_registers = VG_(calloc)("weir.registers", VG_N_THREADS, sizeof *thread_registers);
    stores_by_address = VG_(HT_construct)("weir.stores");
    stores_by_variable = VG_(HT_construct)("weir.variables");
}

static ULong next_version(ULong *table, UInt number)
{
    return __atomic_add_fetch(&table[number % COUNTERS], 1, __ATOMIC_RELAXED);
}

void reserve_temporaries(UInt count)
{
    if (count <= temporary_count)
        return;
    /* Blocks are translated between runs, when no temporary is alive. */
    VG_(free)(temporaries);
    temporary_count = 2 * count;
    temporaries = VG_(calloc)("weir.temporaries", temporary_count, sizeof *temporaries);
}

static bool is_named(IRTemp temporary)
{
    current_run += trace_block_is_new;
    trace_block_is_new = 0;
    return temporaries[temporary].run == current_run;
}

Name use_temporary(IRTemp temporary)
{
    if (!is_named(temporary))
        temporaries[temporary] =
            (Temporary){current_run, next_version(counters->temporaries, temporary), false};
    return (Name){temporaries[temporary].version, temporary};
}

Name define_temporary(IRTemp temporary, bool tainted)
{
    Name name = use_temporary(temporary);

    temporaries[temporary].tainted = tainted;
    return name;
}

bool is_tainted_temporary(IRTemp temporary)
{
    return is_named(temporary) && temporaries[temporary].tainted;
}

static Registers *registers_of(ThreadId thread)
{
    if (!thread_registers[thread])
        thread_registers[thread] = VG_(calloc)("weir.registers", 1, sizeof(Registers));
    return thread_registers[thread];
}

static Name new_register_name(Addr offset)
{
    UInt number = trace.modern ? offset / sizeof(Addr) : offset;

    return (Name){next_version(counters->registers, number), number};
}

Name define_register(const Event *put)
{
    RegisterByte *bytes = registers_of(VG_(get_running_tid)())->bytes + put->address;
    Name name = new_register_name(put->address);

    for (UInt i = 0; i < put->step->size; i++)
        bytes[i] = (RegisterByte){name, put->value[i], put->mask[i]};
    return name;
}

bool name_is_among(Name name, const Name *names, UInt count)
{
    for (UInt i = 0; i < count; i++)
        if (names[i].version == name.version && names[i].number == name.number)
            return true;
    return false;
}

UInt use_register(const Event *get, Name *names)
{
    RegisterByte *bytes = registers_of(VG_(get_running_tid)())->bytes + get->address;
    Name unseen = {0};
    UInt count = 0;

    for (UInt i = 0; i < get->step->size; i++) {
        RegisterByte *byte = &bytes[i];

        if (get->tainted ? !get->mask[i] : i > 0)
            continue;
        if (!byte->name.version || byte->value != get->value[i] || byte->mask != get->mask[i]) {
            if (!unseen.version)
                unseen = new_register_name(get->address);
            *byte = (RegisterByte){unseen, get->value[i], get->mask[i]};
        }
        if (!name_is_among(byte->name, names, count))
            names[count++] = byte->name;
    }
    return count;
}

static void free_registers(Registers *registers)
{
    while (registers) {
        Registers *interrupted = registers->interrupted;

        VG_(free)(registers);
        registers = interrupted;
    }
}

static Registers *copy_registers(ThreadId thread, Registers *interrupted)
{
    Registers *copy = VG_(malloc)("weir.registers", sizeof *copy);

    VG_(memcpy)(copy, registers_of(thread), sizeof *copy);
    copy->interrupted = interrupted;
    return copy;
}

void trace_thread_created(ThreadId parent, ThreadId child)
{
    if (options.journal >= 0 || parent == VG_INVALID_THREADID)
        return;
    free_registers(thread_registers[child]);
    thread_registers[child] = copy_registers(parent, NULL);
}

void trace_handler_entered(ThreadId thread)
{
    if (options.journal >= 0)
        return;

    Registers *oldest = copy_registers(thread, registers_of(thread));

    thread_registers[thread] = oldest;
    for (UInt depth = 0; depth < SIGNAL_DEPTH && oldest->interrupted; depth++)
        oldest = oldest->interrupted;
    free_registers(oldest->interrupted);
    oldest->interrupted = NULL;
}

void trace_handler_left(ThreadId thread)
{
    if (options.journal >= 0)
        return;

    Registers *handler = registers_of(thread);

    thread_registers[thread] = handler->interrupted;
    VG_(free)(handler);
}

static Stored *stored_in(VgHashTable *table, UWord key)
{
    Stored *stored = VG_(HT_lookup)(table, key);

    if (!stored) {
        stored = VG_(calloc)("weir.stored", 1, sizeof *stored);
        stored->node.key = key;
        VG_(HT_add_node)(table, stored);
    }
    return stored;
}

ULong define_variable(const HChar *variable, Addr address)
{
    Stored *latest = stored_in(stores_by_address, address);

    /* Nameless memory is called after its address, which no text of ours can share. */
    latest->variable = variable;
    latest->version =
        ++stored_in(stores_by_variable, variable ? (UWord)variable : address)->version;
    return latest->version;
}

ULong use_variable(const HChar *variable, Addr address)
{
    const Stored *latest = VG_(HT_lookup)(stores_by_address, address);

    return latest && latest->variable == variable ? latest->version : 0;
}
