/* Running one program on many inputs: confined, under the engine, and forked from a process that
 * has already started up. */
#pragma once

#include "instrument/fault.h"
#include "instrument/formulas.h"

/* The program, and what has been learned about it. Its runners may be on any threads. */
typedef struct Target Target;
/* One for each core. Use it from one thread at a time. */
typedef struct Runner Runner;

typedef struct {
    const char *const *argv;  /* @@ in a word is the input's path; with none, the input is stdin */
    const WeirPolicy *policy; /* rights beyond the defaults and the scratch folder, or NULL */
    const char *suffix;       /* of the input's name, such as ".gz", or NULL */
    const char *supervisor;   /* NULL for the usual one */
    const char *const *formula_options; /* the engine's, for RUN_FORMULAS */
    uint64_t memory;                    /* for one run, in bytes */
    bool unchecked;                     /* leave malloc alone, and look for no fault */
    bool watches_turns;                 /* for runner_watch */
    bool hides_gaps;                    /* no note of what goes unchecked without symbols */
    double start_seconds;               /* for coming to the input; 0 for a minute */
} TargetOptions;

typedef enum {
    RUN_FAST,     /* coverage, compared strings and faults */
    RUN_COMPARES, /* the same, and the operands of integer compares */
    RUN_EXPLAIN,  /* a fault comes with its input bytes, and its rule is final */
    RUN_FORMULAS,
    RUN_MODE_COUNT,
} RunMode;

typedef enum {
    RUN_EXITED,
    RUN_FAULTED,
    RUN_TIMED_OUT,
    RUN_OUT_OF_MEMORY,
    RUN_LOST, /* the engine failed or was killed, or runner_cancel was called */
} RunEnd;

/* It belongs to the runner, and lasts until its next run. */
typedef struct {
    RunEnd end;
    WeirExit exit;
    bool touched_input; /* false if the program never opened or read it */
    bool wanted_more;   /* a read of it came to its end */
    double seconds;     /* without any start-up */
    /* COVERAGE_SIZE counts of edges in the program's own code, which the caller may overwrite. An
     * edge has the same index in every mode, runner and session. */
    uint8_t *coverage;
    const Fault *fault;       /* for RUN_FAULTED */
    const Compared *compared; /* operands of strcmp, memcmp and their kin that differed */
    size_t compared_count;
    const ComparedNumbers *numbers; /* for RUN_COMPARES: those that differed, in order */
    size_t number_count;
    /* Of GBytes: variants of the input to run next, since it reaches a format or a shell. */
    GPtrArray *leads;
    Formulas *formulas; /* for RUN_FORMULAS; it lasts until the next run in that mode */
    bool was_watched;   /* the run came to what runner_watch named */
    uint64_t watched_way;
} RunOutcome;

/* It copies the options. */
Target *target_new(const TargetOptions *options);
void target_free(Target *target); /* after its runners */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Target, target_free)
/* Sentences for a report's incomplete list: what is not checked, was refused, or failed. */
GStrv target_notes(Target *target);

/* Each mode's process starts at its first run. */
Runner *runner_new(Target *target, WeirError **error);
void runner_free(Runner *runner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Runner, runner_free)

/* NULL if the program cannot be started, or does not get as far as its input. The time limit leaves
 * out start-up, but not the translation of code that no run has reached before. */
const RunOutcome *runner_run(Runner *runner, RunMode mode, const void *input, size_t size,
                             double seconds, WeirError **error);
/* Has later runs say which way one pass of a branch went. It comes from a FormulaEvent. */
void runner_watch(Runner *runner, Watch watch);
/* Ends the current run and every later one, as RUN_LOST. Safe from any thread or signal handler. */
void runner_cancel(Runner *runner);
