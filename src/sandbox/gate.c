#include "sandbox/gate.h"

#include <string.h>

#include "policy/rights.h"
#include "sandbox/procfs.h"
#include "sandbox/questions.h"
#include "sandbox/secrets.h"

static const char DELETED_SUFFIX[] = " (deleted)";

static bool admits_link(const Confinement *confinement, const Recorder *recorder, const Task *task,
                        const char *entry)
{
    g_autofree char *path = procfs_read_link(task->tid, entry);
    if (!path)
        return false;

    /* Of these links, the kernel lets an ordinary user follow only exe. */
    g_autofree char *program = g_strdup_printf("/proc/%d/exe", task->tid);
    if (!secrets_admit_program(g_str_equal(entry, "exe") ? program : path)) {
        record_refusal(recorder, task->process,
                       (WeirRefusal){.action = "execute",
                                     .target = path,
                                     .rule = "it is a secret, and not the file that was judged"});
        return false;
    }

    unsigned rights = scopes_look_up(confinement->scopes, path).own;
    if (g_str_has_suffix(path, DELETED_SUFFIX)) {
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
        rights &= scopes_look_up(confinement->scopes, path).own;
        if (g_str_has_prefix(path, "/memfd:"))
            return true;
    }
    if (rights_asked(rights) & WEIR_RIGHT_EXECUTE)
        rights |= g_slist_find_custom(task->process->approved, path, (GCompareFunc)strcmp)
                      ? WEIR_RIGHT_EXECUTE
                      : questions_granted(NULL, path);
    if (rights & WEIR_RIGHT_EXECUTE)
        return true;

    g_autofree char *rule = rights_reason(confinement->scopes, path, WEIR_RIGHT_EXECUTE);
    g_autofree char *remedy = rights_remedy(confinement->scopes, path, WEIR_RIGHT_EXECUTE, path);
    record_refusal(
        recorder, task->process,
        (WeirRefusal){.action = "execute", .target = path, .rule = rule, .remedy = remedy});
    return false;
}

bool gate_admits(const Confinement *confinement, const Recorder *recorder, const Task *task)
{
    if (!confinement->floor.wider_execs)
        return true;

    /* The kernel has also mapped whatever the program names as its loader. */
    g_autofree char *mappings = g_strdup_printf("/proc/%d/map_files", task->tid);
    g_autoptr(GDir) directory = g_dir_open(mappings, 0, NULL);
    if (!directory) {
        record_refusal(
            recorder, task->process,
            (WeirRefusal){.action = "execute",
                          .target = task->process->image->path,
                          .rule = "it is unreadable, so weir cannot check what it runs"});
        return false;
    }
    for (const char *name; (name = g_dir_read_name(directory));) {
        g_autofree char *entry = g_strconcat("map_files/", name, NULL);
        if (!admits_link(confinement, recorder, task, entry))
            return false;
    }
    return admits_link(confinement, recorder, task, "exe");
}
