/* Asking an input's formulas for other inputs: which questions are worth the time, and what to do
 * with the answers. */
#include "flow/alternatives.h"
#include "flow/worker.h"
#include "report/report.h"

enum {
    PADDING_BYTES = 280, /* more than a length of one byte can measure */
    FIELD_BYTES = 8,
    GUARD_BYTES = 5,
    MOST_HOT_BYTES = 4096,
    EXACT_OCCURRENCES = 64,
    FREE_QUESTIONS = 48, /* for each direction of a branch that has been taken */
    MOST_STRAYS = 12,
    MOST_REPAIRS = 3, /* of one input, as checksums may nest */
    MUTANTS_A_PASS = 4,
    MOST_ENTRIES = 100000,
};

static const gint64 PASS_TIME = 1500 * G_TIME_SPAN_MILLISECOND;
static const double FORMULA_SLOWDOWN = 10;

/* What hunt->questions counts, each under a key of its own. */
typedef enum { COUNT_TAKEN, COUNT_WANTED, COUNT_SHAPE, COUNT_STEPS } Count;

/* An answer that left the parent's path early, and may only have a checksum wrong. */
typedef struct {
    GBytes *bytes;
    uint64_t wanted;
} Stray;

typedef struct {
    Worker *worker;
    Entry *entry;
    GBytes *input;
    size_t unpadded_size;
    bool asks_all;
    bool is_in_library; /* its second sweep, over the branches inside the C library */
    bool drops_guards;  /* its answers will have their checksums mended */
    GHashTable *taken;  /* the directions of this run */
    GHashTable *guards; /* those of them that test many bytes at once */
    GHashTable *novel;  /* the events whose question had never been asked */
    GArray *hot;
    GArray *strays;
} Pass;

typedef struct {
    const Pass *pass;
    uint64_t spared; /* the direction that the input was made for */
    bool has_asked;
    GBytes *repaired;
} Repair;

static uint64_t key_of(Count count, uint64_t value)
{
    return value * 4 + count;
}

static bool is_in(GHashTable *set, uint64_t key)
{
    return g_hash_table_contains(set, GSIZE_TO_POINTER(key));
}

static bool is_goal(const Question *question)
{
    return question->aim >= AIM_BOUNDS;
}

static bool is_guard(const Question *question)
{
    return question->aim == AIM_BRANCH && question->byte_count >= GUARD_BYTES &&
           !question->site->caller.module;
}

static bool binds(const Question *question, void *data)
{
    return !((const Pass *)data)->drops_guards || !is_guard(question);
}

static void take_note(Pass *pass, const Question *question)
{
    g_hash_table_add(pass->taken, GSIZE_TO_POINTER(question->taken));
    if (is_guard(question))
        g_hash_table_add(pass->guards, GSIZE_TO_POINTER(question->taken));
    if (question->byte_count > FIELD_BYTES || pass->hot->len >= MOST_HOT_BYTES)
        return;
    for (int weight = is_goal(question) ? 3 : question->occurrence<8; weight> 0; weight--)
        g_array_append_vals(pass->hot, question->bytes, question->byte_count);
}

/* What no input has done yet is asked for again on other paths, ever more rarely. The rest is asked
 * for once in each shape and round of its loop. */
static bool wants(const Question *question, void *data)
{
    Pass *pass = data;
    GHashTable *counts = pass->worker->hunt->questions;
    uint32_t round = question->occurrence < EXACT_OCCURRENCES
                         ? question->occurrence
                         : EXACT_OCCURRENCES + g_bit_storage(question->occurrence);

    if (pass->is_in_library != (question->site->caller.module && !is_goal(question)))
        return false;
    take_note(pass, question);
    if (!binds(question, pass) && question->byte_count > FIELD_BYTES)
        return false;

    HOLD(pass->worker->hunt);
    tally_raise(counts, key_of(COUNT_TAKEN, question->taken));

    bool is_open = is_goal(question) || !is_in(counts, key_of(COUNT_TAKEN, question->wanted));
    uint64_t shape = (question->wanted * 31 + question->shape) * 131 + round;
    guint repeats = tally_raise(counts, key_of(COUNT_SHAPE, shape));
    if (repeats == 0)
        g_hash_table_add(pass->novel, GSIZE_TO_POINTER(question->event));
    if (pass->asks_all && question->occurrence < (is_open ? 8 : 2))
        return true;
    if (repeats > 0 && !(is_open && is_due(repeats)))
        return false;

    guint asked = tally_raise(counts, key_of(COUNT_WANTED, question->wanted));
    return asked < FREE_QUESTIONS || asked % (asked / FREE_QUESTIONS) == 0;
}

/* Coverage cannot tell the fifth letter of a keyword from the sixth, so an answer that only went
 * further is kept for one pass. The more of them a branch has given, the longer each waits. */
static void keep_step(Pass *pass, const Alternative *alternative)
{
    Hunt *hunt = pass->worker->hunt;
    g_autoptr(GBytes) bytes = g_bytes_new(alternative->bytes, alternative->size);

    HOLD(hunt);
    if (hunt->queue.entries->len >= MOST_ENTRIES)
        return;

    guint steps = tally_raise(hunt->questions, key_of(COUNT_STEPS, alternative->question->wanted));
    Entry *step =
        queue_add(&hunt->queue, bytes, &pass->worker->trace, NEWS_NONE, pass->entry->seconds);
    step->delay = g_bit_storage(steps / 16);
}

/* A goal's answer is worth more than a branch's. */
static void add_stray(Pass *pass, const Alternative *alternative)
{
    const Question *question = alternative->question;
    guint room = is_goal(question) ? MOST_STRAYS : MOST_STRAYS / 2;

    if (pass->strays->len < room) {
        Stray stray = {g_bytes_new(alternative->bytes, alternative->size), question->wanted};
        g_array_append_val(pass->strays, stray);
    }
}

static void try_answer(const Alternative *alternative, void *data)
{
    Pass *pass = data;
    Worker *worker = pass->worker;
    const Question *question = alternative->question;
    size_t padding = g_bytes_get_size(pass->input) - pass->unpadded_size;

    if (padding && alternative->size > padding &&
        question->bytes[question->byte_count - 1] < pass->unpadded_size)
        trial_judge(worker, alternative->bytes, alternative->size - padding, MAKER_SOLVER);

    Verdict verdict = trial_judge(worker, alternative->bytes, alternative->size, MAKER_SOLVER);
    if (verdict.end != RUN_EXITED)
        return;
    if (is_goal(question) || !is_in(pass->guards, question->taken))
        add_stray(pass, alternative);
    if (!verdict.news && !padding && !is_goal(question) && worker->trace.hits > pass->entry->hits &&
        is_in(pass->novel, question->event))
        keep_step(pass, alternative);
}

static void admit_gaps(Hunt *hunt, const Formulas *formulas)
{
    if (formulas->capped)
        hunt_note(hunt, "Some runs reached the cap on the memory of formulas, and their later "
                        "values were taken as fixed.");

    HOLD(hunt);
    for (guint i = 0; i < formulas->concrete->len; i++) {
        const Concrete *concrete = &g_array_index(formulas->concrete, Concrete, i);
        void *name = (void *)report_intern(hunt->names, concrete->operation);
        gsize count = GPOINTER_TO_SIZE(g_hash_table_lookup(hunt->concrete, name));
        g_hash_table_insert(hunt->concrete, name, GSIZE_TO_POINTER(count + concrete->count));
    }
}

/* NULL if there are none. They last until the worker's next such run. */
static const Formulas *formulas_of(Worker *worker, GBytes *input)
{
    Hunt *hunt = worker->hunt;
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(input, &size);
    double seconds = MIN(worker->run_seconds * FORMULA_SLOWDOWN, hunt->options->run_seconds);
    const RunOutcome *outcome = size ? trial_run(worker, RUN_FORMULAS, bytes, size, seconds) : NULL;
    if (!outcome || !outcome->formulas)
        return NULL;
    admit_gaps(hunt, outcome->formulas);
    return outcome->formulas;
}

static void ask(Worker *worker, const Formulas *formulas, GBytes *input, gint64 time, Search search)
{
    Hunt *hunt = worker->hunt;

    if (!formulas)
        return;
    search.deadline = g_get_monotonic_time() + time;
    search.stop = &hunt->stop;
    alternatives_find(formulas, g_bytes_get_data(input, NULL), g_bytes_get_size(input),
                      worker->solver, &search);
    if (solver_failure(worker->solver) && !hunt_is_stopping(hunt))
        hunt_note(hunt, "%s", solver_failure(worker->solver));
}

/* The first guard that the parent passed, and this input does not. */
static bool wants_guard(const Question *question, void *data)
{
    Repair *repair = data;

    if (repair->has_asked || !is_in(repair->pass->guards, question->wanted) ||
        is_in(repair->pass->taken, question->taken) || question->taken == repair->spared)
        return false;
    return repair->has_asked = true;
}

static void take_repair(const Alternative *alternative, void *data)
{
    Repair *repair = data;

    if (!repair->repaired)
        repair->repaired = g_bytes_new(alternative->bytes, alternative->size);
}

static void repair_and_try(const Pass *pass, GBytes *broken, uint64_t spared)
{
    g_autoptr(GBytes) input = g_bytes_ref(broken);

    for (int i = 0; i < MOST_REPAIRS && !hunt_is_stopping(pass->worker->hunt); i++) {
        Repair repair = {pass, spared, false, NULL};
        ask(pass->worker, formulas_of(pass->worker, input), input, PASS_TIME,
            (Search){.wants = wants_guard, .found = take_repair, .data = &repair});
        if (!repair.repaired)
            return;
        g_bytes_unref(input);
        input = repair.repaired;
        if (trial_judge(pass->worker, g_bytes_get_data(input, NULL), g_bytes_get_size(input),
                        MAKER_SOLVER)
                .end != RUN_EXITED)
            return;
    }
}

static bool add_mutant(Worker *worker, void *data)
{
    Pass *pass = data;
    Stray stray = {g_bytes_new(worker->input->data, worker->input->len), 0};

    g_array_append_val(pass->strays, stray);
    return pass->strays->len < MUTANTS_A_PASS;
}

static bool stop_at_once(Worker *worker G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    return false;
}

/* The first pass is over the input itself. The second gives lengths room to grow into. Later ones
 * start from a mutant, unless that would only fail a guard. */
static GBytes *input_for(Pass *pass)
{
    Worker *worker = pass->worker;
    const Entry *entry = pass->entry;
    g_autoptr(GBytes) own = worker_take_input(worker, entry);

    input_assign(worker->input, own);
    if (entry->passes > 2 && !entry->is_guarded)
        worker_mutate(worker, entry, stop_at_once, NULL);
    pass->unpadded_size = worker->input->len;
    if (entry->passes == 1 && pass->unpadded_size + PADDING_BYTES <= worker->hunt->size_limit) {
        g_byte_array_set_size(worker->input, pass->unpadded_size + PADDING_BYTES);
        /* Varied, so that a compared value tells where it came from. */
        for (size_t i = pass->unpadded_size; i < worker->input->len; i++)
            worker->input->data[i] = g_rand_int_range(worker->random, 'A', 'Z' + 1);
    }
    return g_bytes_new(worker->input->data, worker->input->len);
}

static void clear_stray(void *stray)
{
    g_bytes_unref(((Stray *)stray)->bytes);
}

void steering_pass(Worker *worker, Entry *entry)
{
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) guards = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) novel = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) hot = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) strays = g_array_new(false, false, sizeof(Stray));
    Pass pass = {
        .worker = worker,
        .entry = entry,
        .asks_all = entry->passes == 1 || entry->passes == 2,
        .drops_guards = checksums_are_known(worker->hunt) && entry->passes % 3 != 2,
        .taken = taken,
        .guards = guards,
        .novel = novel,
        .hot = hot,
        .strays = strays,
    };
    g_autoptr(GBytes) input = pass.input = input_for(&pass);

    g_array_set_clear_func(strays, clear_stray);

    /* The library's branches come early and in crowds, and would leave the program's no time. */
    const Formulas *formulas = formulas_of(worker, input);
    Search search = {
        .goals = true, .wants = wants, .binds = binds, .found = try_answer, .data = &pass};
    ask(worker, formulas, input, PASS_TIME, search);
    pass.is_in_library = true;
    ask(worker, formulas, input, PASS_TIME / 4, search);

    bool is_guarded = g_hash_table_size(guards) > 0;
    bool repairs = is_guarded && !pass.drops_guards;
    if (repairs && entry->passes > 1)
        worker_mutate(worker, entry, add_mutant, &pass);

    g_autoptr(GPtrArray) misses = g_steal_pointer(&entry->misses);
    for (guint i = 0; misses && i < misses->len; i++)
        g_array_prepend_vals(strays, &(Stray){g_bytes_ref(misses->pdata[misses->len - 1 - i]), 0},
                             1);

    gint64 deadline = g_get_monotonic_time() + PASS_TIME;
    for (guint i = 0; repairs && i < strays->len && g_get_monotonic_time() < deadline; i++) {
        const Stray *stray = &g_array_index(strays, Stray, i);
        repair_and_try(&pass, stray->bytes, stray->wanted);
    }

    HOLD(worker->hunt);
    if (entry->passes++ == 0) {
        entry->hot = g_steal_pointer(&hot);
        entry->is_guarded = is_guarded;
    }
}
