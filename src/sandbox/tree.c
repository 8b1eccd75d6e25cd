#include "sandbox/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "sandbox/descriptor.h"
#include "sandbox/image.h"
#include "sandbox/observer.h"
#include "sandbox/procfs.h"
#include "sandbox/untraced.h"
#include "sandbox/usage.h"

enum { ROOT_ID = 1 };

void tree_init(Tree *tree, const WeirSpec *spec, const Recorder *recorder)
{
    *tree = (Tree){
        .spec = spec,
        .recorder = recorder,
        .started = g_get_monotonic_time(),
        .tasks = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .pids_ever = g_hash_table_new(NULL, NULL),
        .untraced_ends = epoll_create1(EPOLL_CLOEXEC),
    };
}

double tree_elapsed_ms(const Tree *tree)
{
    return (double)(g_get_monotonic_time() - tree->started) / G_TIME_SPAN_MILLISECOND;
}

Task *tree_find_task(const Tree *tree, pid_t tid)
{
    return g_hash_table_lookup(tree->tasks, GINT_TO_POINTER(tid));
}

Process *tree_find_process(const Tree *tree, pid_t pid)
{
    return g_hash_table_lookup(tree->by_pid, GINT_TO_POINTER(pid));
}

static void kill_process(const Tree *tree, Process *process)
{
    process->outlived = !tree->root;
    if (process->pidfd >= 0)
        untraced_kill(process);
    else
        kill(process->record.pid, SIGKILL);
}

/* Takes over the reference to image. */
static Process *add_process(Tree *tree, pid_t pid, Process *parent, Image *image)
{
    Process *process = g_rc_box_new(Process);
    bool is_root = tree->last_id == 0;

    *process = (Process){
        .record = {.pid = pid, .start_ms = tree_elapsed_ms(tree)},
        .image = image,
        .link = {.data = process},
        .parent_pid = parent ? parent->record.pid : 0,
        .spared = parent && parent->spared,
        .bound_socket = -1,
        .pidfd = -1,
        .tether = {-1, -1},
    };
    process->reported = is_root || (tree->spec->report_children && !process->spared);
    if (process->reported)
        process->record.id = ++tree->last_id;
    /* A child whose parent died unseen is put under the command. */
    if (!is_root)
        process->record.parent = parent ? parent->record.id : ROOT_ID;

    g_hash_table_insert(tree->by_pid, GINT_TO_POINTER(pid), process);
    if (tree->spec->policy)
        g_hash_table_add(tree->pids_ever, GINT_TO_POINTER(pid));
    g_queue_push_tail_link(&tree->processes, &process->link);
    tree->awaited += !process->spared;
    record_process(tree->recorder, WIRE_START, process);
    observer_note_process(process, parent);
    if (tree->killing && !process->spared)
        kill_process(tree, process);
    return process;
}

static Task *add_task(Tree *tree, Process *process, pid_t tid)
{
    Task *task = g_rc_box_new(Task);

    *task = (Task){
        .tid = tid,
        .process = g_rc_box_acquire(process),
        .link = {.data = task},
        .traced = true,
        .interrupts = {.blocking_call = -1},
    };
    g_hash_table_insert(tree->tasks, GINT_TO_POINTER(tid), task);
    g_queue_push_tail_link(&process->tasks, &task->link);
    return task;
}

void tree_add_root(Tree *tree, pid_t pid)
{
    tree->root = add_process(tree, pid, NULL, image_of_command(tree->spec->argv));
    add_task(tree, tree->root, pid);
}

static bool is_thread_of(const Process *process, pid_t tid)
{
    return tgkill(process->record.pid, tid, 0) == 0 || errno == EPERM;
}

void tree_add_child(Tree *tree, const Task *creator, pid_t tid)
{
    Process *process = creator->process;

    if (!is_thread_of(process, tid))
        process = add_process(tree, tid, process, g_rc_box_acquire(process->image));
    observer_note_thread(add_task(tree, process, tid));
}

void tree_untrace(Tree *tree, Task *task)
{
    Process *process = task->process;

    task->traced = false;
    tree->has_untraced = true;
    if (process->pidfd >= 0 || !untraced_hold(process))
        return;

    /* The command is the supervisor's own child, so wait tells how it ended. */
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = process};
    if (process != tree->root)
        epoll_ctl(tree->untraced_ends, EPOLL_CTL_ADD, process->pidfd, &event);
}

/* A parent that weir does not trace may have made no trapped call yet. */
static Process *find_or_adopt(Tree *tree, pid_t pid)
{
    Process *process = tree_find_process(tree, pid);
    if (process || pid <= 1 || pid == getpid())
        return process;

    const Task *leader = tree_adopt(tree, pid);
    return leader ? leader->process : NULL;
}

Task *tree_adopt(Tree *tree, pid_t tid)
{
    g_autoptr(GString) status = procfs_read(tid, "status");
    pid_t pid = (pid_t)procfs_number(status, "Tgid", 10);
    if (!pid)
        return NULL;

    bool traced = (pid_t)procfs_number(status, "TracerPid", 10) == getpid();
    Process *process = tree_find_process(tree, pid);
    if (!process) {
        Process *parent = find_or_adopt(tree, (pid_t)procfs_number(status, "PPid", 10));
        Image *image = parent ? g_rc_box_acquire(parent->image) : image_read(tid, &(NextImage){0});
        process = add_process(tree, pid, parent, image);
    }

    Task *task = add_task(tree, process, tid);
    if (!traced)
        tree_untrace(tree, task);
    observer_note_thread(task);
    return task;
}

static bool is_dead(pid_t pid)
{
    g_autoptr(GString) status = procfs_read(pid, "status");
    const char *state = procfs_field(status, "State");

    return !state || (state[1] == 'Z' && procfs_number(status, "Threads", 10) <= 1);
}

static void adopt_children(Tree *tree, pid_t tid)
{
    g_autofree char *entry = g_strdup_printf("task/%d/children", tid);
    g_autoptr(GString) children = procfs_read(tid, entry);
    char *rest = children ? children->str : "";

    for (pid_t pid; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;) {
        if (!tree_find_process(tree, pid) && !is_dead(pid))
            tree_adopt(tree, pid);
    }
}

void tree_adopt_orphans(Tree *tree)
{
    adopt_children(tree, getpid());
}

void tree_adopt_strays(Tree *tree)
{
    tree_adopt_orphans(tree);
    /* Those that are adopted join the end of the list, and so are searched too. */
    for (const GList *each = tree->processes.head; each; each = each->next) {
        const Process *process = each->data;
        for (const GList *task = process->tasks.head; task; task = task->next)
            adopt_children(tree, ((const Task *)task->data)->tid);
    }
}

static void record_end(Tree *tree, Process *process)
{
    WeirProcess *record = &process->record;

    observer_settle(process);
    for (const GList *each = process->tasks.head; each; each = each->next)
        usage_add_transfers(record, &((const Task *)each->data)->transfers);
    record->wall_ms = tree_elapsed_ms(tree) - record->start_ms;
    record_process(tree->recorder, WIRE_EXIT, process);
    process->reported = false;
}

static void spare(Tree *tree, Process *process)
{
    usage_sample_all(process);
    process->record.survivor = WEIR_SURVIVOR_SPARED;
    record_end(tree, process);
    process->spared = true;
    tree->awaited--;
}

static bool may_be_spared(const Tree *tree, const Process *process)
{
    return process != tree->root && !process->spared && !tree->killing;
}

void tree_spare_daemons(Tree *tree)
{
    for (const GList *each = tree->processes.head; each; each = each->next) {
        Process *process = each->data;
        const Process *parent = tree_find_process(tree, process->parent_pid);
        if (may_be_spared(tree, process) &&
            ((parent && parent->spared) || image_is_spared(process, tree->spec->spared)))
            spare(tree, process);
    }
}

static void become_leader(Tree *tree, Task *task)
{
    pid_t pid = task->process->record.pid;
    Task *leader = tree_find_task(tree, pid);

    if (leader == task)
        return;
    if (leader)
        tree_end_task(tree, leader);
    g_hash_table_remove(tree->tasks, GINT_TO_POINTER(task->tid));
    task->tid = pid;
    g_hash_table_insert(tree->tasks, GINT_TO_POINTER(pid), task);
}

static void change_image(Tree *tree, Task *task, Image *image)
{
    Process *process = task->process;

    image_release(process->image);
    process->image = image;
    g_free(process->exec_name);
    process->exec_name = g_strdup(task->next.name ? task->next.name : "");
    process->executing_tid = 0;
    g_slist_free_full(process->approved, g_free);
    process->approved = g_steal_pointer(&task->next.approved);
    record_process(tree->recorder, WIRE_EXEC, process);
    if (task->next.privileged)
        record_gap(tree->recorder, process,
                   "is setuid, setgid or has file capabilities. It gained nothing from that under "
                   "weir, so it may not have done what it usually does.");
    next_image_clear(&task->next);

    if (process == tree->root)
        tree->root_executed = true;
    if (may_be_spared(tree, process) && image_is_spared(process, tree->spec->spared))
        spare(tree, process);
}

void tree_note_exec(Tree *tree, Task *task)
{
    become_leader(tree, task);
    change_image(tree, task, image_read(task->tid, &task->next));
}

Task *tree_catch_up(Tree *tree, Task *task)
{
    Process *process = task->process;

    /* A thread that ended unseen may have left its id to another process. */
    if (!is_thread_of(process, task->tid)) {
        pid_t tid = task->tid;
        tree_end_task(tree, task);
        return tree_adopt(tree, tid);
    }

    Task *caller = tree_find_task(tree, process->executing_tid);
    if (!caller)
        return task;

    Image *image = image_read(task->tid, &caller->next);
    if (image_equal(image, process->image)) {
        image_release(image);
        if (caller == task)
            process->executing_tid = 0;
        return task;
    }
    pid_t tid = task->tid;
    become_leader(tree, caller);
    change_image(tree, caller, image);
    return tree_find_task(tree, tid);
}

static void clear_process(void *data)
{
    Process *process = data;

    image_release(process->image);
    g_free(process->exec_name);
    g_free(process->bound_address);
    observer_clear(&process->observed);
    g_slist_free_full(process->approved, g_free);
}

static void clear_task(void *data)
{
    Task *task = data;

    next_image_clear(&task->next);
    g_slist_free_full(task->consents, g_free);
    g_slist_free_full(task->interrupts.held, g_free);
    g_slist_free_full(task->interrupts.returning, g_free);
    g_rc_box_release_full(task->process, clear_process);
}

void tree_release_task(Task *task)
{
    g_rc_box_release_full(task, clear_task);
}

void tree_end_task(Tree *tree, Task *task)
{
    observer_end_task(task);
    usage_add_transfers(&task->process->record, &task->transfers);
    g_queue_unlink(&task->process->tasks, &task->link);
    g_hash_table_remove(tree->tasks, GINT_TO_POINTER(task->tid));
    tree_release_task(task);
}

void tree_end_process(Tree *tree, Process *process, WeirExit exit)
{
    WeirProcess *record = &process->record;

    if (exit.kind != WEIR_EXIT_UNKNOWN)
        record->exit = exit;
    /* One that was already on its way out is no survivor. */
    if (process->outlived && record->exit.kind != WEIR_EXIT_CODE)
        record->survivor = WEIR_SURVIVOR_KILLED;
    tree->unreported_survivors += record->survivor == WEIR_SURVIVOR_KILLED && !process->reported;
    usage_sample_times(process);
    record_end(tree, process);
    if (process == tree->root) {
        tree->root = NULL;
        tree->root_exit = record->exit;
    }

    while (process->tasks.head)
        tree_end_task(tree, process->tasks.head->data);
    tree->awaited -= !process->spared;
    g_queue_unlink(&tree->processes, &process->link);
    g_hash_table_remove(tree->by_pid, GINT_TO_POINTER(record->pid));
    untraced_release(process);
    g_rc_box_release_full(process, clear_process);
}

void tree_end_untraced(Tree *tree)
{
    struct epoll_event event;

    while (epoll_wait(tree->untraced_ends, &event, 1, 0) == 1)
        tree_end_process(tree, event.data.ptr, untraced_exit(event.data.ptr));
}

void tree_kill(Tree *tree)
{
    tree->killing = true;
    for (const GList *each = tree->processes.head; each; each = each->next) {
        Process *process = each->data;
        if (!process->spared)
            kill_process(tree, process);
    }
}

void tree_kill_all(const Tree *tree)
{
    for (const GList *each = tree->processes.head; each; each = each->next)
        kill_process(tree, each->data);
}
