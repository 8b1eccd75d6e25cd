/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Naming the other end of a socket.
 */
#include "peers.h"

#include "kernel.h"

#define SO_PEERNAME 28
#define O_PATH 010000000
#define NAME_LIMIT (ADDRESS_LIMIT + 1)

Int socket_option(Int fd, Int option)
{
    Int value = 0;
    UInt length = sizeof value;

    kernel_call(__NR_getsockopt, fd, VKI_SOL_SOCKET, option, (UWord)&value, (UWord)&length);
    return value;
}

static UInt big_endian(const void *pair)
{
    const UChar *bytes = pair;

    return bytes[0] << 8 | bytes[1];
}

static HChar *spell_ipv4(HChar *text, const UChar *bytes)
{
    return text + VG_(sprintf)(text, "%d.%d.%d.%d", bytes[0], bytes[1], bytes[2], bytes[3]);
}

/* RFC 5952: the first of the longest runs of zero groups is left out. */
static HChar *spell_ipv6(HChar *text, const UChar *bytes)
{
    UInt gap = 8;
    UInt gap_length = 1;

    for (UInt i = 0, zeros = 0; i < 8; i++) {
        zeros = big_endian(bytes + 2 * i) ? 0 : zeros + 1;
        if (zeros > gap_length) {
            gap = i + 1 - zeros;
            gap_length = zeros;
        }
    }
    if (gap == 0 && (gap_length == 6 || (gap_length == 5 && big_endian(bytes + 10) == 0xffff)))
        return spell_ipv4(text + VG_(sprintf)(text, gap_length == 6 ? "::" : "::ffff:"),
                          bytes + 12);
    for (UInt i = 0; i < 8; i++) {
        if (i == gap)
            text += VG_(sprintf)(text, "::");
        else if (i < gap || i >= gap + gap_length)
            text += VG_(sprintf)(text, i && i != gap + gap_length ? ":%x" : "%x",
                                 big_endian(bytes + 2 * i));
    }
    return text;
}

static HChar *spell_unix(const SocketAddress *address)
{
    const HChar *path = address->bytes + sizeof address->any.sa_family;
    UInt length = address->length - sizeof address->any.sa_family;
    HChar text[NAME_LIMIT] = "";

    for (UInt i = 0; i < length && (path[i] || !path[0]); i++)
        text[i] = path[i] ?: '@';

    Int pinned = path[0] ? VG_(fd_open)(text, O_PATH, 0) : -1;
    if (pinned < 0)
        return VG_(strdup)("weir.peer", text);
    HChar *resolved = path_of_fd(pinned);
    VG_(close)(pinned);
    return resolved;
}

/* NULL for an address that names nothing. */
static HChar *spell(const SocketAddress *address)
{
    HChar text[NAME_LIMIT] = "[";
    HChar *end;

    if (address->length <= sizeof address->any.sa_family)
        return NULL;
    switch (address->any.sa_family) {
    case VKI_AF_UNIX:
        return spell_unix(address);
    case VKI_AF_INET:
        end = spell_ipv4(text, (const UChar *)&address->ipv4.sin_addr);
        break;
    case VKI_AF_INET6:
        end = spell_ipv6(text + 1, (const UChar *)&address->ipv6.sin6_addr);
        if (address->ipv6.sin6_scope_id && big_endian(&address->ipv6.sin6_addr) >> 6 == 0xfe80 >> 6)
            end += VG_(sprintf)(end, "%%%u", address->ipv6.sin6_scope_id);
        *end++ = ']';
        break;
    default:
        return NULL;
    }
    VG_(sprintf)(end, ":%u", big_endian(&address->ipv4.sin_port));
    return VG_(strdup)("weir.peer", text);
}

static SocketAddress ask(UWord number, Int fd)
{
    SocketAddress address = {.length = ADDRESS_LIMIT};

    if (kernel_call(number, fd, (UWord)address.bytes, (UWord)&address.length, 0, 0) < 0)
        address.length = 0;
    return address;
}

HChar *peer_name(Int fd, const SocketAddress *address)
{
    HChar *name = spell(address);

    if (name)
        return name;

    SocketAddress own = ask(__NR_getsockname, fd);
    SocketAddress peer = ask(__NR_getpeername, fd);
    /* Unlike getpeername, this answers after the connection has ended, while data may be waiting.
     */
    if (!peer.length && kernel_call(__NR_getsockopt, fd, VKI_SOL_SOCKET, SO_PEERNAME,
                                    (UWord)peer.bytes, (UWord) & (UInt){own.length}) == 0)
        peer.length = own.length;
    return spell(&peer) ?: spell(&own) ?: path_of_fd(fd);
}
