#include "sandbox/socket_broker.h"

#include <fcntl.h>
#include <stddef.h>

#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/landlock.h"
#include "sandbox/lock.h"
#include "sandbox/procfs.h"
#include "sandbox/secrets.h"
#include "sandbox/touch.h"
#include "sandbox/waits.h"

typedef struct {
    int socket;
    const Address *address;
    long result;
} Binding;

bool socket_is_blocking(int socket)
{
    return !(fcntl(socket, F_GETFL) & O_NONBLOCK);
}

static void set_path(Address *address, const char *path)
{
    address->local = (struct sockaddr_un){.sun_family = AF_UNIX};
    address->length = sizeof address->local;
    memcpy(address->local.sun_path, path, MIN(strlen(path), sizeof address->local.sun_path));
}

/* Those for which the kernel refuses, or cannot route, any address that weir did not understand. */
static bool has_known_domain(int socket)
{
    int domain = 0;

    getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain});
    return domain == AF_UNSPEC || domain == AF_UNIX || domain == AF_INET || domain == AF_INET6 ||
           domain == AF_NETLINK;
}

static bool is_usable(Call *call, int socket)
{
    if (socket >= 0 || call->answer != ANSWER_CONTINUE)
        return call->answer == ANSWER_CONTINUE;
    if (socket == -EBADF || socket == -ESRCH || socket == -EMFILE)
        call_answer(call, socket);
    else
        call_forbid(call, EACCES, NULL,
                    "weir needs pidfd_getfd to make this call, and the container or a process that "
                    "is not dumpable forbids it");
    return false;
}

bool socket_broker_admit(Call *call, int socket, Address *address)
{
    if (socket != -EBADF)
        sockets_touch(call, address);
    if (call->doom)
        call_answer(call, -call->doom);
    if (!is_usable(call, socket))
        return false;
    if (!address->understood && address->length > 0 && !call->confinement->network.open &&
        !has_known_domain(socket))
        call_forbid(call, EACCES, NULL, "only TCP, UDP and Unix sockets can be judged");
    if (address->pin >= 0)
        set_path(address, route_to_pin(address->pin).text);
    if (!call_is_live(call))
        call_answer(call, -ESRCH);
    return call->answer == ANSWER_CONTINUE;
}

static void *bind_within_directory(void *data)
{
    Binding *binding = data;
    const Address *address = binding->address;

    binding->result = result_of(landlock_enter_for_bind(address->file.at) < 0
                                    ? -1
                                    : bind(binding->socket, &address->any, address->length));
    return NULL;
}

static bool crosses_proc(const Resolved *file)
{
    for (guint i = 0; file->links && i < file->links->len; i++) {
        if (g_str_has_prefix(file->links->pdata[i], "/proc/"))
            return true;
    }
    return false;
}

/* getsockname must give the caller's own spelling, so the kernel has to walk that again. A thread
 * of its own is confined to the judged directory for it. Where that is not safe, the last name
 * alone is bound. */
static long bind_file(const Call *call, int socket, Address *address)
{
    const Resolved *file = &address->file;
    g_autofree char *folder = g_path_get_dirname(file->path->str);
    bool as_spelled =
        !crosses_proc(file) &&
        scopes_look_up(call->confinement->scopes, folder).all_below & WEIR_RIGHT_WRITE;
    AUTO_CLOSE int cwd = procfs_open(call->view.tid, "cwd", O_PATH);
    Binding binding = {socket, address, -EAGAIN};
    pthread_t thread;
    struct stat status;

    /* Or its mode would be set, whatever file it is. */
    if (fstat(socket, &status) < 0 || !S_ISSOCK(status.st_mode))
        return -ENOTSOCK;
    if (!as_spelled)
        set_path(address, file->name);
    fchmod(socket, broker_mask_mode(call, file->at, ACCESSPERMS));

    LOCK_FOR_THIS_BLOCK; /* for the working directory, which all threads share */
    bool is_absolute = address->local.sun_path[0] == '/';
    if (!is_absolute && fchdir(as_spelled ? cwd : file->at) < 0)
        return -errno;
    if (pthread_create(&thread, NULL, bind_within_directory, &binding) == 0)
        pthread_join(thread, NULL);
    return chdir("/") == 0 ? binding.result : -errno;
}

static long bind_socket(Call *call, int socket, Address *address)
{
    Network *network = &call->confinement->network;

    if (address->file.path) {
        struct timespec before;
        clock_gettime(CLOCK_REALTIME_COARSE, &before);
        long result = bind_file(call, socket, address);
        AUTO_CLOSE int pin = result == 0 ? resolved_pin(&address->file) : -1;
        network_note_file(network, pin, &before);
        return result;
    }
    if (bind(socket, &address->any, address->length) < 0)
        return -errno;

    /* Asked anew, since the kernel may have chosen the name. */
    address->length = sizeof address->storage;
    getsockname(socket, &address->any, &address->length);
    g_autofree char *abstract = sockets_spell_abstract(address);
    if (abstract) {
        SocketName name = sockets_name(address, abstract);
        network_note_name(network, &name, socket);
    }
    return 0;
}

static long connect_socket(const Call *call, int socket, const Address *address)
{
    if (!socket_is_blocking(socket))
        return result_of(connect(socket, &address->any, address->length));
    return WAIT_FOR_CALLER(call, connect(socket, &address->any, address->length));
}

static void serve_address(Call *call, int socket)
{
    const uint64_t *argument = call_find(call, ARG_ADDRESS);
    g_auto(Address) address = ADDRESS_INIT;
    int failure = sockets_read_address(call, argument[0], (int)argument[1], &address);

    if (failure)
        broker_fail(call, socket == -EBADF ? socket : failure);
    else if (socket_broker_admit(call, socket, &address))
        call_answer(call, call->info->action == ACTION_BIND
                              ? bind_socket(call, socket, &address)
                              : connect_socket(call, socket, &address));
}

void socket_broker_serve(Call *call)
{
    AUTO_CLOSE int socket = call_take_descriptor(call, call_int(call, ARG_SOCKET));

    if (call->info->action == ACTION_SEND) {
        socket_broker_send(call, socket);
    } else if (call->info->action == ACTION_ACCEPT) {
        if (is_usable(call, socket))
            socket_broker_accept(call, socket);
    } else if (call->info->action != ACTION_LISTEN) {
        serve_address(call, socket);
    } else if (is_usable(call, socket)) {
        sockets_touch_listener(call, socket);
        if (call->answer == ANSWER_CONTINUE)
            call_answer(call, call_is_live(call)
                                  ? result_of(listen(socket, (int)call->arguments[1]))
                                  : -ESRCH);
    }
    secrets_end_outward(call, socket);
}
