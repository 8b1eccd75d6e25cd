/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Decoding the system calls that move bytes.
 */
#include "transfers.h"

#include "kernel.h"

enum { MSG_PEEK = 0x2, MSG_TRUNC = 0x20, MSG_ERRQUEUE = 0x2000 };
enum { RWF_APPEND = 0x10, RWF_NOAPPEND = 0x20 };
enum { FICLONE = 0x40049409, FICLONERANGE = 0x4020940d };
#define VECTOR_LIMIT 1024

typedef struct {
    Long fd;
    ULong from;
    ULong length;
    ULong to;
} CloneRange;

void unwrap_socket_call(UInt *number, const UWord **arguments)
{
#if defined(VGA_x86)
    static const struct {
        UInt number;
        UInt count;
    } calls[] = {
        [VKI_SYS_CONNECT] = {__NR_connect, 3},   [VKI_SYS_SEND] = {__NR_sendto, 4},
        [VKI_SYS_RECV] = {__NR_recvfrom, 4},     [VKI_SYS_SENDTO] = {__NR_sendto, 6},
        [VKI_SYS_RECVFROM] = {__NR_recvfrom, 6}, [VKI_SYS_SENDMSG] = {__NR_sendmsg, 3},
        [VKI_SYS_RECVMSG] = {__NR_recvmsg, 3},   [VKI_SYS_RECVMMSG] = {__NR_recvmmsg, 5},
        [VKI_SYS_SENDMMSG] = {__NR_sendmmsg, 4}, [VKI_SYS_SOCKETPAIR] = {__NR_socketpair, 4},
    };
    static UWord unwrapped[6];
    UWord which = (*arguments)[0];

    if (*number != __NR_socketcall || which >= COUNT_OF(calls) || !calls[which].count ||
        !program_can_read((*arguments)[1], calls[which].count * sizeof(UWord)))
        return;
    for (UInt i = 0; i < COUNT_OF(unwrapped); i++)
        unwrapped[i] = i < calls[which].count ? ((const UWord *)(*arguments)[1])[i] : 0;
    *number = calls[which].number;
    *arguments = unwrapped;
#else
    (void)number;
    (void)arguments;
#endif
}

static End at_position(UWord fd)
{
    return (End){.fd = fd};
}

/* pread and its kin, whose offset takes two words on x86. */
static End at_offset(const UWord *arguments, UInt flags)
{
    ULong offset = sizeof(UWord) == 8 ? arguments[3] : (ULong)arguments[4] << 32 | arguments[3];

    return (End){arguments[0], offset == NO_END ? AT_POSITION : AT_OFFSET, offset,
                 flags & RWF_APPEND, flags & RWF_NOAPPEND};
}

static End at_pointer(UWord fd, Addr pointer, SizeT size)
{
    Where where = size == 8 ? AT_POINTER : AT_SHORT_POINTER;

    return (End){.fd = fd, .where = pointer ? where : AT_POSITION, .offset = pointer};
}

static Transfer between(End from, End to)
{
    return (Transfer){.from = from, .to = to};
}

static Transfer reading(const HChar *name, End from, Layout layout, const UWord *arguments)
{
    return (Transfer){.name = name,
                      .from = from,
                      .to.fd = NO_FD,
                      .layout = layout,
                      .memory = arguments[1],
                      .count = arguments[2]};
}

static Transfer writing(End to, Layout layout, const UWord *arguments)
{
    Transfer transfer = reading(NULL, at_position(NO_FD), layout, arguments);

    transfer.to = to;
    return transfer;
}

static bool decode_receive(const HChar *name, Layout layout, const UWord *arguments, UInt flags,
                           Transfer *transfer)
{
    *transfer = reading(name, at_position(arguments[0]), layout, arguments);
    transfer->is_recv = layout == IN_BUFFER;
    transfer->peeks = flags & MSG_PEEK;
    transfer->truncates = flags & MSG_TRUNC;
    if (layout != IN_BUFFER) {
        transfer->address_length_at = arguments[1] + offsetof(struct vki_msghdr, msg_namelen);
    } else if (arguments[4]) {
        transfer->address = arguments[4];
        transfer->address_length_at = arguments[5];
    }
    if (transfer->address_length_at && program_can_read(transfer->address_length_at, sizeof(UInt)))
        transfer->address_room = *(const UInt *)transfer->address_length_at;
    return !(flags & MSG_ERRQUEUE);
}

static bool decode_clone(const UWord *arguments, Transfer *transfer)
{
    CloneRange range = {.fd = (Int)arguments[2]};

    if ((UInt)arguments[1] == FICLONERANGE && program_can_read(arguments[2], sizeof range))
        range = *(const CloneRange *)arguments[2];
    else if ((UInt)arguments[1] != FICLONE)
        return false;
    *transfer = between((End){.fd = range.fd, .where = AT_OFFSET, .offset = range.from},
                        (End){.fd = arguments[0], .where = AT_OFFSET, .offset = range.to});
    transfer->clones = true;
    transfer->count = range.length;
    return true;
}

static bool decode_input(UInt number, const UWord *arguments, Transfer *transfer)
{
    switch (number) {
    case __NR_read:
        *transfer = reading("read", at_position(arguments[0]), IN_BUFFER, arguments);
        return true;
    case __NR_readv:
        *transfer = reading("readv", at_position(arguments[0]), IN_VECTOR, arguments);
        return true;
    case __NR_pread64:
        *transfer = reading("pread", at_offset(arguments, 0), IN_BUFFER, arguments);
        return true;
    case __NR_preadv:
    case __NR_preadv2:
        *transfer = reading("preadv", at_offset(arguments, 0), IN_VECTOR, arguments);
        return true;
    case __NR_recvfrom:
        return decode_receive("recv", IN_BUFFER, arguments, arguments[3], transfer);
    case __NR_recvmsg:
        return decode_receive("recvmsg", IN_MESSAGE, arguments, arguments[2], transfer);
#if defined(VGA_x86)
    case __NR_recvmmsg_time64:
#endif
    case __NR_recvmmsg:
        return decode_receive("recvmmsg", IN_MESSAGES, arguments, arguments[3], transfer);
    default:
        return false;
    }
}

bool transfer_decode(UInt number, const UWord *arguments, Transfer *transfer)
{
    End first = at_position(arguments[0]);

    switch (number) {
    case __NR_write:
        *transfer = writing(first, IN_BUFFER, arguments);
        break;
    case __NR_writev:
        *transfer = writing(first, IN_VECTOR, arguments);
        break;
    case __NR_pwrite64:
        *transfer = writing(at_offset(arguments, 0), IN_BUFFER, arguments);
        break;
    case __NR_pwritev:
        *transfer = writing(at_offset(arguments, 0), IN_VECTOR, arguments);
        break;
    case __NR_pwritev2:
        *transfer = writing(at_offset(arguments, arguments[5]), IN_VECTOR, arguments);
        break;
    case __NR_sendto:
        *transfer = writing(first, IN_BUFFER, arguments);
        transfer->address = arguments[4];
        transfer->address_room = arguments[5];
        break;
    case __NR_sendmsg:
        *transfer = writing(first, IN_MESSAGE, arguments);
        break;
    case __NR_sendmmsg:
        *transfer = writing(first, IN_MESSAGES, arguments);
        break;
    case __NR_vmsplice:
        *transfer = (flags_of_fd(first.fd) & VKI_O_ACCMODE) == VKI_O_RDONLY
                        ? reading("vmsplice", first, IN_VECTOR, arguments)
                        : writing(first, IN_VECTOR, arguments);
        break;
#if defined(VGA_x86)
    case __NR_sendfile64:
        *transfer = between(at_pointer(arguments[1], arguments[2], 8), first);
        break;
#endif
    case __NR_sendfile:
        *transfer = between(at_pointer(arguments[1], arguments[2], sizeof(UWord)), first);
        break;
    case __NR_copy_file_range:
    case __NR_splice:
        *transfer = between(at_pointer(arguments[0], arguments[1], 8),
                            at_pointer(arguments[2], arguments[3], 8));
        break;
    case __NR_tee:
        *transfer = between(first, at_position(arguments[1]));
        transfer->peeks = true;
        break;
    case __NR_ioctl:
        return decode_clone(arguments, transfer);
    default:
        return decode_input(number, arguments, transfer);
    }
    return true;
}

static bool read_header(const Transfer *transfer, UWord index, Message *message)
{
    const struct vki_mmsghdr *header = (const struct vki_mmsghdr *)transfer->memory + index;
    bool has_length = transfer->layout == IN_MESSAGES;

    if (!program_can_read((Addr)header, has_length ? sizeof *header : sizeof header->msg_hdr))
        return false;
    message->parts = header->msg_hdr.msg_iov;
    message->part_count = header->msg_hdr.msg_iovlen;
    message->address = (Addr)header->msg_hdr.msg_name;
    message->address_length = header->msg_hdr.msg_namelen;
    if (has_length)
        message->length = header->msg_len;
    return true;
}

bool transfer_message(const Transfer *transfer, UWord result, UWord index, Message *message)
{
    if (index >= (transfer->layout == IN_MESSAGES ? result : 1))
        return false;

    *message = (Message){
        .parts = (const struct vki_iovec *)transfer->memory,
        .part_count = transfer->count,
        .length = result,
        .address = transfer->address,
        .address_length = transfer->address_room,
    };
    if (transfer->layout == IN_BUFFER) {
        message->only_part = (struct vki_iovec){(void *)transfer->memory, transfer->count};
        message->parts = &message->only_part;
        message->part_count = 1;
        if (transfer->address_length_at && program_can_read(transfer->address_length_at, 4))
            message->address_length = *(const UInt *)transfer->address_length_at;
    } else if ((transfer->layout != IN_VECTOR && !read_header(transfer, index, message)) ||
               message->part_count > VECTOR_LIMIT ||
               !program_can_read((Addr)message->parts,
                                 message->part_count * sizeof *message->parts)) {
        return false;
    }
    /* The kernel gives an address's full length even where it had to cut it short. */
    if (!message->address ||
        (transfer->address_length_at && message->address_length > transfer->address_room))
        message->address_length = 0;
    return true;
}
