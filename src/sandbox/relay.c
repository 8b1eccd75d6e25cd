#include "sandbox/relay.h"

#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "report/error.h"
#include "sandbox/dispositions.h"
#include "sandbox/procfs.h"

/* How far apart two sightings of a signal may be, and still be of one sending. */
static const gint64 ONE_SENDING = G_TIME_SPAN_SECOND;
static const gint64 TIME_TO_SETTLE = 300 * G_TIME_SPAN_MILLISECOND;

bool relay_init(Relay *relay, Tracer *tracer, WeirError **error)
{
    sigset_t all;

    sigfillset(&all);
    *relay = (Relay){.tracer = tracer, .signals = signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC)};
    return relay->signals >= 0 ||
           error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make a signalfd");
}

void relay_read_signals(Relay *relay)
{
    struct signalfd_siginfo infos[8];
    ssize_t length = read(relay->signals, infos, sizeof infos);

    for (ssize_t i = 0; i < length / (ssize_t)sizeof *infos; i++)
        relay->witnessed_at[infos[i].ssi_signo] = g_get_monotonic_time();
}

static bool take_if_recent(gint64 *time)
{
    bool recent = *time && g_get_monotonic_time() - *time < ONE_SENDING;

    *time = 0;
    return recent;
}

static bool is_held_back(pid_t pid, int number)
{
    g_autoptr(GString) status = procfs_read(pid, "status");

    return (procfs_number(status, "ShdPnd", 16) | procfs_number(status, "SigBlk", 16)) &
           signal_bit(number);
}

/* A signal that is blocked or waited for reaches a process without any stop. On its way into
 * sigwait a process shows neither, so one that is running is given time to fall asleep. */
static bool could_arrive_unseen(const Process *process, int number)
{
    pid_t pid = process->record.pid;
    gint64 deadline = g_get_monotonic_time() + TIME_TO_SETTLE;

    while (process->pidfd < 0 && !is_held_back(pid, number)) {
        g_autoptr(GString) call = procfs_read(pid, "syscall");

        if (call && strtol(call->str, NULL, 10) == SYS_rt_sigtimedwait)
            return true;
        if (!call || !g_str_has_prefix(call->str, "running") || g_get_monotonic_time() > deadline)
            return is_held_back(pid, number);
        g_usleep(G_TIME_SPAN_MILLISECOND);
    }
    return true;
}

/* The supervisor is in the host's process group, so it witnesses what a terminal or killpg sends.
 * But so it does what "pkill weir" sends, which the command has not had. */
static bool command_has_had(Relay *relay, int number)
{
    Tree *tree = relay->tracer->tree;

    relay_read_signals(relay);
    bool shared = take_if_recent(&relay->witnessed_at[number]) &&
                  getpgid(tree->root->record.pid) == getpgrp();
    bool unseen = shared && could_arrive_unseen(tree->root, number);
    tracer_drain(relay->tracer);
    return take_if_recent(&tree->root_signalled_at[number]) ? shared : unseen;
}

void relay_forward(Relay *relay, int number)
{
    const Tree *tree = relay->tracer->tree;

    if (tree->root && !command_has_had(relay, number) && tree->root)
        kill(tree->root->record.pid, number);
}

void relay_mirror_stop(Relay *relay)
{
    const Tree *tree = relay->tracer->tree;
    int stop_signal = tree->root ? tree->root->stop_signal : 0;

    if (!tree->spec->job_control || relay->host_stopped == (stop_signal != 0))
        return;
    relay->host_stopped = stop_signal != 0;
    kill(tree->spec->host, stop_signal ? stop_signal : SIGCONT);
    if (stop_signal)
        outbox_stopped(tree->recorder->outbox);
}
