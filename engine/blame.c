/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "blame.h"

#include "checks.h"
#include "inputs.h"
#include "labels.h"
#include "lanes.h"
#include "modules.h"
#include "options.h"
#include "shadow.h"
#include "steps.h"

#define REMEMBERED_BRANCHES (1U << 16)
#define LONGEST_BLAMED (1U << 16)

Bool VG_(is_valid_tid)(ThreadId thread);

typedef struct {
    Addr instruction;
    UWord clock;
    Label set;
} Event;

static Event branches[REMEMBERED_BRANCHES];
static ULong branch_count;
static Event operand;
static Label blamed;

static bool is_same_execution(const Event *event, Addr instruction)
{
    return event->instruction == instruction && event->clock == path_clock;
}

void blame_notice(Addr instruction, SinkKind sink, Label set)
{
    Event *event = &operand;

    if (sink == SINK_BRANCH) {
        if (module_is_runtime(module_at(instruction), instruction))
            return;
        event = &branches[branch_count++ % REMEMBERED_BRANCHES];
    } else if (is_same_execution(event, instruction)) {
        set = label_union(set, event->set);
    }
    *event = (Event){instruction, path_clock, set};
}

void blame_set(Label set)
{
    blamed = label_union(blamed, set);
}

Label blame_set_of_memory(Addr start, SizeT length)
{
    Label set = 0;

    for (SizeT i = 0; options.origins && i < MIN(length, LONGEST_BLAMED); i++) {
        Label label;

        if (shadow_is_clean(start + i, 1))
            continue;
        labels_read(start + i, 1, &label);
        set = label_union(set, label);
    }
    return set;
}

void blame_memory(Addr start, SizeT length)
{
    blame_set(blame_set_of_memory(start, length));
}

Label blame_set_of_register(const ThreadRegisters *registers, Int offset)
{
    Label set = 0;

    for (Int i = offset; options.origins && i < offset + VG_WORDSIZE; i++) {
        if (registers->masks[i])
            set = label_union(set, label_settle(slots[SLOT_REGISTERS + i], registers->masks[i]));
    }
    return set;
}

Label blame_set_of_instruction(Addr instruction)
{
    if (!options.origins)
        return 0;
    if (VG_(is_valid_tid)(VG_(get_running_tid)()))
        steps_finish(VG_(get_running_tid)());
    return is_same_execution(&operand, instruction) ? operand.set : 0;
}

void blame_instruction(Addr instruction)
{
    blame_set(blame_set_of_instruction(instruction));
}

void blame_clear(void)
{
    blamed = 0;
}

bool blame_is_empty(void)
{
    return !blamed;
}

static bool meets(Label set, const UInt *bounds, UInt count)
{
    UInt own[2 * FAULT_RANGES];
    bool coarse;
    UInt own_count = label_ranges(set, own, FAULT_RANGES, &coarse);

    for (UInt i = 0, j = 0; i < own_count && j < count;) {
        if (own[2 * i + 1] <= bounds[2 * j])
            i++;
        else if (bounds[2 * j + 1] <= own[2 * i])
            j++;
        else
            return true;
    }
    return false;
}

Addr blame_settle(FaultAccount *account, Addr faulty_instruction)
{
    UInt bounds[2 * FAULT_RANGES];
    bool coarse;

    if (!blamed && branch_count)
        blamed = branches[(branch_count - 1) % REMEMBERED_BRANCHES].set;

    UInt count = blamed ? label_ranges(blamed, bounds, FAULT_RANGES, &coarse) : 0;
    account->range_count = 0;
    for (UInt i = 0; i < count; i++) {
        Span bytes;

        if (!input_at(bounds[2 * i], bounds[2 * i + 1], &bytes))
            continue;
        account->ranges[account->range_count][0] = bytes.start;
        account->ranges[account->range_count++][1] = bytes.end;
    }
    for (ULong age = 1; age <= MIN(branch_count, REMEMBERED_BRANCHES); age++) {
        const Event *branch = &branches[(branch_count - age) % REMEMBERED_BRANCHES];

        if (branch->set && branch->instruction != faulty_instruction &&
            meets(branch->set, bounds, count))
            return branch->instruction;
    }
    return 0;
}

bool blame_offset(Addr address, ULong *offset)
{
    Label set = blame_set_of_memory(address, 1);
    Span bytes;

    if (!label_is_range(set) || range_end(set) - range_start(set) != 1 ||
        !input_at(range_start(set), range_end(set), &bytes))
        return false;
    *offset = bytes.start;
    return true;
}
