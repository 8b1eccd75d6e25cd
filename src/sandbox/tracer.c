#include "sandbox/tracer.h"

#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sandbox/gate.h"
#include "sandbox/interrupts.h"
#include "sandbox/listener.h"
#include "sandbox/lock.h"
#include "sandbox/observer.h"
#include "sandbox/procfs.h"
#include "sandbox/usage.h"

/* Without WCONTINUED, which would take the news away from the real parent. */
enum { PEEK = WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL };
enum { MOST_ROUNDS = 64 };

typedef struct {
    uint64_t id;
    pid_t caller;
    bool of_caller; /* PTRACE_TRACEME */
    pid_t named;    /* otherwise the target, by the caller's number for it */
    pid_t leaving;  /* the target, once it has been asked to stop */
} Handover;

int tracer_seize(pid_t pid, bool with_figures)
{
    long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL | (with_figures ? PTRACE_O_TRACEEXIT : 0);

    return ptrace(PTRACE_SEIZE, pid, NULL, options) < 0 ? errno : 0;
}

void tracer_init(Tracer *tracer, Tree *tree, Confinement *confinement, Engine *engine, int listener)
{
    *tracer = (Tracer){
        tree, confinement, engine, listener, g_array_new(false, false, sizeof(Handover)), false};
}

static void resume(Tracer *tracer, Task *task, enum __ptrace_request how, int signal)
{
    task->parked = tracer->holding && !task->measured;
    if (task->parked) {
        task->parked_request = how;
        task->parked_signal = signal;
        return;
    }
    if (!task->leaving) {
        ptrace(how, task->tid, NULL, (long)signal);
        return;
    }
    usage_sample_transfers(task);
    usage_sample_memory(task);
    interrupts_release(task);
    observer_let_go(task);
    tree_untrace(tracer->tree, task);
    /* That fails if it is being killed, and then weir must still see it out. */
    task->traced = ptrace(PTRACE_DETACH, task->tid, NULL, (long)signal) < 0;
    task->leaving = false;
}

void tracer_stop_holding(Tracer *tracer)
{
    g_autoptr(GList) tasks = g_hash_table_get_values(tracer->tree->tasks);

    tracer->holding = false;
    for (const GList *each = tasks; each; each = each->next) {
        Task *task = each->data;
        if (task->parked)
            resume(tracer, task, task->parked_request, task->parked_signal);
    }
}

static pid_t event_message(pid_t tid)
{
    unsigned long message = 0;

    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (pid_t)message;
}

/* An untraced task leaves no word when it ends, so its entry may be in the way of a new one. */
static Task *find_traced(Tree *tree, pid_t tid)
{
    Task *task = tree_find_task(tree, tid);
    if (!task || task->traced)
        return task;

    tree_end_untraced(tree);
    if ((task = tree_find_task(tree, tid)))
        tree_end_task(tree, task);
    return NULL;
}

static void note_birth(Tree *tree, const Task *creator)
{
    pid_t tid = event_message(creator->tid);
    siginfo_t info;

    observer_note_company(creator->process);
    /* The child's own first stop may have come earlier, and even its death. */
    if (tid && !tree_find_task(tree, tid) && waitid(P_PID, tid, &info, PEEK) == 0)
        tree_add_child(tree, creator, tid);
}

static void take_exec(Tracer *tracer, pid_t pid)
{
    Tree *tree = tracer->tree;
    Engine *engine = tracer->engine;
    bool is_first = !tree->root_executed;
    Task *task = tree_find_task(tree, event_message(pid));

    if (!task)
        task = tree_find_task(tree, pid);
    if (engine && task && engine_has_arrived(engine, pid, task->process)) {
        resume(tracer, task, PTRACE_CONT, 0);
        return;
    }
    if (engine && is_first && !engine_can_start(engine, pid)) {
        kill(pid, SIGKILL);
        return;
    }

    bool had_engine = task && task->process->image->own_calls;
    if (task)
        tree_note_exec(tree, task);
    if (!task && !(task = tree_adopt(tree, pid))) {
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    } else if (!gate_admits(tracer->confinement, tree->recorder, task)) {
        kill(pid, SIGKILL);
    } else {
        if (engine && engine_is_for(engine, task->process, had_engine))
            engine_put_in(engine, tree, task, is_first);
        observer_note_exec(task);
        resume(tracer, task, PTRACE_CONT, 0);
    }
}

static void note_exit(Task *task)
{
    observer_note_exit(task);
    usage_sample_transfers(task);
    usage_sample_memory(task);
    task->measured = true;
}

static void take_event(Tracer *tracer, pid_t tid, int event, int signal)
{
    Tree *tree = tracer->tree;
    Task *task = find_traced(tree, tid);

    if (!task && !(task = tree_adopt(tree, tid))) {
        ptrace(PTRACE_CONT, tid, NULL, NULL);
        return;
    }

    bool group_stop = event == PTRACE_EVENT_STOP && signal != SIGTRAP;
    if (event == PTRACE_EVENT_STOP)
        task->process->stop_signal = group_stop ? signal : 0;
    else if (event == PTRACE_EVENT_EXIT)
        note_exit(task);
    else
        note_birth(tree, task);
    resume(tracer, task, group_stop ? PTRACE_LISTEN : PTRACE_CONT, 0);
}

static void take_signal(Tracer *tracer, pid_t tid, int signal)
{
    Tree *tree = tracer->tree;
    Task *task = tree_find_task(tree, tid);

    /* The supervisor's own child asked its parent to trace it, and gets the least of tracers. */
    if (!task || !task->traced) {
        ptrace(PTRACE_CONT, tid, NULL, (long)(signal == SIGTRAP ? 0 : signal));
        return;
    }
    if (!observer_take_signal(task, signal)) {
        resume(tracer, task, PTRACE_CONT, 0);
        return;
    }
    if (task->process == tree->root)
        tree->root_signalled_at[signal] = g_get_monotonic_time();
    resume(tracer, task, PTRACE_CONT, interrupts_note_signal(task, signal));
}

static void take_stop(Tracer *tracer, const siginfo_t *info)
{
    pid_t tid = info->si_pid;
    int event = info->si_status >> 8;
    int signal = info->si_status & 0xff;

    if (info->si_code == CLD_STOPPED) {
        Process *process = tree_find_process(tracer->tree, tid);
        if (process)
            process->stop_signal = signal;
    } else if (event == PTRACE_EVENT_EXEC) {
        take_exec(tracer, tid);
    } else if (event) {
        take_event(tracer, tid, event, signal);
    } else {
        take_signal(tracer, tid, signal);
    }
}

/* The zombie is reaped last, since its clocks go with it. */
static void take_death(Tree *tree, const siginfo_t *info)
{
    pid_t tid = info->si_pid;
    Task *task = tree_find_task(tree, tid);
    Process *process = tree_find_process(tree, tid);
    WeirExitKind kind = info->si_code == CLD_EXITED ? WEIR_EXIT_CODE : WEIR_EXIT_SIGNAL;

    if (task && !task->measured && !tree->recorder->refusals_only)
        usage_sample_transfers(task);
    if (process)
        tree_end_process(tree, process, (WeirExit){kind, info->si_status});
    else if (task)
        tree_end_task(tree, task);
    waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | __WALL);
}

static bool is_stop(const siginfo_t *info)
{
    return info->si_code == CLD_TRAPPED || info->si_code == CLD_STOPPED;
}

static bool has_stop_of(const GArray *stops, pid_t tid)
{
    for (guint i = 0; i < stops->len; i++) {
        if (g_array_index(stops, siginfo_t, i).si_pid == tid)
            return true;
    }
    return false;
}

/* Takes all the waiting stops before any task is resumed, since wait would favour the same few for
 * ever. Leaves in next what it stopped at: a death, a second stop of one task, or nothing. */
static bool collect_stops(GArray *stops, siginfo_t *next)
{
    for (;;) {
        *next = (siginfo_t){0};
        if (waitid(P_ALL, 0, next, PEEK) < 0)
            return false;
        if (!next->si_pid || !is_stop(next) || has_stop_of(stops, next->si_pid))
            return true;

        /* It may have been killed since the peek. */
        siginfo_t stop = {0};
        if (waitid(P_PID, next->si_pid, &stop, WSTOPPED | WNOHANG | __WALL) == 0 && stop.si_pid)
            g_array_append_val(stops, stop);
    }
}

bool tracer_drain(Tracer *tracer)
{
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(siginfo_t));
    siginfo_t next;

    for (int round = 0; round < MOST_ROUNDS; round++) {
        g_rec_mutex_unlock(&supervisor_lock);
        bool has_children = collect_stops(g_array_set_size(stops, 0), &next);
        g_rec_mutex_lock(&supervisor_lock);

        for (guint i = 0; i < stops->len; i++)
            take_stop(tracer, &g_array_index(stops, siginfo_t, i));
        if (!next.si_pid)
            return has_children;
        if (!is_stop(&next))
            take_death(tracer->tree, &next);
    }
    /* So that the main loop sees to its other duties, and then comes back. */
    kill(getpid(), SIGCHLD);
    return true;
}

static bool share_pid_namespace(pid_t a, pid_t b)
{
    g_autofree char *first = procfs_read_link(a, "ns/pid");
    g_autofree char *second = procfs_read_link(b, "ns/pid");

    return !first || !second || g_str_equal(first, second);
}

/* The caller knows its target by the number that it has in the caller's pid namespace. */
static Task *find_target(const Tree *tree, const Task *caller, pid_t number)
{
    if (share_pid_namespace(caller->tid, getpid()))
        return tree_find_task(tree, number);

    GHashTableIter each;
    g_hash_table_iter_init(&each, tree->tasks);
    for (Task *task; g_hash_table_iter_next(&each, NULL, (void **)&task);) {
        g_autoptr(GString) status = procfs_read(task->tid, "status");
        if (procfs_innermost_id(status, "NSpid") == number &&
            share_pid_namespace(caller->tid, task->tid))
            return task;
    }
    return NULL;
}

static bool ask_to_leave(Task *task)
{
    if (!task->traced || task->measured || ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL) < 0)
        return false;
    task->leaving = true;
    return true;
}

/* Returns whether it has answered the call. */
static bool advance_handover(const Tracer *tracer, Handover *handover)
{
    Task *caller = tree_find_task(tracer->tree, handover->caller);

    if (caller && handover->of_caller && ask_to_leave(caller)) {
        /* It cannot stop while it waits for the answer, so it is sent to make the call again. */
        listener_answer(tracer->listener, handover->id, -ERESTARTNOINTR);
        return true;
    }
    if (caller && !handover->of_caller && !handover->leaving) {
        Task *target = find_target(tracer->tree, caller, handover->named);
        if (target && target->process != caller->process && ask_to_leave(target))
            handover->leaving = target->tid;
    }

    const Task *target = tree_find_task(tracer->tree, handover->leaving);
    if (target && target->leaving)
        return false;
    listener_continue(tracer->listener, handover->id);
    return true;
}

void tracer_advance_handovers(Tracer *tracer)
{
    for (guint i = tracer->handovers->len; i-- > 0;) {
        if (advance_handover(tracer, &g_array_index(tracer->handovers, Handover, i)))
            g_array_remove_index_fast(tracer->handovers, i);
    }
}

void tracer_hand_over(Tracer *tracer, const Call *call, uint64_t id)
{
    LOCK_FOR_THIS_BLOCK;
    Handover handover = {
        .id = id,
        .caller = call->view.tid,
        .of_caller = (uint32_t)call->arguments[0] == PTRACE_TRACEME,
        .named = (pid_t)call->arguments[1],
    };

    g_array_append_val(tracer->handovers, handover);
    doorbell_ring();
}
