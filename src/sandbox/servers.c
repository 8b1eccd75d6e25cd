/* A lone caller is served fastest by one thread that takes turns with it on one processor. But that
 * would draw a parallel build onto one processor too. So while callers interleave, each processor
 * gets a server of its own. A call wakes them all, and the one whose processor the caller has just
 * left takes it. With too many processors for that, a few serve anywhere, and only in a flood. */
#include "sandbox/servers.h"

#include <pthread.h>

#include "report/error.h"
#include "sandbox/dispatch.h"
#include "sandbox/listener.h"
#include "sandbox/lock.h"
#include "sandbox/seats.h"

enum {
    MOST_LISTENING = 4,
    WINDOW_CALLS = 128,
    SWITCHES_OF_A_CROWD = 6, /* changes of caller within a window */
    QUIET_WINDOWS = 32,      /* that end a crowd: one job often computes while another calls */
    FLOOD_MICROSECONDS = 30 * 1000, /* the most that a window then takes */
    STACK_BYTES = 512 * 1024,
};

static struct {
    Tracer *tracer;
    unsigned processors;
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
} servers;

static void *serve(void *unused);

static int add_server(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    seats_free_child(&attributes);
    int failure = pthread_create(&thread, &attributes, serve, NULL);
    pthread_attr_destroy(&attributes);
    servers.listening += !failure;
    return failure;
}

static bool can_seat_all(void)
{
    return servers.processors <= MOST_LISTENING;
}

static void end_window(void)
{
    gint64 now = g_get_monotonic_time();
    bool was_crowded = servers.windows_left > 0;
    bool is_flooded = now - servers.window_began < FLOOD_MICROSECONDS;

    servers.windows_left = servers.switches >= SWITCHES_OF_A_CROWD
                               ? QUIET_WINDOWS
                               : servers.windows_left - was_crowded;
    servers.window_began = now;
    servers.calls = servers.switches = 0;

    bool is_crowded = servers.windows_left > 0;
    if (is_crowded != was_crowded)
        listener_take_turns(servers.tracer->listener, !is_crowded);
    if (!is_crowded || !(is_flooded || can_seat_all())) {
        servers.wanted = 1;
    } else {
        for (; servers.wanted < MIN(servers.processors, MOST_LISTENING); servers.wanted++)
            add_server();
    }
}

static void begin_call(uint32_t tid)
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
}

/* How many should listen, or 0 if this server is now one too many. */
static unsigned end_call(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);
    bool needed = servers.listening < servers.wanted;

    servers.busy--;
    servers.listening += needed;
    return needed ? servers.wanted : 0;
}

/* Among several, a server that is woken for nothing must not displace a thread that has work. A
 * lone one goes first, since its caller's processor idles meanwhile. */
static void settle_in(bool has_company, bool had_company)
{
    if (has_company && can_seat_all())
        seats_take();
    else
        seats_leave();
    if (has_company != had_company)
        seats_be_patient(has_company);
}

static void *serve(void *unused)
{
    struct seccomp_notif request;

    g_mutex_lock(&servers.mutex);
    unsigned wanted = servers.wanted;
    g_mutex_unlock(&servers.mutex);

    seats_be_patient(false);
    for (unsigned before = 1; wanted > 0; before = wanted, wanted = end_call()) {
        settle_in(wanted > 1, before > 1);
        if (!listener_receive(servers.tracer->listener, &request))
            break;
        begin_call(request.pid);
        dispatch_call(servers.tracer, &request);
    }
    seats_leave();
    return unused;
}

bool servers_start(Tracer *tracer, WeirError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers.mutex);

    servers.tracer = tracer;
    servers.processors = seats_init();
    servers.window_began = g_get_monotonic_time();
    servers.wanted = 1;
    listener_take_turns(tracer->listener, true);
    seats_be_patient(false); /* every stopped task waits for this thread */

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
