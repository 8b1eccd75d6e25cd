/* The part of a report that weir solve fills. Its strings and locations belong to the report. */
#pragma once

#include "report/ranges.h"
#include "report/words.h"

typedef enum {
    AIM_BRANCH,  /* the other way */
    AIM_JUMP,    /* another target, as of a switch */
    AIM_STATE,   /* another value for an index, as of a state machine's table */
    AIM_BOUNDS,  /* an access just outside its object, or else as far off as the path allows */
    AIM_DIVISOR, /* zero */
    AIM_SIZE,    /* an argument or a loop's count at its greatest, or wrapped */
    AIM_WORD,    /* the string that a word of the input was compared with */
} Aim;

typedef enum {
    FIT_PATH,    /* every earlier condition still holds */
    FIT_ALONE,   /* only the last one is known to */
    FIT_REWRITE, /* a word or a number in the text was replaced, so the size may differ */
} Fit;

typedef enum {
    TURN_UNKNOWN, /* the aim is no branch or jump, or the run was lost */
    TURN_MADE,
    TURN_NOT_MADE,
    TURN_NOT_REACHED,
} Turn;

typedef struct {
    const char *input;
    Aim aim;
    Fit fit;
    Turn turn;
    const WeirLocation *location;
    const WeirLocation *inside; /* code of the C library that location called, or NULL */
    Ranges changed;             /* offsets in the new input */
    const char *ending;         /* printable: "exited with 0" */
    bool is_faulty;             /* the ending is a fault or a limit */
} SolvedInput;

typedef struct {
    const char *operation;
    uint64_t count;
} Concrete;

typedef struct {
    const char *input;
    const char *folder;
    uint64_t questions;  /* that were worked on */
    uint64_t impossible; /* no input does it */
    uint64_t unanswered; /* the solver was too slow, or failed */
    uint64_t thinned;    /* passed over in hot loops */
    uint64_t solver_questions;
    GArray *inputs;   /* of SolvedInput */
    GArray *concrete; /* of Concrete */
} Solving;

Solving *solving_new(void);
void solving_free(Solving *solving);

/* Where the report keeps it. That holds NULL in the report of any other command. */
Solving **report_solving(const WeirReport *report);
