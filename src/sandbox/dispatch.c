#include "sandbox/dispatch.h"

#include <linux/audit.h>

#include "sandbox/files.h"
#include "sandbox/interrupts.h"
#include "sandbox/listener.h"
#include "sandbox/lock.h"
#include "sandbox/sockets.h"
#include "sandbox/usage.h"

enum { X32_CALL_BIT = 0x40000000 };

static Task *find_caller(const Tracer *tracer, const struct seccomp_notif *request)
{
    Task *task = tree_find_task(tracer->tree, (pid_t)request->pid);

    if (task && task->traced)
        return task;
    /* It may be unknown because it has just been killed and reaped. */
    if (!listener_is_waiting(tracer->listener, request->id))
        return NULL;
    return task ? tree_catch_up(tracer->tree, task) : tree_adopt(tracer->tree, (pid_t)request->pid);
}

static Call describe(const Tree *tree, Task *task, const struct seccomp_data *data)
{
    Abi abi = data->arch == AUDIT_ARCH_I386 ? ABI_I386 : ABI_X86_64;
    Call call = {
        .info = call_table_find(abi, data->nr),
        .abi = abi,
        .task = task,
        .view = {task->tid, task->process->record.pid, tree->paths_remapped},
        .recorder = tree->recorder,
    };

    for (int i = 0; i < CALL_ARGUMENTS; i++)
        call.arguments[i] = abi == ABI_I386 ? (uint32_t)data->args[i] : data->args[i];
    call.may_block = call.info && call.info->blocks != BLOCKS_NEVER;
    return call;
}

static void admit_unseen(const Call *call, uint32_t number)
{
    const Process *process = call->task->process;

    if (call->info)
        record_gap(call->recorder, process,
                   "tried io_uring, which weir cannot see into, and was told that there is none "
                   "(ENOSYS).");
    else if (number & X32_CALL_BIT)
        record_gap(call->recorder, process,
                   "tried an x32 system call, and was told that there is none (ENOSYS).");
    else
        record_gap(call->recorder, process,
                   "tried system call %u, which is newer than weir, and was told that there is "
                   "none (ENOSYS).",
                   number);
}

/* Untraced threads have no exit stop, and one that is already leaving is killed past its own. */
static void prepare_exit(const Call *call)
{
    Process *process = call->task->process;

    process->record.exit = (WeirExit){WEIR_EXIT_CODE, (uint8_t)call->arguments[0]};
    if (!call->task->traced || process->tasks.length > 1)
        usage_sample_all(process);
}

/* The part that needs the tree. Returns whether the call's arguments are of interest. */
static bool prepare(Tree *tree, const Call *call, uint32_t number)
{
    const Process *process = call->task->process;

    switch (call->info ? call->info->action : ACTION_UNSEEN) {
    case ACTION_UNSEEN:
        admit_unseen(call, number);
        return false;
    case ACTION_OPEN_HANDLE:
        record_gap(call->recorder, process,
                   "opened files by handle and not by path, so those files are missing.");
        return false;
    case ACTION_EXIT:
        prepare_exit(call);
        return false;
    case ACTION_TRACE:
        return false;
    case ACTION_EXECUTE:
        /* The peak starts anew with each program. Before the first, the memory was the parent's. */
        if (process->exec_name)
            usage_sample_memory(call->task);
        /* Even where it is not reported, since a rule may spare what it starts. */
        return !process->spared;
    case ACTION_REMAP:
        tree->paths_remapped = true;
        return process->reported;
    default:
        return process->reported;
    }
}

static void observe(Call *call)
{
    switch (call->info->action) {
    case ACTION_SOCKETCALL:
        if (sockets_unpack(call))
            sockets_observe(call);
        break;
    case ACTION_CONNECT:
    case ACTION_BIND:
    case ACTION_LISTEN:
    case ACTION_SEND:
        sockets_observe(call);
        break;
    default:
        files_observe(call);
        break;
    }
}

static void conclude(Call *call, uint32_t number)
{
    Task *task = call->task;

    if (call->info && call->info->action == ACTION_EXECUTE) {
        next_image_clear(&task->next);
        task->next = call->next;
        if (!task->traced)
            task->process->executing_tid = task->tid;
    }
    interrupts_note_call(task, (int)number, call->may_block);
    tree_release_task(task);
}

void dispatch_call(Tracer *tracer, const struct seccomp_notif *request)
{
    g_rec_mutex_lock(&supervisor_lock);
    Task *task = find_caller(tracer, request);
    if (!task) {
        g_rec_mutex_unlock(&supervisor_lock);
        listener_continue(tracer->listener, request->id);
        return;
    }

    Call call = describe(tracer->tree, g_rc_box_acquire(task), &request->data);
    if (prepare(tracer->tree, &call, request->data.nr)) {
        g_rec_mutex_unlock(&supervisor_lock);
        observe(&call);
        g_rec_mutex_lock(&supervisor_lock);
    }
    conclude(&call, request->data.nr);
    g_rec_mutex_unlock(&supervisor_lock);

    if (!call.info || call.info->action == ACTION_UNSEEN)
        listener_fail(tracer->listener, request->id, ENOSYS);
    else if (call.info->action == ACTION_TRACE)
        tracer_hand_over(tracer, &call, request->id);
    else
        listener_continue(tracer->listener, request->id);
}
