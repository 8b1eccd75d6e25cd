#include "sandbox/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <poll.h>
#include <sys/ioctl.h>

/* From Linux 6.6. */
#define SET_NOTIFICATION_FLAGS SECCOMP_IOW(4, __u64)
enum { SYNC_WAKE_UP = 1 };

void listener_take_turns(int listener, bool in_turn)
{
    ioctl(listener, SET_NOTIFICATION_FLAGS, in_turn ? SYNC_WAKE_UP : 0UL);
}

bool listener_receive(int listener, struct seccomp_notif *request)
{
    struct pollfd hang_up = {.fd = listener};

    /* It fails whenever a caller was interrupted or killed first, which is routine. */
    do {
        /* The request's number encodes this size, so the kernel writes no more. */
        *request = (struct seccomp_notif){0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, request) == 0)
            return true;
    } while (poll(&hang_up, 1, 0) <= 0 || !(hang_up.revents & (POLLHUP | POLLNVAL)));
    return false;
}

bool listener_is_waiting(int listener, uint64_t id)
{
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0;
}

void listener_continue(int listener, uint64_t id)
{
    struct seccomp_notif_resp answer = {.id = id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

void listener_answer(int listener, uint64_t id, long result)
{
    struct seccomp_notif_resp answer = {.id = id, .val = MAX(result, 0), .error = MIN(result, 0)};

    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

int listener_add_descriptor(int listener, uint64_t id, int fd, bool close_on_exec, bool and_answer)
{
    struct seccomp_notif_addfd addition = {
        .id = id,
        .flags = and_answer ? SECCOMP_ADDFD_FLAG_SEND : 0,
        .srcfd = fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    int number = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &addition);

    return number < 0 ? -errno : number;
}
