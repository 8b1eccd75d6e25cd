#include "sandbox/broker.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "sandbox/descriptor.h"
#include "sandbox/landlock.h"
#include "sandbox/procfs.h"
#include "sandbox/validate.h"

enum { OPEN_WRITES = O_ACCMODE | O_CREAT | O_TRUNC };

static Duty duty_of_open(const Call *call, uint64_t flags)
{
    const Floor *floor = &call->confinement->floor;
    uint64_t mode = flags & O_ACCMODE;

    if (call->view.root)
        return DUTY_ALWAYS;
    /* Its flags are in memory, so it could become any open. */
    if (call_find(call, ARG_OPEN_HOW) &&
        (call->judged.pieces || floor->wider_reads || floor->abi < LANDLOCK_KNOWS_DEVICES))
        return DUTY_ALWAYS;
    if (flags & O_PATH)
        return DUTY_NONE;
    if (call->judged.pieces || mode == O_ACCMODE ||
        (mode == O_RDWR && call->confinement->has_secrets) ||
        (mode == O_RDONLY &&
         (floor->wider_reads || (flags & O_TRUNC && floor->abi < LANDLOCK_TRUNCATES))))
        return DUTY_ALWAYS;
    return flags & OPEN_WRITES && floor->narrower_writes ? DUTY_UNLESS_COVERED : DUTY_NONE;
}

Duty broker_duty(const Call *call, const Operands *operands)
{
    const Confinement *confinement = call->confinement;
    CallForm form = call->info->form;
    /* The kernel would read anew what a call rule has looked at, and knows no other root. */
    bool judged = call->judged.pieces || call->view.root;

    switch (confinement->enforces ? call->info->action : ACTION_UNSEEN) {
    case ACTION_OPEN:
        return duty_of_open(call, operands->how.flags);
    case ACTION_PROBE:
        if (form == FORM_NONE || (form == FORM_STAT && call->abi == ABI_I386))
            return DUTY_NONE;
        return judged || confinement->hides ? DUTY_ALWAYS : DUTY_NONE;
    case ACTION_READLINK:
        return judged || confinement->hides ? DUTY_ALWAYS : DUTY_NONE;
    case ACTION_CHANGE:
    case ACTION_IOCTL:
        return judged || confinement->limits_changes ? DUTY_ALWAYS : DUTY_NONE;
    case ACTION_MAKE:
    case ACTION_REMOVE:
    case ACTION_RENAME:
    case ACTION_LINK:
    case ACTION_SYMLINK:
        if (judged || (confinement->has_secrets && operands->count > 1))
            return DUTY_ALWAYS;
        return confinement->floor.narrower_writes ? DUTY_UNLESS_COVERED : DUTY_NONE;
    default:
        return DUTY_NONE;
    }
}

void broker_fail(Call *call, int failure)
{
    if (failure == -EACCES)
        call_forbid(call, EACCES, NULL,
                    "weir cannot see what it names, and Landlock cannot decide");
    else
        call_answer(call, failure);
}

Route route_to_pin(int pin)
{
    Route route;

    snprintf(route.text, sizeof route.text, "/proc/self/fd/%d", pin);
    return route;
}

mode_t broker_mask_mode(const Call *call, int directory, mode_t mode)
{
    /* A default ACL takes the umask's place. */
    if (getxattr(route_to_pin(directory).text, "system.posix_acl_default", NULL, 0) > 0)
        return mode;

    g_autoptr(GString) status = procfs_read(call->view.tid, "status");
    return mode & ~(status ? procfs_number(status, "Umask", 8) : ACCESSPERMS);
}

/* The last component as the caller gave it, for a call that never follows it. */
static char *entry_of(const Resolved *resolved)
{
    return g_strconcat(resolved->name, resolved->wants_directory || !*resolved->name ? "/" : "",
                       NULL);
}

static long make_entry(const Call *call, const Resolved *place, const char *name)
{
    const uint64_t *values = call_values(call);
    mode_t mode = broker_mask_mode(call, place->at, (uint16_t)values[0]);

    if (call->info->form == FORM_DIRECTORY)
        return result_of(mkdirat(place->at, name, mode));
    return result_of(syscall(SYS_mknodat, place->at, name, mode, (unsigned)values[1]));
}

static long make_link(const Resolved *source, const Resolved *place)
{
    g_autofree char *name = entry_of(place);
    AUTO_CLOSE int pin = resolved_pin(source);
    struct stat status;

    if (pin < 0 || fstat(pin, &status) < 0)
        return -errno;
    if ((status.st_mode ^ source->status.st_mode) & S_IFMT)
        return -EACCES; /* it was swapped for a kind of file that was not judged */
    return result_of(linkat(AT_FDCWD, route_to_pin(pin).text, place->at, name, AT_SYMLINK_FOLLOW));
}

static long change_names(const Call *call, const Operands *operands, const Resolved *first,
                         const Resolved *second)
{
    g_autofree char *name = entry_of(first);
    g_autofree char *other = operands->count > 1 ? entry_of(second) : NULL;
    int flags = call_int(call, ARG_OWN_FLAGS);

    switch (call->info->action) {
    case ACTION_MAKE:
        return make_entry(call, first, name);
    case ACTION_REMOVE:
        return result_of(
            unlinkat(first->at, name, call->info->form == FORM_DIRECTORY ? AT_REMOVEDIR : flags));
    case ACTION_RENAME:
        return result_of(renameat2(first->at, name, second->at, other, flags));
    case ACTION_LINK:
        return make_link(first, second);
    default:
        return result_of(symlinkat(operands->link_text, first->at, name));
    }
}

static bool is_covered(const Call *call, const Resolved *resolved)
{
    /* What cannot be judged is left to Landlock. */
    return resolved->naming == NAME_HIDDEN || resolved->naming == NAMELESS ||
           floor_covers(&call->confinement->floor, resolved->path->str,
                        call->info->action != ACTION_OPEN);
}

/* The errno with which the walk has settled the call, or 0. */
static int walk_failure(const Call *call, const Operands *operands, const Resolved *first,
                        const Resolved *second)
{
    Action action = call->info->action;
    bool makes_or_moves = action == ACTION_MAKE || action == ACTION_SYMLINK ||
                          action == ACTION_RENAME ||
                          (action == ACTION_OPEN && operands->how.flags & O_CREAT);
    int restriction = operands->how.resolve ? validate_restrictions(call, operands, first) : 0;

    if (restriction)
        return -restriction;
    /* A path without a name was not judged, and has its own errno. */
    if (call->doom && first->naming == NAMED && second->naming == NAMED)
        return call->doom;
    if (first->naming == NAME_HIDDEN || (first->error && (!makes_or_moves || first->at < 0)))
        return first->error;
    if (operands->count > 1 && (second->naming == NAME_HIDDEN || second->at < 0))
        return second->error;
    return call->doom;
}

static bool opens_hosts(const Call *call, const Operands *operands, const Resolved *file)
{
    const Network *network = &call->confinement->network;

    return network->hosts >= 0 && call->info->action == ACTION_OPEN && file->naming == NAMED &&
           !(operands->how.flags & (OPEN_WRITES | O_PATH)) &&
           g_str_equal(file->path->str, network->hosts_path);
}

/* Opening a plain file to read it has none, and a caller that has gone cannot be handed the file.
 */
static bool has_effect(const Call *call, const Operands *operands, const Resolved *file)
{
    return call->info->action != ACTION_OPEN || operands->how.flags & OPEN_WRITES ||
           !(S_ISREG(file->status.st_mode) || S_ISDIR(file->status.st_mode));
}

void broker_serve(Call *call, Duty duty, const Operands *operands, const Resolved *first,
                  const Resolved *second)
{
    Confinement *confinement = call->confinement;
    Action action = call->info->action;
    bool has_second = operands->count > 1;

    if (opens_hosts(call, operands, first)) {
        call_answer_descriptor(call,
                               (int)result_of(procfs_reopen(confinement->network.hosts, O_RDONLY)),
                               operands->how.flags & O_CLOEXEC);
        return;
    }
    if (duty == DUTY_NONE || (duty == DUTY_UNLESS_COVERED && is_covered(call, first) &&
                              (!has_second || is_covered(call, second))))
        return;

    int failure = walk_failure(call, operands, first, second);
    if (failure && (first->naming == NAME_HIDDEN || second->naming == NAME_HIDDEN))
        broker_fail(call, -failure);
    else if (failure)
        call_answer(call, -failure);
    else if (action == ACTION_PROBE || action == ACTION_READLINK)
        call_answer(call, broker_inspect(call, first));
    else if (has_effect(call, operands, first) && !call_is_live(call))
        call_answer(call, -ESRCH);
    else if (action == ACTION_OPEN)
        broker_open(call, operands, first);
    else if (action == ACTION_CHANGE || action == ACTION_IOCTL)
        call_answer(call, broker_change(call, first));
    else
        call_answer(call, change_names(call, operands, first, second));

    for (int i = 0; (action == ACTION_REMOVE || action == ACTION_RENAME) && call->result == 0 &&
                    i < operands->count;
         i++)
        floor_forget(&confinement->floor, (i ? second : first)->path->str);
}
