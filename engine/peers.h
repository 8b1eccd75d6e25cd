/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Naming the other end of a socket, as the report's connections do.
 */
#pragma once

#include "core.h"

#define ADDRESS_LIMIT 128

typedef struct {
    UInt length; /* 0 for none */
    union {
        struct vki_sockaddr any;
        struct vki_sockaddr_in ipv4;
        struct vki_sockaddr_in6 ipv6;
        HChar bytes[ADDRESS_LIMIT + 1];
    };
} SocketAddress;

/* The peer at this address, or else the socket's peer. One without a name, such as the client of a
 * Unix socket, goes by the socket's own address, and failing that "socket:N". The caller frees it.
 */
HChar *peer_name(Int fd, const SocketAddress *address);

Int socket_option(Int fd, Int option);
