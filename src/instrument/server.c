#include "instrument/server.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "instrument/engine_folder.h"
#include "report/error.h"
#include "report/printable.h"
#include "sandbox/descriptor.h"
#include "sandbox/spawn.h"

enum {
    START_SECONDS = 60,
    /* The server may have to translate before it forks, or be slow to end a worker. */
    PATIENCE_SECONDS = 10,
    /* How often the supervisor's messages, and a cancellation, are looked for. */
    TICK_MICROSECONDS = 10 * 1000,
};

typedef enum { WAIT_DONE, WAIT_LATE, WAIT_GONE } Waited;

static void add_mode_options(const Server *server, GStrvBuilder *options)
{
    g_autofree char *source = g_strconcat("--weir-file=0:0:", server->scratch->input_path, NULL);

    if (server->mode != RUN_EXPLAIN)
        g_strv_builder_add(options, "--weir-origins=no");
    if (server->mode == RUN_COMPARES)
        g_strv_builder_add(options, "--weir-compares=yes");
    if (server->mode == RUN_EXPLAIN || server->mode == RUN_FORMULAS)
        g_strv_builder_add(options, source);
    if (server->mode == RUN_FORMULAS)
        g_strv_builder_add(options, "--weir-formulas=yes");
    if (server->mode == RUN_FORMULAS && server->target->formula_options)
        g_strv_builder_addv(options, (const char **)server->target->formula_options);
}

static void *begin(const WeirSpec *spec, WeirReport *report G_GNUC_UNUSED, EngineSpec *engine,
                   WeirError **error)
{
    Server *server = spec->description;
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autofree char *input = g_strconcat("--weir-input=", server->scratch->input_path, NULL);
    g_autofree char *supervisor = spawn_find_supervisor(spec);

    g_strv_builder_add(options, input);
    if (server->target->reads_stdin)
        g_strv_builder_add(options, "--weir-input-is-stdin=yes");
    if (!server->target->unchecked)
        g_strv_builder_add(options, "--weir-checks=yes");
    if (server->target->watches_turns)
        g_strv_builder_add(options, "--weir-turns=yes");
    add_mode_options(server, options);
    if (engine_log_is_wanted())
        g_strv_builder_add(options, "--weir-log=yes");
    engine->options = g_strv_builder_end(options);
    engine->journal = journal_descriptor(server->journal);
    engine->directory = engine_folder_find(supervisor, error);
    return engine->directory ? server : NULL;
}

static WeirProgress no_progress(const void *server G_GNUC_UNUSED)
{
    return (WeirProgress){0};
}

static void add_nothing(void *server G_GNUC_UNUSED, WeirReport *report G_GNUC_UNUSED)
{
}

static void keep(void *server G_GNUC_UNUSED)
{
}

static void take_event(const WeirEvent *event, void *target)
{
    /* The children that outlive a server are its own runs. */
    if (event->kind == WEIR_EVENT_INCOMPLETE &&
        !g_str_has_prefix(event->incomplete, "Children are not reported"))
        target_note(target, "%s", event->incomplete);
    if (event->kind != WEIR_EVENT_REFUSAL)
        return;

    const WeirRefusal *refusal = event->refusal;
    g_autofree char *what = weir_printable(refusal->target);
    target_note(target, "The program was refused: %s %s%s%s.", refusal->action, what,
                refusal->remedy ? "; allow with " : "", refusal->remedy ? refusal->remedy : "");
}

static GStrv command_for(const Server *server)
{
    GStrv argv = g_strdupv(server->target->argv);

    for (char **word = argv; *word; word++) {
        GString *text = g_string_new(*word);
        g_string_replace(text, "@@", server->scratch->input_path, 0);
        g_free(*word);
        *word = g_string_free(text, false);
    }
    return argv;
}

static WeirRun *start_run(Server *server, WeirError **error)
{
    static const Analysis analysis = {keep, begin, no_progress, add_nothing, keep};
    const Scratch *scratch = server->scratch;
    g_auto(GStrv) argv = command_for(server);
    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)argv);
    AUTO_CLOSE int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    AUTO_CLOSE int input =
        open(server->target->reads_stdin ? scratch->input_path : "/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0 || input < 0) {
        error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot open the program's streams");
        return NULL;
    }

    /* Binding lazily would do the same work again in every run. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_BIND_NOW", "1", false);
    environment = g_environ_setenv(environment, "PWD", scratch->working.path, true);
    weir_spec_set_environment(spec, (const char *const *)environment);
    weir_spec_set_directory(spec, scratch->working.path);
    weir_spec_set_streams(spec, input, nothing, engine_log_is_wanted() ? -1 : nothing);
    weir_spec_set_policy(spec, server->target->policy, WEIR_MODE_QUIET);
    weir_policy_allow_writing(spec->policy, scratch->working.path);
    weir_policy_allow_writing(spec->policy, scratch->temporary.path);
    weir_spec_set_report_children(spec, false);
    weir_spec_set_grace(spec, 0);
    weir_spec_set_supervisor(spec, server->target->supervisor);
    weir_spec_on_event(spec, take_event, server->target);
    spec->lent_temporary = scratch->temporary.path;
    spec->analysis = &analysis;
    spec->description = server;
    return weir_run_start(spec, error);
}

static void wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

/* The tables at 0 are empty, for when there is no more room. */
static void answer(Server *server, size_t number)
{
    ModuleSlot *slot = &server->exchange->modules[number];
    g_autofree char *path = g_strndup(slot->path, sizeof slot->path);
    size_t size;
    const void *tables = g_bytes_get_data(target_tables(server->target, path), &size);

    server->modules[number] = g_intern_string(path);
    if (size <= TABLES_SIZE - server->tables_used) {
        memcpy(server->exchange->tables + server->tables_used, tables, size);
        slot->tables = server->tables_used;
        server->tables_used += size;
    } else {
        target_note(server->target, "The program has too many variables for all to be checked.");
    }
    __atomic_store_n(&slot->state, SLOT_ANSWERED, __ATOMIC_RELEASE);
    wake(&slot->state);
}

static void answer_questions(Server *server)
{
    Exchange *exchange = server->exchange;
    uint32_t asked = __atomic_load_n(&exchange->questions, __ATOMIC_ACQUIRE);
    if (asked == server->questions)
        return;

    gint64 started = g_get_monotonic_time();
    server->questions = asked;
    for (size_t i = 0; i < MODULE_SLOTS; i++) {
        if (!server->modules[i] &&
            __atomic_load_n(&exchange->modules[i].state, __ATOMIC_ACQUIRE) == SLOT_ASKED)
            answer(server, i);
    }
    server->answering_time += g_get_monotonic_time() - started;
}

static Waited wait_until(Server *server, const uint32_t *word, uint32_t value, double seconds)
{
    uint32_t *bell = &server->exchange->bell;
    gint64 now = g_get_monotonic_time();
    gint64 deadline = now - server->answering_time + (gint64)(MIN(seconds, 1e9) * G_USEC_PER_SEC);

    for (;; now = g_get_monotonic_time()) {
        uint32_t rung = __atomic_load_n(bell, __ATOMIC_ACQUIRE);
        if (__atomic_load_n(word, __ATOMIC_ACQUIRE) == value)
            return WAIT_DONE;
        if (now >= server->next_tick) {
            server->next_tick = now + TICK_MICROSECONDS;
            if (weir_run_poll(server->run) || g_atomic_int_get(server->cancelled))
                return WAIT_GONE;
        }
        if (now - server->answering_time >= deadline)
            return WAIT_LATE;
        answer_questions(server);
        syscall(SYS_futex, bell, FUTEX_WAIT, rung,
                &(struct timespec){.tv_nsec = TICK_MICROSECONDS * 1000L}, NULL, 0);
    }
}

static double start_seconds(const Server *server)
{
    return server->target->start_seconds > 0 ? server->target->start_seconds : START_SECONDS;
}

static void explain_failure(Server *server, Waited waited, WeirError **error)
{
    const char *program = server->target->argv[0];
    if (waited == WAIT_LATE) {
        error_set(error, WEIR_STEP_SUPERVISE, program, 0,
                  "did not come to its input within %.0f seconds", start_seconds(server));
        return;
    }
    if (!weir_run_wait(server->run, error))
        return;

    const WeirReport *report = weir_run_report(server->run);
    const WeirOutcome *outcome = weir_report_outcome(report);
    const char *cause = weir_report_incomplete(report, 0);
    FaultAccount account = server->exchange->fault;
    Fault fault;
    if (fault_read(&fault, &account, server->modules))
        cause = fault.detail;
    else if (outcome->limit == WEIR_LIMIT_MEMORY)
        cause = "it passed the limit on memory";
    else if (!cause && outcome->exit.kind == WEIR_EXIT_SIGNAL)
        cause = g_strsignal(outcome->exit.value);
    error_set(error, WEIR_STEP_SUPERVISE, program, 0, "ended before it came to its input%s%s",
              cause ? ": " : "", cause ? cause : "");
}

static bool map_exchange(Server *server, WeirError **error)
{
    server->journal = journal_new_with_annex(sizeof(Exchange), error);
    if (!server->journal)
        return false;

    void *mapped = mmap(NULL, sizeof(Exchange), PROT_READ | PROT_WRITE, MAP_SHARED,
                        journal_descriptor(server->journal), (off_t)journal_size(server->journal));
    if (mapped == MAP_FAILED)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot map the engine's journal");
    server->exchange = mapped;
    return true;
}

Server *server_start(Target *target, const Scratch *scratch, RunMode mode, const int *cancelled,
                     WeirError **error)
{
    Server *server = g_new(Server, 1);

    *server = (Server){target, scratch, mode, cancelled, .tables_used = sizeof(ModuleTables)};
    if (map_exchange(server, error) && (server->run = start_run(server, error))) {
        Waited waited = wait_until(server, &server->exchange->serving, true, start_seconds(server));
        if (waited == WAIT_DONE)
            return server;
        if (!g_atomic_int_get(cancelled))
            explain_failure(server, waited, error);
    }
    server_free(server);
    return NULL;
}

void server_free(Server *server)
{
    if (!server)
        return;
    /* Refusals may still be on their way. */
    if (server->run)
        weir_run_poll(server->run);
    weir_run_free(server->run);
    if (server->exchange)
        munmap(server->exchange, sizeof(Exchange));
    journal_free(server->journal);
    g_free(server);
}

static void give_order(Server *server)
{
    Exchange *exchange = server->exchange;

    memset(exchange->coverage, 0, sizeof exchange->coverage);
    exchange->run = (RunState){0};
    exchange->fault.rule = FAULT_NONE;
    target_give_bindings(server->target, exchange->bindings, &server->bindings_version);
    __atomic_store_n(&exchange->order, ++server->order, __ATOMIC_RELEASE);
    wake(&exchange->order);
}

/* The time for which the server has not yet forked does not count. */
static Waited await_run(Server *server, double seconds)
{
    Exchange *exchange = server->exchange;
    gint64 patience = g_get_monotonic_time() + (gint64)PATIENCE_SECONDS * G_USEC_PER_SEC;
    Waited waited;
    bool was_taken;

    do {
        was_taken = __atomic_load_n(&exchange->taken, __ATOMIC_RELAXED) == server->order;
        waited = wait_until(server, &exchange->finished, server->order,
                            was_taken ? seconds : TICK_MICROSECONDS / 1e6);
    } while (waited == WAIT_LATE && !was_taken && g_get_monotonic_time() < patience);
    return waited;
}

RunEnd server_run(Server *server, double seconds)
{
    Exchange *exchange = server->exchange;
    bool abandoned = false;

    give_order(server);

    Waited waited = await_run(server, seconds);
    if (waited == WAIT_LATE) {
        abandoned =
            __sync_bool_compare_and_swap(&exchange->run.phase, RUN_IS_GOING, RUN_IS_ABANDONED);
        weir_run_signal(server->run, SIGCHLD);
        waited = wait_until(server, &exchange->finished, server->order, PATIENCE_SECONDS);
    }
    if (exchange->run.bound)
        target_take_bindings(server->target, exchange->bindings);
    if (waited == WAIT_DONE)
        return abandoned ? RUN_TIMED_OUT : RUN_EXITED;
    return weir_report_outcome(weir_run_report(server->run))->limit == WEIR_LIMIT_MEMORY
               ? RUN_OUT_OF_MEMORY
               : RUN_LOST;
}
