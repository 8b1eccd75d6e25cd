/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "faults.h"

#include "blame.h"
#include "frames.h"
#include "kernel.h"
#include "options.h"
#include "supervisor.h"

static Addr faulty_instruction;
static Addr faulty_stack;
static ULong distance;

void faults_at(Addr instruction, Addr stack)
{
    faulty_instruction = instruction;
    faulty_stack = stack;
    distance = 0;
    blame_clear();
}

void faults_note_distance(SizeT bytes)
{
    distance = bytes + 1ULL;
}

static void write_trail(Trail *trail, const Addr *trace, UInt room)
{
    for (trail->count = 0; trail->count < room && trace[trail->count]; trail->count++) {
        Addr address = trace[trail->count];
        const Module *module = module_at(address);

        trail->frames[trail->count] = (TrailFrame){
            .offset = module->number ? address - module->start + module->offset : address,
            .module = module->number,
            .runtime = module_is_runtime(module, address),
        };
    }
}

void fault_raise(FaultRule rule, const Block *block, const HChar *format, ...)
{
    FaultAccount *account = &exchange->fault;
    Addr trace[TRAIL_DEPTH];
    va_list arguments;

    frames_raise_stray_call();
    if (__sync_bool_compare_and_swap(&exchange->run.claimed, 0, 1)) {
        va_start(arguments, format);
        VG_(vsnprintf)(account->detail, sizeof account->detail, format, arguments);
        va_end(arguments);
        account->distance = distance;
        frames_trace(faulty_instruction, faulty_stack, trace, TRAIL_DEPTH);
        write_trail(&account->stack, trace, TRAIL_DEPTH);
        write_trail(&account->allocated, block ? block->allocated : NULL,
                    block ? HEAP_TRACE_DEPTH : 0);
        write_trail(&account->freed, block ? block->freed : NULL,
                    block && block->is_freed ? HEAP_TRACE_DEPTH : 0);
        trace[0] = blame_settle(account, faulty_instruction);
        write_trail(&account->check, trace, 1);
        __atomic_store_n(&account->rule, rule, __ATOMIC_RELEASE);
    }
    for (;;)
        own_call(__NR_exit_group, 1, 0, 0, 0, 0, 0);
}

/* By the innermost place in the program's own code. */
static ULong bit_of_place(UInt variety)
{
    Addr trace[8];
    UInt own = 0;

    frames_trace(faulty_instruction, faulty_stack, trace, COUNT_OF(trace));
    while (own + 1 < COUNT_OF(trace) && trace[own] &&
           module_is_runtime(module_at(trace[own]), trace[own]))
        own++;
    return 1ULL << (hash_mix(module_hash(module_at(trace[own]), trace[own]), variety) >> 58);
}

bool faults_alarm(UInt variety)
{
    if (!options.origins)
        exchange->run.alarms |= bit_of_place(variety);
    return !blame_is_empty();
}

void faults_doubt(void)
{
    exchange->run.doubts |= bit_of_place(0);
}
