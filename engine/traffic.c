/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Following taint into and out of the program at its system calls.
 */
#include "bequests.h"
#include "hooks.h"
#include "journal.h"
#include "mappings.h"
#include "outputs.h"
#include "passages.h"
#include "pipes.h"
#include "sandboxes.h"
#include "shadow.h"
#include "stores.h"

static void executing(ThreadId thread, Addr path, Addr arguments, Addr environment)
{
    mappings_flush();
    bequests_leave(path, arguments, environment);
    output_string(thread, SINK_EXEC, path);
    for (const Addr *word = (const Addr *)arguments;
         shadow_awake && program_can_read((Addr)word, sizeof *word) && *word; word++) {
        if (*word != path)
            output_string(thread, SINK_EXEC, *word);
    }
}

static void submitted(Addr list, UWord count)
{
    static bool admitted_read;
    static bool admitted_write;

    for (UWord i = 0; i < count && program_can_read(list, (i + 1) * sizeof(Addr)); i++) {
        const struct vki_iocb *request = ((const struct vki_iocb *const *)list)[i];

        if (!program_can_read((Addr)request, sizeof *request))
            return;

        UInt operation = request->aio_lio_opcode;
        Descriptor *file = descriptor_hold(request->aio_fildes);
        if ((operation == VKI_IOCB_CMD_PREAD || operation == VKI_IOCB_CMD_PREADV) && file &&
            descriptor_is_source(file))
            admit_once(&admitted_read,
                       "A source was read with io_submit, which taint does not follow.");
        if ((operation == VKI_IOCB_CMD_PWRITE || operation == VKI_IOCB_CMD_PWRITEV) && shadow_awake)
            admit_once(&admitted_write,
                       "Output was written with io_submit, which taint does not follow.");
        descriptor_release(file);
    }
}

/* The calls that move bytes out of the engine's sight. */
static void admit_unfollowed(UInt number, const UWord *arguments, UWord result)
{
    static bool admitted_ring;
    static bool admitted_memory;

    if (number == __NR_io_submit)
        submitted(arguments[2], result);
    else if (number == __NR_io_uring_enter)
        admit_once(&admitted_ring, "The program used io_uring, which taint does not follow.");
    else if (number == __NR_process_vm_readv || number == __NR_process_vm_writev)
        admit_once(&admitted_memory,
                   "The program used process_vm_readv or process_vm_writev, which "
                   "taint does not follow.");
}

static void closed(Int fd)
{
    descriptors_forget(fd, fd);
    sandboxes_closed(fd);
}

static void track_descriptors(UInt number, const UWord *arguments)
{
    switch (number) {
    case __NR_dup2:
    case __NR_dup3:
        if ((Int)arguments[0] != (Int)arguments[1])
            closed(arguments[1]);
        break;
    case __NR_close_range:
        descriptors_forget(arguments[0], arguments[1]);
        break;
    case __NR_pipe:
    case __NR_pipe2:
        if (program_can_read(arguments[0], sizeof(Int)))
            pipes_made(*(const Int *)arguments[0]);
        break;
    case __NR_socketpair:
        if (program_can_read(arguments[3], 2 * sizeof(Int)))
            pipes_made_pair(((const Int *)arguments[3])[0], ((const Int *)arguments[3])[1]);
        break;
    }
}

void traffic_before_call(ThreadId thread, UInt number, UWord *raw_arguments)
{
    const UWord *arguments = raw_arguments;

    unwrap_socket_call(&number, &arguments);
    const Transfer *transfer = passages_before_call(thread, number, arguments);
    sandboxes_before_call(thread, number, transfer);
    if (transfer)
        return;
    if (number == __NR_close)
        closed(arguments[0]);
    else if (number == __NR_execve)
        executing(thread, arguments[0], arguments[1], arguments[2]);
    else if (number == __NR_execveat)
        executing(thread, arguments[1], arguments[2], arguments[3]);
    else
        mappings_before_call(number, arguments);
}

static void opened(ThreadId thread, Addr path, SysRes result)
{
    output_string(thread, SINK_PATH, path);
    if (sr_isError(result))
        return;
    sandboxes_opened(thread, sr_Res(result));

    FileStatus status;
    if (!conduits_of_all_kinds() || !status_of_fd(sr_Res(result), &status))
        return;
    if (VKI_S_ISFIFO(status.mode))
        pipes_opened_fifo(thread, sr_Res(result));
    else if (VKI_S_ISREG(status.mode))
        stores_opened(thread, sr_Res(result));
}

void traffic_after_call(ThreadId thread, UInt number, UWord *raw_arguments, SysRes result)
{
    const UWord *arguments = raw_arguments;

    if (passages_after_call(thread, result))
        return;
    unwrap_socket_call(&number, &arguments);
    if (number == __NR_open || number == __NR_creat) {
        opened(thread, arguments[0], result);
    } else if (number == __NR_openat || number == OPENAT2) {
        opened(thread, arguments[1], result);
    } else if (number == __NR_connect) {
        descriptors_connected();
    } else if (!sr_isError(result)) {
        track_descriptors(number, arguments);
        mappings_after_call(thread, number, arguments, sr_Res(result));
        stores_after_call(thread, number, arguments, sr_Res(result));
        admit_unfollowed(number, arguments, sr_Res(result));
    }
}
