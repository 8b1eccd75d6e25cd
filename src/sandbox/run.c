/* The library's side of a run: it turns the supervisor's messages into a report and events. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "config.h"
#include "report/error.h"
#include "report/printable.h"
#include "report/report.h"
#include "sandbox/descriptor.h"
#include "sandbox/spawn.h"
#include "sandbox/wire.h"

enum { RECEIVE_BYTES = 128 * 1024 };

struct WeirRun {
    Spawned supervisor;
    GByteArray *received; /* starts at a message */
    WeirReport *report;
    struct timespec started;
    WeirEventHandler *handler;
    void *handler_data;
    WeirQuestion *question; /* the latest */
    WeirError *failure;
    const Analysis *analysis; /* or NULL */
    void *analysis_state;
    bool executing;
    bool over;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirRun, weir_run_free)

const char *weir_version(void)
{
    return WEIR_VERSION;
}

static const char *next_string(const char **cursor)
{
    const char *string = *cursor;

    *cursor += strlen(string) + 1;
    return string;
}

static const char *next_optional_string(const char **cursor)
{
    const char *string = next_string(cursor);

    return *string ? string : NULL;
}

static void announce(const WeirRun *run, WeirEvent event, uint32_t process)
{
    if (!run->handler)
        return;
    event.process = weir_report_find_process(run->report, process);
    run->handler(&event, run->handler_data);
}

static void take_process(WeirRun *run, WeirEventKind kind, const WireProcess *body)
{
    const char *strings = (const char *)(body + 1);
    g_autofree const char **argv = g_new0(const char *, body->argument_count + 1);
    WeirProcess process = body->figures;

    process.path = next_string(&strings);
    process.script = next_optional_string(&strings);
    for (size_t i = 0; i < body->argument_count; i++)
        argv[i] = next_string(&strings);
    process.argv = argv;
    report_put_process(run->report, &process);
    announce(run, (WeirEvent){.kind = kind}, process.id);
}

static void take_access(WeirRun *run, const WireHeader *header)
{
    const WireAccess *body = (const WireAccess *)(header + 1);
    const char *strings = (const char *)(body + 1);
    WeirAccess access = {
        .count = header->count,
        .process = body->process,
        .kind = body->kind,
        .type = body->type,
        .exists = body->exists,
        .allowed = body->allowed,
    };
    access.path = report_shorten(run->report, next_string(&strings));
    access.other_path = report_shorten(run->report, next_optional_string(&strings));
    access.operation = next_string(&strings);

    const WeirAccess *added = report_add_access(run->report, &access);
    if (added && added->kind == WEIR_ACCESS_WRITE)
        report_note_stamp(run->report, added, header->stamp);
    if (added)
        announce(run, (WeirEvent){.kind = WEIR_EVENT_ACCESS, .access = added}, body->process);
}

static void take_connection(WeirRun *run, const WireConnection *body, uint64_t count)
{
    WeirConnection connection = {
        .address = (const char *)(body + 1),
        .count = count,
        .process = body->process,
        .kind = body->kind,
        .family = body->family,
        .allowed = body->allowed,
    };

    const WeirConnection *added = report_add_connection(run->report, &connection);
    if (added)
        announce(run, (WeirEvent){.kind = WEIR_EVENT_CONNECTION, .connection = added},
                 body->process);
}

static void take_refusal(WeirRun *run, const WireRefusal *body, uint64_t count)
{
    const char *strings = (const char *)(body + 1);
    WeirRefusal refusal = {.count = count, .process = body->process};
    refusal.target = report_shorten(run->report, next_string(&strings));
    refusal.action = next_string(&strings);
    refusal.rule = next_string(&strings);
    refusal.remedy = next_optional_string(&strings);

    const WeirRefusal *added = report_add_refusal(run->report, &refusal);
    if (added)
        announce(run, (WeirEvent){.kind = WEIR_EVENT_REFUSAL, .refusal = added}, body->process);
}

static void take_closure(WeirRun *run, const WireClosure *body)
{
    const char *strings = (const char *)(body + 1);
    g_autofree const char **cut = g_new0(const char *, body->cut_count + 1);
    WeirClosure closure = {next_string(&strings), cut, body->at_ms, body->process};
    bool is_news = !weir_report_closure(run->report);

    for (uint32_t i = 0; i < body->cut_count; i++)
        cut[i] = next_string(&strings);
    report_set_closure(run->report, &closure);
    if (is_news)
        announce(run, (WeirEvent){.kind = WEIR_EVENT_CLOSED}, body->process);
}

static void take_question(WeirRun *run, WeirEventKind kind, const WireQuestion *body)
{
    if (kind == WEIR_EVENT_QUESTION) {
        const char *strings = (const char *)(body + 1);
        WeirQuestion question = {.id = body->id, .process = body->process, .rights = body->rights};
        question.is_new_name = body->is_new_name;
        question.action = next_string(&strings);
        question.target = next_string(&strings);
        question.detail = next_optional_string(&strings);
        question.folder = next_optional_string(&strings);
        run->question = report_add_question(run->report, &question);
    } else if (kind == WEIR_EVENT_ANSWER) {
        run->question->answer = body->answer;
        run->question->whole_folder = body->whole_folder;
    }
    announce(run, (WeirEvent){.kind = kind, .question = run->question}, run->question->process);
}

static void take_incomplete(WeirRun *run, const char *sentence)
{
    const char *added = report_add_incomplete(run->report, sentence);

    if (added)
        announce(run, (WeirEvent){.kind = WEIR_EVENT_INCOMPLETE, .incomplete = added}, 0);
}

static WeirError *new_error(WeirStep step, int number, const char *path, const char *message)
{
    WeirError *error = g_new(WeirError, 1);

    *error = (WeirError){step, number, g_strdup(path), g_strdup(message)};
    return error;
}

static void end_run(WeirRun *run)
{
    if (run->question && run->question->answer == WEIR_ANSWER_OPEN)
        take_question(run, WEIR_EVENT_ANSWER, &(WireQuestion){.answer = WEIR_ANSWER_WITHDRAWN});
    run->over = true;
    if (run->analysis)
        run->analysis->finish(run->analysis_state, run->report);
    report_seal(run->report);
    report_settle_writes(run->report, &run->started);
}

static void take_failure(WeirRun *run, const WireFailure *body)
{
    const char *strings = (const char *)(body + 1);
    const char *path = next_optional_string(&strings);

    /* There will be no report in which to look for the reason. */
    const WeirRefusal *refusal =
        weir_report_refusal(run->report, weir_report_refusal_count(run->report) - 1);
    const char *gap =
        weir_report_incomplete(run->report, weir_report_incomplete_count(run->report) - 1);
    g_autoptr(GString) message = g_string_new(strings);
    bool at_exec = body->step == WEIR_STEP_EXECUTE;
    if (at_exec && refusal && (body->number == EACCES || g_str_equal(refusal->action, "call"))) {
        g_string_append_printf(message, " (%s ", refusal->action);
        printable_append(message, refusal->target);
        g_string_append_printf(message, ": %s%s%s)", refusal->rule,
                               refusal->remedy ? "; allow with " : "",
                               refusal->remedy ? refusal->remedy : "");
    } else if (at_exec && body->number == EPERM && gap && strstr(gap, "file capabilities")) {
        g_string_append_printf(message, " (%s)", gap);
    }
    run->failure = new_error(body->step, body->number, path, message->str);
    end_run(run);
}

static void take_outcome(WeirRun *run, const WireOutcome *body)
{
    WeirOutcome *outcome = report_outcome(run->report);

    outcome->exit = body->exit;
    outcome->limit = body->limit;
    outcome->cancelled = body->cancelled;
    outcome->wall_ms = body->wall_ms;
    end_run(run);
}

/* The signal is pending, unless a SIGCONT has since cancelled it: so this cannot come too late. */
static void stop_with_command(void)
{
    sigset_t stops;
    sigset_t before;

    sigemptyset(&stops);
    sigaddset(&stops, SIGTSTP);
    sigaddset(&stops, SIGTTIN);
    sigaddset(&stops, SIGTTOU);
    pthread_sigmask(SIG_UNBLOCK, &stops, &before);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void take_message(WeirRun *run, const WireHeader *header)
{
    const void *body = header + 1;

    switch ((WireKind)header->kind) {
    case WIRE_START:
        take_process(run, WEIR_EVENT_START, body);
        break;
    case WIRE_EXEC:
        run->executing = true;
        take_process(run, WEIR_EVENT_EXEC, body);
        break;
    case WIRE_EXIT:
        take_process(run, WEIR_EVENT_EXIT, body);
        break;
    case WIRE_ACCESS:
        take_access(run, header);
        break;
    case WIRE_CONNECTION:
        take_connection(run, body, header->count);
        break;
    case WIRE_REFUSAL:
        take_refusal(run, body, header->count);
        break;
    case WIRE_CLOSURE:
        take_closure(run, body);
        break;
    case WIRE_QUESTION:
        take_question(run, WEIR_EVENT_QUESTION, body);
        break;
    case WIRE_HELD:
        take_question(run, WEIR_EVENT_HELD, body);
        break;
    case WIRE_NOT_HELD:
        take_question(run, WEIR_EVENT_NOT_HELD, body);
        break;
    case WIRE_ANSWER:
        take_question(run, WEIR_EVENT_ANSWER, body);
        break;
    case WIRE_INCOMPLETE:
        take_incomplete(run, body);
        break;
    case WIRE_STOPPED:
        stop_with_command();
        break;
    case WIRE_FAILED:
        take_failure(run, body);
        break;
    case WIRE_FINISHED:
        take_outcome(run, body);
        break;
    }
}

static void lose_supervisor(WeirRun *run)
{
    WeirExit exit = spawned_reap(&run->supervisor);
    WeirStep step = run->executing ? WEIR_STEP_SUPERVISE : WEIR_STEP_SET_UP;
    const char *path = run->supervisor.path;

    if (exit.kind == WEIR_EXIT_CODE && exit.value == WIRE_WRONG_VERSION)
        error_set(&run->failure, step, path, 0, "not the supervisor of weir %s", WEIR_VERSION);
    else if (exit.kind == WEIR_EXIT_SIGNAL)
        error_set(&run->failure, step, path, 0, "the supervisor died (%s), and the command with it",
                  g_strsignal(exit.value));
    else
        error_set(&run->failure, step, path, 0, "the supervisor ended before the run did");
    take_incomplete(run, "The supervisor died, so the last moments of the run are missing.");
    end_run(run);
}

/* Takes what has arrived, without waiting. */
static void receive(WeirRun *run)
{
    GByteArray *received = run->received;
    guint before = received->len;

    g_byte_array_set_size(received, before + RECEIVE_BYTES);
    ssize_t length =
        recv(run->supervisor.socket, received->data + before, RECEIVE_BYTES, MSG_DONTWAIT);
    bool closed = length == 0 || (length < 0 && errno != EAGAIN);
    g_byte_array_set_size(received, before + MAX(length, 0));
    if (closed) {
        lose_supervisor(run);
        return;
    }

    guint taken = 0;
    while (!run->over && received->len - taken >= sizeof(WireHeader)) {
        const WireHeader *header = (const WireHeader *)(received->data + taken);
        if (header->size > received->len - taken)
            break;
        take_message(run, header);
        taken += header->size;
    }
    g_byte_array_remove_range(received, 0, taken);
}

static void wait_and_receive(WeirRun *run)
{
    struct pollfd readable = {.fd = run->supervisor.socket, .events = POLLIN};

    poll(&readable, 1, -1);
    receive(run);
}

static bool give_result(const WeirRun *run, WeirError **error)
{
    const WeirError *failure = run->failure;

    if (failure && error)
        *error = new_error(failure->step, failure->number, failure->path, failure->message);
    return !failure;
}

static char *working_directory(const WeirSpec *spec)
{
    char *directory = realpath(*spec->directory ? spec->directory : ".", NULL);

    /* The supervisor reports a directory that it cannot enter; the caller's own may be deleted. */
    return directory ? directory : g_get_current_dir();
}

static bool start_supervisor(WeirRun *run, const WeirSpec *spec, WeirError **error)
{
    g_auto(EngineSpec) engine = {0};

    if (spec->analysis &&
        !(run->analysis_state = spec->analysis->begin(spec, run->report, &engine, error)))
        return false;
    run->analysis = spec->analysis;
    return spawn_supervisor(spec, &engine, &run->supervisor, error);
}

WeirRun *weir_run_start(const WeirSpec *spec, WeirError **error)
{
    if (!spec_check(spec, error))
        return NULL;

    g_autofree char *cwd = working_directory(spec);
    g_autoptr(WeirRun) run = g_new0(WeirRun, 1);
    run->supervisor = (Spawned){.socket = -1, .pidfd = -1};
    run->received = g_byte_array_new();
    run->report =
        report_new((const char *const *)spec->argv, path_below_root(spec->root.path, cwd));
    report_set_root(run->report, spec->root.path);
    report_outcome(run->report)->audited = spec->policy && spec->mode == WEIR_MODE_AUDIT;
    run->handler = spec->handler;
    run->handler_data = spec->handler_data;
    /* The clock that stamps files. */
    clock_gettime(CLOCK_REALTIME_COARSE, &run->started);

    if (!start_supervisor(run, spec, error)) {
        run->over = true;
        return NULL;
    }
    while (!run->executing && !run->over && !(spec->asking && run->question))
        wait_and_receive(run);
    return !run->over || run->executing || give_result(run, error) ? g_steal_pointer(&run) : NULL;
}

int weir_run_descriptor(const WeirRun *run)
{
    return run->supervisor.socket;
}

bool weir_run_poll(WeirRun *run)
{
    if (!run->over)
        receive(run);
    return run->over;
}

bool weir_run_wait(WeirRun *run, WeirError **error)
{
    while (!run->over)
        wait_and_receive(run);
    spawned_reap(&run->supervisor);
    return give_result(run, error);
}

static void send_order(const WeirRun *run, WireOrder order)
{
    int saved = errno;

    send(run->supervisor.socket, &order, sizeof order, MSG_NOSIGNAL | MSG_DONTWAIT);
    errno = saved;
}

void weir_run_cancel(WeirRun *run)
{
    send_order(run, (WireOrder){.kind = ORDER_CANCEL});
}

void weir_run_signal(WeirRun *run, int number)
{
    if (number > 0 && number < NSIG)
        send_order(run, (WireOrder){.kind = ORDER_SIGNAL, .value = number});
}

void weir_run_answer(WeirRun *run, uint32_t question, WeirAnswer answer, bool whole_folder)
{
    send_order(run, (WireOrder){ORDER_ANSWER, whole_folder, answer, question});
}

void weir_run_hold(WeirRun *run, uint32_t question)
{
    send_order(run, (WireOrder){.kind = ORDER_HOLD, .question = question});
}

WeirProgress weir_run_progress(const WeirRun *run)
{
    return run->analysis ? run->analysis->progress(run->analysis_state) : (WeirProgress){0};
}

const WeirReport *weir_run_report(WeirRun *run)
{
    if (!run->over)
        report_settle_writes(run->report, &run->started);
    return run->report;
}

void weir_run_free(WeirRun *run)
{
    if (!run)
        return;
    if (!run->over) {
        run->handler = NULL;
        weir_run_cancel(run);
        weir_run_wait(run, NULL);
    }
    spawned_clear(&run->supervisor);
    if (run->analysis)
        run->analysis->free_state(run->analysis_state);
    g_byte_array_unref(run->received);
    weir_report_free(run->report);
    weir_error_free(run->failure);
    g_free(run);
}
