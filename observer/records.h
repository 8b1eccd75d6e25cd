/* What the observer and the supervisor both know. Assembly includes this too.
 *
 * A process that has the observer holds three things side by side:
 *
 *     stacks, private | code, private | ObserverLogs, shared with the whole tree
 *
 * Nothing in the shared part is an address, or decides what a process executes or which call it
 * makes, so one process cannot take over another through it. */
#pragma once

/* The filter lets a call that only looks go by if this is its sixth argument. None has six. */
#define OBSERVER_PASS 0x6f62736572766564

#define OBSERVER_STACKS 16
#define OBSERVER_STACK_BYTES 0x10000
#define OBSERVER_CODE_BYTES 0x3000
#define OBSERVER_LOGS_BYTES 0x400000
#define OBSERVER_CALL_NUMBERS 448

/* Offsets in ObserverFrame. */
#define FRAME_ARGUMENTS 0
#define FRAME_KEPT 48
#define FRAME_STACK 96
#define FRAME_SITE 104
#define FRAME_NUMBER 112
#define FRAME_RESULT 120
#define FRAME_COUNTER 128
#define FRAME_AMOUNT 132
#define FRAME_TAKEN 136
#define FRAME_BYTES 160

/* What is to become of a call. */
#define VERDICT_TRAP 0
#define VERDICT_MAKE 1
#define VERDICT_ANSWERED 2

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The program's registers, at the top of the stack on which the observer works. */
typedef struct {
    uint64_t arguments[6];
    uint64_t kept[6]; /* rbx, rbp, r12 to r15 */
    uint64_t stack;
    uint64_t site; /* libc's own syscall instruction */
    uint64_t number;
    int64_t result;

    /* Adding amount to the word at this offset in ObserverLogs publishes the call. */
    uint32_t counter;
    uint32_t amount;
    uint64_t taken;
    uint64_t last_caller; /* its log's serial, and in the lower half its id */
    uint64_t readable_page;
} ObserverFrame;

_Static_assert(offsetof(ObserverFrame, kept) == FRAME_KEPT &&
                   offsetof(ObserverFrame, stack) == FRAME_STACK &&
                   offsetof(ObserverFrame, site) == FRAME_SITE &&
                   offsetof(ObserverFrame, number) == FRAME_NUMBER &&
                   offsetof(ObserverFrame, result) == FRAME_RESULT &&
                   offsetof(ObserverFrame, counter) == FRAME_COUNTER &&
                   offsetof(ObserverFrame, amount) == FRAME_AMOUNT &&
                   offsetof(ObserverFrame, taken) == FRAME_TAKEN &&
                   sizeof(ObserverFrame) == FRAME_BYTES,
               "entry.S has other offsets");

typedef enum {
    SHAPE_NONE,
    SHAPE_OPEN,
    SHAPE_PROBE,
    SHAPE_READLINK,
    SHAPE_LIST,
    SHAPE_EXECUTE
} ShapeKind;

/* A row of the table of calls. The path is the first argument, or follows the directory. */
typedef struct {
    uint8_t kind : 3;
    uint8_t has_directory : 1;
    uint8_t keeps_link : 1;
    uint8_t flags_argument : 3; /* 0 if there is none */
} ObserverShape;

/* The start of the code. */
typedef struct {
    /* Offsets of the labels in entry.S. */
    uint16_t start, enter, tried, taken, saved, called, published, leave, releasing, released, end;
    uint8_t is_off;
    uint8_t unused;

    /* The supervisor fills these in. */
    uint64_t last_frame;
    uint64_t boot_page;
    uint64_t loader_entry;
    ObserverShape shapes[OBSERVER_CALL_NUMBERS];
} ObserverHeader;

enum {
    OBSERVER_MOST_LINKS = 8,
    OBSERVER_RECORD_BYTES = 1024,
    OBSERVER_LOG_COUNT = 127,
    OBSERVER_LOG_BYTES = 0x8000,
    OBSERVER_RECENT = 1024,
    OBSERVER_BASES = 7,
    OBSERVER_THREAD_BUCKETS = 4032,
};

/* Then the canonical path of each link crossed, and of what was found; each ends with a NUL. */
typedef struct {
    uint32_t repeats; /* the supervisor takes these away as it counts them */
    uint16_t size;    /* a multiple of 8 */
    uint16_t number;
    uint32_t open_flags;
    uint16_t type; /* the S_IFMT bits, or 0 if nothing is there */
    uint16_t links;
} ObserverRecord;

/* A directory that a thread has just looked at. Only that thread uses it. */
typedef struct {
    uint64_t cycles; /* when that was; 0 while it is being written */
    uint64_t inode;
    uint64_t mount;
    uint64_t changed; /* its ctime, which a rename sets */
    uint32_t moves;   /* as in ObserverLogs */
    uint32_t length;
    char name[216];
} ObserverMemo;

typedef struct {
    uint16_t start; /* in words */
    uint16_t moves; /* as in ObserverLogs, when its type was last seen */
} ObserverRecent;

/* One thread appends to it. The supervisor empties it only while that thread is trapped. */
typedef struct {
    uint32_t owner;
    uint32_t may_glance; /* which takes a descriptor for a moment, so not beside other threads */
    uint32_t used;
    uint32_t serial;                        /* 0 once another task may have its memory, or a copy */
    ObserverMemo route;                     /* an absolute path that crosses no link */
    ObserverMemo bases[OBSERVER_BASES];     /* by inode: the names behind descriptors */
    ObserverRecent recent[OBSERVER_RECENT]; /* records, by hash */
    uint64_t words[(OBSERVER_LOG_BYTES - 16 - (1 + OBSERVER_BASES) * sizeof(ObserverMemo) -
                    OBSERVER_RECENT * sizeof(ObserverRecent)) /
                   8];
} ObserverLog;

typedef struct {
    uint8_t is_open;
    uint32_t moves;    /* how many calls have set out to make, remove or rename something */
    uint32_t renamers; /* threads whose rename may not be over */
    uint8_t unused[52];
    uint8_t log_of[OBSERVER_THREAD_BUCKETS]; /* by thread id: 1 + an index, or 0 */
    ObserverLog logs[OBSERVER_LOG_COUNT];
} ObserverLogs;

_Static_assert(sizeof(ObserverLogs) <= OBSERVER_LOGS_BYTES, "the logs do not fit");

#endif
