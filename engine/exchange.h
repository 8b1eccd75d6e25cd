/* SPDX-License-Identifier: MIT
 *
 * The memory through which the host has an engine run one input after another. It lies in the
 * journal's file, after JournalHeader.size. The layouts are the same for 32-bit and 64-bit engines.
 * The program can write here, so the host trusts none of it.
 */
#pragma once

#include <stdint.h>

#define COVERAGE_SIZE (1U << 16)
#define TRAIL_DEPTH 24
#define FAULT_RANGES 32
#define COMPARED_BYTES 64
#define COMPARED_LIMIT 256
#define NUMBERS_LIMIT 4096
#define LESSON_WORDS (1U << 17)
#define LEAD_LIMIT 8
#define BINDINGS 4096
#define MODULE_SLOTS 256
#define MODULE_PATH_SIZE 1024
#define TABLES_SIZE (64U << 20)

/* An allocation of this many bytes is a fault, if the input chose the number. */
#define HUGE_ALLOCATION (1ULL << 31)

typedef enum {
    FAULT_NONE,
    FAULT_READ,  /* out-of-bounds-read */
    FAULT_WRITE, /* out-of-bounds-write */
    FAULT_USE_AFTER_FREE,
    FAULT_DOUBLE_FREE,
    FAULT_NULL,
    FAULT_DIVISION,
    FAULT_FORMAT,
    FAULT_ALLOCATION,
    FAULT_CONTROL,
    FAULT_COMMAND,
    FAULT_CRASH,
    FAULT_RULE_COUNT,
} FaultRule;

typedef struct {
    uint64_t offset; /* in the module's file; without one, the address */
    uint32_t module; /* one more than its slot, or 0 */
    uint32_t runtime;
} TrailFrame;

typedef struct {
    uint64_t count;
    TrailFrame frames[TRAIL_DEPTH];
} Trail;

typedef struct {
    uint32_t rule; /* set last */
    uint32_t range_count;
    uint64_t distance; /* of a single access from its object, plus one; else 0 */
    char detail[192];
    Trail stack;
    Trail allocated;
    Trail freed;
    Trail check; /* at most one frame */
    uint64_t ranges[FAULT_RANGES][2];
} FaultAccount;

typedef struct {
    uint8_t size;
    uint8_t bytes[COMPARED_BYTES];
} ComparedSide;

typedef struct {
    uint32_t site; /* the same in every run */
    ComparedSide sides[2];
} Compared;

typedef struct {
    uint64_t sides[2];
    uint32_t site; /* the same in every run */
    uint32_t size; /* in bytes */
} ComparedNumbers;

/* Text to write over the input. */
typedef struct {
    uint64_t offset;
    uint64_t size;
    char text[16];
} Lead;

/* One pass of one branch or indirect jump; see turns.h. */
typedef struct {
    uint64_t pass; /* from 1; 0 watches nothing */
    uint32_t key;
    uint32_t unused;
} Watch;

typedef enum { RUN_IS_GOING, RUN_IS_OVER, RUN_IS_ABANDONED } RunPhase;

/* What the host zeroes before each run. */
typedef struct {
    uint32_t phase; /* the host and the engine race to change it */
    int32_t status; /* as wait gives it */
    uint32_t touched_input;
    uint32_t wanted_more;
    uint32_t out_of_memory;
    uint32_t engine_failed;
    uint32_t unused;
    uint32_t claimed; /* by the process that gives an account of its fault */
    uint32_t bound;   /* bindings has changed */
    uint32_t compared_count;
    uint32_t number_count;
    uint32_t lead_count;
    /* A bit, by a hash, for each place where only taint can tell whether something is wrong. */
    uint64_t alarms; /* it is a fault if the input is behind it */
    uint64_t doubts; /* other input might make it one */
    uint64_t was_watched;
    uint64_t watched_way; /* 1 if the branch jumped, or the jump's target */
} RunState;

/* The functions that the engine replaces or watches. */
typedef enum {
    ROUTINE_NONE,
    ROUTINE_MALLOC,
    ROUTINE_CALLOC,
    ROUTINE_REALLOC,
    ROUTINE_FREE,
    ROUTINE_MEMALIGN,
    ROUTINE_POSIX_MEMALIGN,
    ROUTINE_VALLOC,
    ROUTINE_PVALLOC,
    ROUTINE_USABLE_SIZE, /* the last that is replaced */
    ROUTINE_OTHER_STRING,
    ROUTINE_MEMCPY,
    ROUTINE_MEMSET,
    ROUTINE_MEMCMP,
    ROUTINE_MEMCHR,
    ROUTINE_STRLEN,
    ROUTINE_STRNLEN,
    ROUTINE_STRCHR,
    ROUTINE_STRSPN,
    ROUTINE_STRCSPN,
    ROUTINE_STRCPY,
    ROUTINE_STRNCPY,
    ROUTINE_STRCAT,
    ROUTINE_STRNCAT,
    ROUTINE_STRCMP,
    ROUTINE_STRNCMP,
    ROUTINE_STRCASECMP,
    ROUTINE_STRNCASECMP,
    ROUTINE_STRSTR, /* the last that may read more than it needs */
    ROUTINE_PRINTF,
    ROUTINE_SPRINTF,
    ROUTINE_SNPRINTF,
    ROUTINE_SCANF,
    ROUTINE_FREAD,
    ROUTINE_FGETS,
    ROUTINE_STACK_CHECK_FAILED,
    ROUTINE_FORTIFY_FAILED,
} RoutineKind;

/* The addresses in a module's tables are those of its own file. */
typedef struct {
    uint64_t address;
    uint8_t kind;
    uint8_t is_resolver; /* it returns the routine's address */
    uint8_t format;      /* which argument that is */
    uint8_t unused[5];
} RoutineEntry;

/* A global, or a variable at an offset from its frame's canonical address. */
typedef struct {
    int64_t start;
    uint32_t size;
    uint32_t padding; /* bytes after it that belong to nothing */
    char name[32];
} VariableEntry;

/* One range of a function that has debug information. */
typedef struct {
    uint64_t start;
    uint32_t size;
    uint32_t first_local;
    uint32_t local_count;
    uint32_t unoptimised;
    uint64_t first_start; /* the same for all its ranges */
} FunctionEntry;

/* Routines, globals, functions and locals follow. All but the last ascend. */
typedef struct {
    uint64_t code_shift; /* an instruction's address, less its offset in the file */
    uint32_t holds_libc; /* it is a static program */
    uint32_t routine_count;
    uint32_t global_count;
    uint32_t function_count;
    uint32_t local_count;
    uint32_t is_glibc;
} ModuleTables;

typedef enum { SLOT_FREE, SLOT_TAKEN, SLOT_ASKED, SLOT_ANSWERED } SlotState;

typedef struct {
    uint32_t state;
    uint32_t tables; /* where they start in Exchange.tables */
    char path[MODULE_PATH_SIZE];
} ModuleSlot;

typedef struct {
    uint8_t coverage[COVERAGE_SIZE];
    /* Futexes. The host raises order for each run; an engine rings when it has news. */
    uint32_t order;
    uint32_t bell;
    uint32_t serving;   /* a process has stopped before its input */
    uint32_t finished;  /* the last order that was carried out */
    uint32_t taken;     /* the last order that was begun */
    uint32_t questions; /* how many slots have been asked about */
    Watch watch;
    RunState run;
    FaultAccount fault;
    Lead leads[LEAD_LIMIT];
    Compared compared[COMPARED_LIMIT];
    ComparedNumbers numbers[NUMBERS_LIMIT];
    /* Hashes of an instruction with an array that it has been seen to index. */
    uint32_t bindings[BINDINGS];
    ModuleSlot modules[MODULE_SLOTS];
    uint64_t lessons[LESSON_WORDS]; /* for the engines alone; see lessons.h */
    uint8_t tables[TABLES_SIZE];
} Exchange;
