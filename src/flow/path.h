/* A run's formulas, evaluated for its input with some bytes changed. */
#pragma once

#include "instrument/formulas.h"

/* How much of the run so far a changed input must repeat. A pin is an address or the like that the
 * engine took for granted, so breaking one may or may not change what happens. */
typedef enum { KEEP_NOTHING, KEEP_BRANCHES, KEEP_PINS } Keep;

/* The node's value is from least to most, which may wrap around. */
typedef struct {
    uint32_t node;
    uint64_t least;
    uint64_t most;
} Want;

typedef struct {
    const Want *wants; /* all of them */
    size_t count;
} Goal;

typedef struct {
    uint64_t value;
    uint64_t original;
    uint64_t shape;       /* a hash of its operators and constants */
    uint32_t first, last; /* the input's offsets behind it; first is greater if there are none */
    uint32_t depth;
    uint32_t mark;   /* for walks */
    uint8_t kept_by; /* the least Keep that holds it to its original value; 0 for none */
    bool touched;
} PathNode;

typedef struct {
    uint32_t node; /* an input byte, as a rule */
    uint64_t old;
} Change;

typedef struct {
    const Formulas *formulas;
    FormulaNode *shapes;
    PathNode *nodes;
    const uint8_t *input;
    size_t size;
    uint32_t horizon; /* later nodes are left as they are */
    GArray *changes;  /* of Change, in order */
    GArray *touched;  /* of nodes, among which are all that differ from their originals */
    size_t broken[KEEP_PINS + 1]; /* by kept_by */
    uint64_t work;                /* operators evaluated */

    /* The users of node n are users[first_user[n]] to before users[first_user[n + 1]]. */
    uint32_t *first_user;
    uint32_t *users;
    uint64_t *pending; /* a bit for each node */
    uint32_t walk;
} Path;

Path *path_new(const Formulas *formulas, const uint8_t *input, size_t size);
void path_free(Path *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Path, path_free)

static inline bool path_is_byte(const Path *path, uint32_t node)
{
    return path->shapes[node].op == FORMULA_INPUT &&
           path->nodes[node].first <= path->nodes[node].last;
}

static inline uint64_t path_varying(const Path *path, uint32_t node)
{
    return g_array_index(path->formulas->varying, uint64_t, node);
}

const uint64_t *path_table(const Path *path, uint32_t node);
/* From the present values of its operands. */
uint64_t path_evaluate(Path *path, uint32_t node);

/* These two only while nothing is changed. The first extends the path to a node, which from now on
 * is to keep its value under that Keep. The second goes back to the path's start. */
void path_pass(Path *path, uint32_t node, Keep keep);
void path_release(Path *path);
bool path_keeps(const Path *path, Keep keep);
bool path_meets(const Path *path, Goal goal);

/* Gives a node a value, and brings all that depends on it up to date. */
void path_change(Path *path, uint32_t node, uint64_t value);
/* Goes back to when there were this many changes. */
void path_undo(Path *path, size_t count);
/* Undoes each change of a byte that is not needed. */
void path_minimise(Path *path, Goal goal, Keep keep);
/* The input as it now stands; release it with g_free. */
uint8_t *path_input(const Path *path);

/* The nodes that some roots depend on, themselves included and constants not, ascending. */
GArray *path_cone(Path *path, const uint32_t *roots, size_t count);
GArray *path_cone_of_goal(Path *path, Goal goal);
/* Those among some nodes that are bytes of the input. */
GArray *path_bytes(const Path *path, const GArray *nodes);
/* The nodes that depend on some others, in no order. Until the next walk, their mark is path->walk.
 */
GArray *path_dependents(Path *path, const GArray *roots);
