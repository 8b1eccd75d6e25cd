/* Sends the start of the file "in" to itself over loopback sockets, by every call there is, and
 * copies what arrives to files in out/. Prints each route, its sender's name and its receiver's. */
#include "routes.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/un.h>

typedef struct {
    struct sockaddr_storage storage;
    socklen_t length;
} Address;

#define ANY(address) ((struct sockaddr *)&(address).storage)

static char data[200];
static char buffer[200];
static int out;

static Address address_of(int fd)
{
    Address address = {.length = sizeof address.storage};

    MUST(getsockname(fd, ANY(address), &address.length));
    return address;
}

static void print_name(int fd)
{
    Address address = address_of(fd);
    const char *path = ((struct sockaddr_un *)&address.storage)->sun_path;
    char host[64];
    char port[8];

    if (address.storage.ss_family == AF_UNIX && *path)
        printf(" %s", path);
    else if (address.storage.ss_family == AF_UNIX)
        printf(" @%s", path + 1);
    else if (!getnameinfo(ANY(address), address.length, host, sizeof host, port, sizeof port,
                          NI_NUMERICHOST | NI_NUMERICSERV))
        printf(strchr(host, ':') ? " [%s]:%s" : " %s:%s", host, port);
}

static void begin(const char *route, int sender, int receiver)
{
    out = create(route, 0);
    printf("%s", route);
    print_name(sender);
    print_name(receiver);
    printf("\n");
}

/* -1 if the machine lacks the address. */
static int bound(const char *host, int type)
{
    struct addrinfo *found;

    if (getaddrinfo(host, "0", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &found))
        return -1;

    int fd = socket(found->ai_family, type, 0);
    int failed = bind(fd, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return failed ? -1 : fd;
}

static int connect_to(int listener, int sender)
{
    Address address = address_of(listener);

    MUST(listen(listener, 1));
    MUST(connect(sender, ANY(address), address.length));
    return MUST(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
}

static void stream(int sender, int receiver)
{
    struct iovec sent[] = {{data + 30, 10}, {data + 40, 20}};
    struct iovec parts[] = {{buffer, 5}, {buffer + 5, 15}};

    put(sender, data, 10);
    MUST(send(sender, data + 10, 20, 0));
    MUST(sendmsg(sender, &(struct msghdr){.msg_iov = sent, .msg_iovlen = 2}, 0));
    MUST(sendfile(sender, MUST(open("in", O_RDONLY)), &(off_t){60}, 40));
    close(sender);

    MUST(recv(receiver, buffer, 10, MSG_PEEK | MSG_WAITALL));
    put(out, buffer, MUST(recv(receiver, buffer, 15, MSG_WAITALL)));
    put(out, buffer, MUST(read(MUST(dup(receiver)), buffer, 15)));
    put(out, buffer, MUST(readv(receiver, parts, 2)));
    put(out, buffer,
        MUST(recvmsg(receiver, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0)));
    put(out, buffer, MUST(recv(receiver, buffer, sizeof buffer, MSG_WAITALL)));
}

static void tcp(const char *route, const char *host)
{
    int listener = bound(host, SOCK_STREAM);
    int sender = bound(host, SOCK_STREAM);

    if (listener < 0)
        return;
    int receiver = connect_to(listener, sender);
    begin(route, sender, listener);
    stream(sender, receiver);
}

static void local(const char *route, const char *path, size_t length)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = MUST(socket(AF_UNIX, SOCK_STREAM, 0));
    int sender = MUST(socket(AF_UNIX, SOCK_STREAM, 0));

    memcpy(address.sun_path, path, length);
    MUST(bind(listener, (struct sockaddr *)&address, sizeof address.sun_family + length));
    begin(route, listener, listener);
    stream(sender, connect_to(listener, sender));
}

/* By the time of the read, the connection has ended. */
static void reset(void)
{
    int listener = bound("127.0.0.1", SOCK_STREAM);
    int sender = bound("127.0.0.1", SOCK_STREAM);
    int receiver = connect_to(listener, sender);

    begin("reset", sender, listener);
    put(sender, data, 30);
    MUST(setsockopt(sender, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)));
    close(sender);
    put(out, buffer, MUST(read(receiver, buffer, 30)));
}

static void datagrams(void)
{
    int receiver = bound("127.0.0.1", SOCK_DGRAM);
    int senders[] = {bound("127.0.0.1", SOCK_DGRAM), bound("127.0.0.1", SOCK_DGRAM)};
    Address to = address_of(receiver);
    Address from[4];
    struct iovec parts[4];
    struct mmsghdr messages[4];
    int outs[2];

    for (int i = 0; i < 2; i++) {
        begin(i ? "udp_second" : "udp_first", senders[i], receiver);
        outs[i] = out;
        MUST(sendto(senders[i], data, 20, 0, ANY(to), to.length));
        from[0].length = sizeof from[0].storage;
        put(out, buffer, MUST(recvfrom(receiver, buffer, 99, 0, ANY(from[0]), &from[0].length)));
    }
    for (int i = 0; i < 4; i++) {
        parts[i] = (struct iovec){data + 20 + i % 2 * 10, 10};
        messages[i].msg_hdr = (struct msghdr){
            .msg_name = &to, .msg_namelen = to.length, .msg_iov = &parts[i], .msg_iovlen = 1};
    }
    MUST(sendmmsg(senders[0], messages, 2, 0));
    MUST(sendmmsg(senders[1], messages + 2, 2, 0));
    for (int i = 0; i < 4; i++) {
        parts[i] = (struct iovec){buffer + 50 * i, 50};
        messages[i].msg_hdr.msg_name = &from[i];
    }
    MUST(recvmmsg(receiver, messages, 4, 0, NULL));
    for (int i = 0; i < 4; i++)
        put(outs[i / 2], buffer + 50 * i, messages[i].msg_len);
}

static void truncated(const char *route, int type)
{
    int receiver = bound("127.0.0.1", type);
    int sender = bound("127.0.0.1", type);
    Address peers[] = {address_of(receiver), address_of(sender)};

    begin(route, sender, receiver);
    if (type == SOCK_STREAM) {
        receiver = connect_to(receiver, sender);
    } else {
        MUST(connect(sender, ANY(peers[0]), peers[0].length));
        MUST(connect(receiver, ANY(peers[1]), peers[1].length));
    }
    put(sender, data, 30);
    put(sender, data + 30, 30);
    memset(buffer, '.', sizeof buffer);
    MUST(recv(receiver, buffer, type == SOCK_STREAM ? 30 : 10, MSG_TRUNC));
    put(out, buffer, 30);
    put(out, buffer, MUST(recv(receiver, buffer, 30, MSG_WAITALL)));
}

int main(void)
{
    char abstract[32] = "";

    MUST(read(MUST(open("in", O_RDONLY)), data, sizeof data));
    tcp("tcp", "127.0.0.1");
    tcp("ipv6", "::1");
    tcp("mapped", "::ffff:127.0.0.1");
    local("unix", "socket", 7);
    local("abstract", abstract, 1 + snprintf(abstract + 1, 31, "weir-test-%d", getpid()));
    reset();
    datagrams();
    truncated("truncated_tcp", SOCK_STREAM);
    truncated("truncated_udp", SOCK_DGRAM);
    return 0;
}
