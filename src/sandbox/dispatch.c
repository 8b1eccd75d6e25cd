#include "sandbox/dispatch.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <unistd.h>

#include "sandbox/files.h"
#include "sandbox/guards.h"
#include "sandbox/identity.h"
#include "sandbox/interrupts.h"
#include "sandbox/listener.h"
#include "sandbox/lock.h"
#include "sandbox/observer.h"
#include "sandbox/questions.h"
#include "sandbox/root.h"
#include "sandbox/ruling.h"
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

static Call describe(const Tracer *tracer, Task *task, const struct seccomp_notif *request)
{
    const struct seccomp_data *data = &request->data;
    Abi abi = data->arch == AUDIT_ARCH_I386 ? ABI_I386 : ABI_X86_64;
    Call call = {
        .info = call_table_find(abi, data->nr),
        .abi = abi,
        .listener = tracer->listener,
        .id = request->id,
        .task = task,
        .traced = task->traced,
        .view = {task->tid, task->process->record.pid, tracer->tree->paths_remapped,
                 tracer->confinement->enforces, tracer->tree->spec->root.path},
        .recorder = tracer->tree->recorder,
        .confinement = tracer->confinement,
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

/* With the lock, which it gives up meanwhile. Returns whether there is more to do than answer. */
static bool apply_rules(const Tree *tree, Call *call, uint32_t number)
{
    if (!call->confinement->rulebook)
        return true;

    /* Until its exec, the command's process runs weir's own code. */
    if (tree->root_executed || (call->info && call->info->action == ACTION_EXECUTE)) {
        g_rec_mutex_unlock(&supervisor_lock);
        ruling_judge(call, number);
        g_rec_mutex_lock(&supervisor_lock);
    }
    return call->answer == ANSWER_CONTINUE && ruling_leaves_work(call, number);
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
static bool prepare(Tree *tree, Call *call, uint32_t number)
{
    const Process *process = call->task->process;
    Action action = call->info ? call->info->action : ACTION_UNSEEN;
    bool judges = call->confinement->judges;

    if (judges && call->info && (call->info->privileged || action == ACTION_REMAP))
        call_forbid(call, EPERM, NULL,
                    "it could change what paths mean, or reach files without one");
    if (call->answer != ANSWER_CONTINUE)
        return false;

    switch (action) {
    case ACTION_UNSEEN:
        admit_unseen(call, number);
        call->answer = ANSWER_RESULT;
        call->result = -ENOSYS;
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
        if (tree->spec->engine.directory && !call->traced)
            record_gap(call->recorder, process,
                       "executed a program under a debugger, which then ran without the engine.");
        /* Even where it is not reported, since a rule may spare what it starts. */
        return judges || !process->spared;
    case ACTION_REMAP:
        tree->paths_remapped = true;
        return judges || process->reported;
    default:
        return judges || process->reported;
    }
}

static void serve(Tree *tree, Call *call)
{
    Action action = call->info->action;
    bool as_real_user =
        call->info->form == FORM_ACCESS && !(call_int(call, ARG_AT_FLAGS) & AT_EACCESS);

    if (!identity_borrow(call->view.tid, as_real_user))
        call_answer(call, -EPERM);
    else if (action >= FIRST_GUARD)
        guards_serve(tree, call);
    else if (action >= ACTION_CONNECT && action <= ACTION_SOCKETCALL)
        sockets_serve(call);
    else
        files_serve(call);
    identity_return();

    /* Whatever its path was or has become, since the check at its exec stop cannot be made. */
    if (action == ACTION_EXECUTE && call->confinement->floor.wider_execs && !call->traced)
        call_forbid(call, EACCES, NULL,
                    call->confinement->has_secrets
                        ? "under a debugger, weir cannot check that a new program is no secret"
                        : "under a debugger, weir cannot check a new program against a deny inside "
                          "an allow");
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
    interrupts_note_call(task, (int)number, call->may_block && call->answer == ANSWER_CONTINUE);
    if (call->answer == ANSWER_RESULT && call->result == -ERESTARTSYS)
        interrupts_note_broken_wait(task);
    questions_conclude(call);
    snapshot_clear(&call->judged);
    tree_release_task(task);
}

/* While weir still held a file open for writing, the caller could not execute it; a pipe's reader
 * would see no end; a lock would linger. So only a plain read is answered in the same step. */
static void hand_over_descriptor(const Call *call)
{
    int fd = (int)call->result;
    bool at_once = call->only_reads;
    int number =
        listener_add_descriptor(call->listener, call->id, fd, call->close_on_exec, at_once);

    close(fd);
    if (number < 0 || !at_once)
        listener_answer(call->listener, call->id, number);
}

void dispatch_call(Tracer *tracer, const struct seccomp_notif *request)
{
    g_rec_mutex_lock(&supervisor_lock);
    Task *task = find_caller(tracer, request);
    if (!task) {
        g_rec_mutex_unlock(&supervisor_lock);
        if (tracer->confinement->enforces)
            listener_answer(tracer->listener, request->id, -EPERM);
        else
            listener_continue(tracer->listener, request->id);
        return;
    }

    Call call = describe(tracer, g_rc_box_acquire(task), request);
    bool is_served = engine_made_call(&call, request->data.nr, request->data.instruction_pointer) &&
                     engine_serve(tracer->engine, &call, request->data.nr);
    is_served = is_served || root_serve(&call, request->data.nr);
    is_served |= observer_take_call(&call, request->data.instruction_pointer);
    bool has_work = !is_served && apply_rules(tracer->tree, &call, request->data.nr);
    if (has_work && prepare(tracer->tree, &call, request->data.nr)) {
        g_rec_mutex_unlock(&supervisor_lock);
        serve(tracer->tree, &call);
        g_rec_mutex_lock(&supervisor_lock);
    }
    conclude(&call, request->data.nr);
    g_rec_mutex_unlock(&supervisor_lock);

    if (call.answer == ANSWER_DESCRIPTOR)
        hand_over_descriptor(&call);
    else if (call.answer == ANSWER_RESULT)
        listener_answer(call.listener, call.id, call.result);
    else if (has_work && call.info->action == ACTION_TRACE)
        tracer_hand_over(tracer, &call, call.id);
    else
        listener_continue(call.listener, call.id);
}
