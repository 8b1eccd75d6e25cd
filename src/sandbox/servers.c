/* A lone caller is served fastest by one thread that takes turns with it on one processor. But that
 * would draw a parallel build onto one processor too. So while callers interleave, the kernel
 * places them freely and more threads serve. Each call wakes every idle server, hence so few. */
#include "sandbox/servers.h"

#include <pthread.h>
#include <sched.h>

#include "report/error.h"
#include "sandbox/dispatch.h"
#include "sandbox/listener.h"

enum {
    MOST_SERVERS = 4,
    WINDOW_CALLS = 128,
    SWITCHES_OF_A_CROWD = 6, /* changes of caller within a window */
    QUIET_WINDOWS = 32,      /* that end a crowd: one job often computes while another calls */
};

static struct {
    Tracer *tracer;
    GMutex mutex;
    GCond crowd_came;
    bool crowded;
    bool reinforced;
    uint32_t last_caller;
    unsigned calls;
    unsigned switches;
    unsigned windows_left; /* until the crowd is taken to have gone */
} servers;

static void *serve(void *is_reserve);

static int start_server(bool is_reserve)
{
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, serve, GINT_TO_POINTER(is_reserve));

    return failure ? failure : pthread_detach(thread);
}

static void set_crowded(bool crowded)
{
    cpu_set_t usable;
    int processors =
        sched_getaffinity(0, sizeof usable, &usable) ? MOST_SERVERS : CPU_COUNT(&usable);

    servers.crowded = crowded;
    listener_take_turns(servers.tracer->listener, !crowded);
    for (int i = 1; !servers.reinforced && i < MIN(processors, MOST_SERVERS); i++)
        start_server(true);
    servers.reinforced = true;
    g_cond_broadcast(&servers.crowd_came);
}

static void note_caller(uint32_t tid, bool is_reserve)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    servers.switches += tid != servers.last_caller;
    servers.last_caller = tid;
    if (++servers.calls == WINDOW_CALLS) {
        if (servers.switches >= SWITCHES_OF_A_CROWD)
            servers.windows_left = QUIET_WINDOWS;
        else if (servers.windows_left > 0)
            servers.windows_left--;

        bool crowded = servers.windows_left > 0;
        if (crowded != servers.crowded)
            set_crowded(crowded);
        servers.calls = servers.switches = 0;
    }
    while (is_reserve && !servers.crowded)
        g_cond_wait(&servers.crowd_came, &servers.mutex);
}

static void *serve(void *is_reserve)
{
    int listener = servers.tracer->listener;
    struct seccomp_notif request;

    /* A server that is woken for nothing must not displace one that has work. */
    if (sched_getscheduler(0) == SCHED_OTHER)
        sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
    while (listener_receive(listener, &request)) {
        dispatch_call(servers.tracer, &request);
        note_caller(request.pid, is_reserve);
    }
    return NULL;
}

bool servers_start(Tracer *tracer, WeirError **error)
{
    servers.tracer = tracer;
    listener_take_turns(tracer->listener, true);

    int failure = start_server(false);
    return !failure || error_set(error, WEIR_STEP_SET_UP, NULL, failure, "cannot start a thread");
}
