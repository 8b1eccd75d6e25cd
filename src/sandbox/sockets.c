#include "sandbox/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sandbox/descriptor.h"
#include "sandbox/lock.h"
#include "sandbox/memory.h"
#include "sandbox/touch.h"

enum { MOST_MESSAGES = 1024, I386_MESSAGE_BYTES = 32 };

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
        struct sockaddr_storage storage; /* longer than local, so a full path still ends */
    };
    socklen_t length;
} Address;

static char *spell_ipv4(const struct sockaddr_in *address)
{
    char host[INET_ADDRSTRLEN];

    inet_ntop(AF_INET, &address->sin_addr, host, sizeof host);
    return g_strdup_printf("%s:%u", host, ntohs(address->sin_port));
}

static char *spell_ipv6(const struct sockaddr_in6 *address)
{
    char host[INET6_ADDRSTRLEN];
    unsigned port = ntohs(address->sin6_port);

    inet_ntop(AF_INET6, &address->sin6_addr, host, sizeof host);
    if (address->sin6_scope_id && IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr))
        return g_strdup_printf("[%s%%%u]:%u", host, address->sin6_scope_id, port);
    return g_strdup_printf("[%s]:%u", host, port);
}

/* Each NUL shows as "@", as in /proc/net/unix. */
static char *spell_abstract(const char *name, size_t length)
{
    char *text = g_malloc0(length + 1);

    for (size_t i = 0; i < length; i++)
        text[i] = name[i] ? name[i] : '@';
    return text;
}

static char *spell_socket_path(const Call *call, const char *path)
{
    bool makes_it = call->info->action == ACTION_BIND;
    Lookup lookup = {AT_FDCWD, path, .last = makes_it ? LAST_NAME : LAST_FOLLOW};
    g_auto(Resolved) socket = RESOLVED_INIT;

    if (!touch_resolve(call, &lookup, &socket))
        return g_strdup(path);
    if (makes_it)
        touch_name(call, &socket, WEIR_ACCESS_WRITE, NULL);
    return g_strdup(socket.path->str);
}

/* NULL for other families, and for what the kernel will refuse as malformed. */
static char *spell(const Call *call, const Address *address, WeirFamily *family)
{
    size_t path_start = offsetof(struct sockaddr_un, sun_path);
    int domain = address->any.sa_family;

    /* UDP takes such an address as IPv4. */
    if (domain == AF_UNSPEC && call->info->action == ACTION_SEND && address->ipv4.sin_port)
        domain = AF_INET;

    if (domain == AF_INET && address->length >= sizeof address->ipv4) {
        *family = WEIR_FAMILY_IPV4;
        return spell_ipv4(&address->ipv4);
    }
    if (domain == AF_INET6 && address->length >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
        *family = WEIR_FAMILY_IPV6;
        return spell_ipv6(&address->ipv6);
    }
    if (domain == AF_UNIX && address->length > path_start &&
        address->length <= sizeof address->local) {
        const char *name = (const char *)address + path_start;
        *family = WEIR_FAMILY_UNIX;
        return *name ? spell_socket_path(call, name)
                     : spell_abstract(name, address->length - path_start);
    }
    return NULL;
}

static void observe_address(const Call *call, WeirConnectionKind kind, const Address *address)
{
    Process *process = call->task->process;
    WeirFamily family = 0;
    g_autofree char *text = spell(call, address, &family);
    if (!text)
        return;

    record_connection(call->recorder, process,
                      (WeirConnection){.address = text, .kind = kind, .family = family});
    if (kind == WEIR_CONNECTION_BIND) {
        LOCK_FOR_THIS_BLOCK;
        g_free(process->bound_address);
        process->bound_address = g_steal_pointer(&text);
        process->bound_family = family;
        process->bound_socket = call_int(call, ARG_SOCKET);
    }
}

static bool read_memory(const Call *call, uint64_t pointer, void *buffer, size_t size)
{
    return call_could_read(call, memory_read(call->view.tid, pointer, buffer, size));
}

static void observe_pointer(const Call *call, WeirConnectionKind kind, uint64_t pointer,
                            uint32_t length)
{
    Address address = {.storage = {0}, .length = length};

    if (pointer && length <= sizeof address.storage &&
        read_memory(call, pointer, &address.storage, length))
        observe_address(call, kind, &address);
}

/* A message starts with its address and that address's length, in either ABI. */
static bool observe_message(const Call *call, uint64_t message)
{
    uint32_t words[3];
    if (!read_memory(call, message, words, sizeof words))
        return false;

    bool narrow = call->abi == ABI_I386;
    uint64_t pointer = narrow ? words[0] : words[0] | (uint64_t)words[1] << 32;
    int length = (int)words[narrow ? 1 : 2];
    if (length > 0)
        observe_pointer(call, WEIR_CONNECTION_SEND, pointer,
                        MIN((size_t)length, sizeof(struct sockaddr_storage)));
    return true;
}

static void observe_messages(const Call *call, uint64_t messages, uint32_t count)
{
    size_t stride = call->abi == ABI_I386 ? I386_MESSAGE_BYTES : sizeof(struct mmsghdr);

    for (uint32_t i = 0; i < MIN(count, MOST_MESSAGES); i++) {
        if (!observe_message(call, messages + i * stride))
            return;
    }
}

static void observe_listen(const Call *call)
{
    const Process *process = call->task->process;
    int number = call_int(call, ARG_SOCKET);
    AUTO_CLOSE int pidfd = pidfd_open(process->record.pid, 0);
    AUTO_CLOSE int socket = pidfd_getfd(pidfd, number, 0);
    Address address = {.storage = {0}, .length = sizeof address.storage};

    /* The socket knows the port that the kernel chose, but containers often forbid asking it. */
    if (socket >= 0) {
        if (getsockname(socket, &address.any, &address.length) == 0) {
            address.length = MIN(address.length, sizeof address.local);
            observe_address(call, WEIR_CONNECTION_LISTEN, &address);
        }
        return;
    }

    int failure = errno;
    LOCK_FOR_THIS_BLOCK;
    if (process->bound_address && process->bound_socket == number) {
        record_connection(call->recorder, process,
                          (WeirConnection){
                              .address = process->bound_address,
                              .kind = WEIR_CONNECTION_LISTEN,
                              .family = process->bound_family,
                          });
    } else if (failure != EBADF && failure != ESRCH) {
        record_gap(call->recorder, process,
                   "listened on a socket whose address weir could not get (pidfd_getfd: %s).",
                   g_strerror(failure));
    }
}

void sockets_observe(const Call *call)
{
    Action action = call->info->action;
    const uint64_t *argument = NULL;

    if (action == ACTION_LISTEN)
        observe_listen(call);
    else if ((argument = call_find(call, ARG_MESSAGE)))
        observe_message(call, argument[0]);
    else if ((argument = call_find(call, ARG_MESSAGES)))
        observe_messages(call, argument[0], argument[1]);
    else if ((argument = call_find(call, ARG_ADDRESS)))
        observe_pointer(call,
                        action == ACTION_CONNECT ? WEIR_CONNECTION_CONNECT
                        : action == ACTION_BIND  ? WEIR_CONNECTION_BIND
                                                 : WEIR_CONNECTION_SEND,
                        argument[0], argument[1]);
}

bool sockets_unpack(Call *call)
{
    int count = 0;
    const CallInfo *info = call_table_find_socketcall(call->arguments[0], &count);
    uint32_t words[CALL_ARGUMENTS] = {0};

    if (!info || !read_memory(call, call->arguments[1], words, count * sizeof *words))
        return false;
    call->info = info;
    for (int i = 0; i < CALL_ARGUMENTS; i++)
        call->arguments[i] = words[i];
    return true;
}
