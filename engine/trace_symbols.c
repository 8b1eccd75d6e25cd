/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Looking up names, and remembering the answers.
 */
#include "trace_symbols.h"

#include <pub_tool_debuginfo.h>
#include <pub_tool_stacktrace.h>

#include "debuginfo.h"
#include "trace_log.h"

#define CACHE_BITS 16
/* As many as Valgrind searches for a local variable. */
#define FRAME_LIMIT 8

typedef struct {
    ULong key;
    const HChar *text;
} Answer;

static Answer locations[1 << CACHE_BITS];
static Answer variables[1 << CACHE_BITS];

static ULong mix(ULong key, ULong value)
{
    key = (key ^ value) * 0x9e3779b97f4a7c15ULL;
    return key ^ key >> 32;
}

/* The epoch moves on when a library is loaded, perhaps where another was. */
static ULong key_of(Addr address)
{
    return mix(mix(1, VG_(current_DiEpoch)().n), address);
}

static Answer *slot(Answer *cache, ULong key)
{
    return &cache[key >> (64 - CACHE_BITS)];
}

const HChar *location_of(Addr instruction)
{
    ULong key = key_of(instruction);
    Answer *answer = slot(locations, key);

    if (answer->key != key)
        *answer = (Answer){
            key, printable(VG_(describe_IP)(VG_(current_DiEpoch)(), instruction, NULL), false)};
    return answer->text;
}

/* Valgrind says `... inside local var "a"`, `... inside global var "a"` or `... inside a[3].b,`. */
static const HChar *name_in_description(HChar *description)
{
    HChar *name = VG_(strstr)(description, " inside ");

    if (!name)
        return NULL;
    name += VG_(strlen)(" inside ");

    HChar *quote = VG_(strchr)(name, '"');

    if (quote)
        name = quote + 1;

    HChar *end = VG_(strrchr)(name, quote ? '"' : ',');

    if (end)
        *end = '\0';
    return printable(name, true);
}

static const HChar *declared_name(Addr address)
{
    HChar *description = debuginfo_describe(address);

    return description ? name_in_description(description) : NULL;
}

static bool is_on_stack(ThreadId thread, Addr address)
{
    return address <= VG_(thread_get_stack_max)(thread) &&
           address >= VG_(get_SP)(thread) - VG_STACK_REDZONE_SZB &&
           VG_(thread_get_stack_max)(thread) - address < VG_(thread_get_stack_size)(thread);
}

/* What a stack address holds depends on the calls in progress, out to the one whose frame it is. */
static const HChar *local_at(ThreadId thread, Addr address)
{
    Addr code[FRAME_LIMIT], stack[FRAME_LIMIT];
    ULong key = key_of(address);

    if (!debuginfo_has_variables())
        return NULL;

    UInt count = VG_(get_StackTrace)(thread, code, 2, stack, NULL, 0);

    if (count == 2 && address >= stack[1])
        count = VG_(get_StackTrace)(thread, code, FRAME_LIMIT, stack, NULL, 0);
    for (UInt i = 0; i < count && (i == 0 || stack[i] <= address); i++)
        key = mix(mix(key, code[i]), stack[i]);

    Answer *answer = slot(variables, key);

    if (answer->key != key)
        *answer = (Answer){key, declared_name(address)};
    return answer->text;
}

static ThreadId owner_of_stack(Addr address)
{
    ThreadId thread;
    Addr lowest, highest;

    VG_(thread_stack_reset_iter)(&thread);
    while (VG_(thread_stack_next)(&thread, &lowest, &highest))
        if (is_on_stack(thread, address))
            return thread;
    return VG_INVALID_THREADID;
}

/* The start of a global goes by its symbol, as it does where there is nothing but symbols. */
static const HChar *global_at(Addr address)
{
    const HChar *symbol;
    PtrdiffT offset;

    if (!VG_(get_datasym_and_offset)(VG_(current_DiEpoch)(), address, &symbol, &offset))
        return NULL;
    symbol = printable(symbol, true);

    const HChar *part = offset ? declared_name(address) : NULL;

    return part ? part : symbol;
}

const HChar *variable_at(Addr address)
{
    ThreadId thread = VG_(get_running_tid)();

    debuginfo_catch_up();
    if (is_on_stack(thread, address))
        return local_at(thread, address);

    ULong key = key_of(address);
    Answer *answer = slot(variables, key);

    if (answer->key == key)
        return answer->text;
    if (debuginfo_has_variables() && (thread = owner_of_stack(address)) != VG_INVALID_THREADID)
        return local_at(thread, address);
    *answer = (Answer){key, global_at(address)};
    return answer->text;
}
