/* The library keeps out of the way of a host that has threads, children and signals. */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host.h"

enum { THREADS = 6, RUNS_PER_THREAD = 5, OWN_STATUS = 42 };

/* Each run must report its own file and status, and nobody else's. */
static void *run_repeatedly(void *data)
{
    int number = *(int *)data;
    char own[32], other[32], script[96];
    snprintf(own, sizeof own, "file-%d", number);
    snprintf(other, sizeof other, "file-%d", (number + 1) % THREADS);
    snprintf(script, sizeof script, "touch %s; exit %d", own, number);

    for (int i = 0; i < RUNS_PER_THREAD; i++) {
        WeirRun *run = run_to_end(shell(script));
        const WeirReport *report = weir_run_report(run);
        CHECK(exited_with(run, number) && weir_report_process_count(report) == 2);
        CHECK(find_access(report, WEIR_ACCESS_WRITE, own));
        CHECK(!find_access(report, WEIR_ACCESS_WRITE, other));
        weir_run_free(run);
    }
    return NULL;
}

static void run_in_threads(void)
{
    pthread_t threads[THREADS];
    int numbers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        CHECK(pthread_create(&threads[i], NULL, run_repeatedly, &numbers[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

SCENARIO(threads_run_at_once_and_steal_no_child)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0)
        _exit(OWN_STATUS);
    /* Dead and uncollected throughout, so any wait for "any child" would take it. */
    siginfo_t info;
    CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0);

    run_in_threads();

    int status;
    CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == OWN_STATUS);
}

SCENARIO(host_ignores_sigchld)
{
    signal(SIGCHLD, SIG_IGN);
    run_in_threads();
}

static void reap_everything(int number)
{
    (void)number;
    int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

SCENARIO(host_reaps_every_child)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_everything}, NULL);
    run_in_threads();
}

static void do_nothing(int number)
{
    (void)number;
}

SCENARIO(host_is_interrupted_constantly)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    ualarm(500, 500);
    run_in_threads();
    ualarm(0, 0);
}

SCENARIO(runs_overlap_and_end_separately)
{
    int first_output, second_output;
    WeirRun *first = start_endless(&first_output);
    WeirRun *second = start_endless(&second_output);

    weir_run_free(first);
    check_stream(first_output, "");
    CHECK(!weir_run_poll(second));
    weir_run_free(second);
    check_stream(second_output, "");
}

static void *start_and_leave(void *input)
{
    WeirSpec *spec = shell("cat; exit 6");
    weir_spec_set_streams(spec, *(int *)input, -1, -1);
    return start(spec);
}

SCENARIO(run_outlives_the_thread_that_started_it)
{
    Pipe input = open_pipe();
    pthread_t thread;
    void *run;
    CHECK(pthread_create(&thread, NULL, start_and_leave, &input.reader) == 0);
    pthread_join(thread, &run);

    close(input.reader);
    close(input.writer);
    finish(run);
    CHECK(exited_with(run, 6));
    weir_run_free(run);
}

SCENARIO(host_has_closed_its_input)
{
    int saved = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    WeirRun *run = run_to_end(shell("test ! -e /proc/self/fd/0"));
    CHECK(exited_with(run, 0));
    weir_run_free(run);
    dup2(saved, STDIN_FILENO);
    close(saved);
}

SCENARIO(signal_settings_are_left_alone)
{
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    sigset_t mask_before, mask_after;
    pthread_sigmask(SIG_BLOCK, NULL, &mask_before);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);

    int output;
    WeirRun *run = start_endless(&output);

    pthread_sigmask(SIG_BLOCK, NULL, &mask_after);
    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &after[number]);
        CHECK(after[number].sa_handler == before[number].sa_handler);
        CHECK(sigismember(&mask_after, number) == sigismember(&mask_before, number));
    }
    weir_run_free(run);
    close(output);
}
