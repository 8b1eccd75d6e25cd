/* The broker's side of the network. It makes every call that could carry an address, on a copy of
 * the caller's socket, since both the address and the socket could be swapped after a check. */
#pragma once

#include "sandbox/sockets.h"

void socket_broker_serve(Call *call);

/* Judges a destination, and turns a path into a route to the very file that was judged. False if
 * the call has been answered. socket is call_take_descriptor's result, which may be a failure. */
bool socket_broker_admit(Call *call, int socket, Address *address);

bool socket_is_blocking(int socket);

/* In accept.c. */
void socket_broker_accept(Call *call, int listener);

/* In send.c. */
void socket_broker_send(Call *call, int socket);

/* Of the data that is on its way, which counts as the tree's memory. */
size_t socket_broker_held_bytes(void);
