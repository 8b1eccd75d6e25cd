/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The system calls that move bytes, in one form for both architectures.
 */
#pragma once

#include "inputs.h"

#define NO_FD (-1)

typedef enum {
    AT_POSITION, /* the open file's own, which moves */
    AT_OFFSET,
    AT_POINTER, /* the offset is in the program's memory, and moves */
    AT_SHORT_POINTER,
} Where;

typedef struct {
    Int fd; /* NO_FD for the program's memory */
    Where where;
    ULong offset; /* or its address */
    bool appends;
    bool never_appends;
} End;

typedef enum { IN_BUFFER, IN_VECTOR, IN_MESSAGE, IN_MESSAGES } Layout;

typedef struct {
    const HChar *name;
    End from;
    End to;
    bool peeks;     /* what is read stays in the stream */
    bool truncates; /* MSG_TRUNC */
    bool is_recv;   /* or recvfrom */
    bool clones;    /* the result is no count; count is, or 0 for the rest of the file */

    Layout layout;
    Addr memory; /* the buffer, the vector or the first header */
    ULong count; /* of bytes, or of the vector's parts */

    Addr address; /* of the peer, with IN_BUFFER */
    Addr address_length_at;
    UInt address_room; /* before the call */
} Transfer;

/* One datagram, or all that any other call moved. */
typedef struct {
    const struct vki_iovec *parts;
    UWord part_count;
    struct vki_iovec only_part;
    SizeT length;
    Addr address;
    UInt address_length;
} Message;

/* Replaces a 32-bit socketcall with the call that it stands for. */
void unwrap_socket_call(UInt *number, const UWord **arguments);

/* Before the call. False if it moves nothing. */
bool transfer_decode(UInt number, const UWord *arguments, Transfer *transfer);
/* False if there is no such message. result is the call's. */
bool transfer_message(const Transfer *transfer, UWord result, UWord index, Message *message);
