/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "modules.h"

#include "code.h"
#include "kernel.h"

static Module *modules;

/* Waits for the host if this is the first that it hears of the file. */
static const ModuleSlot *slot_of(const HChar *path)
{
    if (VG_(strlen)(path) >= MODULE_PATH_SIZE)
        return NULL;
    for (ModuleSlot *slot = exchange->modules; slot < exchange->modules + MODULE_SLOTS; slot++) {
        if (__sync_bool_compare_and_swap(&slot->state, SLOT_FREE, SLOT_TAKEN)) {
            VG_(strcpy)(slot->path, path);
            __atomic_store_n(&slot->state, SLOT_ASKED, __ATOMIC_RELEASE);
            __atomic_add_fetch(&exchange->questions, 1, __ATOMIC_RELEASE);
            host_ring();
        }
        if (slot->state != SLOT_TAKEN && VG_STREQ(slot->path, path)) {
            host_await_change(&slot->state, SLOT_ASKED);
            return slot;
        }
    }
    return NULL;
}

static void take_tables(Module *module, const ModuleSlot *slot)
{
    const ModuleTables *tables = (const ModuleTables *)(exchange->tables + slot->tables);

    module->number = slot - exchange->modules + 1;
    module->counts = *tables;
    module->bias = module->start - module->offset - tables->code_shift;
    module->routines = (const RoutineEntry *)(tables + 1);
    module->globals = (const VariableEntry *)(module->routines + tables->routine_count);
    module->functions = (const FunctionEntry *)(module->globals + tables->global_count);
    module->locals = (const VariableEntry *)(module->functions + tables->function_count);
}

static const Module *add_module(const NSegment *segment, const HChar *path)
{
    Module found = {
        .next = modules,
        .start = segment->start,
        .size = segment->end + 1 - segment->start,
        .offset = segment->offset,
        .runtime = in_runtime_file(segment->start),
    };
    const HChar *name = VG_(strrchr)(path, '/') ?: path;
    const ModuleSlot *slot = slot_of(path);

    found.hash = hash_text(name);
    found.is_loader = found.runtime && VG_(strstr)(name, "/ld-") && !VG_(strstr)(name, "musl");
    found.is_libc = found.runtime && !VG_(strstr)(name, "++");
    if (slot)
        take_tables(&found, slot);
    modules = VG_(malloc)("weir.module", sizeof(Module));
    *modules = found;
    return modules;
}

const Module *module_at(Addr instruction)
{
    static const Module generated;

    for (const Module *module = modules; module; module = module->next) {
        if (instruction - module->start < module->size)
            return module;
    }

    const NSegment *segment = VG_(am_find_nsegment)(instruction);
    const HChar *path =
        segment && segment->kind == SkFileC && segment->hasX ? VG_(am_get_filename)(segment) : NULL;
    return path ? add_module(segment, path) : &generated;
}

/* They are not freed, since generated code may still point at them. */
void modules_forget(Addr start, SizeT length)
{
    for (Module **link = &modules; *link;) {
        if ((*link)->start - start < length)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

/* In a table whose entries begin with an address: the last at or below this one, or NULL. */
static inline const void *entry_up_to(const void *table, SizeT size, UInt count, Addr address)
{
    const UChar *entry = table;

    if (!count || address < *(const ULong *)entry)
        return NULL;
    for (UInt half; (half = count / 2); count -= half)
        entry += *(const ULong *)(entry + half * size) <= address ? half * size : 0;
    return entry;
}

const RoutineEntry *module_routine(const Module *module, Addr entry)
{
    const RoutineEntry *routine = entry_up_to(module->routines, sizeof *routine,
                                              module->counts.routine_count, entry - module->bias);

    return routine && routine->address == entry - module->bias ? routine : NULL;
}

const FunctionEntry *module_function(const Module *module, Addr instruction)
{
    Addr address = instruction - module->bias;
    const FunctionEntry *function =
        entry_up_to(module->functions, sizeof *function, module->counts.function_count, address);

    return function && address - function->start < function->size ? function : NULL;
}

bool modules_in_one_function(Addr instruction, Addr other)
{
    const Module *module = module_at(instruction);
    const FunctionEntry *a = module_function(module, instruction);
    const FunctionEntry *b = module_function(module, other);

    return a && b && a->first_start == b->first_start;
}

const VariableEntry *modules_global(Addr address, const Module **holder)
{
    for (const Module *module = modules; module; module = module->next) {
        const VariableEntry *global = entry_up_to(
            module->globals, sizeof *global, module->counts.global_count, address - module->bias);

        if (global && address - module->bias - global->start < global->size) {
            *holder = module;
            return global;
        }
    }
    return NULL;
}

bool module_reads_words(const Module *module, Addr instruction)
{
    return module->is_libc || (module->counts.holds_libc && !module_function(module, instruction));
}

bool module_is_runtime(const Module *module, Addr instruction)
{
    return module->runtime ||
           (module->counts.function_count && module_reads_words(module, instruction));
}

UInt module_hash(const Module *module, Addr address)
{
    return hash_mix(module->hash, address - module->bias) >> 32;
}
