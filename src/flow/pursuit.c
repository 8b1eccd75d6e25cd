#include "flow/pursuit.h"

#include <string.h>

#include "flow/hex_digits.h"
#include "flow/inversion.h"
#include "flow/rewrites.h"
#include "flow/slice.h"

/* After as many failures at a site, the solver is asked at milestones only. */
enum { SOLVER_PATIENCE = 4 };

typedef enum { END_NONE, END_LEAST, END_GREATEST } End;

typedef struct {
    Question question; /* it owns the bytes */
    Tally *tally;
    Want wants[2];
    size_t want_count;
    Keep least;
    End end; /* to which the first want's node is then pushed */
} Postponed;

static void clear_postponed(void *postponed)
{
    g_free((void *)((Postponed *)postponed)->question.bytes);
}

static bool is_new(Pursuit *pursuit, const uint8_t *bytes, size_t size)
{
    return g_hash_table_add(pursuit->offered,
                            g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, size));
}

Pursuit pursuit_begin(Path *path, Solver *solver, const Search *search)
{
    Pursuit pursuit = {
        path,
        solver,
        search,
        .offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .postponed = g_array_new(false, false, sizeof(Postponed)),
    };

    g_array_set_clear_func(pursuit.postponed, clear_postponed);
    is_new(&pursuit, path->input, path->size);
    return pursuit;
}

void pursuit_clear(Pursuit *pursuit)
{
    g_hash_table_unref(pursuit->offered);
    g_array_unref(pursuit->postponed);
}

bool pursuit_is_stopped(Pursuit *pursuit)
{
    const Search *search = pursuit->search;

    return pursuit->counts.cut_short |=
           (search->stop && g_atomic_int_get(search->stop)) ||
           (search->deadline && g_get_monotonic_time() > search->deadline);
}

bool pursuit_is_at_milestone(const Pursuit *pursuit)
{
    uint32_t occurrence = pursuit->question.occurrence;

    return !(occurrence & (occurrence - 1)) || occurrence + 1 == pursuit->tally->total;
}

static void offer(Pursuit *pursuit, Fit fit, const uint8_t *bytes, size_t size)
{
    if (is_new(pursuit, bytes, size))
        pursuit->search->found(&(Alternative){&pursuit->question, fit, bytes, size},
                               pursuit->search->data);
}

void pursuit_offer(Pursuit *pursuit, Goal goal, Keep keep)
{
    path_minimise(pursuit->path, goal, keep);

    g_autofree uint8_t *bytes = path_input(pursuit->path);
    Fit fit = path_keeps(pursuit->path, KEEP_BRANCHES) ? FIT_PATH : FIT_ALONE;

    path_undo(pursuit->path, 0);
    offer(pursuit, fit, bytes, pursuit->path->size);
}

void pursuit_offer_rewrites(Pursuit *pursuit, const FormulaEvent *word, Goal goal)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    if (word)
        rewrite_word(pursuit->path, word, inputs);
    else if (pursuit->search->goals || pursuit->search->numbers)
        rewrite_number(pursuit->path, goal, inputs);
    for (guint i = 0; i < inputs->len; i++)
        offer(pursuit, FIT_REWRITE, g_bytes_get_data(inputs->pdata[i], NULL),
              g_bytes_get_size(inputs->pdata[i]));
}

Answer pursuit_attempt(Pursuit *pursuit, Goal goal, Keep keep, bool with_solver)
{
    if (pursuit_is_stopped(pursuit))
        return ANSWER_UNKNOWN;

    Answer answer = steer_to_goal(pursuit->path, goal, keep);
    if (answer != ANSWER_UNKNOWN || !with_solver || pursuit_is_stopped(pursuit))
        return answer;

    Tally *tally = pursuit->tally;
    if (keep != KEEP_NOTHING && tally->failures >= SOLVER_PATIENCE &&
        !pursuit_is_at_milestone(pursuit))
        return answer;
    answer = slice_solve(pursuit->path, goal, keep, pursuit->solver, pursuit->search->deadline,
                         pursuit->search->stop);
    if (keep != KEEP_NOTHING && answer == ANSWER_FOUND)
        tally->failures = 0;
    else if (answer != ANSWER_FOUND)
        tally->failures += answer == ANSWER_NONE ? 1 : SOLVER_PATIENCE;
    return answer;
}

static void offer_in_hexadecimal(Pursuit *pursuit, Goal goal)
{
    Path *path = pursuit->path;
    g_auto(HexDigits) hex = hex_digits_release(path, goal);
    Goal ranged = {(const Want *)hex.wants->data, hex.wants->len};

    if (!ranged.count || pursuit_attempt(pursuit, ranged, KEEP_BRANCHES, true) != ANSWER_FOUND)
        return;
    path_minimise(path, ranged, KEEP_BRANCHES);

    g_autofree uint8_t *bytes = hex_digits_spell(&hex);
    path_undo(path, 0);
    offer(pursuit, FIT_REWRITE, bytes, path->size);
}

static void postpone(Pursuit *pursuit, Goal goal, Keep least, End end)
{
    Postponed task = {pursuit->question, pursuit->tally, .want_count = goal.count, .least = least,
                      .end = end};

    task.question.bytes =
        g_memdup2(task.question.bytes, task.question.byte_count * sizeof(uint32_t));
    memcpy(task.wants, goal.wants, goal.count * sizeof(Want));
    g_array_append_val(pursuit->postponed, task);
}

/* The solver has one turn on the path, and for a branch one more without it. */
static bool has_solver_turn(Aim aim, Keep keep)
{
    return (aim == AIM_BRANCH) != (keep == KEEP_BRANCHES) &&
           (aim == AIM_BRANCH || keep != KEEP_NOTHING);
}

void pursue_goal(Pursuit *pursuit, Goal goal, Keep least)
{
    Answer answer = ANSWER_NONE;

    for (int keep = KEEP_PINS; keep >= (int)least; keep--) {
        bool has_turn = has_solver_turn(pursuit->question.aim, keep);

        answer = pursuit_attempt(pursuit, goal, keep, has_turn && pursuit->may_solve);
        if (answer == ANSWER_FOUND) {
            pursuit_offer(pursuit, goal, keep);
            return;
        }

        bool must_wait = answer == ANSWER_UNKNOWN && has_turn && !pursuit->may_solve;
        if (keep == KEEP_BRANCHES || must_wait)
            pursuit_offer_rewrites(pursuit, NULL, goal);
        if (keep == KEEP_BRANCHES && pursuit->may_solve && !pursuit->question.site->caller.module)
            offer_in_hexadecimal(pursuit, goal);
        if (must_wait) {
            postpone(pursuit, goal, least, END_NONE);
            return;
        }
    }
    pursuit->counts.impossible += answer == ANSWER_NONE;
    pursuit->counts.unanswered += answer == ANSWER_UNKNOWN;
}

static void offer_value(Pursuit *pursuit, uint32_t node)
{
    uint64_t value = pursuit->path->nodes[node].value;

    pursuit_offer(pursuit, (Goal){&(Want){node, value, value}, 1}, KEEP_BRANCHES);
}

static void go_further(Pursuit *pursuit, Want further, End end)
{
    Goal goal = {&further, 1};
    Answer answer = pursuit_attempt(pursuit, goal, KEEP_BRANCHES, pursuit->may_solve);

    if (answer == ANSWER_FOUND) {
        steer_to_extreme(pursuit->path, further.node, end == END_GREATEST, KEEP_BRANCHES);
        offer_value(pursuit, further.node);
    } else if (answer == ANSWER_UNKNOWN && !pursuit->may_solve) {
        postpone(pursuit, goal, KEEP_BRANCHES, end);
    }
}

/* Single bytes may stop short of a limit such as 256, or of a checksum, so one more step is asked.
 */
void pursue_extreme(Pursuit *pursuit, uint32_t node, bool upwards)
{
    Path *path = pursuit->path;
    bool moved = steer_to_extreme(path, node, upwards, KEEP_BRANCHES);
    uint64_t value = path->nodes[node].value, varying = path_varying(path, node);
    uint64_t end = upwards ? value | varying : value & ~varying;

    if (moved)
        offer_value(pursuit, node);
    if (value != end)
        go_further(pursuit, (Want){node, upwards ? value + 1 : end, upwards ? end : value - 1},
                   upwards ? END_GREATEST : END_LEAST);
}

/* Questions from inside the C library, and about what may be no size at all, seldom pay. */
static bool is_urgent(const Postponed *task)
{
    return !task->question.site->caller.module && task->end == END_NONE;
}

static void resume(Pursuit *pursuit, const uint8_t *kept, bool urgent)
{
    Path *path = pursuit->path;
    size_t next = 0;

    path_release(path);
    for (guint i = 0; i < pursuit->postponed->len; i++) {
        const Postponed *task = &g_array_index(pursuit->postponed, Postponed, i);
        const FormulaEvent *events = (const FormulaEvent *)path->formulas->events->data;

        if (is_urgent(task) != urgent)
            continue;
        if (pursuit_is_stopped(pursuit)) {
            pursuit->counts.unanswered++;
            continue;
        }
        for (; next < task->question.event; next++)
            path_pass(path, events[next].node, kept[next]);
        path_pass(path, events[next].node, KEEP_NOTHING);
        pursuit->question = task->question;
        pursuit->tally = task->tally;
        if (task->end == END_NONE)
            pursue_goal(pursuit, (Goal){task->wants, task->want_count}, task->least);
        else
            go_further(pursuit, task->wants[0], task->end);
    }
}

void pursue_postponed(Pursuit *pursuit, const uint8_t *kept)
{
    pursuit->may_solve = true;
    if (pursuit->postponed->len) {
        resume(pursuit, kept, true);
        resume(pursuit, kept, false);
    }
}
