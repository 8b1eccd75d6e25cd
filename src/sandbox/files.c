#include "sandbox/files.h"

#include <fcntl.h>

#include "report/report.h"
#include "sandbox/broker.h"
#include "sandbox/exec.h"
#include "sandbox/marks.h"
#include "sandbox/rename.h"
#include "sandbox/root.h"
#include "sandbox/touch.h"
#include "sandbox/validate.h"

static void touch_directory_open(Call *call, uint64_t flags, const Resolved *directory)
{
    /* Landlock asks for the right to list here. The listing itself is reported when it comes. */
    bool may_list =
        !call->confinement->judges || touch_standing(call, directory).own & WEIR_RIGHT_LIST;

    if ((flags & O_TMPFILE) == O_TMPFILE) {
        bool may_write =
            !call->confinement->judges ||
            rights_possible(touch_standing(call, directory).handed_down) & WEIR_RIGHT_WRITE;
        touch_object(call, directory, may_write ? WEIR_ACCESS_PROBE : WEIR_ACCESS_WRITE,
                     WEIR_RIGHT_WRITE);
        if (!may_write)
            call_answer(call, -EACCES);
    } else if (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) {
        touch_probe(call, directory);
        call->doom = EISDIR;
    } else {
        touch_object(call, directory, may_list ? WEIR_ACCESS_PROBE : WEIR_ACCESS_ENUMERATE,
                     WEIR_RIGHT_LIST);
    }
}

/* read and write are not trapped, so an open counts as all that it permits. */
static void touch_file_open(Call *call, uint64_t flags, const Resolved *file)
{
    uint64_t mode = flags & O_ACCMODE;
    bool truncates = flags & O_TRUNC && S_ISREG(file->status.st_mode);

    if (truncates)
        touch_name(call, file,
                   (NameUse){WEIR_ACCESS_WRITE,
                             RIGHT_WRITE_CONTENT | (mode == O_WRONLY ? 0 : WEIR_RIGHT_READ),
                             .truncates = true});
    /* Writing first, so that one question settles both. */
    if (!truncates && mode != O_RDONLY)
        touch_object(call, file, WEIR_ACCESS_WRITE, RIGHT_WRITE_CONTENT);
    if (!truncates && mode != O_WRONLY)
        touch_object(call, file, WEIR_ACCESS_READ, WEIR_RIGHT_READ);
}

static void touch_open(Call *call, uint64_t flags, const Resolved *file)
{
    bool exists = resolved_exists(file);
    bool creates = flags & O_CREAT && !(flags & O_PATH) && (!exists || flags & O_EXCL);

    if (flags & O_CREAT && file->wants_directory && !resolved_is_dots(file)) {
        touch_probe(call, file);
        call->doom = EISDIR;
    } else if (creates && report_file_type(file->status.st_mode) != WEIR_FILE_SPECIAL) {
        unsigned rights =
            WEIR_RIGHT_WRITE | ((flags & O_ACCMODE) == O_WRONLY ? 0 : WEIR_RIGHT_READ);
        touch_name(call, file, (NameUse){WEIR_ACCESS_WRITE, rights, .doom = doom_of_making(file)});
    } else if (!exists) {
        touch_object(call, file, flags & O_ACCMODE ? WEIR_ACCESS_WRITE : WEIR_ACCESS_READ, 0);
    } else if (flags & O_PATH) {
        touch_probe(call, file);
    } else if (S_ISDIR(file->status.st_mode)) {
        touch_directory_open(call, flags, file);
    } else if (creates || flags & O_DIRECTORY || S_ISLNK(file->status.st_mode)) {
        touch_probe(call, file);
        call->doom = creates ? EEXIST : flags & O_DIRECTORY ? ENOTDIR : ELOOP;
    } else {
        touch_file_open(call, flags, file);
    }
}

static void touch_symlink(Call *call, const char *text, const Resolved *link)
{
    g_autofree char *directory = g_path_get_dirname(link->path->str);
    g_autofree char *target = g_canonicalize_filename(text, directory);
    int doom = doom_of_making(link);

    touch_name(call, link,
               (NameUse){WEIR_ACCESS_WRITE, WEIR_RIGHT_MAKE_LINK, target, doom, .moves = true,
                         .refused = !doom && !rename_may_put_link(call, link)});
}

static int doom_of_removing(const Call *call, const Resolved *file)
{
    if (file->error || !resolved_is_dots(file))
        return file->error;
    if (call->info->form != FORM_DIRECTORY && !call_int(call, ARG_OWN_FLAGS))
        return EISDIR;
    return !file->name[0] ? EBUSY : file->name[1] ? ENOTEMPTY : EINVAL;
}

static void touch_one(Call *call, const Operands *operands, const Resolved *file)
{
    bool of_directory = call->info->form == FORM_DIRECTORY;

    switch (call->info->action) {
    case ACTION_OPEN:
        touch_open(call, operands->how.flags, file);
        break;
    case ACTION_READ:
        touch_object(call, file, WEIR_ACCESS_READ, WEIR_RIGHT_READ);
        break;
    case ACTION_READLINK:
        touch_object(call, file,
                     S_ISREG(file->status.st_mode) ? WEIR_ACCESS_PROBE : WEIR_ACCESS_READ,
                     WEIR_RIGHT_PROBE_EXISTING);
        break;
    case ACTION_ENUMERATE:
        if (S_ISDIR(file->status.st_mode))
            touch_object(call, file, WEIR_ACCESS_ENUMERATE, 0);
        break;
    case ACTION_EXECUTE:
        exec_touch(call, operands->lookups[0].path, file);
        break;
    case ACTION_CHANGE:
    case ACTION_IOCTL:
        touch_object(call, file, WEIR_ACCESS_WRITE,
                     call->info->form == FORM_TRUNCATE || call->info->form == FORM_TRUNCATE64
                         ? RIGHT_WRITE_CONTENT
                         : WEIR_RIGHT_WRITE);
        break;
    case ACTION_FILL:
        touch_object(call, file, WEIR_ACCESS_WRITE, 0);
        break;
    case ACTION_MAKE:
        touch_name(call, file,
                   (NameUse){WEIR_ACCESS_WRITE,
                             of_directory ? WEIR_RIGHT_MAKE_DIRECTORY : WEIR_RIGHT_WRITE,
                             .doom = doom_of_making(file)});
        break;
    case ACTION_REMOVE:
        touch_name(call, file,
                   (NameUse){WEIR_ACCESS_WRITE, WEIR_RIGHT_WRITE,
                             .doom = doom_of_removing(call, file),
                             .moves = S_ISDIR(file->status.st_mode)});
        break;
    case ACTION_SYMLINK:
        touch_symlink(call, operands->link_text, file);
        break;
    default:
        touch_probe(call, file);
        break;
    }
}

void files_touch_found(Call *call, uint64_t open_flags, const Resolved *file)
{
    Operands operands;

    operands.how.flags = open_flags;
    if (!touch_links(call, file))
        return;
    /* An exec that can succeed is trapped. */
    if (call->info->action == ACTION_EXECUTE)
        touch_object(call, file, WEIR_ACCESS_EXECUTE, WEIR_RIGHT_EXECUTE);
    else
        touch_one(call, &operands, file);
}

static Glance choose_glance(const Call *call, const Operands *operands, Duty duty)
{
    switch (call->info->action) {
    case ACTION_READLINK:
        return GLANCE_ALWAYS;
    case ACTION_OPEN:
        if (operands->how.flags & O_CREAT && call->confinement->judges)
            return GLANCE_NEVER;
        if (call->confinement->has_secrets)
            return GLANCE_IF_ABSENT;
        return duty == DUTY_NONE ? GLANCE_ALWAYS : GLANCE_IF_ABSENT;
    case ACTION_PROBE:
        return duty == DUTY_NONE ? GLANCE_ALWAYS : GLANCE_IF_ABSENT;
    default:
        return GLANCE_NEVER;
    }
}

void files_serve(Call *call)
{
    Operands operands;
    Action action = call->info->action;
    int failure = operands_read(call, &operands);
    Duty duty = broker_duty(call, &operands);
    bool enforces = call->confinement->enforces;
    int fault = enforces ? validate_arguments(call, &operands) : 0;

    if (enforces && !fault && !failure && operands.count > 0)
        fault = validate_descriptor(call, &operands);
    if (fault) {
        call_answer(call, fault);
        return;
    }
    if (failure && duty == DUTY_ALWAYS)
        broker_fail(call, failure);
    if (failure || operands.count == 0)
        return;
    /* fstat, as libc spells it: the file was judged and reported when it was opened. */
    if (action == ACTION_PROBE && !operands.lookups[0].path[0]) {
        if (duty == DUTY_ALWAYS)
            broker_inspect_descriptor(call, operands.lookups[0].directory);
        return;
    }

    g_auto(Resolved) first = RESOLVED_INIT;
    g_auto(Resolved) second = RESOLVED_INIT;
    operands.lookups[0].glance = choose_glance(call, &operands, duty);
    const Resolved *one = touch_resolve(call, &operands.lookups[0], &first) ? &first : NULL;
    const Resolved *two =
        operands.count > 1 && touch_resolve(call, &operands.lookups[1], &second) ? &second : NULL;

    if (one && call->info->blocks == BLOCKS_ON_SPECIAL)
        call->may_block = report_file_type(first.status.st_mode) == WEIR_FILE_SPECIAL;

    if (action == ACTION_LINK) {
        rename_touch_link(call, one, two);
    } else if (action == ACTION_RENAME) {
        rename_touch(call, one, two);
    } else {
        if (one)
            touch_one(call, &operands, one);
        if (two)
            touch_one(call, &operands, two);
    }
    if (two && call->confinement->has_secrets && call->answer == ANSWER_CONTINUE) {
        marks_follow(one);
        marks_follow(two);
    }
    if (call->view.root && call->answer == ANSWER_CONTINUE)
        root_serve_path(call, &operands, &first);
    if (enforces && call->answer == ANSWER_CONTINUE)
        broker_serve(call, duty, &operands, &first, &second);
}
