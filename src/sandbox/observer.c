#include "sandbox/observer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "sandbox/descriptor.h"
#include "sandbox/files.h"
#include "sandbox/lock.h"
#include "sandbox/observer_calls.h"
#include "sandbox/observer_log.h"
#include "sandbox/observer_plant.h"
#include "sandbox/observer_signal.h"
#include "sandbox/procfs.h"

enum {
    /* Planting the observer, and redirecting libc, cost about as much as this many traps. */
    TRAPS_WORTH_PLANTING = 16,
    TRAPS_WORTH_REDIRECTING = 4,
    TRIAL_RUNS = 16,
    HASTY_COLLECTION = 500,
    HASTE_LASTS = 5 * 1000,
    SOONEST_COLLECTION = 20 * 1000,
    LATEST_COLLECTION = 320 * 1000,
};

typedef struct {
    Task *task; /* NULL if the log is free */
    pid_t tid;  /* which an exec may change in the task */
    uint32_t read;
} Reader;

static struct {
    ObserverLogs *logs; /* NULL in a run without the observer */
    int file;
    bool is_open;
    Confinement *confinement;
    const Recorder *recorder;

    char *pid_namespace;
    bool has_met_filters;
    GHashTable *habits; /* by the program's path */

    Reader readers[OBSERVER_LOG_COUNT];
    unsigned readers_end; /* those from here on are free */
    unsigned taken;
    bool buckets_taken[OBSERVER_THREAD_BUCKETS];
    uint32_t last_serial;
    uint64_t sightings;
    gint64 interval;
    gint64 due;
    gint64 last_emptying;
    gint64 haste_ends;
} observer;

/* Under a policy, only calls that a quiet run would not trap either may go untrapped. */
static bool needs_every_look(const Confinement *confinement)
{
    return confinement->rulebook || confinement->has_secrets || confinement->hides ||
           confinement->floor.wider_reads ||
           (confinement->enforces && confinement->network.hosts >= 0);
}

void observer_init(const WeirSpec *spec, Confinement *confinement, const Recorder *recorder)
{
    if (!spec->observes || spec->engine.directory || spec->root.path || confinement->quiet ||
        needs_every_look(confinement))
        return;

    /* Sealed, since a process that shortened it would crash the others. */
    AUTO_CLOSE int file = memfd_create("weir-observer", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct rlimit size;
    if (file < 0 || getrlimit(RLIMIT_FSIZE, &size) < 0 || size.rlim_cur < OBSERVER_LOGS_BYTES ||
        ftruncate(file, OBSERVER_LOGS_BYTES) < 0 ||
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return;

    void *logs = mmap(NULL, OBSERVER_LOGS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (logs == MAP_FAILED)
        return;
    observer.logs = logs;
    observer.file = fcntl(file, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    observer.logs->is_open = observer.is_open = true;
    observer.confinement = confinement;
    observer.recorder = recorder;
    observer.pid_namespace = procfs_read_link(getpid(), "ns/pid");
    observer.habits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    observer_calls_admit(!confinement->enforces);
}

/* From now on every call is trapped. What is under way is still read. */
static void close_for_all(void)
{
    observer.logs->is_open = observer.is_open = false;
}

static void count_looks(Observed *observed, uint64_t count)
{
    if ((observed->looks += count) >= TRAPS_WORTH_PLANTING && observed->habit)
        observed->habit->needs_observer = true;
}

static void report_sighting(const Sighting *sighting, void *task)
{
    Recorder recorder = *observer.recorder;
    Call call = {
        .info = call_table_find(ABI_X86_64, sighting->number),
        .task = task,
        .view = {((Task *)task)->tid, ((Task *)task)->process->record.pid},
        .recorder = &recorder,
        .confinement = observer.confinement,
    };
    Resolved found = {
        .path = &(GString){(char *)sighting->path, strlen(sighting->path), 0},
        .links = &(GPtrArray){(void **)sighting->links, sighting->link_count},
        .error = sighting->type ? 0 : ENOENT,
        .status = {.st_mode = sighting->type},
        .at = -1,
    };

    recorder.is_merged = true;
    recorder.repeats = sighting->count - 1;
    observer.sightings++;
    count_looks(&call.task->process->observed, sighting->count);
    files_touch_found(&call, sighting->open_flags, &found);
}

static ObserverLog *log_of(const Reader *reader)
{
    return &observer.logs->logs[reader - observer.readers];
}

static void read_log(Reader *reader, bool with_repeats)
{
    if (!reader->task || observer_log_read(log_of(reader), &reader->read, with_repeats,
                                           report_sighting, reader->task))
        return;
    record_gap(observer.recorder, reader->task->process,
               "had its observer's log overwritten, so some of what it read may be missing. "
               "--no-observer needs no log.");
    close_for_all();
}

static void read_logs(bool with_repeats)
{
    for (unsigned i = 0; i < observer.readers_end; i++)
        read_log(&observer.readers[i], with_repeats);
}

static Reader *reader_of(const Task *task)
{
    return task->log ? &observer.readers[task->log - 1] : NULL;
}

/* While its thread is outside the observer. */
static void empty_log(Reader *reader)
{
    read_log(reader, true);
    log_of(reader)->used = reader->read = 0;

    /* It has waited for all that. If it fills its log fast, that is better read beside it. */
    gint64 now = g_get_monotonic_time();
    if (now - observer.last_emptying < HASTE_LASTS) {
        if (observer.due > now + HASTY_COLLECTION)
            doorbell_ring();
        observer.due = MIN(observer.due, now + HASTY_COLLECTION);
        observer.haste_ends = now + HASTE_LASTS;
    }
    observer.last_emptying = now;
}

static void collect_soon(void)
{
    observer.interval = SOONEST_COLLECTION;
    observer.due = MIN(observer.due ?: G_MAXINT64, g_get_monotonic_time() + observer.interval);
}

/* A thread that gets no log is trapped. */
static void give_log(Task *task)
{
    unsigned bucket = task->tid % OBSERVER_THREAD_BUCKETS;
    Reader *reader = observer.readers;

    if (observer.taken == OBSERVER_LOG_COUNT || observer.buckets_taken[bucket] || !task->traced ||
        !plant_is_working(task))
        return;
    while (reader->task)
        reader++;
    *reader = (Reader){task, task->tid, 0};
    task->log = reader - observer.readers + 1;
    observer.readers_end = MAX(observer.readers_end, task->log);
    observer.buckets_taken[bucket] = true;
    log_of(reader)->used = 0;
    log_of(reader)->owner = task->tid;
    log_of(reader)->serial = task->process->observed.has_company ? 0 : ++observer.last_serial;
    log_of(reader)->route.cycles = 0;
    for (size_t i = 0; i < OBSERVER_BASES; i++)
        log_of(reader)->bases[i].cycles = 0;
    log_of(reader)->may_glance =
        task->process->tasks.length == 1 && !observer.confinement->enforces;
    observer.logs->log_of[bucket] = task->log;
    if (observer.taken++ == 0)
        doorbell_ring();
    collect_soon();
}

/* What a thread learns while another's rename is under way may be wrong once that is over, and
 * only the other's next trap tells that it is. */
static void note_renaming(Task *task, bool may_be_renaming)
{
    if (task->may_be_renaming != may_be_renaming)
        g_atomic_int_add(&observer.logs->renamers, may_be_renaming ? 1 : -1);
    task->may_be_renaming = may_be_renaming;
}

void observer_end_task(Task *task)
{
    note_renaming(task, false);

    Reader *reader = reader_of(task);
    if (!reader)
        return;

    unsigned bucket = reader->tid % OBSERVER_THREAD_BUCKETS;
    read_log(reader, true);
    observer.logs->log_of[bucket] = observer.buckets_taken[bucket] = false;
    log_of(reader)->owner = 0;
    reader->task = NULL;
    task->log = 0;
    observer.taken--;
    while (observer.readers_end > 0 && !observer.readers[observer.readers_end - 1].task)
        observer.readers_end--;
}

void observer_settle(const Process *process)
{
    for (const GList *each = process->tasks.head; each; each = each->next) {
        Reader *reader = reader_of(each->data);
        if (reader)
            read_log(reader, true);
    }
}

void observer_clear(Observed *observed)
{
    g_free(observed->covered);
    *observed = (Observed){0};
}

/* A thread finds its log by its id, which another pid namespace would give out again. */
static bool shares_thread_ids(pid_t pid)
{
    g_autofree char *name = procfs_read_link(pid, "ns/pid");
    if (name)
        return g_strcmp0(name, observer.pid_namespace) == 0;

    g_autoptr(GString) status = procfs_read(pid, "status");
    return !status || procfs_innermost_id(status, "NSpid") == pid;
}

void observer_note_company(Process *process)
{
    const Task *first = process->tasks.head ? process->tasks.head->data : NULL;

    process->observed.has_company = true;
    if (first && first->log)
        log_of(reader_of(first))->serial = 0;
}

void observer_note_process(Process *process, Process *parent)
{
    if (!observer.is_open || !parent)
        return;
    observer_note_company(parent);
    process->observed = parent->observed;
    process->observed.covered = NULL;
    if (!shares_thread_ids(process->record.pid))
        close_for_all();
}

static void redirect_libc(Process *process, uint64_t after_call)
{
    if (process->observed.code && !process->observed.has_libc)
        plant_redirect_libc(process, after_call);
    process->observed.has_libc = true;
}

void observer_note_thread(Task *task)
{
    Process *process = task->process;
    if (!observer.is_open || process->tasks.length != 2)
        return;

    observer_note_company(process);

    /* The last chance: the first thread is still in clone, and the second has not begun. */
    const Task *first = process->tasks.head->data;
    if (first->traced && task->traced && process->pidfd < 0)
        redirect_libc(process, 0);
    if (first->log)
        log_of(reader_of(first))->may_glance = false;
}

/* A filter of the program's own might kill it for a call of the observer's. */
static bool has_own_filter(pid_t pid)
{
    g_autoptr(GString) own = procfs_read(getpid(), "status");
    g_autoptr(GString) status = procfs_read(pid, "status");

    return procfs_number(status, "Seccomp_filters", 10) !=
           procfs_number(own, "Seccomp_filters", 10) + 1;
}

static bool has_limited_memory(pid_t pid)
{
    struct rlimit space;
    struct rlimit data;

    return prlimit(pid, RLIMIT_AS, NULL, &space) < 0 || space.rlim_cur != RLIM_INFINITY ||
           prlimit(pid, RLIMIT_DATA, NULL, &data) < 0 || data.rlim_cur != RLIM_INFINITY;
}

/* Not for a program that has run often, and looked at next to nothing each time. */
static bool is_worth_planting(Process *process)
{
    Habit *habit = g_hash_table_lookup(observer.habits, process->image->path);

    if (!habit) {
        habit = g_new0(Habit, 1);
        g_hash_table_insert(observer.habits, g_strdup(process->image->path), habit);
    }
    process->observed.habit = habit;
    return habit->needs_observer || habit->runs++ < TRIAL_RUNS;
}

void observer_note_exec(Task *task)
{
    if (!observer.logs)
        return;
    observer_end_task(task);
    observer_clear(&task->process->observed);
    if (observer.is_open && !task->leaving && is_worth_planting(task->process) &&
        !has_limited_memory(task->tid) && !(observer.has_met_filters && has_own_filter(task->tid)))
        plant_begin(task->process);
}

static void switch_off(const Task *task)
{
    if (task->process->observed.code && !plant_switch_off(task))
        close_for_all();
}

/* True if it was trapped only for this. */
static bool note_restriction(const Call *call)
{
    bool is_prctl = call->info->action == ACTION_PRCTL;

    if (!is_prctl || call->arguments[0] != PR_SET_DUMPABLE)
        observer.has_met_filters = true;
    else if (call->arguments[1])
        return true;
    switch_off(call->task);
    return is_prctl || !call->confinement->judges ||
           !call_meets(&call->info->trap, call->abi, call->arguments);
}

static void answer_request(Call *call)
{
    bool is_there = plant_install(call->task->process, call->arguments[1]);

    if (is_there && !call->task->log)
        give_log(call->task);
    call_answer_descriptor(
        call, is_there ? (int)result_of(fcntl(observer.file, F_DUPFD_CLOEXEC, 0)) : -EPERM, true);
    call->only_reads = true;
}

static void speed_up(Task *task, uint64_t instruction_pointer)
{
    Observed *observed = &task->process->observed;
    bool in_loader =
        instruction_pointer >= observed->loader_start && instruction_pointer < observed->loader_end;

    if (!task->log || in_loader || observed->has_libc || task->process->tasks.length != 1)
        return;

    observed->habit->needs_libc |= ++observed->traps == TRAPS_WORTH_REDIRECTING;
    if (observed->habit->needs_libc)
        redirect_libc(task->process, instruction_pointer);
}

static bool changes_names(Action action)
{
    return action == ACTION_MAKE || action == ACTION_REMOVE || action == ACTION_RENAME ||
           action == ACTION_LINK || action == ACTION_SYMLINK;
}

bool observer_take_call(Call *call, uint64_t instruction_pointer)
{
    if (!observer.logs)
        return false;

    /* So that the report has a read before any change that came after it. */
    read_logs(false);

    Task *task = call->task;
    Reader *reader = reader_of(task);
    if (reader && observer.is_open && reader->read > sizeof log_of(reader)->words * 3 / 4)
        empty_log(reader);
    note_renaming(task, call->info && call->info->action == ACTION_RENAME);
    if (!call->info)
        return false;
    if (call->info->action == ACTION_READLINK && !call->arguments[0] &&
        plant_is_booting(task->process, instruction_pointer)) {
        answer_request(call);
        return true;
    }
    if (call->info->action == ACTION_PRCTL || call->info->action == ACTION_SECCOMP)
        return note_restriction(call);
    if (changes_names(call->info->action))
        g_atomic_int_inc(&observer.logs->moves);
    if (call->info->action == ACTION_CLONE) {
        observer_note_company(task->process);
        return !call->confinement->judges;
    }
    if (call->info->action == ACTION_REMAP)
        close_for_all();
    if (!observer.is_open || call->abi != ABI_X86_64)
        return false;

    ShapeKind kind = observer_shape(call->info->numbers[ABI_X86_64]).kind;
    count_looks(&task->process->observed, kind != SHAPE_NONE);
    if (kind == SHAPE_NONE || !task->process->observed.code)
        return false;
    if (!task->log)
        give_log(task);
    if (kind != SHAPE_EXECUTE)
        speed_up(task, instruction_pointer);
    return false;
}

static bool is_fault(pid_t tid, int signal)
{
    siginfo_t info;

    return (signal == SIGSEGV || signal == SIGBUS) &&
           ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code > 0;
}

bool observer_take_signal(Task *task, int signal)
{
    if (!observer.logs)
        return true;
    if (plant_take_failure(task->process, signal))
        return false;

    Eviction eviction = observer_evict(task, observer.logs);
    if (eviction == EVICTION_FAILED && kill(task->tid, 0) == 0)
        close_for_all();
    /* The observer read a bad pointer, for which the kernel will now give EFAULT. */
    return eviction != EVICTION_UNDONE || !is_fault(task->tid, signal);
}

void observer_note_exit(const Task *task)
{
    if (task->log)
        observer_evict(task, observer.logs);
}

void observer_let_go(Task *task)
{
    if (!observer.logs)
        return;
    observer_evict(task, observer.logs);
    switch_off(task);
    observer_end_task(task);
}

gint64 observer_due(void)
{
    return observer.taken > 0 ? observer.due : G_MAXINT64;
}

/* A thread that is never trapped still has its calls reported while it runs. */
void observer_collect(void)
{
    if (observer.taken == 0 || g_get_monotonic_time() < observer.due)
        return;

    uint64_t before = observer.sightings;
    read_logs(false);

    /* Counting repeats means going over every record, so it waits for a lull. */
    bool has_news = observer.sightings > before;
    if (!has_news)
        read_logs(true);
    observer.interval =
        has_news ? SOONEST_COLLECTION : MIN(observer.interval * 2, LATEST_COLLECTION);

    gint64 now = g_get_monotonic_time();
    observer.due = now + (now < observer.haste_ends ? HASTY_COLLECTION : observer.interval);
}
