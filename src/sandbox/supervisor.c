#include "sandbox/supervisor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/hold.h"
#include "sandbox/inherited.h"
#include "sandbox/keeper.h"
#include "sandbox/launch.h"
#include "sandbox/lock.h"
#include "sandbox/memory.h"
#include "sandbox/observer.h"
#include "sandbox/patrol.h"
#include "sandbox/procfs.h"
#include "sandbox/questions.h"
#include "sandbox/relay.h"
#include "sandbox/root.h"
#include "sandbox/secrets.h"
#include "sandbox/servers.h"
#include "sandbox/temporary.h"

#define QUIET_SENTENCE                                                                             \
    "The run was quiet, so allowed accesses, the refusals that Landlock made alone, and each "     \
    "process's memory and transfers are missing."

typedef enum {
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_GRACE,     /* the command has ended, and others have not */
    PHASE_REPORTING, /* the last message waits in the outbox */
    PHASE_LINGERING, /* spared processes still need their calls answered */
    PHASE_DONE,
} Phase;

typedef enum {
    SOURCE_DOORBELL,
    SOURCE_SIGNALS,
    SOURCE_ORDERS,
    SOURCE_HOST,
    SOURCE_UNTRACED,
    SOURCE_COUNT,
} Source;

typedef struct {
    const WeirSpec *spec;
    int socket;
    Confinement confinement;
    Recorder recorder;
    Tree tree;
    Launched launched;
    Tracer tracer;
    Relay relay;
    Patrol patrol;
    Hold hold;
    struct pollfd sources[SOURCE_COUNT];
    Phase phase;
    gint64 deadline; /* for killing the tree */
    WireOutcome outcome;
    bool abandoned; /* the host has died */
} Supervisor;

static gint64 seconds_from_now(double seconds)
{
    return g_get_monotonic_time() + (gint64)(seconds * G_TIME_SPAN_SECOND);
}

/* Each of these would otherwise surface in the middle of the run, as paths that are missing. */
static bool check_kernel(WeirError **error)
{
    const char *missing = resolve_is_supported() ? NULL : "openat2 (Linux 5.6)";

    if (!missing && !memory_is_supported())
        missing = "process_vm_readv";
    return !missing || error_set(error, WEIR_STEP_SET_UP, NULL, errno,
                                 "the kernel or the container does not allow %s, which weir needs "
                                 "to tell what a call touches",
                                 missing);
}

static bool start(Supervisor *self, WeirError **error)
{
    const WeirSpec *spec = self->spec;

    if (!procfs_init(error) || !check_kernel(error) ||
        !relay_init(&self->relay, &self->tracer, error))
        return false;
    if (*spec->directory && chdir(spec->directory) < 0)
        return error_set(error, WEIR_STEP_SET_UP, spec->directory, errno,
                         "cannot enter the directory");
    if (!confinement_init(&self->confinement, spec, error) ||
        !keeper_init(spec, self->confinement.scopes, error))
        return false;
    if (spec->root.path)
        root_init(&spec->root);
    self->recorder.scopes = self->confinement.scopes;
    self->recorder.refusals_only = self->confinement.quiet;
    if (self->confinement.quiet)
        outbox_incomplete(self->recorder.outbox, QUIET_SENTENCE);
    Engine *engine = engine_new(spec, self->confinement.enforces);
    observer_init(spec, &self->confinement, &self->recorder);
    if (!spec->inherit_descriptors)
        inherited_drop_others();
    if (!secrets_init(&self->tree, &self->confinement, error))
        return false;

    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!launch(spec, &self->confinement, &self->launched, error))
        return false;
    tracer_init(&self->tracer, &self->tree, &self->confinement, engine, self->launched.listener);
    tree_add_root(&self->tree, self->launched.pid);
    secrets_start();
    if (spec->timeout > 0)
        self->deadline = seconds_from_now(spec->timeout);
    if (spec->policy && spec->policy->timeout > 0)
        self->deadline = MIN(self->deadline, seconds_from_now(spec->policy->timeout));
    self->hold = (Hold){.tracer = &self->tracer};
    questions_init(self->recorder.outbox, spec->asking);
    self->patrol = (Patrol){.tree = &self->tree};
    umask(0); /* the broker applies each caller's */

    self->sources[SOURCE_DOORBELL].fd = doorbell_open();
    self->sources[SOURCE_SIGNALS].fd = self->relay.signals;
    self->sources[SOURCE_HOST].fd = pidfd_open(spec->host, 0);
    self->sources[SOURCE_UNTRACED].fd = self->tree.untraced_ends;
    return servers_start(&self->tracer, error);
}

/* Gives up what was kept only for the command to inherit. */
static void step_back(void)
{
    struct rlimit files;

    inherited_drop_others();
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        inherited_drop_stream(stream);
    if (chdir("/") == 0 && getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    /* A debugger in the tree that stopped the supervisor would wait for it for ever. */
    prctl(PR_SET_DUMPABLE, 0);
}

static void kill_tree(Supervisor *self)
{
    self->deadline = G_MAXINT64;
    tree_kill(&self->tree);
}

/* The run still goes through its phases, since they find and kill what weir has not yet met. */
static void lose_host(Supervisor *self)
{
    self->abandoned = true;
    self->sources[SOURCE_ORDERS].fd = self->sources[SOURCE_HOST].fd = -1;
    shutdown(self->socket, SHUT_RDWR);
    kill_tree(self);
    tree_kill_all(&self->tree);
}

static bool asks_to_end(int number)
{
    return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT ||
           number == SIGKILL;
}

static void take_orders(Supervisor *self)
{
    WireOrder order = {0};
    ssize_t length = recv(self->sources[SOURCE_ORDERS].fd, &order, sizeof order, MSG_DONTWAIT);

    if (length == 0 || (length < 0 && errno != EAGAIN)) {
        lose_host(self);
    } else if (length < 0 || self->phase > PHASE_GRACE) {
        return;
    } else if (order.kind == ORDER_ANSWER) {
        questions_answer(order.question, order.value, order.whole_folder);
    } else if (order.kind == ORDER_HOLD) {
        hold_begin(&self->hold, order.question);
    } else if (order.kind == ORDER_SIGNAL && self->tree.root) {
        /* A command that is held could not act on it. */
        if (asks_to_end(order.value) && self->hold.question)
            questions_answer(self->hold.question, WEIR_ANSWER_DENY_ONCE, false);
        relay_forward(&self->relay, order.value);
    } else if (order.kind == ORDER_CANCEL || asks_to_end(order.value)) {
        self->outcome.cancelled |= self->tree.root && !self->tree.killing;
        kill_tree(self);
    }
}

static bool has_awaited(Supervisor *self)
{
    if (self->tree.awaited == 0 && tracer_drain(&self->tracer))
        tree_adopt_orphans(&self->tree);
    return self->tree.awaited > 0;
}

static void report_end(Supervisor *self)
{
    g_autoptr(WeirError) error = NULL;

    if (self->tree.unreported_survivors > 0) {
        g_autofree char *sentence = g_strdup_printf(
            "Children are not reported, and %u that outlived the command had to be killed.",
            self->tree.unreported_survivors);
        outbox_incomplete(self->recorder.outbox, sentence);
    }
    self->outcome.exit = self->tree.root_exit;
    self->outcome.wall_ms = tree_elapsed_ms(&self->tree);
    if (self->tracer.engine && self->tracer.engine->failure)
        outbox_failure(self->recorder.outbox, self->tracer.engine->failure);
    else if (self->tree.root_executed || launch_check_exec(self->spec, &self->launched, &error))
        outbox_outcome(self->recorder.outbox, &self->outcome);
    else
        outbox_failure(self->recorder.outbox, error);
    self->deadline = G_MAXINT64;
}

/* Leaves the host's job, and lets itself be ended like any other daemon. */
static void linger(Supervisor *self)
{
    sigset_t only_children;

    close_fd(&self->sources[SOURCE_ORDERS].fd);
    close_fd(&self->sources[SOURCE_HOST].fd);
    relay_read_signals(&self->relay);
    setsid();
    sigemptyset(&only_children);
    sigaddset(&only_children, SIGCHLD);
    sigprocmask(SIG_SETMASK, &only_children, NULL);
    tracer_drain(&self->tracer);
}

/* Moves through as many phases as have ended. */
static void advance(Supervisor *self)
{
    Tree *tree = &self->tree;
    Outbox *outbox = self->recorder.outbox;

    if (self->phase == PHASE_STARTING && (tree->root_executed || !tree->root)) {
        if (tree->root_executed) {
            outbox_hurry(outbox);
            outbox_send(outbox);
            step_back();
        }
        self->phase = PHASE_RUNNING;
    }
    if (self->phase == PHASE_RUNNING && !tree->root &&
        !engine_holds_run(self->tracer.engine, tree)) {
        tree_spare_daemons(tree);
        self->deadline = MIN(self->deadline, seconds_from_now(self->spec->grace));
        self->phase = PHASE_GRACE;
    }
    if (self->deadline != G_MAXINT64 && g_get_monotonic_time() >= self->deadline) {
        if (tree->root || self->phase == PHASE_RUNNING)
            self->outcome.limit = WEIR_LIMIT_TIME;
        kill_tree(self);
    }
    WeirLimit passed = patrol_run(&self->patrol);
    if (passed != WEIR_LIMIT_NONE && !tree->killing) {
        self->outcome.limit = passed;
        kill_tree(self);
    }
    if (self->phase == PHASE_GRACE && !has_awaited(self)) {
        report_end(self);
        self->phase = PHASE_REPORTING;
    }

    observer_collect();
    hold_advance(&self->hold);
    tracer_advance_handovers(&self->tracer);
    if (!self->abandoned)
        relay_mirror_stop(&self->relay);
    outbox_send(outbox);
    if (self->phase == PHASE_REPORTING && outbox_is_empty(outbox)) {
        if (tree->processes.length > 0 && !self->abandoned)
            linger(self);
        self->phase = PHASE_LINGERING;
    }
    if (self->phase == PHASE_LINGERING && (tree->processes.length == 0 || self->abandoned))
        self->phase = PHASE_DONE;
}

static void wait_for_sources(Supervisor *self)
{
    const Outbox *outbox = self->recorder.outbox;
    gint64 due = MIN(self->deadline, MIN(outbox_due(outbox), patrol_due(&self->patrol)));

    due = MIN(due, observer_due());
    gint64 left = MAX(due - g_get_monotonic_time(), 0);
    struct timespec timeout = {left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000};

    self->sources[SOURCE_ORDERS].events = outbox_is_stalled(outbox) ? POLLIN | POLLOUT : POLLIN;
    g_rec_mutex_unlock(&supervisor_lock);
    TEMP_FAILURE_RETRY(
        ppoll(self->sources, SOURCE_COUNT, due == G_MAXINT64 ? NULL : &timeout, NULL));
    g_rec_mutex_lock(&supervisor_lock);
}

static void serve_sources(Supervisor *self)
{
    struct pollfd *sources = self->sources;

    if (sources[SOURCE_DOORBELL].revents)
        doorbell_reset();
    if (sources[SOURCE_SIGNALS].revents) {
        relay_read_signals(&self->relay);
        tracer_drain(&self->tracer);
    }
    if (sources[SOURCE_UNTRACED].revents) {
        tracer_drain(&self->tracer);
        tree_end_untraced(&self->tree);
    }
    if (sources[SOURCE_ORDERS].revents & ~POLLOUT)
        take_orders(self);
    if (sources[SOURCE_HOST].revents)
        lose_host(self);
}

void supervise(const WeirSpec *spec, int socket)
{
    g_autoptr(WeirError) error = NULL;
    /* The servers outlast this function, and it keeps the lock so that they do no more. */
    static Supervisor self;

    g_rec_mutex_lock(&supervisor_lock);
    self.spec = spec;
    self.socket = socket;
    self.recorder = (Recorder){.outbox = outbox_new(socket)};
    self.deadline = G_MAXINT64;
    for (int i = 0; i < SOURCE_COUNT; i++)
        self.sources[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    self.sources[SOURCE_ORDERS].fd = socket;
    tree_init(&self.tree, spec, &self.recorder);

    if (!start(&self, &error)) {
        outbox_failure(self.recorder.outbox, error);
        outbox_send(self.recorder.outbox);
        self.phase = PHASE_DONE;
    }
    while (self.phase != PHASE_DONE) {
        wait_for_sources(&self);
        serve_sources(&self);
        advance(&self);
    }
    tree_kill_all(&self.tree);
    if (self.abandoned && *spec->temporary)
        temporary_remove_and_free(g_strdup(spec->temporary));
}
