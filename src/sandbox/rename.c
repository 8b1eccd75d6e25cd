#include "sandbox/rename.h"

#include <fts.h>
#include <stdio.h>

#include "report/report.h"
#include "sandbox/touch.h"

/* Reaches the object through its pinned directory, in whichever namespace that is. */
static char *route_to(const Resolved *resolved)
{
    return g_strdup_printf("/proc/self/fd/%d/%s", resolved->at, resolved->name);
}

static void write_entry(const Call *call, const char *path, const char *other_path, mode_t mode)
{
    record_access(call->recorder, call->task->process,
                  (WeirAccess){
                      .path = path,
                      .other_path = other_path,
                      .operation = call->info->name,
                      .kind = WEIR_ACCESS_WRITE,
                      .type = report_file_type(mode),
                      .exists = mode != 0,
                  });
}

static mode_t mode_below(const Resolved *directory, const char *suffix)
{
    if (!S_ISDIR(directory->status.st_mode))
        return 0;

    g_autofree char *route = route_to(directory);
    g_autofree char *path = g_strconcat(route, suffix, NULL);
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode : 0;
}

static void move_entries(const Call *call, const Resolved *from, const Resolved *to)
{
    if (!S_ISDIR(from->status.st_mode) || to->at < 0)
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
            write_entry(call, old_path, new_path, entry->fts_statp->st_mode);
            write_entry(call, new_path, old_path, mode_below(to, suffix));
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

/* The kernel renames nothing by the name "." or "..". */
static bool is_entry(const Resolved *resolved)
{
    return resolved->name[strspn(resolved->name, ".")] || strlen(resolved->name) > 2;
}

void rename_observe(const Call *call, const Resolved *source, const Resolved *destination)
{
    if (source)
        touch_name(call, source, WEIR_ACCESS_WRITE, destination ? destination->path->str : NULL);
    if (destination)
        touch_name(call, destination, WEIR_ACCESS_WRITE, source ? source->path->str : NULL);
    if (!source || !destination || !is_entry(source) || !is_entry(destination))
        return;

    /* mv tries this first, and moves into the directory when it fails. */
    int flags = call_int(call, ARG_OWN_FLAGS);
    if (flags & RENAME_NOREPLACE && resolved_exists(destination))
        return;
    move_entries(call, source, destination);
    if (flags & RENAME_EXCHANGE)
        move_entries(call, destination, source);
}
