/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * malloc and its kin. A pointer that is not to the engine's heap goes to the program's own routine.
 */
#include "blame.h"
#include "faults.h"
#include "formulas.h"
#include "labels.h"
#include "options.h"
#include "routines.h"
#include "shadow.h"
#include "supervisor.h"

Replaced replaced;

static Addr allocate(const Entered *call, ULong size, SizeT alignment, Label origins)
{
    if (size >= HUGE_ALLOCATION) {
        blame_set(origins);
        if (faults_alarm(0) && size >> (8 * sizeof(SizeT) - 1) == 1 && VG_WORDSIZE == 8)
            fault_raise(FAULT_ALLOCATION, NULL, "allocation of %lld bytes, a size that wrapped",
                        (Long)size);
        if (!blame_is_empty())
            fault_raise(FAULT_ALLOCATION, NULL, "allocation of %llu bytes", size);
    }

    Block *block =
        size < HEAP_SIZE ? heap_allocate(size, alignment, call->kind == ROUTINE_CALLOC) : NULL;
    if (!block && size < HUGE_ALLOCATION && alignment < HEAP_SIZE) {
        /* The program's own allocator might have found room, so what follows would prove nothing.
         */
        exchange->run.out_of_memory = true;
        own_call(__NR_exit_group, 1, 0, 0, 0, 0, 0);
    }
    if (!block)
        return 0;
    block->size_origins = origins;
    frames_trace(call->entry, call->stack, block->allocated, HEAP_TRACE_DEPTH);
    return block->start;
}

static Addr allocate_argument(const Entered *call, UInt index, SizeT alignment)
{
    return allocate(call, routine_argument(call, index), alignment,
                    routine_argument_origins(call, index));
}

static Addr allocate_array(const Entered *call)
{
    SizeT size;

    if (__builtin_mul_overflow(routine_argument(call, 0), routine_argument(call, 1), &size))
        return 0;
    return allocate(
        call, size, 0,
        label_union(routine_argument_origins(call, 0), routine_argument_origins(call, 1)));
}

static Block *block_to_free(Addr start)
{
    Block *block = heap_block_near(start);

    if (!block || block->start != start)
        fault_raise(FAULT_CRASH, block, "free of an address at which no heap block starts");
    if (block->is_freed)
        fault_raise(FAULT_DOUBLE_FREE, block, "second free of the %lu-byte heap block",
                    block->size);
    return block;
}

static void release(const Entered *call, Block *block)
{
    frames_trace(call->entry, call->stack, block->freed, HEAP_TRACE_DEPTH);
    heap_free(block);
}

static void move_taint(Addr from, Addr to, SizeT length)
{
    static UChar masks[256];
    static Label labels[COUNT_OF(masks)];

    if (options.formulas)
        formulas_move(from, to, length);
    for (SizeT done = 0, part; options.origins && done < length; done += part) {
        part = MIN(length - done, COUNT_OF(masks));
        if (shadow_is_clean(from + done, part))
            continue;
        shadow_read(from + done, part, masks);
        shadow_write(to + done, part, masks);
        labels_load(from + done, part, labels);
        labels_write(to + done, part, labels);
    }
}

/* It always moves the block, so that a pointer kept from before is caught. */
static Addr reallocate(const Entered *call, Block *old)
{
    SizeT size = routine_argument(call, 1);
    bool only_frees = old && !size && module_at(call->entry)->counts.is_glibc;
    Addr start = only_frees ? 0 : allocate_argument(call, 1, 0);

    if (old && start) {
        VG_(memcpy)((void *)start, (void *)old->start, MIN(size, old->size));
        move_taint(old->start, start, MIN(size, old->size));
    }
    if (old && (start || only_frees))
        release(call, old);
    return start;
}

static UWord allocate_into(const Entered *call, Addr *result)
{
    Addr start = allocate_argument(call, 2, routine_argument(call, 1));

    if (!start)
        return VKI_ENOMEM;
    *result = start;
    shadow_clear((Addr)result, sizeof *result);
    return 0;
}

static bool is_power_of_two(UWord number)
{
    return number && !(number & (number - 1));
}

/* What is left to the program's own routine fails there, or concerns a block that it made. */
static bool is_ours(const Entered *call, UWord first)
{
    switch (call->kind) {
    case ROUTINE_REALLOC:
        return !first || heap_holds(first);
    case ROUTINE_FREE:
    case ROUTINE_USABLE_SIZE:
        return heap_holds(first);
    case ROUTINE_MEMALIGN:
        return is_power_of_two(first);
    case ROUTINE_POSIX_MEMALIGN:
        return is_power_of_two(routine_argument(call, 1) / sizeof(Addr)) &&
               is_power_of_two(routine_argument(call, 1));
    default:
        return true;
    }
}

static UWord result_of(const Entered *call, UWord first)
{
    switch (call->kind) {
    case ROUTINE_MALLOC:
        return allocate_argument(call, 0, 0);
    case ROUTINE_CALLOC:
        return allocate_array(call);
    case ROUTINE_REALLOC:
        return reallocate(call, first ? block_to_free(first) : NULL);
    case ROUTINE_MEMALIGN:
        return allocate_argument(call, 1, first);
    case ROUTINE_POSIX_MEMALIGN:
        return allocate_into(call, (Addr *)first);
    case ROUTINE_VALLOC:
        return allocate_argument(call, 0, VKI_PAGE_SIZE);
    case ROUTINE_PVALLOC:
        return allocate(call, MAX(VG_PGROUNDUP(first), first), VKI_PAGE_SIZE, 0);
    case ROUTINE_USABLE_SIZE:
        return heap_block_near(first) ? heap_block_near(first)->size : 0;
    default:
        release(call, block_to_free(first));
        return 0;
    }
}

void allocator_replace(const Entered *call)
{
    UWord first = routine_argument(call, 0);

    replaced.returns = is_ours(call, first);
    replaced.result = replaced.returns ? result_of(call, first) : 0;
}
