/* A policy's addresses, with names resolved, and the Unix sockets that the tree has bound. */
#pragma once

#include <sys/stat.h>

#include "policy/address.h"
#include "policy/policy.h"

typedef struct {
    bool open;
    bool otherwise_open; /* but for what is asked about */
    GArray *connect;     /* of AddressRule */
    GArray *listen;
    GArray *ask_connect;
    GArray *ask_listen;
    char *hosts_path;
    int hosts;         /* what the tree finds there, if the policy names hosts; else -1 */
    GHashTable *bound; /* keys made by network.c */
} Network;

bool network_init(Network *network, const WeirPolicy *policy, WeirError **error);

bool network_allows_connect(const Network *network, const Endpoint *endpoint);

/* chosen: the kernel chose the port, or is about to. */
bool network_allows_listen(const Network *network, Endpoint endpoint, bool chosen);

/* A Unix socket's address. */
typedef struct {
    const char *name;  /* a canonical path, or "@abstract" */
    int pin;           /* of the file, or -1 */
    const char *bytes; /* of an abstract name, whose spelling shows NUL and "@" alike */
    size_t length;
} SocketName;

bool network_allows_socket(const Network *network, const SocketName *name);
/* Whether the tree has bound it. */
bool network_owns_socket(const Network *network, const SocketName *name);

/* Whether what is not allowed is to be asked about. */
bool network_asks(const Network *network, Endpoint endpoint, bool inward, bool chosen);
bool network_asks_socket(const Network *network, const char *name);

/* For a socket file that was made no earlier than since. */
void network_note_file(Network *network, int pin, const struct timespec *since);

/* For an abstract name; and for any name in an audit, which has no socket and passes -1. */
void network_note_name(Network *network, const SocketName *name, int socket);
