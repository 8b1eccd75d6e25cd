#include "sandbox/rename.h"

#include <fts.h>
#include <stdio.h>

#include "policy/rights.h"
#include "report/report.h"
#include "sandbox/touch.h"

/* Reaches the object through its pinned directory, in whichever namespace that is. */
static char *route_to(const Resolved *resolved)
{
    return g_strdup_printf("/proc/self/fd/%d/%s", resolved->at, resolved->name);
}

static void write_entry(const Call *call, const char *path, const char *other_path,
                        const struct stat *status)
{
    record_access(call->recorder, call->task->process,
                  (WeirAccess){
                      .path = path,
                      .other_path = other_path,
                      .operation = call->info->name,
                      .kind = WEIR_ACCESS_WRITE,
                      .type = report_file_type(status->st_mode),
                      .exists = status->st_mode != 0,
                      .allowed = true,
                  },
                  report_stamp(status));
}

static struct stat status_below(const Resolved *directory, const char *suffix)
{
    struct stat status = {0};
    if (!S_ISDIR(directory->status.st_mode))
        return status;

    g_autofree char *route = route_to(directory);
    g_autofree char *path = g_strconcat(route, suffix, NULL);
    return lstat(path, &status) == 0 ? status : (struct stat){0};
}

static void move_entries(const Call *call, const Resolved *from, const Resolved *to)
{
    if (!S_ISDIR(from->status.st_mode) || to->at < 0 || call->recorder->refusals_only)
        return;

    g_autofree char *route = route_to(from);
    FTS *walk = fts_open((char *[]){route, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    bool whole = walk != NULL;

    for (const FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            whole = false;
        } else if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_info != FTS_DP) {
            const char *suffix = entry->fts_path + strlen(route);
            g_autofree char *old_path = g_strconcat(from->path->str, suffix, NULL);
            g_autofree char *new_path = g_strconcat(to->path->str, suffix, NULL);
            write_entry(call, old_path, new_path, entry->fts_statp);
            struct stat replaced = status_below(to, suffix);
            write_entry(call, new_path, old_path, &replaced);
        }
    }
    if (walk)
        fts_close(walk);
    if (!whole) {
        g_autofree char *shown = weir_printable(from->path->str);
        record_gap(call->recorder, call->task->process,
                   "renamed %s, which weir could not list in full, so some entries are missing.",
                   shown);
    }
}

bool rename_may_put_link(Call *call, const Resolved *name)
{
    Standing standing = touch_standing(call, name);

    /* Inside a folder that is writable throughout, it is as in a quiet run: Landlock's business. */
    if (!call->confinement->enforces || !standing.has_rule ||
        !(standing.own & WEIR_RIGHT_MAKE_LINK) ||
        floor_covers(&call->confinement->floor, name->path->str, true))
        return true;
    call_refuse(call, EACCES,
                (WeirRefusal){.action = "link",
                              .target = name->path->str,
                              .rule = "a rule names this path, so it cannot become a link"});
    return false;
}

enum { OF_A_FILE = WEIR_RIGHT_READ | WEIR_RIGHT_EXECUTE | WEIR_RIGHT_WRITE };

static Standing possible_standing(const Call *call, const Resolved *end)
{
    Standing standing = touch_standing(call, end);

    standing.own = rights_possible(standing.own);
    standing.all_below = rights_possible(standing.all_below);
    standing.any_below = rights_possible(standing.any_below);
    return standing;
}

/* The rights that the new name would give, and that the user must therefore be asked for. */
static unsigned gain_to_ask(const Call *call, const Resolved *from, const Resolved *to)
{
    if (!from || !to || !call->confinement->judges)
        return 0;
    return rights_asked(touch_standing(call, from).own) & touch_standing(call, to).own & OF_A_FILE;
}

/* A file must not come by a right through a new name. EXDEV makes programs copy instead, which is
 * judged on its own. */
static bool gains_nothing(Call *call, const Resolved *from, const Resolved *to)
{
    Standing before = possible_standing(call, from);
    Standing after = possible_standing(call, to);
    unsigned gained = after.own & ~before.own & OF_A_FILE;

    if (S_ISDIR(from->status.st_mode))
        gained |= after.any_below & ~before.all_below & (OF_A_FILE | WEIR_RIGHT_LIST);
    /* Where a plain right is lacking, that is the better reason. */
    if (!gained || !(after.own & WEIR_RIGHT_WRITE) ||
        !(before.own & (call->info->action == ACTION_LINK ? WEIR_RIGHT_READ : WEIR_RIGHT_WRITE)))
        return true;

    g_autofree char *remedy = rights_remedy(call->confinement->scopes, from->path->str,
                                            WEIR_RIGHT_WRITE, from->path->str);
    call_refuse(call, EXDEV,
                (WeirRefusal){.action = call->info->action == ACTION_LINK ? "link" : "rename",
                              .target = from->path->str,
                              .rule = "it would have more rights under its new name",
                              .remedy = remedy});
    return false;
}

static bool may_arrive(Call *call, const Resolved *from, const Resolved *to)
{
    return !call->confinement->judges ||
           (gains_nothing(call, from, to) &&
            (!S_ISLNK(from->status.st_mode) || rename_may_put_link(call, to)));
}

static unsigned rights_to_receive(const Resolved *from)
{
    mode_t mode = from ? from->status.st_mode : 0;

    return WEIR_RIGHT_WRITE | (S_ISDIR(mode) ? WEIR_RIGHT_MAKE_DIRECTORY : 0) |
           (S_ISLNK(mode) ? WEIR_RIGHT_MAKE_LINK : 0);
}

static const char *path_of(const Resolved *end)
{
    return end && end->naming == NAMED && !end->cut_short ? end->path->str : NULL;
}

void rename_touch_link(Call *call, const Resolved *source, const Resolved *destination)
{
    int doom = source ? doom_of_taking(source) : 0;
    if (!doom && destination)
        doom = doom_of_making(destination);
    /* The kernel links no directory. */
    bool refused = !doom && source && destination && !S_ISDIR(source->status.st_mode) &&
                   !may_arrive(call, source, destination);

    if (source)
        touch_name(call, source,
                   (NameUse){resolved_exists(source) ? WEIR_ACCESS_READ : WEIR_ACCESS_PROBE,
                             WEIR_RIGHT_READ | gain_to_ask(call, source, destination),
                             path_of(destination), doom, .refused = refused});
    if (destination)
        touch_name(call, destination,
                   (NameUse){WEIR_ACCESS_WRITE, WEIR_RIGHT_WRITE | WEIR_RIGHT_MAKE_LINK,
                             path_of(source), doom, .moves = true, .refused = refused,
                             .is_new_name = true});
}

static int doom_of_renaming(const Resolved *source, const Resolved *destination, int flags)
{
    /* Both directories are looked up before either name. */
    if (source->at < 0 && source->error != ENAMETOOLONG)
        return source->error;
    if (!destination || (destination->at < 0 && destination->error != ENAMETOOLONG))
        return destination ? destination->error : EBADF;
    if (source->at < 0 || destination->at < 0)
        return source->error ? source->error : destination->error;
    if (resolved_is_dots(source) || resolved_is_dots(destination))
        return !resolved_is_dots(source) && flags & RENAME_NOREPLACE ? EEXIST : EBUSY;
    if (!resolved_exists(source))
        return source->error;
    /* mv tries this first, and moves into the directory when it fails. */
    if (flags & RENAME_NOREPLACE && resolved_exists(destination))
        return EEXIST;
    return flags & RENAME_EXCHANGE ? destination->error : 0;
}

void rename_touch(Call *call, const Resolved *source, const Resolved *destination)
{
    int flags = call_int(call, ARG_OWN_FLAGS);
    bool exchanges = flags & RENAME_EXCHANGE;
    bool has_both = source && destination;
    int doom = source ? doom_of_renaming(source, destination, flags) : EBADF;
    bool refused = has_both && !doom &&
                   !(may_arrive(call, source, destination) &&
                     (!exchanges || may_arrive(call, destination, source)));

    if (source)
        touch_name(call, source,
                   (NameUse){WEIR_ACCESS_WRITE,
                             rights_to_receive(exchanges ? destination : NULL) |
                                 gain_to_ask(call, source, destination),
                             path_of(destination), doom, .moves = true, .refused = refused});
    if (destination)
        touch_name(call, destination,
                   (NameUse){WEIR_ACCESS_WRITE,
                             rights_to_receive(source) |
                                 (exchanges ? gain_to_ask(call, destination, source) : 0),
                             path_of(source), doom, .moves = true, .refused = refused,
                             .is_new_name = true});
    if (!has_both || doom || call->answer != ANSWER_CONTINUE)
        return;
    move_entries(call, source, destination);
    if (exchanges)
        move_entries(call, destination, source);
}
