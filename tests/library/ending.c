/* Each way of ending a run ends the whole tree. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

static void check_cancelled(WeirRun *run, int output)
{
    finish(run);
    CHECK(outcome(run)->cancelled && outcome(run)->limit == WEIR_LIMIT_NONE);
    CHECK(outcome(run)->exit.kind == WEIR_EXIT_SIGNAL);
    check_stream(output, "");
    weir_run_free(run);
}

SCENARIO(time_out_needs_no_attention_from_the_host)
{
    Pipe output = open_pipe();
    WeirSpec *spec = shell("sleep infinity & wait");
    weir_spec_set_streams(spec, -1, output.writer, -1);
    weir_spec_set_timeout(spec, 0.2);
    WeirRun *run = start(spec);
    close(output.writer);

    check_stream(output.reader, "");
    finish(run);
    CHECK(outcome(run)->limit == WEIR_LIMIT_TIME && !outcome(run)->cancelled);
    weir_run_free(run);
}

SCENARIO(survivor_is_killed_after_the_grace)
{
    WeirSpec *spec = shell("sleep infinity &");
    weir_spec_set_grace(spec, 0);
    WeirRun *run = run_to_end(spec);

    const WeirProcess *child = weir_report_process(weir_run_report(run), 1);
    CHECK(exited_with(run, 0));
    CHECK(child && child->survivor == WEIR_SURVIVOR_KILLED);
    weir_run_free(run);
}

static void *cancel(void *run)
{
    weir_run_cancel(run);
    return NULL;
}

SCENARIO(cancel_from_another_thread)
{
    int output;
    WeirRun *run = start_endless(&output);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, cancel, run) == 0);
    finish(run);
    pthread_join(thread, NULL);
    check_cancelled(run, output);
}

static WeirRun *alarmed_run;

static void cancel_on_alarm(int number)
{
    (void)number;
    weir_run_cancel(alarmed_run);
}

SCENARIO(cancel_from_a_signal_handler)
{
    int output;
    alarmed_run = start_endless(&output);
    /* Without SA_RESTART, so that the wait is interrupted. */
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = cancel_on_alarm}, NULL);
    ualarm(50000, 0);
    check_cancelled(alarmed_run, output);
}

SCENARIO(cancel_after_the_end_changes_nothing)
{
    WeirRun *run = run_to_end(shell("exit 5"));
    weir_run_cancel(run);
    weir_run_signal(run, SIGTERM);
    finish(run);
    CHECK(exited_with(run, 5) && !outcome(run)->cancelled);
    weir_run_free(run);
}

SCENARIO(signal_reaches_the_command)
{
    int output;
    WeirRun *run = start_endless(&output);
    weir_run_signal(run, SIGUSR1);
    finish(run);
    CHECK(outcome(run)->exit.kind == WEIR_EXIT_SIGNAL && outcome(run)->exit.value == SIGUSR1);
    CHECK(!outcome(run)->cancelled);
    check_stream(output, "");
    weir_run_free(run);
}

SCENARIO(freeing_a_run_kills_the_tree)
{
    int output;
    weir_run_free(start_endless(&output));
    check_stream(output, "");
}

SCENARIO(tree_dies_with_the_host)
{
    Pipe output = open_pipe();
    pid_t host = fork();
    CHECK(host >= 0);
    if (host == 0) {
        WeirSpec *spec = shell("sleep infinity");
        weir_spec_set_streams(spec, -1, output.writer, -1);
        start(spec);
        raise(SIGKILL);
    }
    close(output.writer);

    int status;
    CHECK(waitpid(host, &status, 0) == host && WIFSIGNALED(status));
    check_stream(output.reader, "");
}
