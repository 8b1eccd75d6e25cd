#include "sandbox/files.h"

#include <fcntl.h>

#include "report/report.h"
#include "sandbox/exec.h"
#include "sandbox/operands.h"
#include "sandbox/rename.h"
#include "sandbox/touch.h"

static void observe_open(const Call *call, int flags, const Resolved *file)
{
    int mode = flags & O_ACCMODE;

    if (!resolved_exists(file)) {
        touch_name(call, file, flags & O_CREAT ? WEIR_ACCESS_WRITE : WEIR_ACCESS_PROBE, NULL);
    } else if (flags & O_CREAT && flags & O_EXCL) {
        touch_object(call, file, WEIR_ACCESS_WRITE);
    } else if (flags & (O_PATH | O_DIRECTORY) || !S_ISREG(file->status.st_mode)) {
        /* O_TMPFILE includes O_DIRECTORY. Listing a directory is a call of its own. */
        touch_object(call, file, WEIR_ACCESS_PROBE);
    } else {
        /* read and write are not trapped, so an open counts as all that it permits. */
        if (mode != O_WRONLY && !(flags & O_TRUNC))
            touch_object(call, file, WEIR_ACCESS_READ);
        if (mode != O_RDONLY || flags & O_TRUNC)
            touch_object(call, file, WEIR_ACCESS_WRITE);
    }
}

static void observe_symlink(const Call *call, const char *text, const Resolved *link)
{
    g_autofree char *directory = g_path_get_dirname(link->path->str);
    g_autofree char *target = g_canonicalize_filename(text, directory);

    touch_name(call, link, WEIR_ACCESS_WRITE, target);
}

static void observe_link(const Call *call, const Resolved *source, const Resolved *destination)
{
    if (source)
        touch_name(call, source, resolved_exists(source) ? WEIR_ACCESS_READ : WEIR_ACCESS_PROBE,
                   destination ? destination->path->str : NULL);
    if (destination)
        touch_name(call, destination, WEIR_ACCESS_WRITE, source ? source->path->str : NULL);
}

static void observe_one(Call *call, const Operands *operands, const Resolved *file)
{
    switch (call->info->action) {
    case ACTION_OPEN:
        observe_open(call, operands->open_flags, file);
        break;
    case ACTION_READ:
        touch_object(call, file, WEIR_ACCESS_READ);
        break;
    case ACTION_READLINK:
        touch_object(call, file,
                     S_ISREG(file->status.st_mode) ? WEIR_ACCESS_PROBE : WEIR_ACCESS_READ);
        break;
    case ACTION_ENUMERATE:
        if (S_ISDIR(file->status.st_mode))
            touch_object(call, file, WEIR_ACCESS_ENUMERATE);
        break;
    case ACTION_EXECUTE:
        exec_observe(call, operands->lookups[0].path, file);
        break;
    case ACTION_CHANGE:
        touch_object(call, file, WEIR_ACCESS_WRITE);
        break;
    case ACTION_MAKE:
    case ACTION_REMOVE:
        touch_name(call, file, WEIR_ACCESS_WRITE, NULL);
        break;
    case ACTION_SYMLINK:
        observe_symlink(call, operands->link_text, file);
        break;
    default:
        touch_object(call, file, WEIR_ACCESS_PROBE);
        break;
    }
}

void files_observe(Call *call)
{
    Operands operands;
    Action action = call->info->action;

    if (!operands_read(call, &operands) || operands.count == 0)
        return;
    /* fstat, as libc spells it: the file was reported when it was opened. */
    if (action == ACTION_PROBE && !operands.lookups[0].path[0])
        return;

    operands.lookups[0].glance =
        action == ACTION_OPEN || action == ACTION_PROBE || action == ACTION_READLINK;
    g_auto(Resolved) first = RESOLVED_INIT;
    g_auto(Resolved) second = RESOLVED_INIT;
    bool has_first = touch_resolve(call, &operands.lookups[0], &first);
    bool has_second = operands.count > 1 && touch_resolve(call, &operands.lookups[1], &second);

    if (has_first && call->info->blocks == BLOCKS_ON_SPECIAL)
        call->may_block = report_file_type(first.status.st_mode) == WEIR_FILE_SPECIAL;

    if (action == ACTION_LINK) {
        observe_link(call, has_first ? &first : NULL, has_second ? &second : NULL);
    } else if (action == ACTION_RENAME) {
        rename_observe(call, has_first ? &first : NULL, has_second ? &second : NULL);
    } else {
        if (has_first)
            observe_one(call, &operands, &first);
        if (has_second)
            observe_one(call, &operands, &second);
    }
}
