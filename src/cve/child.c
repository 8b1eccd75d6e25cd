#include "cve/child.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "cve/document.h"
#include "report/error.h"
#include "report/printable.h"
#include "report/words.h"
#include "sandbox/descriptor.h"
#include "sandbox/spec.h"

enum {
    LOG_BYTES = 1 << 20,
    LONGEST_SHOWN_LINE = 300,
    KILL_AFTER_MS = 5000,
    /* A scheduler ends a job's processes one by one, and weir's turn may come this much later. */
    STRAGGLER_MS = 1000,
    SIGNAL_STATUS = 128, /* plus the signal, from a shell */
};

/* It is never read, so every thread sees a signal from the moment at which it is sent. */
static int stop_fd = -1;
static sigset_t stop_signals;

void stop_defer(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

    sigemptyset(&stop_signals);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct sigaction action;
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&stop_signals, numbers[i]);
    }
    stop_fd = signalfd(stop_fd, &stop_signals, SFD_CLOEXEC);
    if (stop_fd >= 0)
        pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
}

bool stop_within(int ms)
{
    return poll(&(struct pollfd){.fd = stop_fd, .events = POLLIN}, 1, ms) > 0;
}

void stop_obey(void)
{
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
}

enum { OUTPUT, ERRORS, PROCESS, STOP, WAITS };

typedef struct {
    const Child *child;
    Ending *ending;
    struct pollfd waits[WAITS];
    int streams[3]; /* the child's */
} Running;

void child_trim_log(GString *log)
{
    if (log->len > 2 * (size_t)LOG_BYTES)
        g_string_prepend(g_string_erase(log, 0, (gssize)(log->len - LOG_BYTES)), "[...]");
}

/* False once nothing more is there for now. */
static bool take_output(Running *running, int stream)
{
    const Child *child = running->child;
    GString *whole = stream == OUTPUT ? child->output : child->errors;
    GString *text = whole ? whole : child->log;
    char chunk[32 * 1024];
    ssize_t length = read(running->waits[stream].fd, chunk, sizeof chunk);

    if (length == 0)
        close_fd(&running->waits[stream].fd);
    if (length <= 0)
        return false;
    for (char *zero = chunk; (zero = memchr(zero, '\0', chunk + length - zero));)
        *zero = '\n';
    if (whole && whole->len > (size_t)CAPTURE_MIB << 20)
        running->ending->overflowed = true;
    else if (text)
        g_string_append_len(text, chunk, length);
    if (!whole && text)
        child_trim_log(text);
    return true;
}

/* True the first time that weir has been told to stop. */
static bool wait_for_news(Running *running, int ms)
{
    for (int i = 0; i < 3; i++)
        close_fd(&running->streams[i]);
    poll(running->waits, WAITS, ms);
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
        if (running->waits[stream].revents)
            take_output(running, stream);
    }
    if (!running->waits[STOP].revents)
        return false;
    running->waits[STOP].fd = -1;
    return true;
}

static bool run_confined(Running *running, WeirError **error)
{
    const Child *child = running->child;
    Ending *ending = running->ending;
    g_autoptr(WeirSpec) spec = weir_spec_new(child->argv);

    if (child->directory)
        weir_spec_set_directory(spec, child->directory);
    if (child->environment)
        weir_spec_set_environment(spec, (const char *const *)child->environment);
    if (child->supervisor)
        weir_spec_set_supervisor(spec, child->supervisor);
    weir_spec_set_streams(spec, running->streams[0], running->streams[1], running->streams[2]);
    weir_spec_set_timeout(spec, child->seconds);
    weir_spec_set_policy(spec, child->policy, WEIR_MODE_QUIET);
    spec->measures = true;
    spec->mask_is_kept = true;
    spec->blocked_signals = 0;

    WeirRun *run = weir_run_start(spec, error);
    if (!run)
        return false;
    running->waits[PROCESS].fd = weir_run_descriptor(run);
    while (!weir_run_poll(run)) {
        if (wait_for_news(running, -1))
            weir_run_cancel(run);
    }

    bool supervised = weir_run_wait(run, error);
    const WeirReport *report = weir_run_report(run);
    const WeirProcess *process;
    ending->exit = weir_report_outcome(report)->exit;
    ending->limit = weir_report_outcome(report)->limit;
    for (size_t i = 0; (process = weir_report_process(report, i)); i++) {
        ending->cpu_ms += process->user_ms + process->system_ms;
        ending->max_rss_kb = MAX(ending->max_rss_kb, process->max_rss_kb);
    }
    weir_run_free(run);
    return supervised;
}

static void prepare_trusted(G_GNUC_UNUSED void *data)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_UNBLOCK, &stop_signals, NULL);
}

static void attend_trusted(Running *running, pid_t pid)
{
    AUTO_CLOSE int pidfd = pidfd_open(pid, 0);
    double seconds = running->child->seconds;
    gint64 due = seconds ? g_get_monotonic_time() + (gint64)(seconds * G_USEC_PER_SEC) : G_MAXINT64;
    bool warned = false;

    running->waits[PROCESS].fd = pidfd;
    while (pidfd >= 0 && !running->waits[PROCESS].revents) {
        gint64 left_ms = (due - g_get_monotonic_time()) / 1000 + 1;
        bool stopping = wait_for_news(running, (int)CLAMP(left_ms, 0, G_MAXINT));
        if (!stopping && g_get_monotonic_time() < due)
            continue;
        if (!stopping && !warned)
            running->ending->limit = WEIR_LIMIT_TIME;
        kill(pid, warned ? SIGKILL : SIGTERM);
        warned = true;
        due = g_get_monotonic_time() + KILL_AFTER_MS * G_TIME_SPAN_MILLISECOND;
    }
}

static bool run_trusted(Running *running, WeirError **error)
{
    const Child *child = running->child;
    g_autoptr(GError) failure = NULL;
    pid_t pid = 0;

    if (!g_spawn_async_with_fds(child->directory, (char **)child->argv, child->environment,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, prepare_trusted,
                                NULL, &pid, running->streams[0], running->streams[1],
                                running->streams[2], &failure))
        return error_set(error, WEIR_STEP_EXECUTE, child->argv[0], 0, "%s",
                         failure->code == G_SPAWN_ERROR_NOENT ? "not found; is it installed?"
                                                              : shown(failure->message));
    attend_trusted(running, pid);

    int status = 0;
    struct rusage usage;
    if (wait4(pid, &status, 0, &usage) < 0)
        return error_set(error, WEIR_STEP_SUPERVISE, child->argv[0], errno, "cannot wait for it");

    Ending *ending = running->ending;
    ending->exit = WIFEXITED(status) ? (WeirExit){WEIR_EXIT_CODE, WEXITSTATUS(status)}
                                     : (WeirExit){WEIR_EXIT_SIGNAL, WTERMSIG(status)};
    ending->cpu_ms = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
                     (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
    ending->max_rss_kb = usage.ru_maxrss;
    return true;
}

static bool open_streams(Running *running, WeirError **error)
{
    running->streams[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
        int ends[2];
        if (running->streams[0] < 0 || pipe2(ends, O_CLOEXEC) != 0)
            return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make a pipe");
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        running->waits[stream].fd = ends[0];
        running->streams[stream + 1] = ends[1];
    }
    return true;
}

static bool was_told_to_end(const Ending *ending)
{
    int number = ending->exit.value - (ending->exit.kind == WEIR_EXIT_CODE ? SIGNAL_STATUS : 0);

    return !ending->limit && (number == SIGTERM || number == SIGKILL || number == SIGHUP);
}

bool child_run(const Child *child, Ending *ending, WeirError **error)
{
    Running running = {child, ending, .streams = {-1, -1, -1}};
    gint64 started = g_get_monotonic_time();

    *ending = (Ending){0};
    for (int i = 0; i < WAITS; i++)
        running.waits[i] = (struct pollfd){.fd = i == STOP ? stop_fd : -1, .events = POLLIN};

    bool ran = open_streams(&running, error) &&
               (child->policy ? run_confined(&running, error) : run_trusted(&running, error));
    ending->wall_ms = (double)(g_get_monotonic_time() - started) / 1e3;
    for (int i = 0; i < 3; i++)
        close_fd(&running.streams[i]);
    /* Not to the end of the pipe, which a daemon that was left behind may hold open. */
    for (int stream = OUTPUT; stream <= ERRORS; stream++) {
        for (int i = 0; i < 64 && take_output(&running, stream); i++)
            continue;
        close_fd(&running.waits[stream].fd);
    }

    ending->stopped = stop_within(was_told_to_end(ending) && stop_fd >= 0 ? STRAGGLER_MS : 0);
    return ran;
}

bool ending_is_success(const Ending *ending)
{
    return ending->exit.kind == WEIR_EXIT_CODE && !ending->exit.value && !ending->limit;
}

bool child_check(Child child, WeirError **error)
{
    g_autoptr(GString) log = g_string_new(NULL);
    Ending ending;

    child.log = log;
    if (!child_run(&child, &ending, error))
        return false;
    if (ending_is_success(&ending))
        return true;

    g_autofree char *last = child_last_lines(log->str, 5);
    g_autoptr(GString) said = g_string_new(g_strstrip(last));
    g_string_replace(said, "\n    ", " ", 0);
    if (!said->len || ending.limit) {
        g_string_append(said, said->len ? "; it " : "it ");
        words_append_outcome(
            said,
            &(WeirOutcome){.exit = ending.exit, .limit = ending.limit, .wall_ms = ending.wall_ms});
    }
    return error_set(error, WEIR_STEP_EXECUTE, child.argv[0], 0, "%s", said->str);
}

char *child_last_lines(const char *text, unsigned count)
{
    GString *out = g_string_new(NULL);

    for (const char *end = strchr(text, '\0'); count && end > text;) {
        const char *newline = memrchr(text, '\n', end - text);
        const char *start = newline ? newline + 1 : text;
        g_autofree char *line = g_strndup(start, MIN(end - start, LONGEST_SHOWN_LINE));
        g_autofree char *printable = printable_keeping_escapes(g_strchomp(line));
        if (*line) {
            g_string_prepend(g_string_prepend(g_string_prepend_c(out, '\n'), printable), "    ");
            count--;
        }
        end = newline ? newline : text;
    }
    return g_string_free(out, false);
}

static void add_all(CommandLine *words, va_list arguments)
{
    for (const char *word; (word = va_arg(arguments, const char *));)
        g_ptr_array_add(words, g_strdup(word));
}

CommandLine *command_new(const char *first, ...)
{
    CommandLine *words = g_ptr_array_new_null_terminated(8, g_free, true);
    va_list arguments;

    g_ptr_array_add(words, g_strdup(first));
    va_start(arguments, first);
    add_all(words, arguments);
    va_end(arguments);
    return words;
}

void command_add(CommandLine *words, ...)
{
    va_list arguments;

    va_start(arguments, words);
    add_all(words, arguments);
    va_end(arguments);
}

void command_add_format(CommandLine *words, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_ptr_array_add(words, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}
