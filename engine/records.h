/* SPDX-License-Identifier: MIT
 *
 * All that the engine and the host share: the journal, and the marks on Valgrind's own calls.
 *
 * The journal is one sparse memory file that every engine of a run maps, so it is whole up to the
 * last instruction however a process ends. It starts with a JournalHeader. Each process image
 * claims segments after that and appends records to them; some records are then updated in place.
 * The layouts are the same for 32-bit and 64-bit engines. The program can write to the journal, so
 * the host trusts none of it.
 */
#pragma once

#include <stdint.h>

#include "exchange.h"
#include "formula_records.h"

#define JOURNAL_VERSION 1
#define JOURNAL_HEADER_SIZE (4U << 20)
#define JOURNAL_STREAMS 32768
#define JOURNAL_CONDUITS 40960
#define JOURNAL_TURNS 4096

/* Every input byte has a position, which is unique in the run. Positions are handed out in extents:
 * an extent stands for EXTENT_SIZE bytes of one source, from a multiple of that. */
#define EXTENT_SIZE 4096U
#define EXTENT_LIMIT ((1U << 19) - 1)
/* No source has this extent. It labels tainted bytes once the others have run out. */
#define EXTENT_UNKNOWN 0U

/* How far a pipe, socket or terminal has been read and written, by any process of the run. */
typedef struct {
    uint64_t key; /* 0 while the entry is free */
    uint64_t read;
    uint64_t written;
} JournalStream;

/* For the engines alone; see conduits.h. */
typedef struct {
    uint64_t key;         /* 0 while the entry is free */
    uint64_t latest;      /* where its last record is in the journal, or 0 */
    uint64_t tainted_end; /* no offset from here on has taint */
    /* The rest is for pipes.h. */
    uint64_t read;
    uint64_t written;
    uint64_t reading; /* turns */
    uint64_t writing;
    uint64_t relayed_from; /* one more than the offset of a relay under way, or 0 */
    uint32_t twin;         /* of a socket pair: one more than the index of the other way */
    uint32_t is_named;
} JournalConduit;

typedef struct {
    uint32_t version; /* set by the host, like size */
    uint32_t full;    /* set by an engine that found no room, and recorded no more */
    uint64_t size;    /* of the file */
    uint64_t claimed; /* bytes of segments, which follow the header without gaps */
    uint32_t images;  /* the last number given out, here and below; they start at 1 */
    uint32_t names;
    uint32_t sites;
    uint32_t extents;
    uint64_t bytes_tainted; /* for showing progress */
    uint64_t bytes_written;
    uint32_t conduit_kinds; /* a bit for each HopKind that has been in conduits */
    uint32_t unused;
    JournalStream streams[JOURNAL_STREAMS];
    uint64_t turns[JOURNAL_TURNS]; /* for the engines alone; see streams.h */
    JournalConduit conduits[JOURNAL_CONDUITS];
} JournalHeader;
_Static_assert(sizeof(JournalHeader) <= JOURNAL_HEADER_SIZE, "the header must fit");

/* Segments are multiples of this. One whose size is 0 was claimed by a process that died at once:
 * look for the next at each further multiple. */
#define SEGMENT_UNIT (1U << 16)

typedef struct {
    uint32_t size;  /* with this header */
    uint32_t used;  /* likewise; it only ever covers whole records */
    uint32_t image; /* new at each fork and exec */
    int32_t pid;
} JournalSegment;

typedef enum {
    RECORD_NAME = 1,
    RECORD_EXTENT,
    RECORD_INPUT,
    RECORD_SITE,
    RECORD_REACH,
    RECORD_OUTPUT,
    RECORD_NOTE,
    RECORD_OFFER,
    RECORD_NODE,
    RECORD_TABLE,
    RECORD_EVENT,
    RECORD_CONCRETE,
    RECORD_HOP,
} RecordKind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* with this header; a multiple of 8 */
} Record;

/* A source, a target or a module. Any image may use the number, and several may have one text. */
typedef struct {
    Record record;
    uint32_t name;
    char text[]; /* ends with NUL */
} NameRecord;

/* From extent on, count extents stand for the source's bytes from offset on. */
typedef struct {
    Record record;
    uint32_t extent;
    uint32_t count;
    uint32_t source; /* a name */
    uint32_t unused;
    uint64_t offset;
} ExtentRecord;

/* These bytes of a source were read, mapped or marked. A sequential read extends the record. */
typedef struct {
    Record record;
    uint32_t source;
    uint32_t unused;
    uint64_t start;
    uint64_t end;
} InputRecord;

typedef enum {
    SINK_WRITE,
    SINK_SEND,
    SINK_BRANCH,
    SINK_ADDRESS,
    SINK_JUMP,
    SINK_EXEC,
    SINK_PATH,
} SinkKind;

/* An instruction. */
typedef struct {
    uint32_t module; /* a name: the mapped file; 0 for generated code */
    uint32_t unused;
    uint64_t offset; /* in that file; else the address */
} Place;

/* One kind of sink at one instruction, reached from one call in the program's own code. */
typedef struct {
    Record record;
    uint32_t site;
    uint32_t sink;
    Place place;
    Place caller;     /* if place is in the C runtime: the call that led there; else all zero */
    uint64_t tainted; /* not zero once a branch, address or jump here was tainted */
} SiteRecord;

/* The positions of one extent that reached a branch, address or jump. */
typedef struct {
    Record record;
    uint32_t site;
    uint32_t extent;
    uint64_t bits[EXTENT_SIZE / 64];
} ReachRecord;

#define PIECE_COPY (1U << 31) /* in length: one range, as long as the piece, byte for byte */
#define PIECE_COARSE                                                                               \
    (1U << 30) /* in length: gaps were closed to keep within the limit on ranges                   \
                */
#define PIECE_LENGTH (PIECE_COARSE - 1)
#define PIECE_WORDS 3 /* before its ranges */

/* As in a JournalSegment. */
typedef struct {
    uint32_t image;
    int32_t pid;
} Author;

/* Tainted bytes that left by a system call. words holds pieces, one after another:
 *
 *     clean bytes skipped, length and flags, number of ranges, then start and end of each range
 *
 * The ranges are positions, half-open and ascending, and there are none without origins.
 * RECORD_OFFER has this layout too, for pieces that only another engine is to read. */
typedef struct {
    Record record;
    uint32_t site;
    uint32_t target; /* a name: a file or an address; for exec, the argument; for path, the path */
    uint64_t start;  /* where in the target the first piece's skip begins */
    /* In a conduit: the record before, and the offsets for which this one replaces all earlier
     * ones. The first skip begins with those. */
    uint64_t previous;
    uint64_t at;
    uint64_t until;
    Author writer;
    uint32_t word_count;
    uint32_t words[];
} OutputRecord;

typedef enum { HOP_PIPE, HOP_SOCKET, HOP_FILE, HOP_ARGUMENT, HOP_ENVIRONMENT } HopKind;

/* This image took in tainted bytes that an image of the run had put out. More extend the record. */
typedef struct {
    Record record;
    Author from;
    uint32_t kind;
    uint32_t name; /* of what it read; 0 after an exec */
    uint64_t bytes;
} HopRecord;

typedef enum {
    NOTE_INSTRUCTION, /* Valgrind cannot run the instruction at place; text is its bytes in hex */
    NOTE_FAULT,       /* signal number value was raised at place */
    NOTE_INCOMPLETE,  /* text is a sentence about something that was not followed */
} NoteKind;

typedef struct {
    Record record;
    uint32_t note;
    uint32_t value;
    Place place;
    char text[];
} NoteRecord;

typedef struct {
    Record record;
    FormulaNode node;
    uint64_t varying; /* its other bits are the same for every input */
} NodeRecord;

typedef struct {
    Record record;
    uint64_t entries[FORMULA_TABLE_SIZE];
} TableRecord;

typedef struct {
    Record record;
    FormulaEvent event;
} EventRecord;

/* How often an operation on input had no formula, and so took its concrete value. */
typedef struct {
    Record record;
    uint64_t count;
    char operation[]; /* empty for the cap on memory */
} ConcreteRecord;

/* With --weir-branches=yes, the host claims the journal's first segment as a Switchboard. Each
 * process image takes a channel there, and sends messages round its ring while the host drains it.
 * A process holds a POSIX lock on the byte of the journal that has its channel's number, which the
 * kernel releases however the image ends. */
#define CHANNEL_LIMIT 2048U
#define RING_SIZE (1U << 19)
#define RINGS_OFFSET (JOURNAL_HEADER_SIZE + SEGMENT_UNIT)
#define MESSAGE_DATA_LIMIT (1U << 16)

typedef struct {
    uint32_t image;   /* 0 while the channel is free; only the host frees it */
    uint32_t written; /* these two count bytes, and wrap */
    uint32_t taken;   /* a futex */
    uint32_t waiting; /* the engine is, for taken to change */
} Channel;

typedef struct {
    JournalSegment segment;
    uint32_t channel_count;
    uint32_t bell;         /* a futex, changed to wake the host */
    uint64_t stdin_device; /* of the main image's stdin, unless that is a regular file */
    uint64_t stdin_inode;
    uint64_t stdin_read; /* by all processes */
    Channel channels[CHANNEL_LIMIT];
} Switchboard;

typedef enum {
    MESSAGE_BEGIN,   /* BeginMessage; the program's path */
    MESSAGE_PACKETS, /* PacketsMessage; Intel PT */
    MESSAGE_MODULE,  /* RangeMessage; the mapped file's path */
    MESSAGE_CODE,    /* RangeMessage; one page */
    MESSAGE_BARRIER, /* code is about to change under the packets so far */
    MESSAGE_STDIN,   /* RangeMessage, of the stream; what was read */
    MESSAGE_SNAPSHOT,
    MESSAGE_MAPPING, /* MappingMessage; the file's path, or a name for anonymous memory */
    MESSAGE_MEMORY,  /* RangeMessage, of the latest mapping; bytes. What is not sent is zero. */
    MESSAGE_SNAPSHOT_END,
    MESSAGE_END,
} MessageKind;

/* A message is one of the structures below, and then data_size bytes. */
typedef struct {
    uint32_t kind;
    uint32_t data_size;
} MessageHeader;

typedef struct {
    int32_t pid;
    uint32_t bits;
    uint32_t parent; /* the image that forked this one, or 0 after an exec */
    uint32_t birth;  /* which of the parent's children it is, from 1 */
} BeginMessage;

/* A run is packets of one thread that decode by themselves. It ends where the next one starts. */
#define PACKETS_START_RUN 1U
#define PACKETS_SETTLED 2U /* the run could end after these: at resumes_at, or if 0 as it is */
#define PACKETS_DEEP 4U    /* over UNMATCHED_LIMIT calls or returns are unmatched */
#define UNMATCHED_LIMIT 500

typedef struct {
    uint32_t thread; /* from 1, in order of creation */
    int32_t tid;
    uint32_t flags;
    uint32_t unused;
    uint64_t resumes_at;
} PacketsMessage;

typedef struct {
    uint64_t start;
    uint64_t length;
} RangeMessage;

#define SNAPSHOT_REGISTERS                                                                         \
    "rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12",       \
        "r13", "r14", "r15", "rip", "eflags", "cs", "ss", "ds", "es", "fs", "gs", "fs_base",       \
        "gs_base"

typedef struct {
    uint64_t general[16];
    uint64_t rip, eflags, cs, ss, ds, es, fs, gs, fs_base, gs_base;
} SnapshotRegisters;

typedef struct {
    SnapshotRegisters registers;
    uint64_t program_break;
    uint64_t program_base;
    int32_t program_descriptor; /* in the process */
    uint32_t thread;
    uint32_t is_api;
    uint32_t occurrence;
} SnapshotMessage;

typedef struct {
    uint64_t start;
    uint64_t length;
    uint64_t inode; /* 0 for anonymous memory */
} MappingMessage;

typedef struct {
    uint32_t by_signal;
    uint32_t thread; /* the one that ran last */
} EndMessage;

typedef union {
    BeginMessage begin;
    PacketsMessage packets;
    RangeMessage range;
    SnapshotMessage snapshot;
    MappingMessage mapping;
    EndMessage end;
} MessageBody;

static inline uint32_t message_body_size(uint32_t kind)
{
    switch (kind) {
    case MESSAGE_BEGIN:
        return sizeof(BeginMessage);
    case MESSAGE_PACKETS:
        return sizeof(PacketsMessage);
    case MESSAGE_MODULE:
    case MESSAGE_CODE:
    case MESSAGE_STDIN:
    case MESSAGE_MEMORY:
        return sizeof(RangeMessage);
    case MESSAGE_SNAPSHOT:
        return sizeof(SnapshotMessage);
    case MESSAGE_MAPPING:
        return sizeof(MappingMessage);
    case MESSAGE_END:
        return sizeof(EndMessage);
    default:
        return 0;
    }
}

/* The supervisor takes a system call to be the engine's own, and not the program's, if it is made
 * this near after the engine's entry point. A program that attacks the engine can do that too. */
#define OWN_CALLS_SPAN 128

/* The engine asks things of the supervisor by an own call of readlink(NULL, buffer, size, request,
 * value). Without the supervisor, that fails with EFAULT. */
#define ASK_ENGINE_FILE 1   /* a descriptor of the engine itself, for the code that executes it */
#define ASK_JOURNAL 2       /* a descriptor */
#define ASK_PROGRAM 3       /* a descriptor of the file that the kernel executed; only once */
#define ASK_MAPS 4          /* a descriptor of /proc/self/maps */
#define ASK_SETTINGS 5      /* gives their size, and fills the buffer if it is large enough */
#define ASK_NAME 6          /* readlink of /proc/self/fd/VALUE */
#define TELL_OPTION 7       /* the buffer holds an option for the engines that start later */
#define TELL_FAILURE 8      /* the buffer holds Valgrind's last words */
#define TELL_NOT_EXECUTED 9 /* size is the errno */

/* Told as an option: the programs that start later are no part of what is tested, and run bare. */
#define OPTION_STAND_ASIDE "--weir-stand-aside"

/* The settings are strings that end with NUL: these, and then the engine's options. */
typedef enum {
    SETTING_PATH,     /* of the program's file */
    SETTING_SPELLING, /* AT_EXECFN */
    SETTING_NAME,     /* /proc/self/comm */
    SETTING_COUNT,
} Setting;

/* The exit status of a process whose engine failed. */
#define STATUS_ENGINE_FAILED 125
