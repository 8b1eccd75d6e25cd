#include "sandbox/lock.h"

#include <sys/eventfd.h>

GRecMutex supervisor_lock;

static int doorbell = -1;

int doorbell_open(void)
{
    doorbell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return doorbell;
}

void doorbell_ring(void)
{
    eventfd_write(doorbell, 1);
}

void doorbell_reset(void)
{
    eventfd_t rings = 0;

    eventfd_read(doorbell, &rings);
}
