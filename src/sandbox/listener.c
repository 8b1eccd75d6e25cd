#include "sandbox/listener.h"

#include <sys/ioctl.h>

/* From Linux 6.6. */
#define SET_NOTIFICATION_FLAGS SECCOMP_IOW(4, __u64)
enum { SYNC_WAKE_UP = 1 };

void listener_tune(int listener)
{
    ioctl(listener, SET_NOTIFICATION_FLAGS, SYNC_WAKE_UP);
}

bool listener_receive(int listener, struct seccomp_notif *request)
{
    /* The request's number encodes this size, so the kernel writes no more. */
    *request = (struct seccomp_notif){0};
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, request) == 0;
}

void listener_continue(int listener, uint64_t id)
{
    struct seccomp_notif_resp answer = {.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void listener_fail(int listener, uint64_t id, int error)
{
    struct seccomp_notif_resp answer = {.id = id, .error = -error};

    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
