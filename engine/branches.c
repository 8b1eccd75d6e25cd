/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "branches.h"

#include "branch_channel.h"
#include "branch_code.h"
#include "branch_packets.h"
#include "branch_snapshot.h"
#include "hooks.h"
#include "journal.h"
#include "kernel.h"
#include "options.h"

#define PEEK 2 /* MSG_PEEK */

BranchOptions branch_options = {.packets = true};

static UInt children;
static UInt living_threads = 1;
static bool is_exiting;

static Bool take_option(const HChar *argument)
{
    const HChar *address;

    if (VG_STR_CLO(argument, "--weir-snapshot-at", address)) {
        branch_options.snapshot_at = VG_(strtoull16)(address, NULL);
        return branch_options.has_snapshot_at = true;
    }
    return VG_INT_CLO(argument, "--weir-journal", options.journal) ||
           VG_BOOL_CLO(argument, "--weir-branches", branch_options.wanted) ||
           VG_BOOL_CLO(argument, "--weir-packets", branch_options.packets) ||
           VG_BOOL_CLO(argument, "--weir-state", branch_options.state) ||
           VG_BOOL_CLO(argument, "--weir-keep-stdin", branch_options.keeps_stdin) ||
           VG_BOOL_CLO(argument, "--weir-snapshot-api", branch_options.api) ||
           process_option(argument);
}

static void no_usage(void)
{
}

static void forking(ThreadId thread)
{
    (void)thread;
    children++;
}

static void forked(ThreadId thread)
{
    journal_forked();
    channel_open(children);
    children = 0;
    living_threads = 1;
    snapshot_forked();
    packets_begin_image(thread);
    branch_code_forked();
}

static void start(void)
{
    FileStatus input;

    process_start();
    journal_open();
    channel_open(0);
    branch_code_start();
    packets_begin_image(1);
    if (channel_is_main()) {
        snapshot_start();
        /* The sandbox saves the whole of a regular file. */
        if (branch_options.keeps_stdin && status_of_fd(0, &input) && !VKI_S_ISREG(input.mode)) {
            switchboard->stdin_device = input.id.device;
            switchboard->stdin_inode = input.id.inode;
        }
    }
    VG_(atfork)(forking, NULL, forked);
}

static void finish(Int status)
{
    (void)status;
    packets_end_run();
    channel_send(MESSAGE_END, &(EndMessage){!is_exiting, packets_thread()}, NULL, 0);
}

static bool is_stdin(Int fd)
{
    FileStatus status;

    return switchboard->stdin_inode && status_of_fd(fd, &status) &&
           same_file(status.id, (FileId){switchboard->stdin_device, switchboard->stdin_inode});
}

static void send_stdin(const struct vki_iovec *parts, SizeT size)
{
    RangeMessage range = {__sync_fetch_and_add(&switchboard->stdin_read, size), size};

    for (; size; parts++) {
        const UChar *bytes = parts->iov_base;
        for (SizeT left = MIN(size, parts->iov_len), piece; left; left -= piece) {
            piece = MIN(left, MESSAGE_DATA_LIMIT);
            channel_send(MESSAGE_STDIN, &range, bytes, piece);
            range = (RangeMessage){range.start + piece, 0};
            bytes += piece;
            size -= piece;
        }
    }
}

static void keep_stdin(UInt number, const UWord *arguments, SizeT size)
{
    struct vki_iovec whole = {(void *)arguments[1], size};
    const struct vki_iovec *parts = &whole;
    static bool admitted;

    switch (number) {
    case __NR_read:
        break;
    case __NR_readv:
    case __NR_preadv2:
        parts = whole.iov_base;
        break;
    case __NR_recvfrom:
        whole.iov_len = size = MIN(size, arguments[2]);
        if (arguments[3] & PEEK)
            return;
        break;
    case __NR_recvmsg: {
        const struct vki_msghdr *message = whole.iov_base;
        SizeT room = 0;
        if (arguments[2] & PEEK)
            return;
        parts = message->msg_iov;
        for (SizeT i = 0; i < message->msg_iovlen; i++)
            room += parts[i].iov_len;
        size = MIN(size, room);
        break;
    }
    case __NR_splice:
        if (!admitted && (admitted = is_stdin((Int)arguments[0])))
            journal_note(NOTE_INCOMPLETE, 0, (Place){0},
                         "The command passed stdin on with splice, so those bytes are missing. "
                         "Give it a file as stdin.");
        return;
    default:
        return;
    }
    if (is_stdin((Int)arguments[0]))
        send_stdin(parts, size);
}

static void before_call(ThreadId thread, UInt number, UWord *arguments, UInt count)
{
    (void)count;
    is_exiting |= number == __NR_exit_group || (number == __NR_exit && living_threads == 1);
    process_before_call(thread, number, arguments);
}

static void after_call(ThreadId thread, UInt number, UWord *arguments, UInt count, SysRes result)
{
    (void)count;
    process_after_call(thread, number, arguments, result);
    if (!sr_isError(result) && sr_Res(result) > 0)
        keep_stdin(number, arguments, sr_Res(result));
}

static void creating_thread(ThreadId parent, ThreadId child)
{
    if (parent == VG_INVALID_THREADID)
        return;
    living_threads++;
    packets_add_thread(child);
}

static void ending_thread(ThreadId thread)
{
    living_threads--;
    packets_interrupt(thread);
}

static void entering_handler(ThreadId thread, Int signal, Bool on_other_stack)
{
    (void)signal, (void)on_other_stack;
    packets_interrupt(thread);
}

static void mapped(Addr address, SizeT length, Bool readable, Bool writable, Bool executable,
                   ULong debug_information)
{
    (void)readable, (void)writable, (void)executable, (void)debug_information;
    branch_code_forget(address, length);
}

static void protected(Addr address, SizeT length, Bool readable, Bool writable, Bool executable)
{
    (void)readable;
    if (writable || !executable)
        branch_code_forget(address, length);
}

bool branches_take_over(void)
{
    XArray *words = VG_(args_for_valgrind);

    for (Word i = 0; i < VG_(sizeXA)(words); i++)
        branch_options.wanted |= VG_STREQ(*(HChar **)VG_(indexXA)(words, i), "--weir-branches=yes");
    if (!branch_options.wanted)
        return false;

    VG_(basic_tool_funcs)(start, branch_instrument, finish);
    VG_(needs_command_line_options)(take_option, no_usage, no_usage);
    VG_(needs_syscall_wrapper)(before_call, after_call);
    VG_(track_start_client_code)(packets_resume);
    VG_(track_stop_client_code)(packets_pause);
    VG_(track_pre_deliver_signal)(entering_handler);
    VG_(track_pre_thread_ll_create)(creating_thread);
    VG_(track_pre_thread_ll_exit)(ending_thread);
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_change_mem_mprotect)(protected);
    return true;
}
