#include "sandbox/dispatch.h"

#include <linux/audit.h>

#include "sandbox/files.h"
#include "sandbox/interrupts.h"
#include "sandbox/listener.h"
#include "sandbox/sockets.h"
#include "sandbox/usage.h"

enum { X32_CALL_BIT = 0x40000000 };

static Task *find_caller(Tree *tree, pid_t tid)
{
    Task *task = tree_find_task(tree, tid);

    if (!task)
        return tree_adopt(tree, tid);
    return task->traced ? task : tree_catch_up(tree, task);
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

static void prepare_exec(Task *task)
{
    Process *process = task->process;

    next_image_clear(&task->next);
    if (!task->traced)
        process->executing_tid = task->tid;
    /* The peak starts anew with each program. Before the first, the memory was the parent's. */
    if (process->exec_name)
        usage_sample_memory(task);
}

/* Untraced threads have no exit stop, and one that is already leaving is killed past its own. */
static void prepare_exit(const Call *call)
{
    Process *process = call->task->process;

    process->record.exit = (WeirExit){WEIR_EXIT_CODE, (uint8_t)call->arguments[0]};
    if (!call->task->traced || process->tasks.length > 1)
        usage_sample_all(process);
}

static void observe(Tree *tree, Call *call)
{
    const Process *process = call->task->process;
    Action action = call->info->action;

    if (action == ACTION_EXECUTE)
        prepare_exec(call->task);
    else if (action == ACTION_REMAP)
        tree->paths_remapped = true;
    /* An exec is still read where it is not reported, since a rule may spare what it starts. */
    if (!process->reported && (process->spared || action != ACTION_EXECUTE))
        return;

    switch (action) {
    case ACTION_EXIT:
        prepare_exit(call);
        break;
    case ACTION_OPEN_HANDLE:
        record_gap(call->recorder, process,
                   "opened files by handle and not by path, so those files are missing.");
        break;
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

void dispatch_call(Tracer *tracer)
{
    struct seccomp_notif request;
    if (!listener_receive(tracer->listener, &request))
        return;

    Task *task = find_caller(tracer->tree, (pid_t)request.pid);
    if (!task) {
        listener_continue(tracer->listener, request.id);
        return;
    }

    Call call = describe(tracer->tree, task, &request.data);
    bool unseen = !call.info || call.info->action == ACTION_UNSEEN;
    if (unseen)
        admit_unseen(&call, request.data.nr);
    else if (call.info->action != ACTION_TRACE)
        observe(tracer->tree, &call);

    interrupts_note_call(task, request.data.nr, call.may_block);
    if (unseen)
        listener_fail(tracer->listener, request.id, ENOSYS);
    else if (call.info->action == ACTION_TRACE)
        tracer_hand_over(tracer, &call, request.id);
    else
        listener_continue(tracer->listener, request.id);
}
