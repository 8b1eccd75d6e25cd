/* One step of a search: from one input to those that go another way, each of which is then run. */
#pragma once

#include "instrument/runner.h"

enum { SOLVE_INPUT_LIMIT_MIB = 16 };

typedef struct {
    TargetOptions target;
    const char *input;
    const char *folder;
    const char *solver; /* as for solver_new */
    unsigned solver_ms;
    unsigned formula_mib;
    double seconds;     /* in all; 0 for no limit */
    double run_seconds; /* for one run */
    bool goals;         /* as in a Search */
    /* Called now and then with the report so far; may be NULL. */
    void (*progress)(const WeirReport *report, void *data);
    void *data;
} SolveOptions;

typedef struct Solve Solve;

/* Reads the input and makes the folder. The options must last. */
Solve *solve_new(const SolveOptions *options, WeirError **error);
void solve_free(Solve *solve);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Solve, solve_free)

/* After a failure the report still has the inputs that were written. */
bool solve_run(Solve *solve, WeirError **error);
/* Safe in a signal handler. */
void solve_interrupt(Solve *solve);
const WeirReport *solve_report(const Solve *solve);
