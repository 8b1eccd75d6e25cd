/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "server.h"

#include "checks.h"
#include "compares.h"
#include "host.h"
#include "journal.h"
#include "kernel.h"
#include "lessons.h"
#include "options.h"
#include "rewind.h"
#include "shadow.h"
#include "supervisor.h"

#define OPENAT2 437
#define PUNCH_HOLE 3 /* and keep the size */
#define WAIT_NO_HANG 1
#define INHERITED_LIMIT 64

void VG_(do_atfork_pre)(ThreadId thread);
void VG_(do_atfork_parent)(ThreadId thread);
void VG_(do_atfork_child)(ThreadId thread);

bool server_is_forking;
bool server_is_own_image;

/* Workers share the server's open files, and so their offsets. */
static struct {
    Int fd;
    Off64T offset;
} positions[INHERITED_LIMIT];
static UInt position_count;
static Int input_fd = -1; /* the latest */

static const HChar *last_name(const HChar *path)
{
    const HChar *slash = VG_(strrchr)(path, '/');

    return slash ? slash + 1 : path;
}

static bool names_input(Addr address)
{
    const HChar *path = program_string(address);

    if (path && options.input_is_stdin)
        return VG_STREQ(path, "/dev/stdin") || VG_STREQ(path, "/dev/fd/0") ||
               VG_STREQ(path, "/proc/self/fd/0");
    return path && VG_STREQ(last_name(path), last_name(options.input));
}

static bool is_stdin(UWord fd)
{
    return options.input_is_stdin && (Int)fd == 0;
}

static bool concerns_input(UInt number, const UWord *arguments)
{
    switch (number) {
#if defined(VGA_x86)
    case __NR_stat64:
    case __NR_lstat64:
#endif
    case __NR_open:
    case __NR_stat:
    case __NR_lstat:
        return names_input(arguments[0]);
#if defined(VGA_x86)
    case __NR_fstatat64:
#else
    case __NR_newfstatat:
#endif
    case __NR_statx:
    case __NR_openat:
    case OPENAT2:
        return is_stdin(arguments[0]) || names_input(arguments[1]);
#if defined(VGA_x86)
    case __NR_fstat64:
    case __NR__llseek:
#endif
    case __NR_read:
    case __NR_readv:
    case __NR_pread64:
    case __NR_preadv:
    case __NR_fstat:
    case __NR_lseek:
    case __NR_splice:
    case __NR_copy_file_range:
    case __NR_dup:
    case __NR_dup2:
    case __NR_dup3:
        return is_stdin(arguments[0]);
    case __NR_fcntl:
        return is_stdin(arguments[0]) &&
               (arguments[1] == VKI_F_DUPFD || arguments[1] == VKI_F_DUPFD_CLOEXEC);
    case __NR_sendfile:
        return is_stdin(arguments[1]);
#if defined(VGA_x86)
    case __NR_mmap2:
#else
    case __NR_mmap:
#endif
        return is_stdin(arguments[4]) && !(arguments[3] & VKI_MAP_ANONYMOUS);
    default:
        return false;
    }
}

/* A fork copies neither threads nor children, and there is nothing to copy after an exit. */
static bool is_last_chance(UInt number)
{
    return number == __NR_clone || number == __NR_fork || number == __NR_vfork ||
           number == __NR_exit_group || number == __NR_exit;
}

static void note_positions(void)
{
    FileStatus status;

    for (Int fd = 0; fd < INHERITED_LIMIT; fd++) {
        if (status_of_fd(fd, &status) && VKI_S_ISREG(status.mode)) {
            positions[position_count].fd = fd;
            positions[position_count++].offset = VG_(lseek)(fd, 0, VKI_SEEK_CUR);
        }
    }
}

void server_begin_run(void)
{
    exchange->taken = exchange->order;
    for (UInt i = 0; i < position_count; i++)
        VG_(lseek)(positions[i].fd, positions[i].offset, VKI_SEEK_SET);
    input_fd = options.input_is_stdin ? 0 : -1;
    previous_block = 0;
    /* No walk carries on from the run before. */
    path_clock += hash_mix(1, exchange->taken);
    if (options.compares)
        compares_reset();
}

/* The journal's counters, and what the server itself has recorded, are all that a run finds. */
static void trim_journal(const UChar *counters, SizeT size)
{
    ULong end = journal->claimed;

    VG_(memcpy)(journal, counters, size);
    if (end <= journal->claimed)
        return;

    ULong start = JOURNAL_HEADER_SIZE + journal->claimed, length = end - journal->claimed;
    if (VG_WORDSIZE == 8)
        own_call(__NR_fallocate, options.journal, PUNCH_HOLE, start, length, 0, 0);
    else
        own_call(__NR_fallocate, options.journal, PUNCH_HOLE, start, start >> 32, length,
                 length >> 32);
}

/* The host too sends SIGCHLD, when it abandons a run. */
static Int await_worker(Word worker)
{
    vki_sigset_t awaited = {{1UL << (VKI_SIGCHLD - 1)}};
    Int status = 0;

    while (!own_call(__NR_wait4, worker, (UWord)&status, WAIT_NO_HANG, 0, 0, 0)) {
        if (__atomic_load_n(&exchange->run.phase, __ATOMIC_ACQUIRE) == RUN_IS_ABANDONED)
            own_call(__NR_kill, worker, VKI_SIGKILL, 0, 0, 0, 0);
        own_call(__NR_rt_sigtimedwait, (UWord)&awaited, 0, (UWord) & (struct vki_timespec){1, 0},
                 sizeof awaited, 0, 0);
    }
    own_call(__NR_kill, -worker, VKI_SIGKILL, 0, 0, 0, 0);
    return status;
}

/* 0 in the worker. */
static Word fork_worker(ThreadId thread)
{
    VG_(do_atfork_pre)(thread);

    Word worker = own_call(__NR_fork, 0, 0, 0, 0, 0, 0);
    if (worker < 0) {
        VG_(fmsg)("cannot fork a process for the next input (error %ld)\n", -worker);
        VG_(exit)(125);
    }
    if (worker) {
        VG_(do_atfork_parent)(thread);
        return worker;
    }
    own_call(__NR_setpgid, 0, 0, 0, 0, 0, 0);
    server_is_forking = true;
    VG_(do_atfork_child)(thread);
    server_is_forking = false;
    return 0;
}

static void serve(ThreadId thread)
{
    UChar counters[__builtin_offsetof(JournalHeader, streams)];

    note_positions();
    if (options.origins || options.formulas)
        shadow_wake();
    else
        rewind_prepare(thread);
    exchange->serving = server_is_own_image = true;
    host_ring();
    for (host_await_order();;) {
        lessons_learn(thread);
        VG_(memcpy)(counters, journal, sizeof counters);

        Word worker = fork_worker(thread);
        if (!worker)
            break;

        Int status = await_worker(worker);
        if (exchange->run.phase == RUN_IS_ABANDONED)
            exchange->taken = exchange->order;
        if (exchange->taken != exchange->finished) {
            __sync_bool_compare_and_swap(&exchange->run.phase, RUN_IS_GOING, RUN_IS_OVER);
            host_finish_order(status);
        }
        host_await_order();
        trim_journal(counters, sizeof counters);
    }
    server_begin_run();
}

void server_forked(void)
{
    lessons_set_teaching(server_is_forking);
    rewind_allow(server_is_forking);
}

void server_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    bool touches = concerns_input(number, arguments);

    if (!exchange->serving && (touches || is_last_chance(number)))
        serve(thread);
    if (touches)
        exchange->run.touched_input = true;
}

void server_after_call(UInt number, const UWord *arguments, UWord result)
{
    if ((number == __NR_open || number == __NR_openat) && concerns_input(number, arguments))
        input_fd = result;
    else if (number == __NR_read && (Int)arguments[0] == input_fd && !result && arguments[2])
        exchange->run.wanted_more = true;
}
