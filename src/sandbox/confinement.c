#include "sandbox/confinement.h"

#include <errno.h>
#include <mntent.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "policy/canonical.h"
#include "policy/rights.h"
#include "report/error.h"
#include "sandbox/identity.h"
#include "sandbox/landlock.h"
#include "sandbox/traps.h"

static Scopes *compile(const WeirSpec *spec)
{
    Surroundings surroundings = {spec->environment, spec->argv[0],
                                 .temporary = *spec->temporary ? spec->temporary : NULL};
    Scopes *scopes = spec->policy ? rights_compile(spec->policy, &surroundings) : scopes_new();

    if (spec->policy) {
        g_autofree char *self = canonical_path("/proc/self/exe", NULL);
        scopes_add(scopes, self,
                   &(Rule){RULE_PROTECTION, .keep = ~0U, .deny = WEIR_RIGHTS_WRITING,
                           .origin = "weir's protection of its supervisor"});
        g_autofree char *host = g_strdup_printf("/proc/%d", spec->host);
        scopes_add(scopes, host,
                   &(Rule){RULE_PROTECTION, .keep = ~0U, .deny = WEIR_RIGHTS_WRITING,
                           .origin = "weir's protection of itself"});
    } else {
        scopes_add(scopes, "/", &(Rule){RULE_DEFAULT, .grant = WEIR_RIGHT_REPORT});
    }
    for (guint i = 0; i < spec->excluded->len; i++)
        rights_add_rule(scopes, &(Rule){RULE_SCOPE, .path = spec->excluded->pdata[i], .keep = ~0U,
                                        .deny = WEIR_RIGHT_REPORT});
    scopes_seal(scopes);
    return scopes;
}

static GPtrArray *find_other_procs(void)
{
    GPtrArray *places = g_ptr_array_new();
    FILE *mounts = setmntent("/proc/self/mounts", "re");

    for (const struct mntent *each; mounts && (each = getmntent(mounts));) {
        if (g_str_equal(each->mnt_type, "proc") && !canonical_is_within(each->mnt_dir, "/proc"))
            g_ptr_array_add(places, g_strdup(each->mnt_dir));
    }
    if (mounts)
        endmntent(mounts);
    return places;
}

static bool prepare_to_enforce(Confinement *self, const WeirSpec *spec, WeirError **error)
{
    Standing root = scopes_look_up(self->scopes, "/");
    unsigned everywhere = root.own & root.all_below;
    g_autofree char *temporary = *spec->temporary ? canonical_path(spec->temporary, NULL) : NULL;

    if (!floor_build(&self->floor, self->scopes, temporary, self->network.open, error))
        return false;
    if (landlock_enter_outer() < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot enter a Landlock domain");
    /* A secret may be under any name, and Landlock would open it without a word. */
    self->floor.wider_reads |= self->has_secrets;
    self->floor.wider_execs |= self->has_secrets;
    self->privileged = identity_init();
    self->hides = (everywhere & WEIR_RIGHTS_PROBING) != WEIR_RIGHTS_PROBING;
    self->limits_changes = !(everywhere & WEIR_RIGHT_WRITE) || self->floor.narrower_writes;
    self->brokers_network = !self->network.open || self->hides || self->floor.narrower_writes;
    self->other_procs = find_other_procs();
    return true;
}

bool confinement_init(Confinement *confinement, const WeirSpec *spec, WeirError **error)
{
    *confinement = (Confinement){
        .scopes = compile(spec),
        .judges = spec->policy != NULL,
        .enforces = spec->policy && spec->mode != WEIR_MODE_AUDIT,
        /* The engine needs its requests trapped. */
        .quiet = spec->policy && spec->mode == WEIR_MODE_QUIET && !spec->engine.directory,
        .traps_execs = spec->traps_execs,
        .has_secrets = spec->policy && policy_has_secrets(spec->policy),
        .network = {.hosts = -1},
    };
    if (!spec->policy)
        return true;
    if ((confinement->enforces && !rights_check(confinement->scopes, spec->policy, error)) ||
        !network_init(&confinement->network, spec->policy, error) ||
        (confinement->enforces && !prepare_to_enforce(confinement, spec, error)))
        return false;
    traps_choose(confinement);
    return traps_add_call_rules(confinement, spec->policy, error);
}

int confinement_enter(const Confinement *confinement)
{
    if (!confinement->enforces)
        return 0;
    return landlock_enter(confinement->floor.ruleset) < 0 ? errno : identity_drop_capabilities();
}

/* The number that follows a mount point in path, or 0. */
static pid_t process_in(const char *path, const char *mount_point, char **entry)
{
    size_t length = strlen(mount_point);

    if (strncmp(path, mount_point, length) != 0 || path[length] != '/' ||
        !g_ascii_isdigit(path[length + 1]))
        return 0;
    return (pid_t)strtol(path + length + 1, entry, 10);
}

bool confinement_shields(const Confinement *confinement, const char *path, pid_t caller)
{
    static const char *const public[] = {"",         "/stat", "/statm", "/status",
                                         "/cmdline", "/comm", NULL};
    char *entry = NULL;

    if (!confinement->enforces)
        return false;
    for (guint i = 0; i < confinement->other_procs->len; i++) {
        if (process_in(path, confinement->other_procs->pdata[i], &entry))
            return true;
    }

    pid_t tid = process_in(path, "/proc", &entry);
    if (!tid || tid == caller)
        return false;
    /* Between an exec and its check, a process holds a program that may be denied. */
    if (confinement->floor.wider_execs && g_str_has_suffix(entry, "/mem"))
        return true;
    return !g_strv_contains(public, entry) && (tgkill(getpid(), tid, 0) == 0 || errno != ESRCH);
}
