#include "sandbox/traps.h"

#include <fcntl.h>
#include <linux/net.h>
#include <string.h>

#include "sandbox/calls.h"
#include "sandbox/landlock.h"

static const TrapCondition never = {.test = TRAP_NEVER};

static bool guard_is_needed(const Confinement *confinement, const CallInfo *info)
{
    bool unscoped = confinement->enforces && confinement->floor.abi < LANDLOCK_SCOPES;

    switch (info->action) {
    case ACTION_CLONE3:
        return confinement->enforces;
    case ACTION_PRCTL:
        return false;
    case ACTION_SET_IDS:
        return confinement->privileged;
    case ACTION_ACCEPT:
        return confinement->has_secrets && confinement->enforces;
    case ACTION_SOCKET:
    case ACTION_QUEUE:
        return !confinement->network.open;
    case ACTION_SIGNAL:
        /* kill is the one that a person would want to hear of. */
        return unscoped || (!confinement->quiet && strchr(info->signature, ARG_SIGNAL));
    case ACTION_SIGNAL_PIDFD:
    case ACTION_SET_OWNER:
        return unscoped;
    case ACTION_PEEK:
        return confinement->floor.wider_execs;
    default:
        return true;
    }
}

static const TrapCondition *quiet_open(const Confinement *confinement, const CallInfo *info)
{
    enum { WRITES = O_ACCMODE | O_CREAT | O_TRUNC };
    static const TrapCondition if_writing[] = {{TRAP_IF_ANY_BIT, 1, 0, {WRITES}},
                                               {TRAP_IF_ANY_BIT, 2, 0, {WRITES}}};
    /* Landlock asks no right of an open for neither reading nor writing. */
    static const TrapCondition if_neither[] = {{TRAP_IF_ALL_BITS, 1, 0, {O_ACCMODE}},
                                               {TRAP_IF_ALL_BITS, 2, 0, {O_ACCMODE}}};
    const Floor *floor = &confinement->floor;
    const char *flags = strchr(info->signature, ARG_OPEN_FLAGS);
    bool writing = floor->narrower_writes || floor->abi < LANDLOCK_TRUNCATES;

    if (floor->wider_reads || confinement->hides || confinement->network.hosts >= 0)
        return &info->trap;
    if (flags)
        return &(writing ? if_writing : if_neither)[flags - info->signature - 1];
    return &info->trap;
}

static bool quiet_needs(const Confinement *confinement, const CallInfo *info)
{
    const Floor *floor = &confinement->floor;

    switch (info->action) {
    case ACTION_PROBE:
    case ACTION_READLINK:
        return confinement->hides;
    case ACTION_ENUMERATE:
    case ACTION_FILL:
    case ACTION_EXIT:
        return false;
    case ACTION_EXECUTE:
        return confinement->hides || floor->wider_execs || confinement->traps_execs;
    case ACTION_RENAME:
    case ACTION_LINK:
        return confinement->hides || floor->narrower_writes || confinement->has_secrets;
    case ACTION_MAKE:
    case ACTION_REMOVE:
    case ACTION_SYMLINK:
        return confinement->hides || floor->narrower_writes;
    case ACTION_CHANGE:
        return confinement->limits_changes;
    case ACTION_CONNECT:
    case ACTION_BIND:
    case ACTION_LISTEN:
    case ACTION_SEND:
    case ACTION_SOCKETCALL:
        return confinement->brokers_network;
    default:
        return true;
    }
}

static const TrapCondition *with_accepts(const TrapCondition *socketcall)
{
    static TrapCondition wider;

    wider = *socketcall;
    wider.values[wider.value_count++] = SYS_ACCEPT;
    wider.values[wider.value_count++] = SYS_ACCEPT4;
    return &wider;
}

void traps_choose(const Confinement *confinement)
{
    for (const CallInfo *info = call_table; info < call_table + call_table_length; info++) {
        if (info->action >= FIRST_GUARD)
            call_set_trap(info, guard_is_needed(confinement, info) ? &info->trap : &never);
        else if (info->action == ACTION_SOCKETCALL && confinement->has_secrets &&
                 confinement->enforces)
            call_set_trap(info, with_accepts(&info->trap));
        else if (!confinement->quiet || info->privileged)
            continue;
        else if (info->action == ACTION_OPEN)
            call_set_trap(info, quiet_open(confinement, info));
        else if (!quiet_needs(confinement, info))
            call_set_trap(info, &never);
    }
}

static bool concerns_rules(const Rulebook *rulebook, Abi abi, uint32_t number)
{
    const CallInfo *info = call_table_find(abi, number);

    /* The filter fails it with ENOSYS, and libc then makes an older call that the rules do see. */
    if (info && call_trap(info)->test == TRAP_AS_ABSENT)
        return false;
    return rulebook_concerns(rulebook, abi, number);
}

bool traps_add_call_rules(Confinement *confinement, const WeirPolicy *policy, WeirError **error)
{
    if (!rulebook_is_needed(policy))
        return true;
    if (!(confinement->rulebook = rulebook_new(policy, error)))
        return false;

    for (int abi = 0; abi < ABI_COUNT; abi++) {
        for (uint32_t number = 0; number <= LAST_KNOWN_CALL; number++)
            call_set_ruled(abi, number, concerns_rules(confinement->rulebook, abi, number));
    }
    /* Only weir's own table shows addresses. The broker then uses the one that was shown. */
    for (const CallInfo *info = call_table; info < call_table + call_table_length; info++) {
        if (strpbrk(info->signature, (char[]){ARG_ADDRESS, ARG_MESSAGE, ARG_MESSAGES, 0}) &&
            call_is_ruled(ABI_X86_64, info->numbers[ABI_X86_64]) && !*policy->call_definitions)
            confinement->brokers_network |= confinement->enforces;
    }
    return true;
}
