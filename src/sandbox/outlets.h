/* The tree's sockets that lead outside, and cutting them.
 *
 * write is not trapped, so a socket is cut by shutting it down, through a copy taken from whichever
 * process has it. A copy kept all along would hide the tree's close from the peer. An epoll set
 * lists a socket for just as long as it exists, without keeping it: so weir knows whether a search
 * of the tree has missed one, however the tree moves its descriptors meanwhile. */
#pragma once

#include "sandbox/tree.h"

bool outlets_init(Tree *tree, WeirError **error);

typedef enum {
    SOCKET_NONE, /* no socket, or one that only the kernel hears */
    SOCKET_UNIX,
    SOCKET_TCP,
    SOCKET_UDP,
    SOCKET_OTHER, /* which cannot be cut */
} SocketSort;

SocketSort outlets_sort(int fd);

/* Notes that a socket leads to an address outside. */
void outlets_add(int socket, const char *address);
/* The same for one that the caller of weir may hold too, and so is kept until it is cut. */
void outlets_add_inherited(int socket, const char *address);
/* The address that it was noted with, or NULL. The caller frees it. */
char *outlets_address(int socket);
bool outlets_lead_outside(int fd);

/* Descriptors have been sent over a socket of the tree's, and until read are in no process. */
void outlets_hold_in_transit(int carrier, const GArray *descriptors);
/* For the main thread, every few milliseconds while there are any. */
bool outlets_are_in_transit(void);
void outlets_check_transit(void);

void outlets_cut_one(int socket);

/* One search of the tree, without the lock. Adds the addresses of the connections that it cuts.
 * Returns NULL if it has cut all that there are, and else what was in the way. */
const char *outlets_cut_all(GHashTable *addresses);
