#include "instrument/fault.h"

/* The innermost may be in a template or a library that many lines call. */
enum { KEY_FRAMES = 3 };

const StackFrame *stack_own_frame(const CodeStack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        if (!stack->frames[i].runtime)
            return &stack->frames[i];
    }
    return stack->count ? stack->frames : NULL;
}

static CodeStack read_trail(const Trail *trail, const char *const *modules)
{
    CodeStack stack = {.count = MIN(trail->count, TRAIL_DEPTH)};

    for (size_t i = 0; i < stack.count; i++) {
        const TrailFrame *frame = &trail->frames[i];
        uint32_t slot = frame->module - 1;

        stack.frames[i] =
            (StackFrame){slot < MODULE_SLOTS ? modules[slot] : NULL, frame->offset, frame->runtime};
    }
    return stack;
}

static void read_origins(Fault *fault, const FaultAccount *account)
{
    for (size_t i = 0; i < MIN(account->range_count, FAULT_RANGES); i++) {
        WeirRange range = {account->ranges[i][0], account->ranges[i][1]};

        if (range.start < range.end)
            fault->origins[fault->origin_count++] = range;
    }
}

static guint hash_own_frames(const CodeStack *stack)
{
    guint hash = 0;

    for (size_t i = 0, taken = 0; i < stack->count && taken < KEY_FRAMES; i++) {
        const StackFrame *frame = &stack->frames[i];
        if (frame->runtime || !frame->module)
            continue;
        hash = hash * 65599 + g_int64_hash(&frame->offset) + g_str_hash(frame->module);
        taken++;
    }
    return hash;
}

bool fault_read(Fault *fault, const FaultAccount *account, const char *const *modules)
{
    if (account->rule == FAULT_NONE || account->rule >= FAULT_RULE_COUNT)
        return false;

    CodeStack check = read_trail(&account->check, modules);
    *fault = (Fault){
        .rule = account->rule,
        .distance = account->distance,
        .stack = read_trail(&account->stack, modules),
        .allocated = read_trail(&account->allocated, modules),
        .freed = read_trail(&account->freed, modules),
        .has_check = check.count > 0,
        .check = check.frames[0],
    };
    read_origins(fault, account);

    /* A variable's name comes from the program. */
    for (size_t i = 0; i + 1 < sizeof account->detail && account->detail[i]; i++)
        fault->detail[i] = g_ascii_isprint(account->detail[i]) ? account->detail[i] : '?';

    fault->key = fault->rule + FAULT_RULE_COUNT * hash_own_frames(&fault->stack);
    return true;
}
