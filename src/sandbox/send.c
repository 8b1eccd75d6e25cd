/* The broker's sendto, sendmsg and sendmmsg. */
#include <signal.h>
#include <sys/uio.h>

#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/outlets.h"
#include "sandbox/secrets.h"
#include "sandbox/socket_broker.h"
#include "sandbox/waits.h"

enum {
    MOST_BYTES = 64 << 20,
    MOST_BYTES_AT_ONCE = 4 << 20, /* more than a socket takes without blocking */
    MOST_CONTROL_BYTES = 128 << 10,
    LENGTH_WORD = 7, /* where a struct mmsghdr gets its result */
};

typedef struct {
    GByteArray *data;
    GByteArray *control; /* in the supervisor's layout, and with its descriptors */
    GArray *descriptors;
} Parcel;

static atomic_size_t held_bytes;

size_t socket_broker_held_bytes(void)
{
    return held_bytes;
}

static void close_element(void *fd)
{
    close_fd(fd);
}

static Parcel parcel_new(void)
{
    Parcel parcel = {g_byte_array_new(), g_byte_array_new(),
                     g_array_new(false, false, sizeof(int))};

    g_array_set_clear_func(parcel.descriptors, close_element);
    return parcel;
}

static void parcel_clear(Parcel *parcel)
{
    held_bytes -= parcel->data->len;
    g_byte_array_unref(parcel->data);
    g_byte_array_unref(parcel->control);
    g_array_unref(parcel->descriptors);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parcel, parcel_clear)

/* Past the limit, a stream gets a short count, and a datagram is too long for the kernel anyway. */
static int add_data(const Call *call, Parcel *parcel, uint64_t pointer, uint64_t length,
                    size_t limit)
{
    guint before = parcel->data->len;

    if ((int64_t)length < 0)
        return -EINVAL;
    length = MIN(length, limit - before);
    held_bytes += length;
    g_byte_array_set_size(parcel->data, before + length);
    return length ? call_read(call, pointer, parcel->data->data + before, length) : 0;
}

static int add_pieces(const Call *call, Parcel *parcel, const Message *message, size_t limit)
{
    if (message->piece_count > UIO_MAXIOV)
        return -EMSGSIZE;

    g_autofree uint64_t *words = g_new(uint64_t, 2 * message->piece_count + 1);
    int failure = sockets_read_words(call, message->pieces, words, 2 * message->piece_count);
    for (size_t i = 0; !failure && i < message->piece_count; i++)
        failure = add_data(call, parcel, words[2 * i], words[2 * i + 1], limit);
    return failure;
}

static int translate(const Call *call, Parcel *parcel, struct cmsghdr *header)
{
    size_t length = header->cmsg_len - CMSG_LEN(0);
    int *numbers = (int *)CMSG_DATA(header);

    /* A route of the caller's own would lead past the judged address. */
    if (header->cmsg_level == IPPROTO_IPV6 &&
        (header->cmsg_type == IPV6_RTHDR || header->cmsg_type == IPV6_2292RTHDR))
        return -EPERM;
    if (header->cmsg_level != SOL_SOCKET)
        return 0;
    if (header->cmsg_type == SCM_CREDENTIALS && length >= sizeof(pid_t))
        numbers[0] = numbers[0] == call->view.pid ? getpid() : -1;
    for (size_t i = 0; header->cmsg_type == SCM_RIGHTS && i < length / sizeof(int); i++) {
        numbers[i] = call_take_descriptor(call, numbers[i]);
        if (numbers[i] < 0)
            return numbers[i];
        g_array_append_val(parcel->descriptors, numbers[i]);
    }
    return 0;
}

static int add_control(const Call *call, Parcel *parcel, const Message *message)
{
    size_t word = word_bytes(call);
    size_t head = word + 2 * sizeof(int);
    size_t total = message->control_length;
    if (total > MOST_CONTROL_BYTES)
        return -ENOBUFS;

    g_autofree char *given = g_malloc(total + 1);
    int failure = call_read(call, message->control, given, total);
    for (size_t at = 0, length = 0; !failure && at + head <= total;
         at += (length + word - 1) & -word) {
        length = 0;
        memcpy(&length, given + at, word);
        if (length < head || length > total - at)
            return -EINVAL;

        guint before = parcel->control->len;
        g_byte_array_set_size(parcel->control, before + CMSG_SPACE(length - head));
        struct cmsghdr *header =
            memset(parcel->control->data + before, 0, CMSG_SPACE(length - head));
        header->cmsg_len = CMSG_LEN(length - head);
        memcpy((char *)header + sizeof header->cmsg_len, given + at + word, length - word);
        failure = translate(call, parcel, header);
    }
    return failure;
}

static bool will_block(int socket, int flags)
{
    return !(flags & MSG_DONTWAIT) && socket_is_blocking(socket);
}

/* Most sends go through at once, and need no thread to stand in for this one. */
static long deliver(const Call *call, int socket, const Parcel *parcel, Address *address, int flags)
{
    struct iovec piece = {parcel->data->data, parcel->data->len};
    struct msghdr message = {address->length ? &address->any : NULL,
                             address->length,
                             &piece,
                             1,
                             parcel->control->data,
                             parcel->control->len,
                             0};
    bool blocks = will_block(socket, flags);
    int own_flags = flags | MSG_NOSIGNAL;

    if (flags & MSG_ZEROCOPY)
        return -ENOBUFS; /* the kernel would go on using weir's copy */

    long sent = blocks && flags & MSG_FASTOPEN
                    ? -EAGAIN
                    : result_of(sendmsg(socket, &message, own_flags | MSG_DONTWAIT));
    if (blocks && sent == -EAGAIN) {
        sent = WAIT_FOR_CALLER(call, sendmsg(socket, &message, own_flags));
    } else if (blocks && sent > 0 && (size_t)sent < piece.iov_len) {
        long more = WAIT_FOR_CALLER(
            call, send(socket, parcel->data->data + sent, piece.iov_len - sent, own_flags));
        sent += MAX(more, 0);
    }
    if (sent == -EPIPE && !(flags & MSG_NOSIGNAL))
        tgkill(call->view.pid, call->view.tid, SIGPIPE);
    return sent;
}

/* These return the count or an errno negated. A refusal has answered the call besides. */

static long send_buffer(Call *call, int socket, int flags, size_t limit)
{
    const uint64_t *arguments = call->arguments;
    g_auto(Address) address = ADDRESS_INIT;
    g_auto(Parcel) parcel = parcel_new();
    int failure =
        sockets_read_address(call, arguments[4], arguments[4] ? (int)arguments[5] : 0, &address);

    if (!failure)
        failure = add_data(call, &parcel, arguments[1], MIN(arguments[2], INT_MAX), limit);
    if (failure || !socket_broker_admit(call, socket, &address) ||
        !secrets_admit_send(call, socket, NULL))
        return failure ? failure : call->result;
    return deliver(call, socket, &parcel, &address, flags);
}

static long send_message(Call *call, int socket, unsigned index, int flags, size_t limit,
                         bool *whole)
{
    g_auto(Address) address = ADDRESS_INIT;
    g_auto(Parcel) parcel = parcel_new();
    Message message;
    int failure = sockets_read_message(call, call->arguments[1], index, &message, &address);

    if (!failure)
        failure = add_pieces(call, &parcel, &message, limit);
    if (!failure && socket >= 0)
        failure = add_control(call, &parcel, &message);
    if (failure || !socket_broker_admit(call, socket, &address) ||
        !secrets_admit_send(call, socket, parcel.descriptors))
        return failure ? failure : call->result;

    long sent = deliver(call, socket, &parcel, &address, flags);
    if (sent >= 0 && call->confinement->has_secrets)
        outlets_hold_in_transit(socket, parcel.descriptors);
    *whole = sent == parcel.data->len;
    return sent;
}

static long send_messages(Call *call, int socket, int flags, size_t limit)
{
    unsigned count = MIN((uint32_t)call->arguments[2], MOST_MESSAGES);
    unsigned done = 0;
    long sent = socket < 0 ? socket : 0;

    for (bool whole = true; whole && done < count; done++) {
        uint64_t place =
            call->arguments[1] + (done * (LENGTH_WORD + 1) + LENGTH_WORD) * word_bytes(call);
        sent = send_message(call, socket, done, flags, limit, &whole);
        if (sent < 0 || (sent = call_write(call, place, &(uint32_t){sent}, sizeof(uint32_t))) < 0)
            break;
    }
    /* After the first message, a failure shows only as a short count. */
    if (done > 0)
        call->answer = ANSWER_CONTINUE;
    return done > 0 ? done : sent;
}

void socket_broker_send(Call *call, int socket)
{
    bool is_one_message = call_find(call, ARG_MESSAGE) != NULL;
    int flags = (int)call->arguments[is_one_message ? 2 : 3];
    size_t limit = will_block(socket, flags) ? MOST_BYTES : MOST_BYTES_AT_ONCE;
    long result = 0;

    if (is_one_message)
        result = send_message(call, socket, 0, flags, limit, &(bool){false});
    else if (call_find(call, ARG_MESSAGES))
        result = send_messages(call, socket, flags, limit);
    else
        result = send_buffer(call, socket, flags, limit);
    call_answer(call, result);
}
