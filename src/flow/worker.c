/* One thread of a hunt: what to do next, and mutation. */
#include "flow/worker.h"

#include "report/error.h"
#include "report/words.h"

enum { SLICE_RUNS = 256, TRIM_ABOVE_BYTES = 48, TRIM_PARTS = 16, MOST_MISSED_BYTES = 1024 };

static const gint64 SLICE_TIME = 30 * G_TIME_SPAN_MILLISECOND;
static const double TRIM_SECONDS = 0.05;
/* Before a run counts as slow: at least this long, and this many times its parent. */
static const double LEAST_RUN_SECONDS = 0.1;
static const double RUN_SLOWDOWN = 8;
/* What happened this many seconds of work ago counts half. */
static const double MEMORY_SECONDS = 5;
static const double MOST_ADVANTAGE = 3;

typedef enum { TASK_PREPARE, TASK_SOLVE, TASK_MUTATE, TASK_COUNT } Task;

/* Both fade, so that time goes to what has paid lately. */
typedef struct {
    double seconds;
    double gains;
} Account;

static double seconds_since(gint64 start)
{
    return (double)(g_get_monotonic_time() - start) / G_TIME_SPAN_SECOND;
}

GBytes *worker_take_input(Worker *worker, const Entry *entry)
{
    HOLD(worker->hunt);
    return g_bytes_ref(entry->bytes);
}

static void *copy_word(const void *word, void *unused G_GNUC_UNUSED)
{
    return g_bytes_ref((GBytes *)word);
}

void worker_mutate(Worker *worker, const Entry *entry, bool (*use)(Worker *, void *), void *data)
{
    Hunt *hunt = worker->hunt;
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    g_mutex_lock(&hunt->lock);
    g_autoptr(GBytes) input = g_bytes_ref(entry->bytes);
    g_autoptr(GArray) hot = entry->hot ? g_array_ref(entry->hot) : NULL;
    g_autoptr(GPtrArray) words = g_ptr_array_copy(hunt->words, copy_word, NULL);
    for (int i = 0; i < 16; i++)
        g_ptr_array_add(others, g_bytes_ref(queue_any(&hunt->queue, worker->random)->bytes));
    g_mutex_unlock(&hunt->lock);

    Mutator mutator = {worker->random, hunt->size_limit, hot, words, NULL};
    for (guint i = 0; !hunt_is_stopping(hunt); i++) {
        mutator.other = others->pdata[i % others->len];
        input_assign(worker->input, input);
        mutate(&mutator, worker->input);
        if (!use(worker, data))
            return;
    }
}

typedef struct {
    gint64 deadline;
    unsigned runs;
} Slice;

static bool try_mutant(Worker *worker, void *data)
{
    Slice *slice = data;

    trial_judge(worker, worker->input->data, worker->input->len, MAKER_MUTATION);
    return ++slice->runs < SLICE_RUNS && g_get_monotonic_time() < slice->deadline;
}

static void mutate_for_a_while(Worker *worker, const Entry *entry)
{
    Slice slice = {g_get_monotonic_time() + SLICE_TIME, 0};

    worker_mutate(worker, entry, try_mutant, &slice);
}

static bool has_same_path(Worker *worker, const RunOutcome *outcome, const void *entry)
{
    trace_read(&worker->trace, outcome->coverage);
    return outcome->end == RUN_EXITED && worker->trace.hash == ((const Entry *)entry)->hash;
}

/* Any input that reaches new code may have met a new checksum, but most have not. */
static bool is_due_for_probing(Hunt *hunt, const Entry *entry)
{
    HOLD(hunt);
    return entry->news == NEWS_EDGE && (++hunt->prepared < 16 || hunt->prepared % 8 == 0);
}

static void prepare(Worker *worker, Entry *entry)
{
    g_autoptr(GBytes) input = worker_take_input(worker, entry);
    size_t size = g_bytes_get_size(input);
    double seconds = size > TRIM_ABOVE_BYTES ? TRIM_SECONDS : 0;
    g_autoptr(GBytes) trimmed =
        trial_shrink(worker, input, MAX(size / TRIM_PARTS, 4), seconds, has_same_path, entry);

    if (is_due_for_probing(worker->hunt, entry))
        checksums_learn(worker, trimmed);

    GPtrArray *misses = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    operands_try(worker, trimmed, misses);

    HOLD(worker->hunt);
    g_bytes_unref(entry->bytes);
    entry->bytes = g_steal_pointer(&trimmed);
    if (entry->news == NEWS_EDGE && size <= MOST_MISSED_BYTES)
        entry->misses = misses;
    else
        g_ptr_array_unref(misses);
    entry->is_prepared = true;
}

static WeirError *fault_of_seeds(const Hunt *hunt)
{
    const SeedTally *seeds = &hunt->seeds;
    const char *program = hunt->options->target.argv[0];
    g_autoptr(GString) text = g_string_new(NULL);
    WeirError *error = NULL;

    if (!seeds->ran && seeds->timed_out) {
        words_append_duration(text, hunt->options->run_seconds * 1000);
        error_set(&error, WEIR_STEP_EXECUTE, program, 0,
                  "it hangs, or takes more than %s, on every seed; if it is just slow, raise "
                  "--timeout",
                  text->str);
    } else if (!seeds->ran && seeds->out_of_memory) {
        error_set(&error, WEIR_STEP_EXECUTE, program, 0,
                  "it runs out of memory on every seed; raise --memory");
    } else if (!seeds->ran) {
        error_set(&error, WEIR_STEP_EXECUTE, program, 0, "the engine fails on every seed");
    } else if (!seeds->read) {
        words_append_exit(text, seeds->exit);
        error_set(&error, WEIR_STEP_EXECUTE, program, 0, "it %s, and never read its input; %s",
                  text->str,
                  hunt->figures.from_stdin ? "if it takes a file, put @@ for the file's name"
                                           : "if it reads stdin, leave out @@");
    }
    return error;
}

static void end_seed(Hunt *hunt)
{
    HOLD(hunt);
    if (--hunt->seeds.left > 0)
        return;
    hunt->figures.seed_edges = hunt->queue.coverage.edges;
    if (!hunt->failure && !hunt_is_stopping(hunt) && (hunt->failure = fault_of_seeds(hunt)))
        g_atomic_int_set(&hunt->stop, true);
    g_cond_broadcast(&hunt->changed);
}

/* Some faults are known for what they are only once the queue has shown what is normal. */
static void try_again_later(Hunt *hunt, Given *given)
{
    Given again = {g_steal_pointer(&given->file), MAKER_OLD_FINDING_AGAIN};

    HOLD(hunt);
    g_queue_push_tail(&hunt->given, g_memdup2(&again, sizeof again));
}

/* The end of the hunt may have cut its run or its confirmation short. */
static void end_old_finding(Hunt *hunt, const char *path)
{
    HOLD(hunt);
    bool is_checked = !hunt_is_stopping(hunt);

    for (guint i = 0; i < hunt->findings->len; i++)
        is_checked |= g_str_equal(((const WeirFinding *)hunt->findings->pdata[i])->input, path);
    hunt->unchecked -= is_checked;
}

static void try_given(Worker *worker, Given *given)
{
    size_t size;
    const void *bytes = g_bytes_get_data(given->file->bytes, &size);

    worker->parent = NULL;
    worker->run_seconds = worker->hunt->options->run_seconds;

    RunEnd end = trial_judge(worker, bytes, size, given->maker).end;
    if (given->maker == MAKER_OLD_FINDING)
        end_old_finding(worker->hunt, given->file->path);
    if (given->maker == MAKER_SEED) {
        end_seed(worker->hunt);
    } else if (given->maker == MAKER_OLD_FINDING && end != RUN_FAULTED) {
        try_again_later(worker->hunt, given);
    } else if (given->maker == MAKER_OLD_FINDING_AGAIN && end != RUN_FAULTED) {
        g_autofree char *shown = weir_printable(given->file->path);
        hunt_note(worker->hunt, "%s %s.", shown,
                  end == RUN_EXITED ? "no longer shows a fault"
                                    : "showed a fault before, and now did not run to its end");
    }
    g_clear_pointer(&given->file, input_file_free);
    g_free(given);
}

/* Nothing else starts until every seed has run. */
static Given *next_given(Hunt *hunt)
{
    HOLD(hunt);
    for (;;) {
        const Given *next = g_queue_peek_head(&hunt->given);
        if (hunt_is_stopping(hunt))
            return NULL;
        if (!hunt->seeds.left || (next && next->maker == MAKER_SEED))
            return g_queue_pop_head(&hunt->given);
        g_cond_wait(&hunt->changed, &hunt->lock);
    }
}

/* How far the task is ahead of its share, which follows its yield within bounds. */
static double lead_of(const Account *accounts, Task task)
{
    const Account *own = &accounts[task], *mutation = &accounts[TASK_MUTATE];
    double advantage = (own->gains + 0.5) / (own->seconds + 1) /
                       ((mutation->gains + 0.5) / (mutation->seconds + 1));

    return own->seconds / CLAMP(advantage, 1 / MOST_ADVANTAGE, MOST_ADVANTAGE);
}

static Entry *choose(Hunt *hunt, const Account *accounts, Task *task)
{
    double mutated = accounts[TASK_MUTATE].seconds;
    Entry *entry = NULL;

    HOLD(hunt);
    if (lead_of(accounts, *task = TASK_PREPARE) <= mutated + TRIM_SECONDS)
        entry = queue_next_to_prepare(&hunt->queue);
    if (!entry && !hunt->cannot_solve && lead_of(accounts, *task = TASK_SOLVE) <= mutated)
        entry = queue_next_to_solve(&hunt->queue);
    if (entry) {
        entry->is_busy = true;
        return entry;
    }
    *task = TASK_MUTATE;
    return queue_next_to_mutate(&hunt->queue);
}

static void work(Worker *worker, Account *accounts)
{
    Hunt *hunt = worker->hunt;
    gint64 start = g_get_monotonic_time();
    Task task;
    Entry *entry = worker->parent = choose(hunt, accounts, &task);

    worker->gains = 0;
    worker->run_seconds =
        MIN(MAX(entry->seconds * RUN_SLOWDOWN, LEAST_RUN_SECONDS), hunt->options->run_seconds);
    if (task == TASK_PREPARE)
        prepare(worker, entry);
    else if (task == TASK_SOLVE)
        steering_pass(worker, entry);
    else
        mutate_for_a_while(worker, entry);

    double seconds = seconds_since(start);
    double fading = MEMORY_SECONDS / (MEMORY_SECONDS + seconds);
    accounts[task].seconds += seconds;
    accounts[task].gains += worker->gains;
    for (Task each = 0; each < TASK_COUNT; each++)
        accounts[each] = (Account){accounts[each].seconds * fading, accounts[each].gains * fading};

    HOLD(hunt);
    if (task == TASK_MUTATE)
        entry->spent += seconds;
    else
        entry->is_busy = false;
}

/* Many questions need no solver, so its absence might otherwise show only late. */
static void try_solver(Worker *worker)
{
    uint8_t byte;

    solver_ask(worker->solver, "(assert (= x0 #x00))", 1, &byte, 0, &worker->hunt->stop);
    if (solver_failure(worker->solver))
        hunt_note(worker->hunt, "%s", solver_failure(worker->solver));
}

void *worker_main(void *data)
{
    Worker *worker = data;
    Hunt *hunt = worker->hunt;
    Account accounts[TASK_COUNT] = {0};
    bool owes_check = worker->is_first && !hunt->options->no_solving;

    while (!hunt_is_stopping(hunt)) {
        Given *given = next_given(hunt);
        if (given) {
            try_given(worker, given);
        } else if (owes_check) {
            try_solver(worker);
            owes_check = false;
        } else if (!hunt_is_stopping(hunt)) {
            work(worker, accounts);
        }
    }

    HOLD(hunt);
    hunt->working--;
    g_cond_broadcast(&hunt->changed);
    return NULL;
}
