#include "sandbox/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stddef.h>

#include "policy/rights.h"
#include "report/words.h"
#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/guards.h"
#include "sandbox/lock.h"
#include "sandbox/questions.h"
#include "sandbox/secrets.h"
#include "sandbox/socket_broker.h"
#include "sandbox/touch.h"

enum { PATH_START = offsetof(struct sockaddr_un, sun_path), WORDS_PER_MESSAGE = 8 };

static const char NOT_GRANTED[] = "a rule says to ask, and there was no yes";

void address_clear(Address *address)
{
    resolved_clear(&address->file);
    close_fd(&address->pin);
}

int sockets_read_address(const Call *call, uint64_t pointer, int length, Address *address)
{
    if (length < 0 || (size_t)length > sizeof address->storage)
        return -EINVAL;
    address->length = length;
    return call_read(call, pointer, &address->storage, length);
}

int sockets_read_words(const Call *call, uint64_t pointer, uint64_t *words, size_t count)
{
    int failure = call_read(call, pointer, words, count * word_bytes(call));

    /* Widened in place, from the end. */
    for (size_t i = count; !failure && call->abi == ABI_I386 && i-- > 0;) {
        uint32_t narrow;
        memcpy(&narrow, (const char *)words + i * sizeof narrow, sizeof narrow);
        words[i] = narrow;
    }
    return failure;
}

int sockets_read_message(const Call *call, uint64_t pointer, unsigned index, Message *message,
                         Address *address)
{
    uint64_t words[sizeof *message / sizeof(uint64_t)];
    int failure = sockets_read_words(call, pointer + index * WORDS_PER_MESSAGE * word_bytes(call),
                                     words, G_N_ELEMENTS(words));
    if (failure)
        return failure;

    memcpy(message, words, sizeof *message);
    int length = message->name ? (int)message->name_length : 0;
    return sockets_read_address(call, message->name, MIN(length, (int)sizeof address->storage),
                                address);
}

static WeirConnectionKind kind_of(const Call *call)
{
    switch (call->info->action) {
    case ACTION_CONNECT:
        return WEIR_CONNECTION_CONNECT;
    case ACTION_BIND:
        return WEIR_CONNECTION_BIND;
    case ACTION_LISTEN:
        return WEIR_CONNECTION_LISTEN;
    default:
        return WEIR_CONNECTION_SEND;
    }
}

static void conclude(Call *call, WeirFamily family, const char *text, bool allowed)
{
    LOCK_FOR_THIS_BLOCK;
    Process *process = call->task->process;
    WeirConnectionKind kind = kind_of(call);

    record_connection(
        call->recorder, process,
        (WeirConnection){.address = text, .kind = kind, .family = family, .allowed = allowed});
    if (kind == WEIR_CONNECTION_BIND && allowed) {
        g_free(process->bound_address);
        process->bound_address = g_strdup(text);
        process->bound_family = family;
        process->bound_socket = call_int(call, ARG_SOCKET);
    }
}

static void refuse(Call *call, const char *text, const char *rule, const char *flag,
                   const char *value)
{
    g_autofree char *remedy = policy_spell_flag(flag, value);

    call_refuse(call, EACCES,
                (WeirRefusal){.action = connection_kind_words.names[kind_of(call)],
                              .target = text,
                              .rule = rule,
                              .remedy = remedy});
}

static bool ask(Call *call, const char *text)
{
    g_rec_mutex_lock(&supervisor_lock);
    bool just_bound = call->info->action == ACTION_LISTEN && !g_str_has_suffix(text, ":0") &&
                      g_strcmp0(call->task->process->bound_address, text) == 0;
    g_rec_mutex_unlock(&supervisor_lock);

    /* Once a secret has been read, no answer would allow it. */
    return just_bound || secrets_have_closed_network() ||
           questions_ask(call, (WeirQuestion){.action = connection_kind_words.names[kind_of(call)],
                                              .target = text});
}

static void touch_endpoint(Call *call, WeirFamily family, const char *text, Endpoint endpoint)
{
    const Network *network = &call->confinement->network;
    Action action = call->info->action;
    bool inward = action == ACTION_BIND || action == ACTION_LISTEN;
    /* A client may bind to port 0. Any other port was judged when it was bound. */
    bool allowed = !call->confinement->judges || (action == ACTION_BIND && endpoint.port == 0) ||
                   (inward ? network_allows_listen(network, endpoint, action == ACTION_LISTEN)
                           : network_allows_connect(network, &endpoint));
    bool asked = !allowed && network_asks(network, endpoint, inward, action == ACTION_LISTEN);

    allowed |= asked && ask(call, text);
    /* Once a secret has been read, that is the reason to give, since no flag would help. */
    if (!allowed && !secrets_have_closed_network()) {
        g_autofree char *port = g_strdup_printf("%u", action == ACTION_BIND ? endpoint.port : 0);
        refuse(call, text, asked ? NOT_GRANTED : "no rule allows it",
               inward ? "--listen" : "--connect", inward ? port : text);
    } else if (action != ACTION_BIND || endpoint.port != 0) {
        allowed = secrets_admit_outward(call, text);
    }
    conclude(call, family, text, allowed);
}

static void touch_ipv4(Call *call, const struct sockaddr_in *address)
{
    char host[INET_ADDRSTRLEN];
    uint16_t port = ntohs(address->sin_port);

    inet_ntop(AF_INET, &address->sin_addr, host, sizeof host);
    g_autofree char *text = g_strdup_printf("%s:%u", host, port);
    touch_endpoint(call, WEIR_FAMILY_IPV4, text,
                   (Endpoint){address_from_ipv4(address->sin_addr), port});
}

static void touch_ipv6(Call *call, const struct sockaddr_in6 *address)
{
    char host[INET6_ADDRSTRLEN];
    uint16_t port = ntohs(address->sin6_port);

    inet_ntop(AF_INET6, &address->sin6_addr, host, sizeof host);
    g_autofree char *text = address->sin6_scope_id && IN6_IS_ADDR_LINKLOCAL(&address->sin6_addr)
                                ? g_strdup_printf("[%s%%%u]:%u", host, address->sin6_scope_id, port)
                                : g_strdup_printf("[%s]:%u", host, port);
    touch_endpoint(call, WEIR_FAMILY_IPV6, text, (Endpoint){address->sin6_addr, port});
}

static bool is_unix(const Address *address)
{
    return address->any.sa_family == AF_UNIX && address->length > PATH_START &&
           address->length <= sizeof address->local;
}

char *sockets_spell_abstract(const Address *address)
{
    if (!is_unix(address) || address->local.sun_path[0])
        return NULL;

    char *text = g_malloc0(address->length - PATH_START + 1);
    for (size_t i = 0; i < address->length - PATH_START; i++)
        text[i] = address->local.sun_path[i] ? address->local.sun_path[i] : '@';
    return text;
}

SocketName sockets_name(const Address *address, const char *name)
{
    return (SocketName){name, address->pin, address->local.sun_path, address->length - PATH_START};
}

static void touch_unix(Call *call, const Address *address, const char *name)
{
    Confinement *confinement = call->confinement;
    Action action = call->info->action;
    SocketName socket = sockets_name(address, name);
    bool allowed = call->answer == ANSWER_CONTINUE || call->result != -EACCES;

    if (action == ACTION_BIND && confinement->judges && !confinement->enforces)
        network_note_name(&confinement->network, &socket, -1);
    if (action != ACTION_BIND && action != ACTION_LISTEN && confinement->judges) {
        bool is_path = *name != '@';
        bool hidden =
            is_path && !(touch_standing(call, &address->file).own & WEIR_RIGHT_PROBE_EXISTING);
        allowed &= !hidden && network_allows_socket(&confinement->network, &socket);
        bool asked = !allowed && !hidden && !address->file.error &&
                     network_asks_socket(&confinement->network, name);
        allowed |= asked && ask(call, name);
        g_autofree char *rule =
            hidden ? rights_reason(confinement->scopes, name, WEIR_RIGHT_PROBE_EXISTING)
                   : g_strdup(asked ? NOT_GRANTED : "no rule allows it");
        /* libc tries several daemons that most machines do not run. */
        if (is_path && !hidden && address->file.error)
            call_answer(call, -address->file.error);
        else if (!allowed && (hidden || !secrets_have_closed_network()))
            refuse(call, name, rule, "--connect", name);
        else if (!allowed || (confinement->has_secrets && !address->file.error &&
                              !network_owns_socket(&confinement->network, &socket)))
            allowed = secrets_admit_outward(call, name);
    }
    conclude(call, WEIR_FAMILY_UNIX, name, allowed);
}

static void touch_socket_path(Call *call, Address *address)
{
    const char *path = (const char *)&address->storage + PATH_START;
    bool makes_it = call->info->action == ACTION_BIND;
    Resolved *file = &address->file;

    if (!touch_resolve(call, &(Lookup){AT_FDCWD, path, .last = makes_it ? LAST_NAME : LAST_FOLLOW},
                       file) ||
        file->naming != NAMED) {
        if (call->confinement->brokers_network)
            broker_fail(call, file->error ? -file->error : -EACCES);
        conclude(call, WEIR_FAMILY_UNIX, path, call->answer == ANSWER_CONTINUE);
        return;
    }
    if (makes_it) {
        int doom = doom_of_making(file);
        touch_name(call, file,
                   (NameUse){WEIR_ACCESS_WRITE, WEIR_RIGHT_WRITE,
                             .doom = doom == EEXIST ? EADDRINUSE : doom});
    } else if (resolved_exists(file) && (address->pin = resolved_pin(file)) < 0) {
        file->error = errno;
    }
    touch_unix(call, address, file->path->str);
}

void sockets_touch(Call *call, Address *address)
{
    g_autofree char *abstract = sockets_spell_abstract(address);
    int family = address->any.sa_family;

    /* Except to connect, for which it means "disconnect", IPv4 takes this as its own. */
    if (family == AF_UNSPEC && call->info->action != ACTION_CONNECT && address->ipv4.sin_port)
        family = AF_INET;

    address->understood = true;
    if (family == AF_INET && address->length >= sizeof address->ipv4)
        touch_ipv4(call, &address->ipv4);
    else if (family == AF_INET6 && address->length >= offsetof(struct sockaddr_in6, sin6_scope_id))
        touch_ipv6(call, &address->ipv6);
    else if (abstract)
        touch_unix(call, address, abstract);
    else if (is_unix(address))
        touch_socket_path(call, address);
    else
        address->understood = false;
}

/* A Unix socket knows only the spelling that it was bound with. */
static bool listen_as_bound(const Call *call, bool only_unix)
{
    LOCK_FOR_THIS_BLOCK;
    const Process *process = call->task->process;

    if (!process->bound_address || process->bound_socket != call_int(call, ARG_SOCKET) ||
        (only_unix && process->bound_family != WEIR_FAMILY_UNIX))
        return false;
    record_connection(call->recorder, process,
                      (WeirConnection){.address = process->bound_address,
                                       .kind = WEIR_CONNECTION_LISTEN,
                                       .family = process->bound_family,
                                       .allowed = true});
    return true;
}

void sockets_touch_listener(Call *call, int socket)
{
    g_auto(Address) address = ADDRESS_INIT;

    address.length = sizeof address.storage;
    if (getsockname(socket, &address.any, &address.length) < 0)
        return;
    address.length = MIN(address.length, sizeof address.local);
    if (address.any.sa_family != AF_UNIX || !listen_as_bound(call, true))
        sockets_touch(call, &address);
}

static void observe_listen(Call *call)
{
    AUTO_CLOSE int socket = call_take_descriptor(call, call_int(call, ARG_SOCKET));

    /* The socket knows the port that the kernel chose, but containers often forbid asking it. */
    if (socket >= 0)
        sockets_touch_listener(call, socket);
    else if (!listen_as_bound(call, false) && socket != -EBADF && socket != -ESRCH)
        record_gap(call->recorder, call->task->process,
                   "listened on a socket whose address weir could not get (pidfd_getfd: %s).",
                   g_strerror(-socket));
}

static void observe_messages(Call *call, uint64_t pointer, uint32_t count)
{
    Message message;

    for (uint32_t i = 0; i < MIN(count, MOST_MESSAGES); i++) {
        g_auto(Address) address = ADDRESS_INIT;
        if (sockets_read_message(call, pointer, i, &message, &address))
            return;
        sockets_touch(call, &address);
    }
}

static void observe(Call *call)
{
    g_auto(Address) address = ADDRESS_INIT;
    const uint64_t *argument = NULL;

    if (call->info->action == ACTION_LISTEN)
        observe_listen(call);
    else if ((argument = call_find(call, ARG_MESSAGE)))
        observe_messages(call, argument[0], 1);
    else if ((argument = call_find(call, ARG_MESSAGES)))
        observe_messages(call, argument[0], argument[1]);
    else if ((argument = call_find(call, ARG_ADDRESS)) && argument[0] &&
             sockets_read_address(call, argument[0], (int)argument[1], &address) == 0)
        sockets_touch(call, &address);
}

/* Turns a 32-bit program's socketcall into the call that it stands for. */
static int unpack(Call *call)
{
    int count = 0;
    const CallInfo *info = call_table_find_socketcall(call->arguments[0], &count);
    int failure = sockets_read_words(call, call->arguments[1], call->arguments, count);

    if (!failure)
        call->info = info;
    return failure;
}

void sockets_serve(Call *call)
{
    bool brokered = call->confinement->brokers_network;
    int failure = call->info->action == ACTION_SOCKETCALL ? unpack(call) : 0;

    if (failure && brokered)
        broker_fail(call, failure);
    if (failure)
        return;
    if (call->info->action == ACTION_SOCKET)
        guards_serve_socket(call, true);
    else if (brokered)
        socket_broker_serve(call);
    else
        observe(call);
}
