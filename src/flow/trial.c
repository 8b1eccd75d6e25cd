/* Running one input, and keeping it if it does something new. */
#include "flow/worker.h"
#include "report/error.h"

enum { MOST_LOST_RUNS = 20, MOST_HANGS = 50 };

static const char *const maker_names[] = {
    [MAKER_SEED] = "seed",        [MAKER_OLD_FINDING] = "finding",
    [MAKER_OLD_QUEUE] = "resume", [MAKER_OLD_FINDING_AGAIN] = "finding",
    [MAKER_IMPORT] = "sync",      [MAKER_COMPARE] = "compare",
    [MAKER_SOLVER] = "solve",     [MAKER_MUTATION] = "mutate",
    [MAKER_LEAD] = "lead",
};

static void give_up_mode(Worker *worker, RunMode mode, const WeirError *error)
{
    static const char *const extras[] = {[RUN_COMPARES] = "compared numbers",
                                         [RUN_EXPLAIN] = "origins",
                                         [RUN_FORMULAS] = "formulas"};

    hunt_note(worker->hunt, "The program could not be run with %s: %s", extras[mode],
              error->message);

    HOLD(worker->hunt);
    worker->hunt->cannot_solve |= mode == RUN_FORMULAS;
}

const RunOutcome *trial_run(Worker *worker, RunMode mode, const void *bytes, size_t size,
                            double seconds)
{
    Hunt *hunt = worker->hunt;
    g_autoptr(WeirError) error = NULL;
    const RunOutcome *outcome = runner_run(worker->runner, mode, bytes, size, seconds, &error);

    if (outcome && outcome->end != RUN_LOST)
        __atomic_fetch_add(&hunt->runs, 1, __ATOMIC_RELAXED);
    if (outcome && mode == RUN_FAST)
        worker->lost = outcome->end == RUN_LOST ? worker->lost + 1 : 0;
    if (worker->lost > MOST_LOST_RUNS && !error)
        error_set(&error, WEIR_STEP_SUPERVISE, NULL, 0, "the engine fails on every run");
    if (!error || hunt_is_stopping(hunt))
        return outcome;
    if (mode == RUN_FAST)
        hunt_fail(hunt, g_steal_pointer(&error));
    else
        give_up_mode(worker, mode, error);
    return NULL;
}

static void tally_seed(Hunt *hunt, const RunOutcome *outcome)
{
    HOLD(hunt);
    hunt->seeds.ran += outcome->end == RUN_EXITED || outcome->end == RUN_FAULTED;
    hunt->seeds.read += outcome->touched_input;
    hunt->seeds.timed_out += outcome->end == RUN_TIMED_OUT;
    hunt->seeds.out_of_memory += outcome->end == RUN_OUT_OF_MEMORY;
    hunt->seeds.exit = outcome->exit;
}

/* The lock is held. */
static void store(Hunt *hunt, Shelf shelf, GBytes *input, Maker maker)
{
    if (!hunt->failure &&
        !hunt_folder_keep(hunt->folder, shelf, input, maker_names[maker], &hunt->failure))
        g_atomic_int_set(&hunt->stop, true);
}

/* A seed is kept even if it shows nothing new. */
static News keep(Worker *worker, const void *bytes, size_t size, Maker maker, double seconds)
{
    Hunt *hunt = worker->hunt;
    if (maker != MAKER_SEED && !coverage_news(&hunt->queue.coverage, &worker->trace))
        return NEWS_NONE;

    HOLD(hunt);
    News news = coverage_add(&hunt->queue.coverage, &worker->trace);
    if (!news && maker != MAKER_SEED)
        return NEWS_NONE;

    g_autoptr(GBytes) input = g_bytes_new(bytes, size);
    queue_add(&hunt->queue, input, &worker->trace, news ?: NEWS_COUNT, seconds);
    store(hunt, SHELF_QUEUE, input, maker);
    hunt->figures.solved += maker == MAKER_SOLVER;
    worker->gains += news == NEWS_EDGE;
    if (worker->parent)
        worker->parent->children += news == NEWS_EDGE;
    return news;
}

/* Whether it is worth the whole time limit. Most that run out of time repeat an earlier one. */
static bool is_new_hang(Worker *worker, const RunOutcome *outcome)
{
    trace_read(&worker->trace, outcome->coverage);

    HOLD(worker->hunt);
    return coverage_add(&worker->hunt->of_hangs, &worker->trace) == NEWS_EDGE;
}

static void keep_hang(Hunt *hunt, const void *bytes, size_t size, Maker maker)
{
    g_autoptr(GBytes) input = g_bytes_new(bytes, size);

    HOLD(hunt);
    hunt->figures.timeouts++;
    if (hunt_folder_files(hunt->folder, SHELF_HANGS)->len < MOST_HANGS)
        store(hunt, SHELF_HANGS, input, maker);
}

/* A short limit first, so that endless loops do not use up the hunt. A second run also finds its
 * code translated. */
static const RunOutcome *run_in_time(Worker *worker, const void *bytes, size_t size, Maker maker)
{
    double whole = worker->hunt->options->run_seconds;
    bool is_given = maker <= MAKER_IMPORT;
    const RunOutcome *outcome =
        trial_run(worker, RUN_FAST, bytes, size, is_given ? whole : worker->run_seconds);

    if (!outcome || outcome->end != RUN_TIMED_OUT || hunt_is_stopping(worker->hunt) ||
        !(is_new_hang(worker, outcome) || is_given))
        return outcome;
    outcome = trial_run(worker, RUN_FAST, bytes, size, whole);
    if (outcome && outcome->end == RUN_TIMED_OUT)
        keep_hang(worker->hunt, bytes, size, maker);
    return outcome;
}

static GPtrArray *copy_leads(const RunOutcome *outcome)
{
    if (!outcome->leads || !outcome->leads->len)
        return NULL;

    GPtrArray *leads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < outcome->leads->len; i++)
        g_ptr_array_add(leads, g_bytes_ref(outcome->leads->pdata[i]));
    return leads;
}

Verdict trial_judge_as_is(Worker *worker, const void *bytes, size_t size, Maker maker)
{
    const RunOutcome *outcome = run_in_time(worker, bytes, size, maker);
    if (!outcome)
        return (Verdict){RUN_LOST, NEWS_NONE};

    Verdict verdict = {outcome->end, NEWS_NONE};
    g_autoptr(GPtrArray) leads = maker == MAKER_LEAD ? NULL : copy_leads(outcome);
    if (maker == MAKER_SEED)
        tally_seed(worker->hunt, outcome);
    if (verdict.end == RUN_EXITED || (verdict.end == RUN_FAULTED && maker == MAKER_SEED)) {
        trace_read(&worker->trace, outcome->coverage);
        verdict.news = keep(worker, bytes, size, maker, outcome->seconds);
    }
    if (verdict.end == RUN_FAULTED) {
        g_autoptr(GBytes) input = g_bytes_new(bytes, size);
        triage_fault(worker, input, outcome->fault);
    }
    for (guint i = 0; leads && i < leads->len; i++)
        trial_judge(worker, g_bytes_get_data(leads->pdata[i], NULL),
                    g_bytes_get_size(leads->pdata[i]), MAKER_LEAD);
    return verdict;
}

Verdict trial_judge(Worker *worker, const void *bytes, size_t size, Maker maker)
{
    Verdict verdict = trial_judge_as_is(worker, bytes, size, maker);

    if (verdict.end == RUN_EXITED && worker->parent && checksums_are_known(worker->hunt) &&
        worker->trace.hash != worker->parent->hash)
        checksums_mend(worker, bytes, size, maker);
    return verdict;
}

bool trial_has_news(Worker *worker, const RunOutcome *outcome)
{
    if (outcome->end != RUN_EXITED || outcome->leads->len)
        return true;
    trace_read(&worker->spare_trace, outcome->coverage);
    return coverage_news(&worker->hunt->queue.coverage, &worker->spare_trace);
}

GBytes *trial_shrink(Worker *worker, GBytes *input, size_t smallest_cut, double seconds,
                     bool (*is_alike)(Worker *, const RunOutcome *, const void *), const void *data)
{
    Allowance allowance = {g_get_monotonic_time(), seconds, 0};
    g_autoptr(GByteArray) trial = g_byte_array_new();
    GBytes *best = g_bytes_ref(input);

    /* From the end, where cutting moves nothing. Small cuts come in every size, as records do. */
    for (size_t cut = (g_bytes_get_size(best) + 1) / 2; cut >= smallest_cut;
         cut = cut > 8 ? cut / 2 : cut - 1) {
        for (size_t end = g_bytes_get_size(best); end >= cut;) {
            if (!allowance_take(&allowance))
                return best;
            input_assign(trial, best);
            input_splice(trial, end - cut, cut, NULL, 0);

            const RunOutcome *outcome =
                trial_run(worker, RUN_FAST, trial->data, trial->len, worker->run_seconds);
            if (!outcome || outcome->end == RUN_LOST)
                return best;
            if (is_alike(worker, outcome, data)) {
                g_bytes_unref(best);
                best = g_bytes_new(trial->data, trial->len);
            }
            end -= cut;
        }
    }
    return best;
}
