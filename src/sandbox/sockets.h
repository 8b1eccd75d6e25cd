/* What each call on a socket means: for the report, and for the policy. */
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "sandbox/call.h"

typedef struct {
    union {
        struct sockaddr any;
        struct sockaddr_in ipv4;
        struct sockaddr_in6 ipv6;
        struct sockaddr_un local;
        struct sockaddr_storage storage; /* longer than local, so a full path still ends */
    };
    socklen_t length;

    /* Set by sockets_touch. */
    bool understood;
    Resolved file; /* for a Unix socket's path */
    int pin;       /* of that file, if it exists */
} Address;

#define ADDRESS_INIT                                                                               \
    {                                                                                              \
        .storage = {0}, .file = RESOLVED_INIT, .pin = -1                                           \
    }

void address_clear(Address *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_clear)

/* A struct msghdr of either ABI. */
typedef struct {
    uint64_t name;
    uint64_t name_length;
    uint64_t pieces;
    uint64_t piece_count;
    uint64_t control;
    uint64_t control_length;
} Message;

enum { MOST_MESSAGES = 1024 };

/* These fail as call_read does. */
int sockets_read_address(const Call *call, uint64_t pointer, int length, Address *address);
int sockets_read_words(const Call *call, uint64_t pointer, uint64_t *words, size_t count);
/* The index counts in an array of struct mmsghdr. The address is empty if there is none. */
int sockets_read_message(const Call *call, uint64_t pointer, unsigned index, Message *message,
                         Address *address);

static inline size_t word_bytes(const Call *call)
{
    return call->abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t);
}

/* Judges and reports the address. What the policy refuses answers the call. */
void sockets_touch(Call *call, Address *address);

/* The same for the address of a socket that is about to listen. */
void sockets_touch_listener(Call *call, int socket);

/* A NUL shows as "@", as in /proc/net/unix. NULL unless the address is an abstract name. */
char *sockets_spell_abstract(const Address *address);

/* name is that spelling, or the path of the address's file. */
SocketName sockets_name(const Address *address, const char *name);

void sockets_serve(Call *call);
