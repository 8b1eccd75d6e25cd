#include "sandbox/observer_calls.h"

#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>

static bool is_admitted;
static bool admits_glance;

static ShapeKind kind_of(const CallInfo *info)
{
    switch (info->action) {
    case ACTION_OPEN:
        return strchr(info->signature, ARG_OPEN_FLAGS) ? SHAPE_OPEN : SHAPE_NONE;
    case ACTION_PROBE:
        return info->form != FORM_NONE ? SHAPE_PROBE : SHAPE_NONE;
    case ACTION_READLINK:
        return SHAPE_READLINK;
    case ACTION_ENUMERATE:
        return SHAPE_LIST;
    case ACTION_EXECUTE:
        return strchr(info->signature, ARG_AT_FLAGS) ? SHAPE_NONE : SHAPE_EXECUTE;
    default:
        return SHAPE_NONE;
    }
}

ObserverShape observer_shape(uint32_t number)
{
    /* The newer ones have a sixth argument of their own. */
    const CallInfo *info =
        number < OBSERVER_CALL_NUMBERS ? call_table_find(ABI_X86_64, number) : NULL;
    if (!info || kind_of(info) == SHAPE_NONE)
        return (ObserverShape){0};

    const char *letters = info->signature;
    const char *flags = strchr(letters, ARG_OPEN_FLAGS) ?: strchr(letters, ARG_AT_FLAGS);
    return (ObserverShape){
        .kind = kind_of(info),
        .has_directory = letters[0] == ARG_DIRECTORY || letters[0] == ARG_FILE,
        .keeps_link = strchr(letters, ARG_LINK_PATH) != NULL,
        .flags_argument = flags ? flags - letters : 0,
    };
}

void observer_calls_admit(bool with_glance)
{
    static const TrapCondition always = {.test = TRAP_ALWAYS};
    const CallInfo *prctl = call_table_find(ABI_X86_64, SYS_prctl);
    const CallInfo *clone = call_table_find(ABI_X86_64, SYS_clone);

    call_set_trap(clone, &clone->trap); /* for CLONE_UNTRACED, of which ptrace would not tell */
    call_set_trap(prctl, &prctl->trap);
    call_set_trap(call_table_find(ABI_X86_64, SYS_seccomp), &always);
    is_admitted = true;
    admits_glance = with_glance;
}

const TrapCondition *observer_trap_despite_pass(Abi abi, uint32_t number)
{
    enum { CHANGES = O_ACCMODE | O_CREAT | O_TRUNC };
    static const TrapCondition never = {.test = TRAP_NEVER};
    static const TrapCondition if_changing[] = {{TRAP_IF_ANY_BIT, 1, 0, {CHANGES}},
                                                {TRAP_IF_ANY_BIT, 2, 0, {CHANGES}}};

    if (!is_admitted || abi != ABI_X86_64)
        return NULL;

    ObserverShape shape = observer_shape(number);
    if (shape.kind == SHAPE_EXECUTE)
        return NULL;
    if (shape.kind == SHAPE_OPEN)
        return &if_changing[shape.has_directory];
    return shape.kind != SHAPE_NONE || (admits_glance && number == SYS_openat2) ? &never : NULL;
}
