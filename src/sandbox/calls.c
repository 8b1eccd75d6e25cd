#include "sandbox/calls.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/net.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#define NONE CALL_ABSENT
#define CALL(call_name, x86_64, x86_32, what, letters, ...)                                        \
    {                                                                                              \
        .name = #call_name, .numbers = {x86_64, x86_32}, .action = ACTION_##what,                  \
        .signature = (letters), __VA_ARGS__                                                        \
    }

#define IF_SET(index) .trap = {TRAP_IF_SET, index}
#define IF_ANY_BIT(index, bits) .trap = {TRAP_IF_ANY_BIT, index, 0, {bits}}
#define IF_ONE_OF(index, ...)                                                                      \
    .trap = {TRAP_IF_ONE_OF, index, G_N_ELEMENTS(((uint32_t[]){__VA_ARGS__})), {__VA_ARGS__}}

/* The numbers are written out because the headers know one ABI, and not the newest calls. */
const CallInfo call_table[] = {
    CALL(open, 2, 5, OPEN, "po", .blocks = BLOCKS_ON_SPECIAL),
    CALL(creat, 85, 8, OPEN, "p", .blocks = BLOCKS_ON_SPECIAL),
    CALL(openat, 257, 295, OPEN, "dpo", .blocks = BLOCKS_ON_SPECIAL),
    CALL(openat2, 437, 437, OPEN, "dph", .blocks = BLOCKS_ON_SPECIAL),
    CALL(open_by_handle_at, 304, 342, OPEN_HANDLE, "", .blocks = BLOCKS_ON_ANY, .privileged = true),
    CALL(uselib, 134, 86, READ, "p", .privileged = true),

    CALL(stat, 4, 106, PROBE, "p", .form = FORM_STAT),
    CALL(lstat, 6, 107, PROBE, "l", .form = FORM_STAT),
    CALL(oldstat, NONE, 18, PROBE, "p"),
    CALL(oldlstat, NONE, 84, PROBE, "l"),
    CALL(stat64, NONE, 195, PROBE, "p", .form = FORM_STAT64),
    CALL(lstat64, NONE, 196, PROBE, "l", .form = FORM_STAT64),
    CALL(newfstatat, 262, NONE, PROBE, "dp-a", .form = FORM_STAT),
    CALL(fstatat64, NONE, 300, PROBE, "dp-a", .form = FORM_STAT64),
    CALL(statx, 332, 383, PROBE, "dpa", .form = FORM_STATX),
    CALL(statfs, 137, 99, PROBE, "p"),
    CALL(statfs64, NONE, 268, PROBE, "p"),
    CALL(access, 21, 33, PROBE, "p", .form = FORM_ACCESS),
    CALL(faccessat, 269, 307, PROBE, "dp", .form = FORM_ACCESS),
    CALL(faccessat2, 439, 439, PROBE, "dp-a", .form = FORM_ACCESS),
    CALL(chdir, 80, 12, PROBE, "p"),
    CALL(getxattr, 191, 229, PROBE, "p", .form = FORM_GET_XATTR),
    CALL(lgetxattr, 192, 230, PROBE, "l", .form = FORM_GET_XATTR),
    CALL(getxattrat, 464, 464, PROBE, "dpa", .form = FORM_GET_XATTR_AT),
    CALL(listxattr, 194, 232, PROBE, "p", .form = FORM_LIST_XATTR),
    CALL(llistxattr, 195, 233, PROBE, "l", .form = FORM_LIST_XATTR),
    CALL(listxattrat, 465, 465, PROBE, "dpa", .form = FORM_LIST_XATTR),
    CALL(file_getattr, 468, 468, PROBE, "dp--a"),
    CALL(name_to_handle_at, 303, 341, PROBE, "dl--a"),
    CALL(inotify_add_watch, 254, 292, PROBE, "-px", .no_follow = IN_DONT_FOLLOW),
    CALL(fanotify_mark, 301, NONE, PROBE, "-x-dp", .no_follow = FAN_MARK_DONT_FOLLOW),
    CALL(fanotify_mark, NONE, 339, PROBE, "-x--dp", .no_follow = FAN_MARK_DONT_FOLLOW),
    CALL(quotactl, 179, 131, PROBE, "-p", .privileged = true),

    CALL(readlink, 89, 85, READLINK, "l"),
    CALL(readlinkat, 267, 305, READLINK, "dl", .path_optional = true),

    CALL(getdents, 78, 141, ENUMERATE, "f"),
    CALL(getdents64, 217, 220, ENUMERATE, "f"),
    CALL(readdir, NONE, 89, ENUMERATE, "f"),

    CALL(execve, 59, 11, EXECUTE, "p"),
    CALL(execveat, 322, 358, EXECUTE, "dp--a"),

    CALL(truncate, 76, 92, CHANGE, "p", .form = FORM_TRUNCATE),
    CALL(truncate64, NONE, 193, CHANGE, "p", .form = FORM_TRUNCATE64),
    CALL(ftruncate, 77, 93, FILL, "f"),
    CALL(ftruncate64, NONE, 194, FILL, "f"),
    CALL(chmod, 90, 15, CHANGE, "p", .form = FORM_MODE),
    CALL(fchmod, 91, 94, CHANGE, "f", .form = FORM_MODE),
    CALL(fchmodat, 268, 306, CHANGE, "dp", .form = FORM_MODE),
    CALL(fchmodat2, 452, 452, CHANGE, "dp-a", .form = FORM_MODE),
    CALL(chown, 92, 182, CHANGE, "p", .form = FORM_OWNER),
    CALL(lchown, 94, 16, CHANGE, "l", .form = FORM_OWNER),
    CALL(fchown, 93, 95, CHANGE, "f", .form = FORM_OWNER),
    CALL(chown32, NONE, 212, CHANGE, "p", .form = FORM_OWNER32),
    CALL(lchown32, NONE, 198, CHANGE, "l", .form = FORM_OWNER32),
    CALL(fchown32, NONE, 207, CHANGE, "f", .form = FORM_OWNER32),
    CALL(fchownat, 260, 298, CHANGE, "dp--a", .form = FORM_OWNER32),
    CALL(utime, 132, 30, CHANGE, "p", .form = FORM_SECONDS),
    CALL(utimes, 235, 271, CHANGE, "p", .form = FORM_MICROSECONDS),
    CALL(futimesat, 261, 299, CHANGE, "dp", .path_optional = true, .form = FORM_MICROSECONDS),
    CALL(utimensat, 280, 320, CHANGE, "dp-a", .path_optional = true, .form = FORM_NANOSECONDS),
    CALL(utimensat_time64, NONE, 412, CHANGE, "dp-a", .path_optional = true,
         .form = FORM_NANOSECONDS64),
    CALL(setxattr, 188, 226, CHANGE, "p", .form = FORM_SET_XATTR),
    CALL(lsetxattr, 189, 227, CHANGE, "l", .form = FORM_SET_XATTR),
    CALL(fsetxattr, 190, 228, CHANGE, "f", .form = FORM_SET_XATTR),
    CALL(setxattrat, 463, 463, CHANGE, "dpa", .form = FORM_SET_XATTR_AT),
    CALL(removexattr, 197, 235, CHANGE, "p", .form = FORM_REMOVE_XATTR),
    CALL(lremovexattr, 198, 236, CHANGE, "l", .form = FORM_REMOVE_XATTR),
    CALL(fremovexattr, 199, 237, CHANGE, "f", .form = FORM_REMOVE_XATTR),
    CALL(removexattrat, 466, 466, CHANGE, "dpa", .form = FORM_REMOVE_XATTR),
    CALL(file_setattr, 469, 469, CHANGE, "dp--a", .form = FORM_FILE_ATTRIBUTES),
    CALL(sendfile, 40, 187, FILL, "f", .blocks = BLOCKS_ON_SPECIAL),
    CALL(sendfile64, NONE, 239, FILL, "f", .blocks = BLOCKS_ON_SPECIAL),
    CALL(splice, 275, 313, FILL, "--f", .blocks = BLOCKS_ON_ANY),
    CALL(copy_file_range, 326, 377, FILL, "--f"),
    CALL(acct, 163, 51, CHANGE, "p", .privileged = true),
    CALL(swapon, 167, 87, CHANGE, "p", .privileged = true),
    CALL(swapoff, 168, 115, CHANGE, "p", .privileged = true),

    CALL(mkdir, 83, 39, MAKE, "n", .form = FORM_DIRECTORY),
    CALL(mkdirat, 258, 296, MAKE, "dn", .form = FORM_DIRECTORY),
    CALL(mknod, 133, 14, MAKE, "n"),
    CALL(mknodat, 259, 297, MAKE, "dn"),
    CALL(unlink, 87, 10, REMOVE, "n"),
    CALL(unlinkat, 263, 301, REMOVE, "dnx"),
    CALL(rmdir, 84, 40, REMOVE, "n", .form = FORM_DIRECTORY),
    CALL(rename, 82, 38, RENAME, "nn"),
    CALL(renameat, 264, 302, RENAME, "dndn"),
    CALL(renameat2, 316, 353, RENAME, "dndnx"),
    CALL(link, 86, 9, LINK, "ln"),
    CALL(linkat, 265, 303, LINK, "dldna"),
    CALL(symlink, 88, 83, SYMLINK, "tn"),
    CALL(symlinkat, 266, 304, SYMLINK, "tdn"),

    CALL(chroot, 161, 61, REMAP, "p"),
    CALL(pivot_root, 155, 217, REMAP, "pp"),
    CALL(mount, 165, 21, REMAP, "mp"),
    CALL(umount, NONE, 22, REMAP, "p"),
    CALL(umount2, 166, 52, REMAP, "px", .no_follow = UMOUNT_NOFOLLOW),
    CALL(open_tree, 428, 428, REMAP, "dpa"),
    CALL(open_tree_attr, 467, 467, REMAP, "dpa"),
    CALL(move_mount, 429, 429, REMAP, "dldl", .path_optional = true),
    CALL(fspick, 433, 433, REMAP, "dpx", .no_follow = FSPICK_SYMLINK_NOFOLLOW),
    CALL(mount_setattr, 442, 442, REMAP, "dpa"),
    CALL(setns, 308, 346, REMAP, ""),

    CALL(connect, 42, 362, CONNECT, "sA", .blocks = BLOCKS_ON_ANY),
    CALL(bind, 49, 361, BIND, "sA"),
    CALL(listen, 50, 363, LISTEN, "s"),
    CALL(sendto, 44, 369, SEND, "s---A", .blocks = BLOCKS_ON_ANY, IF_SET(4)),
    CALL(sendmsg, 46, 370, SEND, "sM", .blocks = BLOCKS_ON_ANY),
    CALL(sendmmsg, 307, 345, SEND, "sV", .blocks = BLOCKS_ON_ANY),
    CALL(socketcall, NONE, 102, SOCKETCALL, "", .blocks = BLOCKS_ON_ANY,
         IF_ONE_OF(0, SYS_SOCKET, SYS_BIND, SYS_CONNECT, SYS_LISTEN, SYS_SENDTO, SYS_SENDMSG,
                   SYS_SENDMMSG)),

    CALL(ptrace, 101, 26, TRACE, "", IF_ONE_OF(0, PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE)),
    CALL(exit_group, 231, 252, EXIT, ""),

    CALL(io_uring_setup, 425, 425, UNSEEN, ""),
    CALL(io_uring_enter, 426, 426, UNSEEN, ""),
    CALL(io_uring_register, 427, 427, UNSEEN, ""),

    CALL(add_key, 248, 286, FORBIDDEN, ""),
    CALL(request_key, 249, 287, FORBIDDEN, ""),
    CALL(keyctl, 250, 288, FORBIDDEN, ""),
    CALL(bpf, 321, 357, FORBIDDEN, ""),
    CALL(clone, 56, 120, CLONE, "", IF_ANY_BIT(0, CLONE_NEWUSER | CLONE_UNTRACED)),
    CALL(unshare, 272, 310, CLONE, "", IF_ANY_BIT(0, CLONE_NEWUSER)),
    CALL(clone3, 435, 435, CLONE3, "", .trap = {TRAP_AS_ABSENT}),
    CALL(seccomp, 317, 354, SECCOMP, "", IF_ANY_BIT(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)),
    CALL(prctl, 157, 172, PRCTL, "",
         IF_ONE_OF(0, PR_SET_DUMPABLE, PR_SET_SECCOMP, PR_SET_SYSCALL_USER_DISPATCH, PR_SET_TSC)),
    CALL(landlock_create_ruleset, 444, 444, LANDLOCK, ""),
    CALL(landlock_restrict_self, 446, 446, LANDLOCK, ""),

    CALL(setuid, 105, 23, SET_IDS, "u"),
    CALL(setgid, 106, 46, SET_IDS, "g"),
    CALL(setreuid, 113, 70, SET_IDS, "uu"),
    CALL(setregid, 114, 71, SET_IDS, "gg"),
    CALL(setresuid, 117, 164, SET_IDS, "uuu"),
    CALL(setresgid, 119, 170, SET_IDS, "ggg"),
    CALL(setfsuid, 122, 138, SET_IDS, "u"),
    CALL(setfsgid, 123, 139, SET_IDS, "g"),
    CALL(setgroups, 116, 81, SET_IDS, ""),
    CALL(setuid32, NONE, 213, SET_IDS, "u"),
    CALL(setgid32, NONE, 214, SET_IDS, "g"),
    CALL(setreuid32, NONE, 203, SET_IDS, "uu"),
    CALL(setregid32, NONE, 204, SET_IDS, "gg"),
    CALL(setresuid32, NONE, 208, SET_IDS, "uuu"),
    CALL(setresgid32, NONE, 210, SET_IDS, "ggg"),
    CALL(setfsuid32, NONE, 215, SET_IDS, "u"),
    CALL(setfsgid32, NONE, 216, SET_IDS, "g"),
    CALL(setgroups32, NONE, 206, SET_IDS, ""),
    CALL(capset, 126, 185, SET_IDS, ""),

    CALL(socket, 41, 359, SOCKET, ""),
    CALL(accept, 43, NONE, ACCEPT, "s", .blocks = BLOCKS_ON_ANY),
    CALL(accept4, 288, 364, ACCEPT, "s--x", .blocks = BLOCKS_ON_ANY),
    CALL(ioctl, 16, 54, IOCTL, "f",
         IF_ONE_OF(1, TIOCSTI, TIOCLINUX, TIOCGPTPEER, FIOSETOWN, SIOCSPGRP, IOCTL_SET_FLAGS,
                   IOCTL_SET_FLAGS32, IOCTL_SET_EXTENDED_FLAGS, IOCTL_SET_VERSION,
                   IOCTL_SET_VERSION32, IOCTL_EXT4_SET_VERSION, IOCTL_EXT4_SET_VERSION32,
                   IOCTL_ENABLE_VERITY, IOCTL_SET_ENCRYPTION)),

    CALL(fcntl, 72, 55, SET_OWNER, "", IF_ONE_OF(1, F_SETOWN, F_SETOWN_EX)),
    CALL(fcntl64, NONE, 221, SET_OWNER, "", IF_ONE_OF(1, F_SETOWN, F_SETOWN_EX)),
    CALL(kill, 62, 37, SIGNAL, "PS"),
    CALL(tkill, 200, 238, SIGNAL, "P"),
    CALL(tgkill, 234, 270, SIGNAL, "P"),
    CALL(rt_sigqueueinfo, 129, 178, SIGNAL, "P"),
    CALL(rt_tgsigqueueinfo, 297, 335, SIGNAL, "P"),
    CALL(pidfd_send_signal, 424, 424, SIGNAL_PIDFD, "-S"),
    CALL(prlimit64, 302, 340, ADJUST, "P", IF_SET(0)),
    CALL(sched_setaffinity, 203, 241, ADJUST, "P", IF_SET(0)),
    CALL(sched_setscheduler, 144, 156, ADJUST, "P", IF_SET(0)),
    CALL(sched_setparam, 142, 154, ADJUST, "P", IF_SET(0)),
    CALL(sched_setattr, 314, 351, ADJUST, "P", IF_SET(0)),
    CALL(setpriority, 141, 97, PRIORITY, "-P"),
    CALL(ioprio_set, 251, 289, PRIORITY, "-P"),
    CALL(shmat, 30, 397, SHARED_MEMORY, ""),
    CALL(shmctl, 31, 396, SHARED_MEMORY, ""),
    CALL(ipc, NONE, 117, SHARED_MEMORY, ""),
    CALL(mq_open, 240, 277, QUEUE, ""),
    CALL(mq_unlink, 241, 278, QUEUE, ""),
    CALL(process_vm_readv, 310, 347, PEEK, "P"),
    CALL(process_vm_writev, 311, 348, PEEK, "P"),
};

const size_t call_table_length = G_N_ELEMENTS(call_table);

const CallInfo *call_table_find(Abi abi, uint32_t number)
{
    static const CallInfo *by_number[ABI_COUNT][LAST_KNOWN_CALL + 1];
    static bool indexed;

    for (size_t i = 0; !indexed && i < call_table_length; i++) {
        for (int each = 0; each < ABI_COUNT; each++) {
            if (call_table[i].numbers[each] != CALL_ABSENT)
                by_number[each][call_table[i].numbers[each]] = &call_table[i];
        }
    }
    indexed = true;
    return number <= LAST_KNOWN_CALL ? by_number[abi][number] : NULL;
}

static const TrapCondition *chosen_traps[G_N_ELEMENTS(call_table)];

const TrapCondition *call_trap(const CallInfo *info)
{
    static const TrapCondition never = {.test = TRAP_NEVER};
    const TrapCondition *chosen = chosen_traps[info - call_table];

    if (chosen)
        return chosen;
    return info->action < FIRST_GUARD ? &info->trap : &never;
}

void call_set_trap(const CallInfo *info, const TrapCondition *trap)
{
    chosen_traps[info - call_table] = trap;
}

static bool ruled_numbers[ABI_COUNT][LAST_KNOWN_CALL + 1];

void call_set_ruled(Abi abi, uint32_t number, bool ruled)
{
    ruled_numbers[abi][number] = ruled;
}

bool call_is_ruled(Abi abi, uint32_t number)
{
    return number <= LAST_KNOWN_CALL && ruled_numbers[abi][number];
}

bool call_meets(const TrapCondition *trap, Abi abi, const uint64_t *arguments)
{
    uint64_t argument = arguments[trap->argument];

    for (int i = 0; i < trap->value_count; i++) {
        if ((uint32_t)argument == trap->values[i])
            return true;
    }
    if (trap->test == TRAP_IF_SET)
        return (abi == ABI_I386 ? (uint32_t)argument : argument) != 0;
    if (trap->test == TRAP_IF_ANY_BIT)
        return argument & trap->values[0];
    if (trap->test == TRAP_IF_ALL_BITS)
        return (argument & trap->values[0]) == trap->values[0];
    return trap->test == TRAP_ALWAYS;
}

bool call_is_trapped(Abi abi, uint32_t number, const uint64_t *arguments)
{
    const CallInfo *info = call_table_find(abi, number);

    if (call_is_ruled(abi, number))
        return true;
    /* A tracer skips a call by setting its number to -1. */
    if (!info)
        return number > LAST_KNOWN_CALL && number != UINT32_MAX;
    return call_meets(call_trap(info), abi, arguments);
}

const CallInfo *call_table_find_socketcall(uint32_t which, int *argument_count)
{
    static const struct {
        uint32_t which;
        uint32_t number;
        int argument_count;
    } calls[] = {
        {SYS_SOCKET, SYS_socket, 3},     {SYS_BIND, SYS_bind, 3},     {SYS_CONNECT, SYS_connect, 3},
        {SYS_LISTEN, SYS_listen, 2},     {SYS_SENDTO, SYS_sendto, 6}, {SYS_SENDMSG, SYS_sendmsg, 3},
        {SYS_SENDMMSG, SYS_sendmmsg, 4}, {SYS_ACCEPT, SYS_accept, 3}, {SYS_ACCEPT4, SYS_accept4, 4},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        if (calls[i].which == which) {
            *argument_count = calls[i].argument_count;
            return call_table_find(ABI_X86_64, calls[i].number);
        }
    }
    return NULL;
}
