/* From the formulas of one run to inputs that would make it go otherwise. */
#pragma once

#include "flow/solver.h"
#include "instrument/formulas.h"

typedef struct {
    Aim aim;
    const FormulaSite *site;
    size_t event;        /* an index in the formulas' events */
    uint32_t occurrence; /* how many such events the site had before, in this run */
    /* These are the same in every run. wanted is what taken would be for the input asked for. */
    uint64_t taken;  /* the site, and the way that this run went */
    uint64_t wanted; /* the site, and the way asked for */
    uint64_t shape;  /* the condition's operators and constants, whichever bytes it is about */
    /* The offsets of the input that it depends on, ascending. */
    const uint32_t *bytes;
    size_t byte_count;
    /* For a branch or a jump: what to give runner_watch, and the way that is wanted. */
    Watch watch;
    uint64_t way;
} Question;

typedef struct {
    const Question *question;
    Fit fit;
    const uint8_t *bytes;
    size_t size;
} Alternative;

typedef struct {
    bool goals;   /* also the aims after AIM_JUMP, and rewrites */
    bool numbers; /* even without those, rewrite a number whose digits are too few */
    /* Called before each question is worked on; NULL wants all. Hot loops are thinned out first. */
    bool (*wants)(const Question *question, void *data);
    /* Called after each branch that is not thinned out. False lets later answers break its
     * condition, and they still count as FIT_PATH. NULL keeps all. */
    bool (*binds)(const Question *question, void *data);
    /* What it is passed lasts only for the call. No two alternatives have the same bytes. */
    void (*found)(const Alternative *alternative, void *data);
    void *data;
    gint64 deadline;  /* as g_get_monotonic_time; 0 for none */
    const gint *stop; /* read atomically; may be NULL */
} Search;

typedef struct {
    uint64_t questions;  /* that were worked on */
    uint64_t impossible; /* no input does it */
    uint64_t unanswered; /* the solver was too slow, or failed */
    uint64_t thinned;    /* passed over in hot loops */
    uint64_t untrue;     /* conditions that were false of the input itself, and were left out */
    bool cut_short;      /* by the deadline or by stop */
} SearchCounts;

/* input is what the run read. */
SearchCounts alternatives_find(const Formulas *formulas, const uint8_t *input, size_t size,
                               Solver *solver, const Search *search);
