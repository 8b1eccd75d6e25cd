#include "cli/attend.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "cli/progress.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/inherited.h"
#include "sandbox/spec.h"

enum { PATIENCE_MS = 1000, SURVIVORS_NAMED = 3 };

static const int forwarded[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static const int stopping[] = {SIGTSTP, SIGTTIN, SIGTTOU};

typedef struct {
    WeirRun *run;
    Outputs *outputs;  /* or NULL */
    Asker *asker;      /* or NULL */
    int ending_signal; /* the first that another process sent to end the run */
    gint64 patience_ends;
    bool out_of_patience;
    bool had_ctrl_c;
    Progress progress;
} Attendance;

/* Blocks the signals that weir passes on, and returns a descriptor from which to read them. */
static int catch_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(forwarded); i++)
        sigaddset(&set, forwarded[i]);
    int fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

    for (size_t i = 0; i < G_N_ELEMENTS(stopping); i++)
        sigaddset(&set, stopping[i]);
    /* A reader of stderr that has left is no reason to lose the command's status. */
    sigaddset(&set, SIGPIPE);
    sigaddset(&set, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

static bool asks_to_end(const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    struct sigaction action;

    /* A Ctrl-C may be routine for the command, and under nohup so is a hang-up. */
    sigaction(number, NULL, &action);
    return (number == SIGINT || number == SIGTERM || number == SIGHUP) &&
           info->ssi_code != SI_KERNEL && action.sa_handler != SIG_IGN;
}

static void take_signal(Attendance *self, const struct signalfd_siginfo *info)
{
    bool ends = asks_to_end(info);

    self->had_ctrl_c |= info->ssi_signo == SIGINT && info->ssi_code == SI_KERNEL;
    if (ends && self->out_of_patience && info->ssi_signo != SIGHUP) {
        weir_run_cancel(self->run);
        return;
    }
    weir_run_signal(self->run, (int)info->ssi_signo);
    if (self->asker && info->ssi_signo != SIGUSR1 && info->ssi_signo != SIGUSR2)
        asker_interrupt(self->asker);
    if (ends && !self->ending_signal) {
        self->ending_signal = (int)info->ssi_signo;
        self->patience_ends = g_get_monotonic_time() + PATIENCE_MS * G_TIME_SPAN_MILLISECOND;
    }
}

/* Whoever sent the signal may follow it with SIGKILL, so the report is saved while it can be. */
static void lose_patience(Attendance *self)
{
    self->out_of_patience = true;
    if (!self->outputs)
        return;
    if (outputs_are_files(self->outputs))
        outputs_write(self->outputs, weir_run_report(self->run), stderr);
    cli_say("the command is still running after SIG%s%s; another SIGTERM or SIGINT kills it",
            sigabbrev_np(self->ending_signal),
            outputs_are_files(self->outputs) ? ", so the report so far is written" : "");
}

static int patience_left_ms(const Attendance *self)
{
    if (!self->ending_signal || self->out_of_patience)
        return -1;
    return (int)MAX((self->patience_ends - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND, 0);
}

static void attend_to_end(Attendance *self, int signals)
{
    struct pollfd sources[] = {{weir_run_descriptor(self->run), POLLIN, 0}, {signals, POLLIN, 0}};
    struct signalfd_siginfo info;

    while (!weir_run_poll(self->run)) {
        if (patience_left_ms(self) == 0)
            lose_patience(self);
        /* As unsigned, the -1 for "never" is the latest. */
        unsigned next_line_ms = progress_advance(&self->progress, self->run);
        int timeout = (int)MIN((unsigned)patience_left_ms(self), next_line_ms);
        if (poll(sources, G_N_ELEMENTS(sources), timeout) > 0 && sources[1].revents &&
            read(signals, &info, sizeof info) == sizeof info)
            take_signal(self, &info);
    }
}

static void mention_survivors(const WeirReport *report)
{
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(report, i)); i++) {
        if (process->survivor != WEIR_SURVIVOR_KILLED || ++count > SURVIVORS_NAMED)
            continue;
        g_autofree char *name =
            weir_printable(basename(process->script ? process->script : process->path));
        g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", name);
    }
    if (count > 0)
        cli_say("killed %zu %s that outlived the command: %s%s (see --grace)", count,
                count == 1 ? "process" : "processes", names->str,
                count > SURVIVORS_NAMED ? ", ..." : "");
}

/* What the summary would have said that a user must not miss. */
static void mention_warnings(const Outputs *outputs, const WeirReport *report)
{
    static const char *const excesses[] = {
        [WEIR_LIMIT_TIME] = "ran out of time",
        [WEIR_LIMIT_MEMORY] = "went over its limit of memory",
        [WEIR_LIMIT_PROCESSES] = "went over its limit of processes",
    };
    WeirLimit limit = weir_report_outcome(report)->limit;
    bool quiet = outputs_are_quiet(outputs);
    const char *sentence;

    if (!quiet && !outputs_are_files(outputs))
        return;
    outputs_mention_refusals(outputs, report);
    if (limit != WEIR_LIMIT_NONE)
        cli_say("the command %s, and was killed", excesses[limit]);
    mention_survivors(report);
    for (size_t i = 0; !quiet && (sentence = weir_report_incomplete(report, i)); i++)
        cli_say("incomplete: %s", sentence);
}

static int status_of(const WeirOutcome *outcome)
{
    if (outcome->limit != WEIR_LIMIT_NONE)
        return outcome->limit == WEIR_LIMIT_TIME ? STATUS_TIME_OUT : STATUS_OVER_LIMIT;
    return outcome->exit.value + (outcome->exit.kind == WEIR_EXIT_SIGNAL ? STATUS_SIGNAL_BASE : 0);
}

/* A shell goes on with its script unless the child that it waits for dies of the Ctrl-C. It shows
 * 130 either way. A session's leader has no shell above it. */
static void share_interruption(WeirExit exit)
{
    sigset_t interrupt;

    if (exit.kind != WEIR_EXIT_SIGNAL || exit.value != SIGINT || getsid(0) == getpid())
        return;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    raise(SIGINT);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
}

static int fail_to_start(const WeirError *error)
{
    int status = cli_fail(error);

    if (error->step != WEIR_STEP_EXECUTE)
        return status;
    return error->number == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

/* Leaves self->run NULL if it did not start. */
static bool run_to_end(Attendance *self, WeirSpec *spec, const Asking *asking, WeirError **error)
{
    spec_keep_signal_mask(spec);
    AUTO_CLOSE int signals = catch_signals();
    g_autofree char *supervisor = cli_supervisor_path();
    weir_spec_set_supervisor(spec, supervisor);
    weir_spec_set_inherit_descriptors(spec, true);
    weir_spec_set_job_control(spec, true);

    g_autoptr(Asker) asker = self->asker = asking ? asker_new(asking, spec) : NULL;
    self->run = weir_run_start(spec, error);
    if (!self->run)
        return false;
    inherited_drop_others();
    inherited_drop_stream(STDIN_FILENO);
    inherited_drop_stream(STDOUT_FILENO);
    if (asker)
        asker_begin(asker, self->run);
    if (spec->analysis && self->outputs && !outputs_are_quiet(self->outputs))
        progress_begin(&self->progress, !outputs_are_files(self->outputs));
    attend_to_end(self, signals);
    return weir_run_wait(self->run, error);
}

int attend(WeirSpec *spec, Outputs *outputs, const Asking *asking)
{
    g_autoptr(WeirError) error = NULL;
    Attendance attendance = {.outputs = outputs};
    bool supervised = run_to_end(&attendance, spec, asking, &error);
    g_autoptr(WeirRun) run = attendance.run;
    if (!run)
        return fail_to_start(error);

    const WeirReport *report = weir_run_report(run);
    bool written = outputs_write(outputs, report, stderr);
    if (!supervised)
        return cli_fail(error);
    mention_warnings(outputs, report);
    if (attendance.had_ctrl_c)
        share_interruption(weir_report_outcome(report)->exit);
    return written ? status_of(weir_report_outcome(report)) : STATUS_WEIR_FAILED;
}

int attend_confined(WeirSpec *spec, WeirPolicy *policy, PolicyOptions *rules, Outputs *outputs,
                    WeirMode mode)
{
    bool asks = mode != WEIR_MODE_AUDIT;
    Asking asking;
    if (asks && !policy_options_asking(rules, policy, &asking))
        return STATUS_WEIR_FAILED;

    g_autofree char *own_program = g_file_read_link("/proc/self/exe", NULL);
    if (own_program)
        weir_policy_protect(policy, own_program);
    outputs_protect(outputs, policy);
    weir_spec_set_policy(spec, policy, mode);
    return attend(spec, outputs, asks ? &asking : NULL);
}

WeirRun *attend_silently(WeirSpec *spec, const Asking *asking, WeirError **error)
{
    Attendance attendance = {0};

    if (!run_to_end(&attendance, spec, asking, error))
        g_clear_pointer(&attendance.run, weir_run_free);
    else if (attendance.had_ctrl_c)
        share_interruption(weir_report_outcome(weir_run_report(attendance.run))->exit);
    return attendance.run;
}
