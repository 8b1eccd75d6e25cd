#include "flow/alternatives.h"

#include <stdlib.h>

#include "flow/inversion.h"
#include "flow/rewrites.h"
#include "flow/slice.h"

enum {
    /* In a loop, these many are asked; then those at powers of two, and the last. */
    EAGER_ALIKE = 16,
    EAGER_AT_A_SITE = 64,
    /* After as many failures at a site, the solver is asked at powers of two only. */
    SOLVER_PATIENCE = 4,
    TARGET_LIMIT = 256,
    STATE_LIMIT = 4,
    WRAP_DEPTH = 6,
    WRAP_SLACK = 8,
};
#define FAR_OFF (UINT64_C(1) << 40)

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
    Tally *tallies;      /* for each site and kind of event */
    GHashTable *alike;   /* from a site, a way and a shape to how often they came */
    GHashTable *offered; /* digests of inputs */
    Question question;
    Tally *tally; /* of the question's site */
} Finder;

static uint64_t key_of(uint64_t site, uint64_t way)
{
    return (site * UINT64_C(0x9e3779b97f4a7c15) + way) * UINT64_C(0xff51afd7ed558ccd);
}

static Tally *tally_of(const Finder *finder, const FormulaEvent *event)
{
    return &finder->tallies[(size_t)event->site * EVENT_KIND_COUNT + event->kind];
}

/* Whether the latest event is at a power of two, or the last. */
static bool is_milestone(const Tally *tally)
{
    uint32_t occurrence = tally->seen - 1;

    return !(occurrence & (occurrence - 1)) || tally->seen == tally->total;
}

static bool is_stopped(Finder *finder)
{
    const Search *search = finder->search;

    return finder->counts.cut_short |=
           (search->stop && g_atomic_int_get(search->stop)) ||
           (search->deadline && g_get_monotonic_time() > search->deadline);
}

/* ways tell apart the questions about one site. */
static void set_aim(Question *question, Aim aim, uint64_t taken, uint64_t wanted)
{
    question->aim = aim;
    question->way = wanted;
    question->taken = key_of(question->site->key + aim, taken);
    question->wanted = key_of(question->site->key + aim, wanted);
}

static bool is_wanted(Finder *finder, Aim aim, uint64_t taken, uint64_t wanted)
{
    Question *question = &finder->question;
    const Search *search = finder->search;

    set_aim(question, aim, taken, wanted);
    if (is_stopped(finder) || (search->wants && !search->wants(question, search->data)))
        return false;
    finder->counts.questions++;
    return true;
}

static void offer(Finder *finder, Fit fit, const uint8_t *bytes, size_t size)
{
    if (g_hash_table_add(finder->offered,
                         g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, size)))
        finder->search->found(&(Alternative){&finder->question, fit, bytes, size},
                              finder->search->data);
}

static void offer_path(Finder *finder, Goal goal, Keep keep)
{
    path_minimise(finder->path, goal, keep);

    g_autofree uint8_t *bytes = path_input(finder->path);
    Fit fit = path_keeps(finder->path, KEEP_BRANCHES) ? FIT_PATH : FIT_ALONE;

    path_undo(finder->path, 0);
    offer(finder, fit, bytes, finder->path->size);
}

static void offer_rewrites(Finder *finder, const FormulaEvent *word, Goal goal)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);

    if (word)
        rewrite_word(finder->path, word, inputs);
    else if (finder->search->goals || finder->search->numbers)
        rewrite_number(finder->path, goal, inputs);
    for (guint i = 0; i < inputs->len; i++)
        offer(finder, FIT_REWRITE, g_bytes_get_data(inputs->pdata[i], NULL),
              g_bytes_get_size(inputs->pdata[i]));
}

static Answer attempt(Finder *finder, Goal goal, Keep keep, bool with_solver)
{
    Answer answer = steer_to_goal(finder->path, goal, keep);

    if (answer != ANSWER_UNKNOWN || !with_solver || is_stopped(finder))
        return answer;

    Tally *tally = finder->tally;
    if (keep != KEEP_NOTHING && tally->failures >= SOLVER_PATIENCE && !is_milestone(tally))
        return answer;
    answer = slice_solve(finder->path, goal, keep, finder->solver, finder->search->deadline,
                         finder->search->stop);
    if (keep != KEEP_NOTHING && answer == ANSWER_FOUND)
        tally->failures = 0;
    else if (answer != ANSWER_FOUND)
        tally->failures += answer == ANSWER_NONE ? 1 : SOLVER_PATIENCE;
    return answer;
}

/* Keeps as much of the path as it can, but no less than least. The solver has one turn on the path,
 * and for a branch one more without it. Returns what was kept, with the path changed; else -1. */
static int pursue(Finder *finder, Goal goal, Keep least)
{
    bool is_branch = finder->question.aim == AIM_BRANCH;
    Answer answer = ANSWER_NONE;

    for (int keep = KEEP_PINS; keep >= (int)least; keep--) {
        answer = attempt(finder, goal, keep,
                         is_branch != (keep == KEEP_BRANCHES) && (is_branch || keep));
        if (answer == ANSWER_FOUND)
            return keep;
        if (keep == KEEP_BRANCHES)
            offer_rewrites(finder, NULL, goal);
    }
    finder->counts.impossible += answer == ANSWER_NONE;
    finder->counts.unanswered += answer == ANSWER_UNKNOWN;
    return -1;
}

static bool ask_for(Finder *finder, Goal goal, Keep least)
{
    int kept = pursue(finder, goal, least);

    if (kept >= 0)
        offer_path(finder, goal, kept);
    return kept >= 0;
}

static bool ask_range(Finder *finder, uint32_t node, uint64_t least, uint64_t most, Keep keep)
{
    uint64_t ones = formula_ones(finder->path->shapes[node].width);

    return ask_for(finder, (Goal){&(Want){node, least & ones, most & ones}, 1}, keep);
}

static bool has_table(Path *path, uint32_t node)
{
    g_autoptr(GArray) cone = path_cone(path, &node, 1);

    for (guint i = 0; i < cone->len; i++) {
        if (path->shapes[g_array_index(cone, uint32_t, i)].op == FORMULA_TABLE)
            return true;
    }
    return false;
}

/* Which values there are shows only as they are found, so the filter comes after each. */
static void ask_other_values(Finder *finder, const FormulaEvent *event, Aim aim, size_t limit)
{
    g_autoptr(GArray) others = g_array_new(0, 0, sizeof(Want));
    uint64_t value = event->value, ones = formula_ones(finder->path->shapes[event->node].width);

    while (others->len < limit && !is_stopped(finder)) {
        g_array_append_val(others, ((Want){event->node, (value + 1) & ones, (value - 1) & ones}));

        Goal goal = {(const Want *)others->data, others->len};
        Keep keep = KEEP_PINS;
        if (attempt(finder, goal, keep, aim == AIM_JUMP) != ANSWER_FOUND &&
            attempt(finder, goal, keep = KEEP_BRANCHES, false) != ANSWER_FOUND)
            return;
        value = finder->path->nodes[event->node].value;
        if (is_wanted(finder, aim, event->value, value))
            offer_path(finder, (Goal){&(Want){event->node, value, value}, 1}, keep);
        path_undo(finder->path, 0);
    }
}

/* Single bytes may stop short of a limit such as 256, or of a checksum, so one more step is asked.
 */
static void ask_extreme(Finder *finder, uint32_t node, bool upwards)
{
    Path *path = finder->path;
    bool moved = steer_to_extreme(path, node, upwards, KEEP_BRANCHES);
    uint64_t value = path->nodes[node].value, varying = path_varying(path, node);
    uint64_t end = upwards ? value | varying : value & ~varying;

    if (moved)
        offer_path(finder, (Goal){&(Want){node, value, value}, 1}, KEEP_BRANCHES);
    if (value == end)
        return;

    Want further = {node, upwards ? value + 1 : end, upwards ? end : value - 1};
    if (attempt(finder, (Goal){&further, 1}, KEEP_BRANCHES, true) == ANSWER_FOUND) {
        steer_to_extreme(path, node, upwards, KEEP_BRANCHES);
        value = path->nodes[node].value;
        offer_path(finder, (Goal){&(Want){node, value, value}, 1}, KEEP_BRANCHES);
    }
}

static void ask_bounds(Finder *finder, const FormulaEvent *event, bool upwards)
{
    uint64_t edge = upwards ? event->end - event->size + 1 : event->start - 1;
    uint64_t near = MAX(event->size, 2 * WRAP_SLACK) - 1;
    uint32_t node = event->node;

    if (!is_wanted(finder, AIM_BOUNDS, 0, 1 + upwards))
        return;
    if (!event->end) {
        ask_extreme(finder, node, upwards);
        return;
    }

    /* Just outside is surest to be noticed, since another object may lie further off. */
    Want just = {node, upwards ? edge : edge - near, upwards ? edge + near : edge};
    if (attempt(finder, (Goal){&just, 1}, KEEP_BRANCHES, false) == ANSWER_FOUND)
        offer_path(finder, (Goal){&just, 1}, KEEP_BRANCHES);
    else
        ask_range(finder, node, upwards ? edge : edge - MIN(edge, FAR_OFF),
                  upwards ? edge + FAR_OFF : edge, KEEP_NOTHING);
}

/* Looks down through extensions and sums for arithmetic that can come out small by overflowing. */
static void ask_wraps(Finder *finder, uint32_t node)
{
    const Path *path = finder->path;
    unsigned width = 64;

    for (unsigned depth = 0; depth < WRAP_DEPTH && formula_operand_count(path->shapes[node].op);
         depth++) {
        const FormulaNode *shape = &path->shapes[node];
        uint32_t a = shape->operands[0],
                 b = formula_operand_count(shape->op) > 1 ? shape->operands[1] : a;
        bool by_constant = path->shapes[b].op == FORMULA_CONSTANT;
        uint64_t operand = path->nodes[b].value;

        width = MIN(width, shape->width);

        uint64_t ones = formula_ones(width), root = UINT64_C(1) << width / 2;
        if (by_constant && shape->op == FORMULA_SHIFT_LEFT && operand < width)
            operand = UINT64_C(1) << operand;
        if (shape->op == FORMULA_MULTIPLY && !by_constant) {
            ask_for(finder, (Goal){(Want[]){{a, root, root}, {b, root, root + WRAP_SLACK}}, 2},
                    KEEP_BRANCHES);
        } else if (shape->op == FORMULA_MULTIPLY || shape->op == FORMULA_SHIFT_LEFT) {
            if (by_constant && operand > 1)
                ask_range(finder, a, ones / operand + 1, ones / operand + WRAP_SLACK,
                          KEEP_BRANCHES);
        } else if (shape->op == FORMULA_ADD) {
            if (operand && operand < ones / 2)
                ask_range(finder, a, ones - operand + 1, ones, KEEP_BRANCHES);
        } else if (shape->op < FORMULA_EXTRACT || shape->op > FORMULA_CONCAT) {
            return;
        }
        node = path->shapes[a].op == FORMULA_CONSTANT ? b : a;
    }
}

/* What a condition compares with a constant, without the constants that were added to it. */
static uint32_t subject_of(const Path *path, uint32_t node)
{
    for (;;) {
        const FormulaNode *shape = &path->shapes[node];
        uint32_t a = shape->operands[0], b = shape->operands[1];
        bool is_view =
            shape->op == FORMULA_SIGN_EXTEND || (shape->op == FORMULA_EXTRACT && shape->width == 1);
        bool relates =
            shape->op == FORMULA_ADD || (shape->op >= FORMULA_XOR && shape->op <= FORMULA_SUBTRACT);

        if (is_view || (relates && path->shapes[b].op == FORMULA_CONSTANT))
            node = a;
        else if (relates && path->shapes[a].op == FORMULA_CONSTANT)
            node = b;
        else
            return node;
    }
}

/* A branch that tests the same thing twice in a row ends a loop, and turning it adds only one
 * round. By the second test, the path has the first, which keeps a signed count positive. */
static void ask_long_loop(Finder *finder, const FormulaEvent *event)
{
    Tally *tally = finder->tally;
    uint32_t subject = subject_of(finder->path, event->node), previous = tally->subject;

    tally->subject = subject;
    if (subject != previous || subject == tally->counted || finder->question.site->caller.module)
        return;
    tally->counted = subject;
    if (is_wanted(finder, AIM_SIZE, 0, 1))
        ask_extreme(finder, subject, true);
}

static void ask_about(Finder *finder, const FormulaEvent *event)
{
    uint32_t node = event->node;

    switch ((FormulaEventKind)event->kind) {
    case EVENT_BRANCH:
        if (is_wanted(finder, AIM_BRANCH, event->value, !event->value))
            ask_range(finder, node, !event->value, !event->value, KEEP_NOTHING);
        if (finder->search->goals)
            ask_long_loop(finder, event);
        break;
    case EVENT_JUMP:
        ask_other_values(finder, event, AIM_JUMP, has_table(finder->path, node) ? TARGET_LIMIT : 1);
        break;
    case EVENT_PIN:
        ask_other_values(finder, event, AIM_STATE, STATE_LIMIT);
        break;
    case EVENT_ACCESS:
        ask_bounds(finder, event, true);
        ask_bounds(finder, event, false);
        break;
    case EVENT_DIVISOR:
        if (is_wanted(finder, AIM_DIVISOR, 1, 0))
            ask_range(finder, node, 0, 0, KEEP_NOTHING);
        break;
    case EVENT_ARGUMENT:
        if (is_wanted(finder, AIM_SIZE, 0, 1)) {
            ask_extreme(finder, node, true);
            ask_wraps(finder, node);
        }
        break;
    default:
        if (is_wanted(finder, AIM_WORD, 0, finder->question.shape))
            offer_rewrites(finder, event, (Goal){0});
    }
}

static bool is_thinned(Finder *finder, const FormulaEvent *event, const Question *question)
{
    uint32_t occurrence = question->occurrence;
    void *key = GSIZE_TO_POINTER(key_of(
        question->site->key + (event->kind == EVENT_BRANCH && event->value), question->shape));
    size_t alike = GPOINTER_TO_SIZE(g_hash_table_lookup(finder->alike, key));

    if (is_milestone(tally_of(finder, event)))
        return false;
    if (occurrence >= EAGER_AT_A_SITE)
        return true;
    g_hash_table_insert(finder->alike, key, GSIZE_TO_POINTER(alike + 1));
    return alike >= EAGER_ALIKE;
}

static int by_offset(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Returns whether later answers must keep the event's value. */
static bool consider(Finder *finder, size_t index, const FormulaEvent *event)
{
    Path *path = finder->path;
    Question question = {
        .site = &g_array_index(path->formulas->sites, FormulaSite, event->site),
        .event = index,
        .watch = event->watch,
        .occurrence = tally_of(finder, event)->seen++,
        .shape = path->nodes[event->node].shape,
    };

    if ((event->kind > EVENT_JUMP && !finder->search->goals) ||
        (event->kind == EVENT_PIN && !event->size))
        return event->kind <= EVENT_PIN;
    for (size_t i = 0; event->kind == EVENT_WORD && i < sizeof event->word; i++)
        question.shape = key_of(question.shape, (uint8_t)event->word[i]);
    if (is_thinned(finder, event, &question)) {
        finder->counts.thinned++;
        return event->kind <= EVENT_PIN;
    }

    g_autoptr(GArray) cone = path_cone(path, &event->node, 1);
    g_autoptr(GArray) bytes = path_bytes(path, cone);
    for (guint i = 0; i < bytes->len; i++)
        g_array_index(bytes, uint32_t, i) = path->nodes[g_array_index(bytes, uint32_t, i)].first;
    g_array_sort(bytes, by_offset);
    question.bytes = (const uint32_t *)bytes->data;
    question.byte_count = bytes->len;
    finder->question = question;
    finder->tally = tally_of(finder, event);
    if (bytes->len)
        ask_about(finder, event);
    if (event->kind != EVENT_BRANCH || !finder->search->binds)
        return event->kind <= EVENT_PIN;
    set_aim(&question, AIM_BRANCH, event->value, !event->value);
    return finder->search->binds(&question, finder->search->data);
}

SearchCounts alternatives_find(const Formulas *formulas, const uint8_t *input, size_t size,
                               Solver *solver, const Search *search)
{
    const FormulaEvent *events = (const FormulaEvent *)formulas->events->data;
    g_autoptr(Path) path = path_new(formulas, input, size);
    g_autofree Tally *tallies = g_new0(Tally, (size_t)formulas->sites->len * EVENT_KIND_COUNT);
    g_autoptr(GHashTable) alike = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Finder finder = {path, solver, search, .tallies = tallies, .alike = alike, .offered = offered};

    g_hash_table_add(offered, g_compute_checksum_for_data(G_CHECKSUM_SHA1, input, size));
    for (guint i = 0; i < formulas->events->len; i++)
        tally_of(&finder, &events[i])->total++;
    for (guint i = 0; i < formulas->events->len && !is_stopped(&finder); i++) {
        const FormulaEvent *event = &events[i];

        path->horizon = MAX(path->horizon, event->node);
        if (path->nodes[event->node].value != event->value) {
            finder.counts.untrue++;
            continue;
        }
        if (consider(&finder, i, event))
            path_constrain(path, event->node, event->kind == EVENT_PIN ? KEEP_PINS : KEEP_BRANCHES);
    }
    return finder.counts;
}
