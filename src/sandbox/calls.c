#include "sandbox/calls.h"

#include <glib.h>
#include <linux/net.h>
#include <sys/fanotify.h>
#include <sys/inotify.h>
#include <sys/mount.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define NONE CALL_ABSENT
#define CALL(call_name, x86_64, x86_32, what, letters, ...)                                        \
    {                                                                                              \
        .name = #call_name, .numbers = {x86_64, x86_32}, .action = ACTION_##what,                  \
        .signature = (letters), __VA_ARGS__                                                        \
    }

/* The numbers are written out because the headers know one ABI, and not the newest calls. */
const CallInfo call_table[] = {
    CALL(open, 2, 5, OPEN, "po", .blocks = BLOCKS_ON_SPECIAL),
    CALL(creat, 85, 8, OPEN, "p", .blocks = BLOCKS_ON_SPECIAL),
    CALL(openat, 257, 295, OPEN, "dpo", .blocks = BLOCKS_ON_SPECIAL),
    CALL(openat2, 437, 437, OPEN, "dph", .blocks = BLOCKS_ON_SPECIAL),
    CALL(open_by_handle_at, 304, 342, OPEN_HANDLE, "", .blocks = BLOCKS_ON_ANY),
    CALL(uselib, 134, 86, READ, "p"),

    CALL(stat, 4, 106, PROBE, "p"),
    CALL(lstat, 6, 107, PROBE, "l"),
    CALL(oldstat, NONE, 18, PROBE, "p"),
    CALL(oldlstat, NONE, 84, PROBE, "l"),
    CALL(stat64, NONE, 195, PROBE, "p"),
    CALL(lstat64, NONE, 196, PROBE, "l"),
    CALL(newfstatat, 262, NONE, PROBE, "dp-a"),
    CALL(fstatat64, NONE, 300, PROBE, "dp-a"),
    CALL(statx, 332, 383, PROBE, "dpa"),
    CALL(statfs, 137, 99, PROBE, "p"),
    CALL(statfs64, NONE, 268, PROBE, "p"),
    CALL(access, 21, 33, PROBE, "p"),
    CALL(faccessat, 269, 307, PROBE, "dp"),
    CALL(faccessat2, 439, 439, PROBE, "dp-a"),
    CALL(chdir, 80, 12, PROBE, "p"),
    CALL(getxattr, 191, 229, PROBE, "p"),
    CALL(lgetxattr, 192, 230, PROBE, "l"),
    CALL(getxattrat, 464, 464, PROBE, "dpa"),
    CALL(listxattr, 194, 232, PROBE, "p"),
    CALL(llistxattr, 195, 233, PROBE, "l"),
    CALL(listxattrat, 465, 465, PROBE, "dpa"),
    CALL(file_getattr, 468, 468, PROBE, "dp--a"),
    CALL(name_to_handle_at, 303, 341, PROBE, "dl--a"),
    CALL(inotify_add_watch, 254, 292, PROBE, "-px", .no_follow = IN_DONT_FOLLOW),
    CALL(fanotify_mark, 301, NONE, PROBE, "-x-dp", .no_follow = FAN_MARK_DONT_FOLLOW),
    CALL(fanotify_mark, NONE, 339, PROBE, "-x--dp", .no_follow = FAN_MARK_DONT_FOLLOW),
    CALL(quotactl, 179, 131, PROBE, "-p"),

    CALL(readlink, 89, 85, READLINK, "l"),
    CALL(readlinkat, 267, 305, READLINK, "dl", .path_optional = true),

    CALL(getdents, 78, 141, ENUMERATE, "f"),
    CALL(getdents64, 217, 220, ENUMERATE, "f"),
    CALL(readdir, NONE, 89, ENUMERATE, "f"),

    CALL(execve, 59, 11, EXECUTE, "p"),
    CALL(execveat, 322, 358, EXECUTE, "dp--a"),

    CALL(truncate, 76, 92, CHANGE, "p"),
    CALL(truncate64, NONE, 193, CHANGE, "p"),
    CALL(ftruncate, 77, 93, CHANGE, "f"),
    CALL(ftruncate64, NONE, 194, CHANGE, "f"),
    CALL(chmod, 90, 15, CHANGE, "p"),
    CALL(fchmod, 91, 94, CHANGE, "f"),
    CALL(fchmodat, 268, 306, CHANGE, "dp"),
    CALL(fchmodat2, 452, 452, CHANGE, "dp-a"),
    CALL(chown, 92, 182, CHANGE, "p"),
    CALL(lchown, 94, 16, CHANGE, "l"),
    CALL(fchown, 93, 95, CHANGE, "f"),
    CALL(chown32, NONE, 212, CHANGE, "p"),
    CALL(lchown32, NONE, 198, CHANGE, "l"),
    CALL(fchown32, NONE, 207, CHANGE, "f"),
    CALL(fchownat, 260, 298, CHANGE, "dp--a"),
    CALL(utime, 132, 30, CHANGE, "p"),
    CALL(utimes, 235, 271, CHANGE, "p"),
    CALL(futimesat, 261, 299, CHANGE, "dp", .path_optional = true),
    CALL(utimensat, 280, 320, CHANGE, "dp-a", .path_optional = true),
    CALL(utimensat_time64, NONE, 412, CHANGE, "dp-a", .path_optional = true),
    CALL(setxattr, 188, 226, CHANGE, "p"),
    CALL(lsetxattr, 189, 227, CHANGE, "l"),
    CALL(fsetxattr, 190, 228, CHANGE, "f"),
    CALL(setxattrat, 463, 463, CHANGE, "dpa"),
    CALL(removexattr, 197, 235, CHANGE, "p"),
    CALL(lremovexattr, 198, 236, CHANGE, "l"),
    CALL(fremovexattr, 199, 237, CHANGE, "f"),
    CALL(removexattrat, 466, 466, CHANGE, "dpa"),
    CALL(file_setattr, 469, 469, CHANGE, "dp--a"),
    CALL(sendfile, 40, 187, CHANGE, "f", .blocks = BLOCKS_ON_SPECIAL),
    CALL(sendfile64, NONE, 239, CHANGE, "f", .blocks = BLOCKS_ON_SPECIAL),
    CALL(splice, 275, 313, CHANGE, "--f", .blocks = BLOCKS_ON_ANY),
    CALL(copy_file_range, 326, 377, CHANGE, "--f"),
    CALL(acct, 163, 51, CHANGE, "p"),
    CALL(swapon, 167, 87, CHANGE, "p"),
    CALL(swapoff, 168, 115, CHANGE, "p"),

    CALL(mkdir, 83, 39, MAKE, "n"),
    CALL(mkdirat, 258, 296, MAKE, "dn"),
    CALL(mknod, 133, 14, MAKE, "n"),
    CALL(mknodat, 259, 297, MAKE, "dn"),
    CALL(unlink, 87, 10, REMOVE, "n"),
    CALL(unlinkat, 263, 301, REMOVE, "dnx"),
    CALL(rmdir, 84, 40, REMOVE, "n"),
    CALL(rename, 82, 38, RENAME, "nn"),
    CALL(renameat, 264, 302, RENAME, "dndn"),
    CALL(renameat2, 316, 353, RENAME, "dndnx"),
    CALL(link, 86, 9, LINK, "ln"),
    CALL(linkat, 265, 303, LINK, "dldna"),
    CALL(symlink, 88, 83, SYMLINK, "tn"),
    CALL(symlinkat, 266, 304, SYMLINK, "tdn"),

    CALL(chroot, 161, 61, REMAP, "p"),
    CALL(pivot_root, 155, 217, REMAP, "pp"),
    CALL(mount, 165, 21, REMAP, "-p"),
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
    CALL(sendto, 44, 369, SEND, "s---A", .blocks = BLOCKS_ON_ANY, .trap = {TRAP_IF_SET, 4}),
    CALL(sendmsg, 46, 370, SEND, "sM", .blocks = BLOCKS_ON_ANY),
    CALL(sendmmsg, 307, 345, SEND, "sV", .blocks = BLOCKS_ON_ANY),
    CALL(socketcall, NONE, 102, SOCKETCALL, "", .blocks = BLOCKS_ON_ANY,
         .trap = {TRAP_IF_ONE_OF,
                  0,
                  6,
                  {SYS_BIND, SYS_CONNECT, SYS_LISTEN, SYS_SENDTO, SYS_SENDMSG, SYS_SENDMMSG}}),

    CALL(ptrace, 101, 26, TRACE, "",
         .trap = {TRAP_IF_ONE_OF, 0, 3, {PTRACE_TRACEME, PTRACE_ATTACH, PTRACE_SEIZE}}),
    CALL(exit_group, 231, 252, EXIT, ""),

    CALL(io_uring_setup, 425, 425, UNSEEN, ""),
    CALL(io_uring_enter, 426, 426, UNSEEN, ""),
    CALL(io_uring_register, 427, 427, UNSEEN, ""),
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

bool call_is_trapped(Abi abi, uint32_t number, const uint64_t *arguments)
{
    const CallInfo *info = call_table_find(abi, number);

    /* A tracer skips a call by setting its number to -1. */
    if (!info)
        return number > LAST_KNOWN_CALL && number != UINT32_MAX;

    const TrapCondition *trap = &info->trap;
    uint64_t argument = arguments[trap->argument];
    for (int i = 0; i < trap->value_count; i++) {
        if ((uint32_t)argument == trap->values[i])
            return true;
    }
    if (trap->test == TRAP_IF_SET)
        return (abi == ABI_I386 ? (uint32_t)argument : argument) != 0;
    return trap->test == TRAP_ALWAYS;
}

const CallInfo *call_table_find_socketcall(uint32_t which, int *argument_count)
{
    static const struct {
        uint32_t which;
        uint32_t number;
        int argument_count;
    } calls[] = {
        {SYS_BIND, SYS_bind, 3},     {SYS_CONNECT, SYS_connect, 3}, {SYS_LISTEN, SYS_listen, 2},
        {SYS_SENDTO, SYS_sendto, 6}, {SYS_SENDMSG, SYS_sendmsg, 3}, {SYS_SENDMMSG, SYS_sendmmsg, 4},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(calls); i++) {
        if (calls[i].which == which) {
            *argument_count = calls[i].argument_count;
            return call_table_find(ABI_X86_64, calls[i].number);
        }
    }
    return NULL;
}
