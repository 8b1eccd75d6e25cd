#include "instrument/runner.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "instrument/server.h"

enum {
    SUSPICIONS = 64,
    LONGEST_ALARM_REST = 64,
    LONGEST_DOUBT_REST = 8192,
    /* A run with origins is slower, and has more to translate. */
    EXPLAINING_FACTOR = 10,
};

/* A place that has proved harmless is looked at ever less often. */
typedef struct {
    guint skips_left;
    guint rest;
} Suspicion;

struct Runner {
    Target *target;
    Scratch scratch;
    Server *servers[RUN_MODE_COUNT];
    int cancelled;
    Watch watch;
    Suspicion alarms[SUSPICIONS];
    Suspicion doubts[SUSPICIONS];

    RunOutcome outcome;
    Fault fault;
    Formulas *formulas;
    GPtrArray *leads;
    Compared compared[COMPARED_LIMIT];
    ComparedNumbers numbers[NUMBERS_LIMIT];
    uint8_t last_coverage[COVERAGE_SIZE]; /* of a server that has gone */
};

Runner *runner_new(Target *target, WeirError **error)
{
    g_autoptr(Runner) runner = g_new0(Runner, 1);

    runner->target = target;
    runner->leads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    return scratch_make(&runner->scratch, target, error) ? g_steal_pointer(&runner) : NULL;
}

void runner_free(Runner *runner)
{
    if (!runner)
        return;
    for (int mode = 0; mode < RUN_MODE_COUNT; mode++)
        server_free(runner->servers[mode]);
    scratch_clear(&runner->scratch);
    g_clear_pointer(&runner->formulas, formulas_free);
    g_ptr_array_unref(runner->leads);
    g_free(runner);
}

void runner_cancel(Runner *runner)
{
    g_atomic_int_set(&runner->cancelled, true);
}

void runner_watch(Runner *runner, Watch watch)
{
    runner->watch = watch;
}

static void take_compares(Runner *runner, const Exchange *exchange, const RunState *state)
{
    RunOutcome *outcome = &runner->outcome;

    outcome->compared_count = MIN(state->compared_count, COMPARED_LIMIT);
    outcome->number_count = MIN(state->number_count, NUMBERS_LIMIT);
    memcpy(runner->compared, exchange->compared, outcome->compared_count * sizeof(Compared));
    memcpy(runner->numbers, exchange->numbers, outcome->number_count * sizeof(ComparedNumbers));
    for (size_t i = 0; i < 2 * outcome->compared_count; i++) {
        ComparedSide *side = &runner->compared[i / 2].sides[i % 2];
        side->size = MIN(side->size, COMPARED_BYTES);
    }
    for (size_t i = 0; i < outcome->number_count; i++)
        runner->numbers[i].size = CLAMP(runner->numbers[i].size, 1, sizeof(uint64_t));
}

static void take_leads(Runner *runner, const Exchange *exchange, const void *input, size_t size)
{
    uint32_t count = __atomic_load_n(&exchange->run.lead_count, __ATOMIC_RELAXED);

    for (uint32_t i = 0; i < MIN(count, LEAD_LIMIT); i++) {
        Lead lead = *(const volatile Lead *)&exchange->leads[i];
        if (lead.size > sizeof lead.text || lead.offset > size || lead.size > size - lead.offset)
            continue;

        char *variant = g_memdup2(input, size);
        memcpy(variant + lead.offset, lead.text, lead.size);
        g_ptr_array_add(runner->leads, g_bytes_new_take(variant, size));
    }
}

static bool take_fault(Runner *runner, const Server *server)
{
    if (!__atomic_load_n(&server->exchange->fault.rule, __ATOMIC_ACQUIRE))
        return false;

    FaultAccount account = *(const volatile FaultAccount *)&server->exchange->fault;
    if (!fault_read(&runner->fault, &account, server->modules))
        return false;
    runner->outcome.end = RUN_FAULTED;
    runner->outcome.fault = &runner->fault;
    return true;
}

static void take_exit(Runner *runner, const RunState *state)
{
    RunOutcome *outcome = &runner->outcome;
    int status = state->status;

    outcome->exit = WIFSIGNALED(status) ? (WeirExit){WEIR_EXIT_SIGNAL, WTERMSIG(status)}
                                        : (WeirExit){WEIR_EXIT_CODE, WEXITSTATUS(status)};
    if (state->out_of_memory) {
        outcome->end = RUN_OUT_OF_MEMORY;
    } else if (state->engine_failed) {
        outcome->end = RUN_LOST;
    } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGILL && !runner->target->unchecked &&
               !outcome->fault) {
        outcome->end = RUN_LOST;
        target_note(runner->target, "Some runs ended at an instruction that Valgrind cannot run, "
                                    "such as one of AVX-512. Build without -march=native.");
    }
}

/* NULL if it cannot be started, or was cancelled. */
static Server *server_with_input(Runner *runner, RunMode mode, const void *input, size_t size,
                                 WeirError **error)
{
    Server **server = &runner->servers[mode];

    if (g_atomic_int_get(&runner->cancelled) ||
        !scratch_prepare(&runner->scratch, input, size, error))
        return NULL;
    if (!*server)
        *server = server_start(runner->target, &runner->scratch, mode, &runner->cancelled, error);
    return *server;
}

static bool has_gone(RunEnd end)
{
    return end == RUN_LOST || end == RUN_OUT_OF_MEMORY;
}

static bool is_due(Suspicion *suspicions, uint64_t bits, guint longest_rest)
{
    bool due = false;

    for (; bits; bits &= bits - 1) {
        Suspicion *suspicion = &suspicions[__builtin_ctzll(bits)];

        if (suspicion->skips_left) {
            suspicion->skips_left--;
            continue;
        }
        suspicion->skips_left = suspicion->rest;
        suspicion->rest = MIN(4 * suspicion->rest + 1, longest_rest);
        due = true;
    }
    return due;
}

/* Runs the input again with origins, for a fault or a lead that only they can show. */
static void look_closer(Runner *runner, const RunState *state, const void *input, size_t size,
                        double seconds)
{
    bool is_alarmed = is_due(runner->alarms, state->alarms, LONGEST_ALARM_REST);
    if (!is_due(runner->doubts, state->doubts, LONGEST_DOUBT_REST) && !is_alarmed)
        return;

    Server *server = server_with_input(runner, RUN_EXPLAIN, input, size, NULL);
    if (!server)
        return;

    RunEnd end = server_run(server, EXPLAINING_FACTOR * seconds);
    if (take_fault(runner, server))
        memset(runner->alarms, 0, sizeof runner->alarms);
    take_leads(runner, server->exchange, input, size);
    if (has_gone(end))
        g_clear_pointer(&runner->servers[RUN_EXPLAIN], server_free);
}

static void take_formulas(Runner *runner, const Server *server)
{
    Walk walk = journal_walk(server->journal);

    g_clear_pointer(&runner->formulas, formulas_free);
    runner->outcome.formulas = runner->formulas = formulas_read(&walk);
}

static void begin_outcome(Runner *runner)
{
    g_ptr_array_set_size(runner->leads, 0);
    runner->outcome = (RunOutcome){
        .end = RUN_LOST,
        .coverage = runner->last_coverage,
        .compared = runner->compared,
        .numbers = runner->numbers,
        .leads = runner->leads,
    };
}

const RunOutcome *runner_run(Runner *runner, RunMode mode, const void *input, size_t size,
                             double seconds, WeirError **error)
{
    RunOutcome *outcome = &runner->outcome;
    Server *server = server_with_input(runner, mode, input, size, error);
    if (!server) {
        begin_outcome(runner);
        memset(outcome->coverage, 0, COVERAGE_SIZE);
        return g_atomic_int_get(&runner->cancelled) ? outcome : NULL;
    }

    /* The input may be one of the last outcome's leads. */
    G_GNUC_UNUSED g_autoptr(GPtrArray) last_leads = runner->leads->len ? runner->leads : NULL;
    if (last_leads)
        runner->leads = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    begin_outcome(runner);

    server->exchange->watch = runner->watch;

    gint64 started = g_get_monotonic_time();
    RunEnd end = outcome->end = server_run(server, seconds);
    outcome->seconds = (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC;

    RunState state = *(const volatile RunState *)&server->exchange->run;
    outcome->touched_input = state.touched_input;
    outcome->wanted_more = state.wanted_more;
    outcome->was_watched = state.was_watched;
    outcome->watched_way = state.watched_way;
    outcome->coverage = server->exchange->coverage;
    take_compares(runner, server->exchange, &state);
    take_leads(runner, server->exchange, input, size);
    if (mode == RUN_FORMULAS)
        take_formulas(runner, server);
    take_fault(runner, server);
    if (end == RUN_EXITED)
        take_exit(runner, &state);
    if (has_gone(end)) {
        outcome->coverage = memcpy(runner->last_coverage, outcome->coverage, COVERAGE_SIZE);
        g_clear_pointer(&runner->servers[mode], server_free);
    }
    if (mode != RUN_EXPLAIN && (!outcome->fault || state.alarms))
        look_closer(runner, &state, input, size, seconds);
    return outcome;
}
