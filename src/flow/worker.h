/* What the threads of a hunt share, and what each has to itself. */
#pragma once

#include "flow/hunt.h"
#include "flow/hunt_folder.h"
#include "flow/mutate.h"
#include "flow/queue.h"
#include "flow/solver.h"
#include "instrument/symbols.h"

enum { MOST_WORDS = 2048, MOST_CHECKSUMS = 32 };

/* Where an input comes from. */
typedef enum {
    MAKER_SEED,
    MAKER_OLD_FINDING,
    MAKER_OLD_FINDING_AGAIN,
    MAKER_OLD_QUEUE,
    MAKER_IMPORT, /* the last that is given, and not made */
    MAKER_COMPARE,
    MAKER_SOLVER,
    MAKER_MUTATION,
    MAKER_LEAD,
} Maker;

typedef struct {
    InputFile *file;
    Maker maker;
} Given;

typedef struct {
    guint left; /* that have not been run to their end */
    guint ran;  /* to an exit or a fault */
    guint read;
    guint out_of_memory;
    guint timed_out;
    WeirExit exit; /* of the last */
} SeedTally;

/* A compare of a stored checksum with a computed one. */
typedef struct {
    uint32_t site;
    uint8_t stored_side;
    uint8_t spelling; /* these two are for numbers */
    uint8_t width;
} Checksum;

typedef struct Worker Worker;

struct Hunt {
    const HuntOptions *options;
    Target *target;
    GStrv inputs;
    GPtrArray *workers;
    size_t size_limit;
    gint64 started;
    gint stop;        /* atomic, as are the next two */
    gint interrupted; /* by the user */
    uint64_t runs;

    /* The attending thread's own. */
    gint64 stopped;
    gint64 next_import;
    size_t saved_findings;

    GMutex lock; /* for all that follows */
    GCond changed;
    guint working;
    guint confirming;
    gint64 ended;
    WeirError *failure;
    HuntFolder *folder;
    GQueue given;
    SeedTally seeds;
    guint unchecked; /* earlier findings that have not been run again */
    Queue queue;
    Coverage of_hangs;
    WeirSearch figures;
    GPtrArray *words;      /* of GBytes */
    GHashTable *compared;  /* how often each pair of operands has been tried */
    GHashTable *questions; /* see steering.c */
    GHashTable *concrete;  /* by operation: how often it had no formula */
    Checksum checksums[MOST_CHECKSUMS];
    guint checksum_count; /* atomic; those below it can be read without the lock */
    guint prepared;       /* entries */
    bool cannot_solve;
    GHashTable *faults;  /* by key; see triage.c */
    GPtrArray *findings; /* they belong to names */
    WeirReport *names;   /* also holds the notes, as its incomplete list */
    Symbols *symbols;
};

struct Worker {
    Hunt *hunt;
    GThread *thread;
    bool is_first;
    Runner *runner;
    Solver *solver;
    GRand *random;
    GByteArray *input;
    Entry *parent;      /* of the inputs being tried, or NULL */
    double run_seconds; /* how long they may take at first */
    unsigned lost;      /* runs in a row */
    unsigned gains;     /* new edges and faults */
    Trace trace;        /* of the last run that exited */
    Trace spare_trace;  /* for a look at a run that is not being judged */
    guint fruitless_mends;
};

/* hunt.c. These take the lock. */
void hunt_note(Hunt *hunt, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Ends the hunt. It takes the error. */
void hunt_fail(Hunt *hunt, WeirError *error);

static inline bool hunt_is_stopping(const Hunt *hunt)
{
    return g_atomic_int_get(&hunt->stop);
}

/* The lock, until the end of the scope. */
#define HOLD(hunt) g_autoptr(GMutexLocker) held G_GNUC_UNUSED = g_mutex_locker_new(&(hunt)->lock)

/* The keys of these tables are 64-bit numbers. Gives the count from before. */
static inline guint tally_raise(GHashTable *table, uint64_t key)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(table, GSIZE_TO_POINTER(key)));

    g_hash_table_insert(table, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(count + 1));
    return count;
}

/* True for 0 to 4, and then twice for each doubling. */
static inline bool is_due(guint count)
{
    return count <= 4 || count >> __builtin_ctz(count) <= 3;
}

/* Time for some runs. On a busy machine the first few may take many times that. */
typedef struct {
    gint64 started;
    double seconds;
    unsigned runs;
} Allowance;

static inline bool allowance_take(Allowance *allowance)
{
    double seconds = allowance->seconds * (allowance->runs++ < 64 ? 8 : 1);

    return (double)(g_get_monotonic_time() - allowance->started) < seconds * G_TIME_SPAN_SECOND;
}

/* worker.c */
void *worker_main(void *data); /* a Worker */
/* The entry's input, which another thread may be trimming. The caller unrefs it. */
GBytes *worker_take_input(Worker *worker, const Entry *entry);
/* Calls use on changed forms of the entry, in worker->input, until that gives false. */
void worker_mutate(Worker *worker, const Entry *entry, bool (*use)(Worker *, void *), void *data);

/* trial.c */
typedef struct {
    RunEnd end;
    News news;
} Verdict;

/* NULL if the program could not be run. */
const RunOutcome *trial_run(Worker *worker, RunMode mode, const void *bytes, size_t size,
                            double seconds);
/* Runs an input, and keeps it if it reaches new code, hangs or shows a fault. */
Verdict trial_judge(Worker *worker, const void *bytes, size_t size, Maker maker);
/* The same, without then mending its checksums. */
Verdict trial_judge_as_is(Worker *worker, const void *bytes, size_t size, Maker maker);
/* Whether the input of that run is worth judging. */
bool trial_has_news(Worker *worker, const RunOutcome *outcome);
/* Removes what it can of the input while is_alike holds of its run, in about that time. */
GBytes *trial_shrink(Worker *worker, GBytes *input, size_t smallest_cut, double seconds,
                     bool (*is_alike)(Worker *, const RunOutcome *, const void *),
                     const void *data);

/* operands.c: tries what the program compared parts of the input with. A few of the
 * inputs that led nowhere are added to misses. */
void operands_try(Worker *worker, GBytes *input, GPtrArray *misses);

/* checksums.c */
void checksums_learn(Worker *worker, GBytes *original);
bool checksums_are_known(const Hunt *hunt);
/* If the input fails a known checksum, tries it with that put right. */
void checksums_mend(Worker *worker, const void *bytes, size_t size, Maker maker);

/* steering.c: the entry's next pass with formulas. */
void steering_pass(Worker *worker, Entry *entry);

/* triage.c: confirms, merges, shrinks and explains a fault. */
void triage_fault(Worker *worker, GBytes *input, const Fault *fault);
