/* A lone caller is served fastest by one thread that takes turns with it on one processor. But that
 * would draw a parallel build onto one processor too. So while callers interleave, the kernel
 * places them freely, and in a flood more threads serve. Each call wakes every idle one of them. */
#include "sandbox/servers.h"

#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>

#include "report/error.h"
#include "sandbox/dispatch.h"
#include "sandbox/listener.h"
#include "sandbox/lock.h"

enum {
    MOST_LISTENING = 4,
    WINDOW_CALLS = 128,
    SWITCHES_OF_A_CROWD = 6, /* changes of caller within a window */
    QUIET_WINDOWS = 32,      /* that end a crowd: one job often computes while another calls */
    FLOOD_MICROSECONDS = 30 * 1000, /* the most that a window then takes */
    STACK_BYTES = 512 * 1024,
    SHORT_SLICE_NANOSECONDS = 100 * 1000,
};

static struct {
    Tracer *tracer;
    GMutex mutex;
    unsigned wanted; /* how many should listen when all are idle */
    unsigned listening;
    unsigned busy;
    bool active;
    bool received; /* since the last check */

    uint32_t last_caller;
    unsigned calls;
    unsigned switches;
    unsigned windows_left; /* until the crowd is taken to have gone */
    gint64 window_began;
    bool is_flooded;
} servers;

static void *serve(void *unused);

static int add_server(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    int failure = pthread_create(&thread, &attributes, serve, NULL);
    pthread_attr_destroy(&attributes);
    servers.listening += !failure;
    return failure;
}

static unsigned most_servers(void)
{
    cpu_set_t usable;

    return sched_getaffinity(0, sizeof usable, &usable) ? MOST_LISTENING
                                                        : MIN(CPU_COUNT(&usable), MOST_LISTENING);
}

static void end_window(void)
{
    gint64 now = g_get_monotonic_time();
    bool was_crowded = servers.windows_left > 0;

    servers.windows_left = servers.switches >= SWITCHES_OF_A_CROWD
                               ? QUIET_WINDOWS
                               : servers.windows_left - was_crowded;
    servers.is_flooded = now - servers.window_began < FLOOD_MICROSECONDS;
    servers.window_began = now;
    servers.calls = servers.switches = 0;

    bool is_crowded = servers.windows_left > 0;
    if (is_crowded != was_crowded)
        listener_take_turns(servers.tracer->listener, !is_crowded);
    if (!is_crowded || !servers.is_flooded) {
        servers.wanted = 1;
    } else if (servers.wanted == 1) {
        for (unsigned most = most_servers(); servers.wanted < most; servers.wanted++)
            add_server();
    }
}

/* True in a flood. */
static bool begin_call(uint32_t tid)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    servers.listening--;
    servers.busy++;
    servers.received = true;
    if (!servers.active)
        doorbell_ring();
    servers.active = true;

    servers.switches += tid != servers.last_caller;
    servers.last_caller = tid;
    if (++servers.calls == WINDOW_CALLS)
        end_window();
    return servers.is_flooded;
}

/* False if this server is now one too many. */
static bool end_call(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);
    bool needed = servers.listening < servers.wanted;

    servers.busy--;
    servers.listening += needed;
    return needed;
}

/* In a flood, a server that is woken for nothing must not displace one that has work. Otherwise the
 * caller's processor idles until it is served, so a short slice puts the server first. */
static void choose_scheduling(bool is_flooded)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice, deadline, period;
    } attributes = {0};

    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 ||
        (attributes.policy != SCHED_OTHER && attributes.policy != SCHED_BATCH))
        return;
    attributes.policy = is_flooded ? SCHED_BATCH : SCHED_OTHER;
    attributes.slice = is_flooded ? 0 : SHORT_SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *serve(void *unused)
{
    struct seccomp_notif request;
    bool was_flooded = false;

    choose_scheduling(was_flooded);
    while (listener_receive(servers.tracer->listener, &request)) {
        bool is_flooded = begin_call(request.pid);
        if (is_flooded != was_flooded)
            choose_scheduling(was_flooded = is_flooded);
        dispatch_call(servers.tracer, &request);
        if (!end_call())
            break;
    }
    return unused;
}

bool servers_start(Tracer *tracer, WeirError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    servers.tracer = tracer;
    servers.window_began = g_get_monotonic_time();
    servers.wanted = 1;
    listener_take_turns(tracer->listener, true);

    int failure = add_server();
    return !failure || error_set(error, WEIR_STEP_SET_UP, NULL, failure, "cannot start a thread");
}

void servers_cover(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    if (servers.listening == 0)
        add_server();
}

bool servers_are_active(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    return servers.active;
}

void servers_check(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    if (servers.listening == 0 && !servers.received)
        add_server();
    servers.active = servers.received || servers.busy > 0;
    servers.received = false;
}
