/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "routines.h"

#include "blame.h"
#include "bounds.h"
#include "faults.h"
#include "options.h"

#define UNLIMITED (~(SizeT)0)

/* The variant of a routine that its resolver chose. */
typedef struct Chosen {
    struct Chosen *next;
    UWord entry;
    RoutineEntry routine;
} Chosen;

static VgHashTable *chosen;

const RoutineEntry *routine_at(const Module *module, Addr entry)
{
    const Chosen *variant = chosen ? VG_(HT_lookup)(chosen, entry) : NULL;

    return variant ? &variant->routine : module_routine(module, entry);
}

static void choose_variant(Addr entry, RoutineKind kind)
{
    chosen = chosen ?: VG_(HT_construct)("weir.routines");

    Chosen *variant = VG_(HT_lookup)(chosen, entry);
    if (variant && (variant->routine.kind != ROUTINE_OTHER_STRING || kind == ROUTINE_OTHER_STRING))
        return;
    if (!variant) {
        variant = VG_(calloc)("weir.routine", 1, sizeof *variant);
        variant->entry = entry;
        VG_(HT_add_node)(chosen, variant);
    }
    variant->routine.kind = kind;
    VG_(discard_translations)(entry, 1, "weir.routine");
}

#if defined(VGA_amd64)
static const Int ARGUMENTS[] = {
    STATE_OFFSET(values.guest_RDI), STATE_OFFSET(values.guest_RSI), STATE_OFFSET(values.guest_RDX),
    STATE_OFFSET(values.guest_RCX), STATE_OFFSET(values.guest_R8),  STATE_OFFSET(values.guest_R9),
};

UWord routine_argument(const Entered *call, UInt index)
{
    if (index >= COUNT_OF(ARGUMENTS))
        return ((const UWord *)call->stack)[index - COUNT_OF(ARGUMENTS) + 1];
    return *(const UWord *)((const UChar *)call->registers + ARGUMENTS[index]);
}

Label routine_argument_origins(const Entered *call, UInt index)
{
    return blame_set_of_register(call->registers, ARGUMENTS[index]);
}
#else
UWord routine_argument(const Entered *call, UInt index)
{
    return ((const UWord *)call->stack)[index + 1];
}

Label routine_argument_origins(const Entered *call, UInt index)
{
    return blame_set_of_memory(call->stack + (index + 1) * sizeof(UWord), sizeof(UWord));
}
#endif

static const HChar *text_argument(const Entered *call, UInt index)
{
    return (const HChar *)routine_argument(call, index);
}

/* A bad pointer faults here just as it would have in the routine. */
static SizeT length_until(const HChar *text, HChar end, HChar other_end, SizeT most)
{
    SizeT length = 0;

    while (length < most && text[length] != end && text[length] != other_end)
        length++;
    return length;
}

/* With the terminator, if that comes in time. */
static SizeT string_size(const HChar *text, SizeT most)
{
    return MIN(length_until(text, 0, 0, most) + 1, most);
}

/* source is the string whose length decides the size, or NULL. */
static void touch(const Entered *call, const void *start, SizeT size, bool writes,
                  const HChar *source)
{
    if (!size)
        return;

    SizeT room = bounds_room((Addr)start, call->stack);
    if (size <= room)
        return;
    for (UInt i = 0; i < (call->kind >= ROUTINE_STRLEN && source ? 1 : 3); i++)
        blame_set(routine_argument_origins(call, i));
    if (source)
        blame_memory((Addr)source, size);
    bounds_raise((Addr)start, size, writes, call->stack);
}

static void read_string(const Entered *call, const HChar *text, SizeT size)
{
    touch(call, text, size, false, text);
}

static void copy_side(ComparedSide *side, const HChar *text, SizeT size)
{
    side->size = MIN(size, COMPARED_BYTES);
    VG_(memcpy)(side->bytes, text, side->size);
}

static bool is_called_by_program(const Entered *call)
{
    Addr caller = frames_innermost(call->stack)->call;
    const Module *module = module_at(caller);

    return !module->is_libc && (module->runtime || !module_is_runtime(module, caller));
}

static void note_compared(const Entered *call, const HChar *a, SizeT a_size, const HChar *b,
                          SizeT b_size)
{
    UInt count = exchange->run.compared_count;

    if (count >= COMPARED_LIMIT || !is_called_by_program(call))
        return;

    const Frame *frame = frames_innermost(call->stack);
    exchange->compared[count].site = module_hash(module_at(frame->call), frame->call);
    copy_side(&exchange->compared[count].sides[0], a, a_size);
    copy_side(&exchange->compared[count].sides[1], b, b_size);
    exchange->run.compared_count = count + 1;
}

/* An array that differs early need not end with NUL, so look no further than its page. */
static SizeT shown_length(const HChar *text, SizeT most)
{
    return length_until(text, 0, 0,
                        MIN(MIN(most, COMPARED_BYTES), VKI_PAGE_SIZE - (Addr)text % VKI_PAGE_SIZE));
}

static void compare_strings(const Entered *call, SizeT most, bool folds)
{
    const HChar *a = text_argument(call, 0), *b = text_argument(call, 1);
    SizeT same = 0;

    while (same < most && a[same] &&
           (a[same] == b[same] || (folds && VG_(tolower)(a[same]) == VG_(tolower)(b[same]))))
        same++;
    read_string(call, a, MIN(same + 1, most));
    read_string(call, b, MIN(same + 1, most));
    if (same < most && a[same] != b[same])
        note_compared(call, a, shown_length(a, most), b, shown_length(b, most));
}

static void compare_memory(const Entered *call)
{
    const HChar *a = text_argument(call, 0), *b = text_argument(call, 1);
    SizeT size = routine_argument(call, 2), same = 0;

    /* The C library knows that its own memcmp stops early. */
    if (!is_called_by_program(call))
        return;
    touch(call, a, size, false, NULL);
    touch(call, b, size, false, NULL);
    size = MIN(size, COMPARED_BYTES);
    while (same < size && a[same] == b[same])
        same++;
    if (same < size)
        note_compared(call, a, size, b, size);
}

static void search_string(const Entered *call)
{
    const HChar *text = text_argument(call, 0), *wanted = text_argument(call, 1);
    const HChar *found = VG_(strstr)(text, wanted);
    SizeT length = VG_(strlen)(wanted);

    read_string(call, wanted, length + 1);
    read_string(call, text, found ? found - text + length : string_size(text, UNLIMITED));
    if (!found)
        note_compared(call, text, shown_length(text, length), wanted, length);
}

static void copy_string(const Entered *call, const HChar *to, SizeT most, SizeT size)
{
    const HChar *from = text_argument(call, 1);

    read_string(call, from, string_size(from, most));
    touch(call, to, size, true, call->kind == ROUTINE_STRNCPY ? NULL : from);
}

static void append_string(const Entered *call, SizeT most)
{
    const HChar *to = text_argument(call, 0), *from = text_argument(call, 1);
    SizeT length = VG_(strlen)(to);

    read_string(call, to, length + 1);
    copy_string(call, to + length, most, length_until(from, 0, 0, most) + 1);
}

/* How much it writes is only known when it returns. */
static void await_output(Frame *frame, const Entered *call, UWord amount)
{
    frame->is_awaited = true;
    frame->destination = routine_argument(call, 0);
    frame->amount = amount;
}

static void check_arguments(const Entered *call, const RoutineEntry *routine, Frame *frame)
{
    const HChar *first = text_argument(call, 0), *second = text_argument(call, 1);
    UWord third = routine_argument(call, 2);

    switch (call->kind) {
    case ROUTINE_MEMCPY:
        touch(call, second, third, false, NULL);
        __attribute__((fallthrough));
    case ROUTINE_MEMSET:
        return touch(call, first, third, true, NULL);
    case ROUTINE_MEMCMP:
        return compare_memory(call);
    case ROUTINE_MEMCHR:
        third = MIN(length_until(first, (UWord)second, (UWord)second, third) + 1, third);
        return touch(call, first, third, false, NULL);
    case ROUTINE_STRLEN:
        return read_string(call, first, string_size(first, UNLIMITED));
    case ROUTINE_STRNLEN:
        return read_string(call, first, string_size(first, (UWord)second));
    case ROUTINE_STRCHR:
        return read_string(call, first, length_until(first, 0, (UWord)second, UNLIMITED) + 1);
    case ROUTINE_STRSPN:
        return read_string(call, first, *second ? VG_(strspn)(first, second) + 1 : 0);
    case ROUTINE_STRCSPN:
        return read_string(call, first, VG_(strcspn)(first, second) + 1);
    case ROUTINE_STRCPY:
        return copy_string(call, first, UNLIMITED, string_size(second, UNLIMITED));
    case ROUTINE_STRNCPY:
        return copy_string(call, first, third, third);
    case ROUTINE_STRCAT:
    case ROUTINE_STRNCAT:
        return append_string(call, call->kind == ROUTINE_STRCAT ? UNLIMITED : third);
    case ROUTINE_STRCMP:
    case ROUTINE_STRCASECMP:
        return compare_strings(call, UNLIMITED, call->kind == ROUTINE_STRCASECMP);
    case ROUTINE_STRNCMP:
    case ROUTINE_STRNCASECMP:
        return compare_strings(call, third, call->kind == ROUTINE_STRNCASECMP);
    case ROUTINE_STRSTR:
        return search_string(call);
    case ROUTINE_SPRINTF:
    case ROUTINE_SNPRINTF:
        await_output(frame, call, call->kind == ROUTINE_SPRINTF ? UNLIMITED : (UWord)second);
        __attribute__((fallthrough));
    case ROUTINE_PRINTF:
        return interpreters_check_format(text_argument(call, routine->format));
    case ROUTINE_SCANF:
        scanning_begin(call, routine->format);
        __attribute__((fallthrough));
    case ROUTINE_FREAD:
    case ROUTINE_FGETS:
        return await_output(frame, call, (UWord)second);
    case ROUTINE_STACK_CHECK_FAILED:
        fault_raise(FAULT_CONTROL, NULL, "the stack protector found its frame overwritten");
    case ROUTINE_FORTIFY_FAILED:
        fault_raise(FAULT_WRITE, NULL, "_FORTIFY_SOURCE stopped a write past the end of a buffer");
    default:
        break;
    }
}

void routines_enter(const ThreadRegisters *registers, const RoutineEntry *routine, Addr entry)
{
    Entered call = {registers, routine->kind, entry,
                    *(const Addr *)((const UChar *)registers + OFFSET_SP)};
    Frame *frame = frames_innermost(call.stack), unseen;

    faults_at(entry, call.stack);
    if (routine_is_replaced(routine)) {
        allocator_replace(&call);
        return;
    }
    /* One routine may end by jumping to another, and then the first speaks for the frame. */
    if (frame->slot != call.stack || frame->routine)
        frame = &unseen;
    frame->routine = routine->kind;
    if (routine->is_resolver)
        frame->resolves = frame->is_awaited = true;
    else
        check_arguments(&call, routine, frame);
}

static SizeT written_by(const Frame *frame, UWord result)
{
    if (frame->routine == ROUTINE_FREAD)
        return result * frame->amount;
    if (frame->routine == ROUTINE_FGETS)
        return result ? string_size((const HChar *)result, UNLIMITED) : 0;
    return (Int)result < 0 ? 0 : MIN((SizeT)(Int)result + 1, frame->amount);
}

static void check_transfer(Addr instruction, Addr stack, Addr start, SizeT size, bool writes)
{
    if (!size || size <= bounds_room(start, stack))
        return;
    faults_at(instruction, stack);
    if (writes)
        blame_memory(start, size);
    bounds_raise(start, size, writes, stack);
}

static void check_scanned(Addr instruction, Addr stack, Int conversions)
{
    for (Int i = 0; i < conversions; i++) {
        Addr string = scanning_string(stack, i);

        if (string)
            check_transfer(instruction, stack, string, VG_(strlen)((const HChar *)string) + 1,
                           true);
    }
}

void routines_returned(Frame *frame, Addr instruction, UWord result)
{
    if (frame->resolves)
        choose_variant(result, frame->routine);
    else if (frame->routine == ROUTINE_SCANF)
        check_scanned(instruction, frame->slot, result);
    else
        check_transfer(instruction, frame->slot, frame->destination, written_by(frame, result),
                       true);
}

void routines_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result)
{
    bool fills = number == __NR_read || number == __NR_pread64;
    Addr instruction = VG_(get_IP)(thread) - 2, stack = VG_(get_SP)(thread);

    if (fills || number == __NR_write)
        check_transfer(instruction, stack, arguments[1], result, fills);
}
