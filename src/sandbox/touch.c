#include "sandbox/touch.h"

#include "report/report.h"

bool touch_resolve(const Call *call, const Lookup *lookup, Resolved *resolved)
{
    const Process *process = call->task->process;

    resolve(&call->view, lookup, resolved);
    if (resolved->naming == NAME_HIDDEN) {
        record_hidden(call->recorder, process);
        return false;
    }
    if (resolved->naming == NAME_TOO_LONG) {
        record_gap(call->recorder, process,
                   "worked in a directory whose path is too long for the kernel to name (over %d "
                   "bytes), so what it touched there is missing.",
                   PATH_MAX);
        return false;
    }

    for (guint i = 0; resolved->links && i < resolved->links->len; i++)
        record_access(call->recorder, process,
                      (WeirAccess){
                          .path = resolved->links->pdata[i],
                          .operation = "readlink",
                          .kind = WEIR_ACCESS_READ,
                          .type = WEIR_FILE_LINK,
                          .exists = true,
                      });
    return resolved->naming == NAMED;
}

void touch_name(const Call *call, const Resolved *resolved, WeirAccessKind kind,
                const char *other_path)
{
    record_access(call->recorder, call->task->process,
                  (WeirAccess){
                      .path = resolved->path->str,
                      .other_path = other_path,
                      .operation = call->info->name,
                      .kind = kind,
                      .type = report_file_type(resolved->status.st_mode),
                      .exists = resolved_exists(resolved),
                  });
}

void touch_object(const Call *call, const Resolved *resolved, WeirAccessKind kind)
{
    if (report_file_type(resolved->status.st_mode) != WEIR_FILE_SPECIAL)
        touch_name(call, resolved, resolved_exists(resolved) ? kind : WEIR_ACCESS_PROBE, NULL);
}
