/* An SMT-LIB 2 solver that stays alive as a child process, and the answers that it has given. Use
 * each from one thread at a time. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Solver Solver;

enum { SOLVER_DEFAULT_TIMEOUT_MS = 2000 };

typedef struct {
    uint64_t asked;    /* questions that went to the process */
    uint64_t cached;   /* and those that did not have to */
    uint64_t too_slow; /* it gave up, or was killed for taking too long */
    uint64_t died;
} SolverCounts;

/* command is "z3", "cvc5", a path or a command line; NULL is z3. Nothing is started yet. */
Solver *solver_new(const char *command, unsigned timeout_ms);
void solver_free(Solver *solver);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Solver, solver_free)

/* Starts the process, if need be, and sees that it answers. */
bool solver_check(Solver *solver, const gint *stop);
/* A printable sentence, once the solver is missing or has failed too often to be tried again; else
 * NULL. Questions that need no solver are still answered. */
const char *solver_failure(const Solver *solver);
SolverCounts solver_counts(const Solver *solver);

typedef enum { ANSWER_FOUND, ANSWER_NONE, ANSWER_UNKNOWN } Answer;

/* assertions are about the bytes x0, x1... of which there are count. Gives up at the deadline, in
 * g_get_monotonic_time's terms, or when *stop is set; stop may be NULL. */
Answer solver_ask(Solver *solver, const char *assertions, size_t count, uint8_t *bytes,
                  gint64 deadline, const gint *stop);
