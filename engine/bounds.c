/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "bounds.h"

#include "blame.h"
#include "checks.h"
#include "faults.h"
#include "frames.h"
#include "kernel.h"
#include "options.h"

#define STEADY_WALK 2
/* a[i - 1] may start from a little before a. */
#define MOST_BIAS_ELEMENTS 2

static bool find_local(Addr address, Addr instruction, Addr stack, Object *object)
{
    const Frame *frame = frames_innermost(stack);

    for (; frame->slot < address; frame--)
        instruction = frame->call;
    if (!frame->back)
        return false;

    const Module *module = module_at(instruction);
    const FunctionEntry *function = module_function(module, instruction);
    Addr canonical = frame->slot + sizeof(Addr);
    for (UInt i = 0; function && i < function->local_count; i++) {
        const VariableEntry *local = &module->locals[function->first_local + i];

        if (address - (canonical + (Word)local->start) < local->size) {
            *object = (Object){canonical + local->start, local->size, local, true,
                               module->hash + function->first_local + i};
            return true;
        }
    }
    return false;
}

static bool find_variable(Addr address, Addr instruction, Addr stack, Object *object)
{
    const Module *module;

    if (address >= stack - VG_STACK_REDZONE_SZB && find_local(address, instruction, stack, object))
        return true;

    const VariableEntry *global = modules_global(address, &module);
    if (global)
        *object = (Object){module->bias + global->start, global->size, global, false,
                           module->hash - global->start};
    return global;
}

bool bounds_of(Addr address, Addr instruction, Addr stack, Addr *start, Addr *end)
{
    Object object;

    if (!options.checks)
        return false;
    if (heap_holds(address)) {
        const Block *block = heap_block_near(address);

        if (!block || block->is_freed || address - block->start >= block->size)
            return false;
        object = (Object){.start = block->start, .size = block->size};
    } else if (!find_variable(address, instruction, stack, &object)) {
        return false;
    }
    *start = object.start;
    *end = object.start + object.size;
    return true;
}

__attribute__((noreturn)) static void raise_beside(const Object *object, const Block *block,
                                                   Addr address, SizeT size, bool writes)
{
    bool freed = block && block->is_freed && address - block->start <= block->size;
    const HChar *region = object->is_local ? "stack" : "global";
    HChar what[80] = "heap block";

    if (address - object->start > object->size)
        faults_note_distance(address < object->start ? object->start - address - 1
                                                     : address - object->start - object->size);
    if (!block)
        VG_(snprintf)(what, sizeof what, "%s variable '%s'", region, object->variable->name);
    else if (block->is_freed)
        VG_(strcpy)(what, "heap block that was freed");
    else
        blame_set(block->size_origins);
    fault_raise(freed    ? FAULT_USE_AFTER_FREE
                : writes ? FAULT_WRITE
                         : FAULT_READ,
                block, "%s of %lu byte%s at offset %ld of the %lu-byte %s",
                writes ? "write" : "read", size, size == 1 ? "" : "s",
                (Word)(address - object->start), object->size, what);
}

static SizeT room_in(const Block *block, Addr start)
{
    if (!block || block->is_freed || start - block->start > block->size)
        return 0;
    return block->start + block->size - start;
}

SizeT bounds_room(Addr start, Addr stack)
{
    Object object;

    if (heap_holds(start))
        return room_in(heap_block_near(start), start);
    return find_variable(start, 0, stack, &object) ? object.start + object.size - start : ~(SizeT)0;
}

void bounds_raise(Addr start, SizeT size, bool writes, Addr stack)
{
    const Block *block = heap_holds(start) ? heap_block_near(start) : NULL;
    Object object = {.start = block ? block->start : 0, .size = block ? block->size : 0};

    if (block || find_variable(start, 0, stack, &object))
        raise_beside(&object, block, start, size, writes);
    fault_raise(writes ? FAULT_WRITE : FAULT_READ, NULL, "%s outside every heap block",
                writes ? "write" : "read");
}

/* An aligned load cannot cross into another page, so compilers and libraries widen them. */
static bool is_widened_load(const Access *access, Addr address)
{
    return !access->writes && access->size >= sizeof(Addr) && address % access->size == 0;
}

/* What such a routine needs was checked as it was entered. */
static bool is_in_string_routine(Addr stack)
{
    const Frame *frame = frames_innermost(stack);

    for (UInt depth = 0; depth < 2 && frame > call_stack.bottom; depth++, frame--) {
        if (frame->routine >= ROUTINE_OTHER_STRING && frame->routine <= ROUTINE_STRSTR)
            return true;
    }
    return false;
}

static void blame_access(const Access *access, Addr stack)
{
    faults_at(access->instruction, stack);
    blame_instruction(access->instruction);
}

void bounds_check_heap(Access *access, Addr address, Addr stack)
{
    const Block *block = heap_block_near(address);
    SizeT room = room_in(block, address);

    if (room >= access->size || (room && is_widened_load(access, address)) ||
        (!access->writes && is_in_string_routine(stack)))
        return;
    blame_access(access, stack);
    bounds_raise(address, access->size, access->writes, stack);
}

__attribute__((noreturn)) static void leave(const Object *object, const Access *access,
                                            Addr address, Addr stack)
{
    blame_access(access, stack);
    raise_beside(object, NULL, address, access->size, access->writes);
}

void bounds_check_repeat(Access *access, Addr address, Addr stack, UWord count)
{
    Object object;

    if (heap_holds(address)) {
        bounds_check_heap(access, address, stack);
    } else if (find_variable(address, access->instruction, stack, &object) &&
               count > (object.start + object.size - address) / access->size) {
        blame_access(access, stack);
        raise_beside(&object, NULL, address, count * access->size, access->writes);
    }
}

/* A loop that goes on to the next array in memory does so by another path than its usual lap. */
static void follow_walk(Access *access, Addr address, const Object *holder, Addr stack)
{
    Word stride = address - access->last;
    UWord lap = path_clock - access->clock;
    Addr start = holder ? holder->start : 0;
    bool keeps_pace = stride == access->stride && lap == access->lap;
    Object left;

    if (start == access->last_start) {
        access->steady = start && stride ? STEADY_WALK : 0;
    } else if (access->steady == STEADY_WALK && keeps_pace &&
               find_variable(access->last, access->instruction, stack, &left) &&
               left.start == access->last_start) {
        leave(&left, access, address, stack);
    } else {
        access->steady = 0;
    }
    access->last = address;
    access->last_start = start;
    access->stride = stride;
    access->clock = path_clock;
    access->lap = lap;
}

static uint32_t *binding_of(const Access *access, const Object *object, Addr base, UInt *value)
{
    ULong hash = hash_mix(hash_mix(access->key, object->key), base - object->start);

    *value = hash >> 32 | 1;
    return &exchange->bindings[hash % BINDINGS];
}

static bool find_base(const Access *access, Addr base, Addr stack, Object *object)
{
    bool found = find_variable(base, access->instruction, stack, object);
    Object next;

    if (access->base != BASE_FIXED || access->unoptimised || (found && object->start == base))
        return found;
    for (Addr start = base + access->size; start <= base + MOST_BIAS_ELEMENTS * access->size;
         start += access->size) {
        if (find_variable(start, access->instruction, stack, &next) && next.start == start) {
            *object = next;
            return true;
        }
    }
    return found;
}

/* An optimiser folds constants into a base, which may then point into any other variable. So a base
 * is trusted once this instruction has used it within the variable that it points at. */
static void judge_index(const Access *access, Addr address, const Object *holder, Addr base,
                        Addr stack)
{
    Object object;
    UInt value;

    if (holder && holder->start == base)
        object = *holder;
    else if (!find_base(access, base, stack, &object) &&
             !(access->displacement &&
               find_base(access, base += access->displacement, stack, &object) &&
               !object.is_local && object.start == base))
        return;

    uint32_t *binding = binding_of(access, &object, base, &value);
    if (address - object.start < object.size) {
        if (*binding != value && (access->base == BASE_FIXED || base == object.start))
            exchange->run.bound = *binding = value;
        return;
    }

    bool is_plain = access->unoptimised && object.size > sizeof(Addr) &&
                    (address > base || (base > object.start && access->base == BASE_POINTERS));
    if (is_plain || *binding == value ||
        address - (object.start + object.size) < object.variable->padding)
        leave(&object, access, address, stack);
}

/* For a write that is in no known variable, such as one past an array of variable length. */
static void guard_return_address(const Access *access, Addr address, Addr stack)
{
    if (address < stack)
        return;

    const Frame *frame = frames_innermost(stack);
    while (frame->slot < address - (sizeof(Addr) - 1))
        frame--;
    if (!frame->back || frame->slot >= address + access->size ||
        *(const Addr *)frame->slot != frame->back ||
        !module_function(module_at(access->instruction), access->instruction))
        return;
    blame_access(access, stack);
    fault_raise(FAULT_WRITE, NULL, "write over a return address");
}

void bounds_check(Access *access, Addr address, Addr stack, Addr first, Addr second)
{
    Object object;

    if (heap_holds(address)) {
        bounds_check_heap(access, address, stack);
        return;
    }

    const Object *holder =
        find_variable(address, access->instruction, stack, &object) ? &object : NULL;
    if (access->base != BASE_NONE)
        judge_index(access, address, holder,
                    MIN(first, -first) > MIN(second, -second) ? first : second, stack);
    follow_walk(access, address, holder, stack);
    if (holder && access->size > holder->start + holder->size - address &&
        (access->writes || address % access->size))
        leave(holder, access, address, stack);
    if (!holder && access->writes)
        guard_return_address(access, address, stack);
}
