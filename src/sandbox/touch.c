#include "sandbox/touch.h"

#include <unistd.h>

#include "policy/rights.h"
#include "report/report.h"
#include "sandbox/keeper.h"
#include "sandbox/procfs.h"
#include "sandbox/questions.h"
#include "sandbox/secrets.h"

enum { MOST_ARGUMENTS_SHOWN = 256 };

static const char *action_word(const Call *call, WeirAccessKind kind)
{
    static const char *const of_kind[] = {
        [WEIR_ACCESS_READ] = "read",       [WEIR_ACCESS_WRITE] = "write",
        [WEIR_ACCESS_PROBE] = "probe",     [WEIR_ACCESS_ENUMERATE] = "list",
        [WEIR_ACCESS_EXECUTE] = "execute",
    };

    switch (kind == WEIR_ACCESS_PROBE ? ACTION_PROBE : call->info->action) {
    case ACTION_MAKE:
        return "make";
    case ACTION_REMOVE:
        return "remove";
    case ACTION_RENAME:
        return "rename";
    case ACTION_LINK:
    case ACTION_SYMLINK:
        return "link";
    default:
        return of_kind[kind];
    }
}

/* A name is often a temporary one, so its folder is the more useful grant, unless that is home. */
static char *path_to_suggest(const char *path, bool for_name)
{
    g_autofree char *folder = g_path_get_dirname(path);

    return for_name && !rights_holds_home(folder, environ) ? g_steal_pointer(&folder)
                                                           : g_strdup(path);
}

static char *read_command_line(const Call *call)
{
    size_t word = call->abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    char text[PATH_MAX];

    for (size_t i = 0; i <= MOST_ARGUMENTS_SHOWN; i++) {
        uint64_t pointer = 0;
        if (call_read(call, call_values(call)[0] + i * word, &pointer, word) || !pointer)
            break;
        bool shown =
            i < MOST_ARGUMENTS_SHOWN && !call_read_string(call, pointer, text, sizeof text);
        g_strv_builder_add(builder, shown ? text : "...");
    }

    g_auto(GStrv) words = g_strv_builder_end(builder);
    return g_strjoinv(" ", words);
}

/* A program that copies a file also sets its mode and times, which would seem the same question. */
static const char *detail_of(const Call *call, NameUse use)
{
    if (call->info->action != ACTION_CHANGE || use.kind != WEIR_ACCESS_WRITE)
        return use.other_path;

    switch (call->info->form) {
    case FORM_TRUNCATE:
    case FORM_TRUNCATE64:
        return "its length";
    case FORM_MODE:
        return "its mode";
    case FORM_OWNER:
    case FORM_OWNER32:
        return "its owner";
    default:
        return "its times or attributes";
    }
}

/* As with the flags, a yes to writing is one to reading too. */
static bool ask(Call *call, const char *path, NameUse use, unsigned lacking, unsigned askable)
{
    unsigned writing = WEIR_RIGHTS_WRITING | RIGHT_WRITE_CONTENT;
    unsigned offered =
        lacking | WEIR_RIGHT_READ | WEIR_RIGHT_LIST | (lacking & writing ? writing : 0);
    bool executes = use.kind == WEIR_ACCESS_EXECUTE;
    g_autofree char *command = executes ? read_command_line(call) : NULL;
    g_autofree char *folder =
        use.kind == WEIR_ACCESS_ENUMERATE ? g_strdup(path) : g_path_get_dirname(path);
    unsigned around = rights_asked(scopes_look_up(call->confinement->scopes, folder).handed_down);

    bool allowed = questions_ask(
        call, (WeirQuestion){
                  .action = action_word(call, use.kind),
                  .target = path,
                  .detail = executes ? command : detail_of(call, use),
                  .folder = lacking & ~around ? NULL : folder,
                  .rights = offered & askable & WEIR_RIGHTS_ALL,
                  .is_new_name = use.is_new_name || call->info->action == ACTION_SYMLINK,
              });
    if (allowed && executes)
        call->next.approved = g_slist_prepend(call->next.approved, g_strdup(path));
    return allowed;
}

/* With what answers have added. */
static Standing standing_at(const Call *call, const char *path)
{
    Standing standing = scopes_look_up(call->confinement->scopes, path);
    unsigned askable = rights_asked(standing.own);

    if (askable)
        standing.own |= rights_asked((questions_granted(call, path) & askable & WEIR_RIGHTS_ALL)
                                     << ASKED_SHIFT);
    return standing;
}

static bool judge(Call *call, const char *path, NameUse use, bool for_name)
{
    const Scopes *scopes = call->confinement->scopes;
    WeirAccessKind kind = use.kind;
    unsigned own = call->confinement->judges ? standing_at(call, path).own : ~0U;
    unsigned lacking = use.rights & ~own;
    bool is_asked = lacking && !(lacking & ~rights_asked(own)) && !use.refused;
    if (!lacking || (is_asked && ask(call, path, use, lacking, rights_asked(own))))
        return true;

    /* --write gives reading too, so it is the flag to suggest if both are lacking. */
    if (lacking & (WEIR_RIGHTS_WRITING | RIGHT_WRITE_CONTENT))
        lacking &= WEIR_RIGHTS_WRITING | RIGHT_WRITE_CONTENT;

    unsigned right = lacking & -lacking;
    g_autofree char *wanted = path_to_suggest(path, for_name);
    g_autofree char *rule = rights_reason(scopes, path, right);
    g_autofree char *remedy = rights_remedy(scopes, path, right, wanted);
    call_refuse(
        call, EACCES,
        (WeirRefusal){
            .action = action_word(call, kind), .target = path, .rule = rule, .remedy = remedy});
    return false;
}

static bool passes_shield(Call *call, const char *path)
{
    if (!confinement_shields(call->confinement, path, call->view.pid))
        return true;
    call_refuse(
        call, EACCES,
        (WeirRefusal){.action = "read", .target = path, .rule = "other processes are closed"});
    return false;
}

static bool has_other_user_namespace(const Call *call)
{
    g_autofree char *callers = procfs_read_link(call->view.tid, "ns/user");
    g_autofree char *own = procfs_read_link(getpid(), "ns/user");

    return callers && g_strcmp0(callers, own) != 0;
}

/* Reports what kept the resolver from seeing what the caller will. */
static bool admit_blindness(const Call *call, const Resolved *resolved)
{
    const Process *process = call->task->process;
    int error = resolved->error;

    if (resolved->naming == NAME_HIDDEN)
        record_hidden(call->recorder, process);
    else if (resolved->naming == NAME_TOO_LONG)
        record_gap(call->recorder, process,
                   "worked in a directory whose path is too long for the kernel to name (over %d "
                   "bytes), so what it touched there is missing.",
                   PATH_MAX);
    else if (error == EMFILE || error == ENFILE || error == ENOMEM)
        record_gap(call->recorder, process, "used paths that weir could not follow: %s.",
                   g_strerror(error));
    else if (error == EACCES && has_other_user_namespace(call))
        record_gap(call->recorder, process,
                   "has a user namespace in which it can search directories that weir cannot, so "
                   "what it touched there is missing.");
    else
        return false;
    return true;
}

/* Going into a directory and out again would tell whether it exists. That is no secret where the
 * policy opens something below it. */
static bool may_climb(Call *call, const GPtrArray *left)
{
    for (guint i = 0; left && call->confinement->hides && i < left->len; i++) {
        Standing standing = scopes_look_up(call->confinement->scopes, left->pdata[i]);
        if (!((standing.own | standing.any_below) & WEIR_RIGHT_PROBE_EXISTING))
            return judge(call, left->pdata[i],
                         (NameUse){WEIR_ACCESS_PROBE, .rights = WEIR_RIGHT_PROBE_EXISTING}, false);
    }
    return true;
}

bool touch_links(Call *call, const Resolved *resolved)
{
    for (guint i = 0; resolved->links && i < resolved->links->len; i++) {
        const char *link = resolved->links->pdata[i];
        bool allowed = passes_shield(call, link) &&
                       judge(call, link,
                             (NameUse){call->info->action == ACTION_OPEN ? WEIR_ACCESS_READ
                                                                         : WEIR_ACCESS_PROBE,
                                       .rights = WEIR_RIGHT_PROBE_EXISTING},
                             false);
        record_access(call->recorder, call->task->process,
                      (WeirAccess){.path = link,
                                   .operation = "readlink",
                                   .kind = WEIR_ACCESS_READ,
                                   .type = WEIR_FILE_LINK,
                                   .exists = true,
                                   .allowed = allowed},
                      0);
        if (call->answer != ANSWER_CONTINUE)
            return false;
    }
    return true;
}

bool touch_resolve(Call *call, const Lookup *lookup, Resolved *resolved)
{
    if (keeper_is_on()) {
        Lookup thorough = *lookup;
        thorough.glance = GLANCE_NEVER;
        resolve(&call->view, &thorough, resolved);
        keeper_see(call, lookup, resolved);
    } else {
        resolve(&call->view, lookup, resolved);
    }
    if (!touch_links(call, resolved) || !may_climb(call, resolved->climbed))
        return false;
    if (admit_blindness(call, resolved)) {
        resolved->naming = NAME_HIDDEN;
        resolved->error = resolved->error ? resolved->error : EACCES;
        return false;
    }
    return resolved->naming != NAMELESS && passes_shield(call, resolved->path->str);
}

static void record(const Call *call, const Resolved *resolved, NameUse use)
{
    record_access(call->recorder, call->task->process,
                  (WeirAccess){
                      .path = resolved->path->str,
                      .other_path = use.other_path,
                      .operation = call->info->name,
                      .kind = use.kind,
                      .type = report_file_type(resolved->status.st_mode),
                      .exists = resolved_exists(resolved),
                      .allowed = !use.refused,
                  },
                  use.truncates ? 0 : report_stamp(&resolved->status));
}

void touch_object(Call *call, const Resolved *resolved, WeirAccessKind kind, unsigned rights)
{
    bool exists = resolved_exists(resolved);
    bool allowed =
        judge(call, resolved->path->str,
              (NameUse){kind, .rights = exists ? rights : WEIR_RIGHT_PROBE_ABSENT}, false);
    if (allowed && exists && rights & (WEIR_RIGHT_READ | WEIR_RIGHT_EXECUTE))
        allowed = secrets_admit_read(call, resolved);

    bool is_plain = report_file_type(resolved->status.st_mode) != WEIR_FILE_SPECIAL &&
                    resolved->naming == NAMED;

    if (is_plain || !allowed)
        record(call, resolved, (NameUse){exists ? kind : WEIR_ACCESS_PROBE, .refused = !allowed});
}

void touch_probe(Call *call, const Resolved *resolved)
{
    touch_object(call, resolved, WEIR_ACCESS_PROBE, WEIR_RIGHT_PROBE_EXISTING);
}

Standing touch_standing(const Call *call, const Resolved *resolved)
{
    return standing_at(call, resolved->path->str);
}

/* Rules belong to paths, so what they cover must stay where it is. */
static bool may_move(Call *call, const Resolved *resolved, Standing standing)
{
    const Confinement *confinement = call->confinement;
    const char *path = resolved->path->str;
    WeirRefusal refusal = {.action = action_word(call, WEIR_ACCESS_WRITE), .target = path};
    g_autofree char *rule = NULL;
    g_autofree char *remedy = NULL;

    if (standing_is_varied(standing)) {
        const Rule *below = scopes_find_narrower(confinement->scopes, path, standing.handed_down);
        rule = g_strconcat(below ? below->origin : "a rule", " lies below it", NULL);
    } else if (confinement->enforces && floor_pins(&confinement->floor, path)) {
        g_autofree char *folder = g_path_get_dirname(path);
        rule = g_strdup("it is the top of a writable scope");
        remedy = policy_spell_flag("--read", folder);
    } else {
        return true;
    }
    refusal.rule = rule;
    refusal.remedy = remedy;
    call_refuse(call, EACCES, refusal);
    return false;
}

void touch_name(Call *call, const Resolved *resolved, NameUse use)
{
    if (resolved->cut_short || resolved->naming != NAMED) {
        touch_object(call, resolved, use.kind, use.rights);
        return;
    }
    if (!call->confinement->judges) {
        record(call, resolved, use);
        return;
    }

    /* "mkdir -p" meets many directories that it could not have made, and needs no right to. */
    Standing standing = touch_standing(call, resolved);
    unsigned probing =
        resolved_exists(resolved) ? WEIR_RIGHT_PROBE_EXISTING : WEIR_RIGHT_PROBE_ABSENT;
    if (use.doom && standing.own & probing) {
        if (use.rights & ~standing.own)
            use.kind = WEIR_ACCESS_PROBE;
        call->doom = call->doom ? call->doom : use.doom;
    } else {
        /* Nobody is asked about what could not be done anyway. */
        bool could = !(use.rights & ~rights_possible(standing.own));
        use.refused |= (could && use.moves && !may_move(call, resolved, standing)) ||
                       !judge(call, resolved->path->str, use, use.rights & WEIR_RIGHTS_WRITING);
        if (!use.refused && call->info->action == ACTION_OPEN && use.rights & WEIR_RIGHT_READ)
            use.refused = !secrets_admit_read(call, resolved);
    }
    record(call, resolved, use);
}

int doom_of_making(const Resolved *resolved)
{
    if (resolved_exists(resolved))
        return EEXIST;
    return resolved->at < 0 ? resolved->error : 0;
}

int doom_of_taking(const Resolved *resolved)
{
    return resolved->error;
}
