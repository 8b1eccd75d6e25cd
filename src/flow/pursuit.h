/* Answering one question of a search: with as much of the path as can be kept, and without the
 * solver until every question has had its turn. So a search that is cut short has the cheap
 * answers. */
#pragma once

#include "flow/alternatives.h"
#include "flow/path.h"

/* Of one kind of event at one site. */
typedef struct {
    uint32_t seen, total;
    uint32_t failures; /* of the solver, since its last success; being slow counts for several */
    uint32_t subject;  /* of its latest branch */
    uint32_t counted;  /* the latest subject that was taken for a loop's count */
} Tally;

typedef struct {
    Path *path;
    Solver *solver;
    const Search *search;
    SearchCounts counts;
    GHashTable *offered; /* digests of inputs */
    GArray *postponed;
    bool may_solve;
    Question question;
    Tally *tally; /* of the question's site */
} Pursuit;

Pursuit pursuit_begin(Path *path, Solver *solver, const Search *search);
void pursuit_clear(Pursuit *pursuit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pursuit, pursuit_clear)

bool pursuit_is_stopped(Pursuit *pursuit);
/* Whether the question's event is at a power of two among its like, or the last. */
bool pursuit_is_at_milestone(const Pursuit *pursuit);

/* If it finds an answer, the path is left changed for pursuit_offer. */
Answer pursuit_attempt(Pursuit *pursuit, Goal goal, Keep keep, bool with_solver);
void pursuit_offer(Pursuit *pursuit, Goal goal, Keep keep);
/* For a word if there is one, else for a number that would meet the goal. */
void pursuit_offer_rewrites(Pursuit *pursuit, const FormulaEvent *word, Goal goal);

/* These offer what they find, now or later. The goal has at most two wants, and no less of the path
 * is kept than least. */
void pursue_goal(Pursuit *pursuit, Goal goal, Keep least);
void pursue_extreme(Pursuit *pursuit, uint32_t node, bool upwards);
/* Goes on with what needed the solver. kept has a Keep for each event, that later ones are held to.
 */
void pursue_postponed(Pursuit *pursuit, const uint8_t *kept);
