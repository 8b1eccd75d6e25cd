#include "sandbox/seats.h"

#include <glib.h>
#include <sched.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SHORT_SLICE_NANOSECONDS = 100 * 1000, STANDING = -1 };

static struct {
    GMutex mutex;
    cpu_set_t usable;
    cpu_set_t free;
} seats;

static _Thread_local int own_seat = STANDING;

unsigned seats_init(void)
{
    /* It fails only with more processors than the set holds. */
    if (sched_getaffinity(0, sizeof seats.usable, &seats.usable) < 0)
        return CPU_SETSIZE;
    seats.free = seats.usable;
    return CPU_COUNT(&seats.usable);
}

void seats_take(void)
{
    if (own_seat != STANDING)
        return;

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&seats.mutex);
    if (CPU_COUNT(&seats.free) == 0)
        return;
    for (own_seat = 0; !CPU_ISSET(own_seat, &seats.free);)
        own_seat++;
    CPU_CLR(own_seat, &seats.free);

    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(own_seat, &only);
    sched_setaffinity(0, sizeof only, &only);
}

void seats_leave(void)
{
    if (own_seat == STANDING)
        return;
    sched_setaffinity(0, sizeof seats.usable, &seats.usable);

    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&seats.mutex);
    CPU_SET(own_seat, &seats.free);
    own_seat = STANDING;
}

void seats_free_child(pthread_attr_t *attributes)
{
    if (own_seat != STANDING)
        pthread_attr_setaffinity_np(attributes, sizeof seats.usable, &seats.usable);
}

void seats_be_patient(bool is_patient)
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
    attributes.policy = is_patient ? SCHED_BATCH : SCHED_OTHER;
    attributes.slice = is_patient ? 0 : SHORT_SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
