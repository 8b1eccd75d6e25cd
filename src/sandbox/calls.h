/* The one table of system calls, which drives the filter, the decoding and the manual. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { ABI_X86_64, ABI_I386, ABI_COUNT } Abi;

/* Results that the kernel shows only to a tracer, and turns into a restart or EINTR. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR = 513, ERESTARTNOHAND = 514 };

enum {
    CALL_ABSENT = -1,
    LAST_KNOWN_CALL = 469, /* both ABIs number their newer calls alike */
    CALL_ARGUMENTS = 6,
    MOST_TRAP_VALUES = 14,
};

typedef enum {
    ACTION_OPEN,
    ACTION_PROBE,
    ACTION_READ,
    ACTION_READLINK,
    ACTION_ENUMERATE,
    ACTION_EXECUTE,
    ACTION_CHANGE, /* the content or attributes of something that exists */
    ACTION_FILL,   /* the content of a file that is already open for writing */
    ACTION_MAKE,
    ACTION_REMOVE,
    ACTION_RENAME,
    ACTION_LINK,
    ACTION_SYMLINK,
    ACTION_REMAP, /* changes what paths mean */
    ACTION_OPEN_HANDLE,
    ACTION_CONNECT,
    ACTION_BIND,
    ACTION_LISTEN,
    ACTION_SEND,
    ACTION_SOCKETCALL,
    ACTION_TRACE,
    ACTION_EXIT,
    ACTION_UNSEEN, /* would act out of weir's sight, so it fails with ENOSYS */

    /* These are trapped only under a policy. See guards.c. */
    FIRST_GUARD,
    ACTION_FORBIDDEN = FIRST_GUARD,
    ACTION_CLONE,
    ACTION_CLONE3,
    ACTION_SECCOMP,
    ACTION_PRCTL, /* only for the observer */
    ACTION_LANDLOCK,
    ACTION_SET_IDS,
    ACTION_SOCKET,
    ACTION_ACCEPT,
    ACTION_IOCTL,
    ACTION_SET_OWNER,
    ACTION_SIGNAL,
    ACTION_SIGNAL_PIDFD,
    ACTION_ADJUST, /* another process's limits or scheduling */
    ACTION_PRIORITY,
    ACTION_SHARED_MEMORY,
    ACTION_PEEK,
    ACTION_QUEUE,
} Action;

/* For the broker: what the arguments after the path are. */
typedef enum {
    FORM_NONE,
    FORM_STAT,
    FORM_STAT64,
    FORM_STATX,
    FORM_ACCESS,
    FORM_GET_XATTR,
    FORM_GET_XATTR_AT,
    FORM_LIST_XATTR,
    FORM_TRUNCATE,
    FORM_TRUNCATE64,
    FORM_MODE,
    FORM_OWNER,
    FORM_OWNER32,
    FORM_SECONDS,
    FORM_MICROSECONDS,
    FORM_NANOSECONDS,
    FORM_NANOSECONDS64,
    FORM_SET_XATTR,
    FORM_SET_XATTR_AT,
    FORM_REMOVE_XATTR,
    FORM_FILE_ATTRIBUTES,
    FORM_DIRECTORY, /* mkdir and rmdir */
} CallForm;

/* The letters of a signature, one for each argument up to the last that matters. */
enum {
    ARG_OTHER = '-',
    ARG_DIRECTORY = 'd',  /* where the next path starts */
    ARG_PATH = 'p',       /* a link at its end is followed */
    ARG_LINK_PATH = 'l',  /* a link at its end is not, unless a slash comes after it */
    ARG_NAME = 'n',       /* an entry of a directory, never followed */
    ARG_FILE = 'f',       /* a descriptor that stands in for a path */
    ARG_LINK_TEXT = 't',  /* what a new link will say */
    ARG_AT_FLAGS = 'a',   /* AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH */
    ARG_OWN_FLAGS = 'x',  /* flags of the call's own; see no_follow */
    ARG_OPEN_FLAGS = 'o', /* creat has none */
    ARG_OPEN_HOW = 'h',
    ARG_MOUNT_SOURCE = 'm', /* a path only to a bind mount or a move */
    ARG_PROCESS = 'P',
    ARG_SIGNAL = 'S',
    ARG_USER = 'u',
    ARG_GROUP = 'g',
    ARG_SOCKET = 's',
    ARG_ADDRESS = 'A', /* its length comes next */
    ARG_MESSAGE = 'M',
    ARG_MESSAGES = 'V', /* their number comes next */
};

/* Requests that the headers of a 64-bit build do not all have. */
enum {
    IOCTL_SET_FLAGS = 0x40086602,
    IOCTL_SET_FLAGS32 = 0x40046602,
    IOCTL_SET_EXTENDED_FLAGS = 0x401c5820,
    IOCTL_SET_VERSION = 0x40087602,
    IOCTL_SET_VERSION32 = 0x40047602,
    IOCTL_EXT4_SET_VERSION = 0x40086604,
    IOCTL_EXT4_SET_VERSION32 = 0x40046604,
    IOCTL_ENABLE_VERITY = 0x40806685,
    IOCTL_SET_ENCRYPTION = (int)0x800c6613,
};

/* Whether a signal can make the call fail with EINTR even without weir. */
typedef enum {
    BLOCKS_NEVER,
    BLOCKS_ON_SPECIAL, /* only if its file is a FIFO, a socket or a device */
    BLOCKS_ON_ANY,
} Blocks;

typedef enum {
    TRAP_ALWAYS,
    TRAP_IF_SET,     /* the argument is a pointer that is not NULL */
    TRAP_IF_ONE_OF,  /* its lower half is among the values */
    TRAP_IF_ANY_BIT, /* of the first value */
    TRAP_IF_ALL_BITS,
    TRAP_NEVER,
    TRAP_AS_ABSENT, /* the filter itself gives ENOSYS */
} TrapTest;

typedef struct {
    TrapTest test;
    int argument;
    int value_count;
    uint32_t values[MOST_TRAP_VALUES];
} TrapCondition;

typedef struct {
    const char *name;
    short numbers[ABI_COUNT];
    Action action;
    const char *signature;
    uint32_t no_follow; /* the bit of ARG_OWN_FLAGS that keeps a last link unfollowed */
    bool path_optional; /* an empty or NULL path means ARG_DIRECTORY itself, without a flag */
    bool privileged;    /* a policy refuses it whatever its path */
    CallForm form;
    Blocks blocks;
    TrapCondition trap;
} CallInfo;

extern const CallInfo call_table[];
extern const size_t call_table_length;

/* NULL for a call that is never trapped, or is newer than the table. */
const CallInfo *call_table_find(Abi abi, uint32_t number);

/* When the filter traps the call: as watching needs, unless call_set_trap said otherwise. */
const TrapCondition *call_trap(const CallInfo *info);
void call_set_trap(const CallInfo *info, const TrapCondition *trap);

bool call_meets(const TrapCondition *trap, Abi abi, const uint64_t *arguments);

/* Call rules have a number trapped whatever its arguments, and whether or not the table has it. */
void call_set_ruled(Abi abi, uint32_t number, bool ruled);
bool call_is_ruled(Abi abi, uint32_t number);

/* Whether the filter sends this call to the supervisor. */
bool call_is_trapped(Abi abi, uint32_t number, const uint64_t *arguments);

/* The call that socketcall stands for, or NULL if that one is never trapped. */
const CallInfo *call_table_find_socketcall(uint32_t which, int *argument_count);
