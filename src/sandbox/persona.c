#include "sandbox/persona.h"

#include <sys/syscall.h>

#include "sandbox/procfs.h"

typedef enum { ASK_USER, ASK_GROUP, ASK_USERS, ASK_GROUPS, ASK_PARENT, ASK_OTHER_GROUPS } Asked;

static const struct {
    uint32_t numbers[ABI_COUNT];
    Asked asked;
} getters[] = {
    {{SYS_getuid, 199}, ASK_USER},     {{SYS_geteuid, 201}, ASK_USER},
    {{SYS_getgid, 200}, ASK_GROUP},    {{SYS_getegid, 202}, ASK_GROUP},
    {{SYS_getresuid, 209}, ASK_USERS}, {{SYS_getresgid, 211}, ASK_GROUPS},
    {{SYS_getppid, 64}, ASK_PARENT},   {{SYS_getgroups, 205}, ASK_OTHER_GROUPS},
};

static Persona shown;
/* Ends once a process has really become someone else. */
static _Atomic bool shows_ids;

static void trap(uint32_t for_64_bits, uint32_t for_32_bits)
{
    if (for_64_bits <= LAST_KNOWN_CALL)
        call_set_ruled(ABI_X86_64, for_64_bits, true);
    call_set_ruled(ABI_I386, for_32_bits, true);
}

void persona_init(const Persona *persona)
{
    shown = *persona;
    shows_ids = shown.user != getuid() || shown.group != getgid();
    for (size_t i = 0; i < G_N_ELEMENTS(getters); i++) {
        if (getters[i].asked == ASK_PARENT ? shown.parent != 0 : shows_ids)
            trap(getters[i].numbers[ABI_X86_64], getters[i].numbers[ABI_I386]);
    }
    for (size_t i = 0; shows_ids && i < call_table_length; i++) {
        if (call_table[i].action == ACTION_SET_IDS)
            trap(call_table[i].numbers[ABI_X86_64], call_table[i].numbers[ABI_I386]);
    }
}

static long give_thrice(const Call *call, uint32_t id)
{
    int failure = 0;

    for (int i = 0; !failure && i < 3; i++)
        failure = call_write(call, call->arguments[i], &id, sizeof id);
    return failure;
}

static long give_other_groups(const Call *call)
{
    gsize count = 0;
    const gid_t *groups = g_variant_get_fixed_array(shown.groups, &count, sizeof *groups);
    int room = (int)call->arguments[0];

    if (room != 0 && room < (long)count)
        return -EINVAL;

    int failure =
        room && count ? call_write(call, call->arguments[1], groups, count * sizeof *groups) : 0;
    return failure ? failure : (long)count;
}

static void serve_getter(Call *call, Asked asked)
{
    uint32_t id = asked == ASK_USER || asked == ASK_USERS ? shown.user : shown.group;

    if (asked == ASK_PARENT) {
        g_autoptr(GString) status = procfs_read(call->view.tid, "status");
        if (procfs_number(status, "PPid", 10) == (uint64_t)getpid())
            call_answer(call, shown.parent);
    } else if (shows_ids && asked == ASK_OTHER_GROUPS) {
        call_answer(call, give_other_groups(call));
    } else if (shows_ids) {
        call_answer(call, asked == ASK_USER || asked == ASK_GROUP ? id : give_thrice(call, id));
    }
}

/* Setting the ids that it believes it has, as posix_spawn does, must work and change nothing. */
static void serve_setter(Call *call)
{
    const char *letters = call->info->signature;
    bool stays = *letters != '\0';

    for (size_t i = 0; letters[i]; i++) {
        uint32_t id = (uint32_t)call->arguments[i];
        stays &= id == UINT32_MAX || id == (letters[i] == ARG_USER ? shown.user : shown.group);
    }
    if (stays)
        call_answer(call, 0);
    else if (*letters && geteuid() == 0)
        shows_ids = false;
}

bool persona_serve(Call *call, uint32_t number)
{
    for (size_t i = 0; i < G_N_ELEMENTS(getters); i++) {
        if (getters[i].numbers[call->abi] == number) {
            serve_getter(call, getters[i].asked);
            return true;
        }
    }
    if (shows_ids && call->info && call->info->action == ACTION_SET_IDS)
        serve_setter(call);
    return call->answer != ANSWER_CONTINUE;
}

void persona_adopt(struct stat *status)
{
    if (shows_ids && status->st_uid == getuid())
        status->st_uid = shown.user;
    if (shows_ids && status->st_gid == getgid())
        status->st_gid = shown.group;
}
