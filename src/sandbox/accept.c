/* The broker's accept. It is needed only beside a secret, where weir must know of every socket. */
#include "sandbox/descriptor.h"
#include "sandbox/secrets.h"
#include "sandbox/socket_broker.h"
#include "sandbox/waits.h"

static int give_address(const Call *call, const Address *address)
{
    const uint64_t *arguments = call->arguments;
    int room = 0;
    int failure = call_read(call, arguments[2], &room, sizeof room);

    if (failure || room < 0)
        return failure ? failure : -EINVAL;
    if (room > 0)
        failure = call_write(call, arguments[1], &address->storage,
                             MIN((socklen_t)room, address->length));
    return failure ? failure : call_write(call, arguments[2], &address->length, sizeof room);
}

void socket_broker_accept(Call *call, int listener)
{
    int flags = call_int(call, ARG_OWN_FLAGS);
    Address peer = {.length = sizeof peer.storage};
    AUTO_CLOSE int socket =
        (int)(socket_is_blocking(listener)
                  ? WAIT_FOR_CALLER(
                        call, accept4(listener, &peer.any, &peer.length, flags | SOCK_CLOEXEC))
                  : result_of(accept4(listener, &peer.any, &peer.length, flags | SOCK_CLOEXEC)));
    int failure = socket < 0 ? socket : (call->arguments[1] ? give_address(call, &peer) : 0);

    if (failure) {
        call_answer(call, failure);
        return;
    }
    secrets_take_accepted(call, listener, socket);
    call_answer_descriptor(call, steal_fd(&socket), flags & SOCK_CLOEXEC);
}
