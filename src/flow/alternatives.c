#include "flow/alternatives.h"

#include <stdlib.h>

#include "flow/pursuit.h"

enum {
    /* In a loop, these many are asked; then those at powers of two, and the last. */
    EAGER_ALIKE = 16,
    EAGER_AT_A_SITE = 64,
    TARGET_LIMIT = 256,
    STATE_LIMIT = 4,
    WRAP_DEPTH = 6,
    WRAP_SLACK = 8,
};
#define FAR_OFF (UINT64_C(1) << 40)

static uint64_t key_of(uint64_t site, uint64_t way)
{
    return (site * UINT64_C(0x9e3779b97f4a7c15) + way) * UINT64_C(0xff51afd7ed558ccd);
}

/* ways tell apart the questions about one site. */
static void set_aim(Question *question, Aim aim, uint64_t taken, uint64_t wanted)
{
    question->aim = aim;
    question->way = wanted;
    question->taken = key_of(question->site->key + aim, taken);
    question->wanted = key_of(question->site->key + aim, wanted);
}

static bool is_wanted(Pursuit *pursuit, Aim aim, uint64_t taken, uint64_t wanted)
{
    Question *question = &pursuit->question;
    const Search *search = pursuit->search;

    set_aim(question, aim, taken, wanted);
    if (pursuit_is_stopped(pursuit) || (search->wants && !search->wants(question, search->data)))
        return false;
    pursuit->counts.questions++;
    return true;
}

static void ask_range(Pursuit *pursuit, uint32_t node, uint64_t least, uint64_t most, Keep keep)
{
    uint64_t ones = formula_ones(pursuit->path->shapes[node].width);

    pursue_goal(pursuit, (Goal){&(Want){node, least & ones, most & ones}, 1}, keep);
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
static void ask_other_values(Pursuit *pursuit, const FormulaEvent *event, Aim aim, size_t limit)
{
    g_autoptr(GArray) others = g_array_new(0, 0, sizeof(Want));
    uint64_t value = event->value, ones = formula_ones(pursuit->path->shapes[event->node].width);

    while (others->len < limit && !pursuit_is_stopped(pursuit)) {
        g_array_append_val(others, ((Want){event->node, (value + 1) & ones, (value - 1) & ones}));

        Goal goal = {(const Want *)others->data, others->len};
        Keep keep = KEEP_PINS;
        if (pursuit_attempt(pursuit, goal, keep, aim == AIM_JUMP) != ANSWER_FOUND &&
            pursuit_attempt(pursuit, goal, keep = KEEP_BRANCHES, false) != ANSWER_FOUND)
            return;
        value = pursuit->path->nodes[event->node].value;
        if (is_wanted(pursuit, aim, event->value, value))
            pursuit_offer(pursuit, (Goal){&(Want){event->node, value, value}, 1}, keep);
        path_undo(pursuit->path, 0);
    }
}

static void ask_bounds(Pursuit *pursuit, const FormulaEvent *event, bool upwards)
{
    uint64_t edge = upwards ? event->end - event->size + 1 : event->start - 1;
    uint64_t near = MAX(event->size, 2 * WRAP_SLACK) - 1;
    uint32_t node = event->node;

    if (!is_wanted(pursuit, AIM_BOUNDS, 0, 1 + upwards))
        return;
    if (!event->end) {
        pursue_extreme(pursuit, node, upwards);
        return;
    }

    /* It is outside already, and that counts once the instruction has been seen inside. */
    if (upwards ? event->value >= edge : event->value <= edge)
        ask_range(pursuit, node, event->start, event->end - 1, KEEP_BRANCHES);

    /* Just outside is surest to be noticed, since another object may lie further off. */
    Want just = {node, upwards ? edge : edge - near, upwards ? edge + near : edge};
    Goal goal = {&just, 1};
    if (pursuit_attempt(pursuit, goal, KEEP_BRANCHES, false) == ANSWER_FOUND) {
        pursuit_offer(pursuit, goal, KEEP_BRANCHES);
        return;
    }

    /* The path fixes a length that a loop has run over. The nearest is likeliest to pass its
     * checks. */
    bool is_offered = pursuit_attempt(pursuit, goal, KEEP_NOTHING, false) == ANSWER_FOUND;
    if (is_offered)
        pursuit_offer(pursuit, goal, KEEP_NOTHING);
    ask_range(pursuit, node, upwards ? edge : edge - MIN(edge, FAR_OFF),
              upwards ? edge + FAR_OFF : edge, is_offered ? KEEP_BRANCHES : KEEP_NOTHING);
}

/* Looks down through extensions and sums for arithmetic that can come out small by overflowing. */
static void ask_wraps(Pursuit *pursuit, uint32_t node)
{
    const Path *path = pursuit->path;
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
            pursue_goal(pursuit, (Goal){(Want[]){{a, root, root}, {b, root, root + WRAP_SLACK}}, 2},
                        KEEP_BRANCHES);
        } else if (shape->op == FORMULA_MULTIPLY || shape->op == FORMULA_SHIFT_LEFT) {
            if (by_constant && operand > 1)
                ask_range(pursuit, a, ones / operand + 1, ones / operand + WRAP_SLACK,
                          KEEP_BRANCHES);
        } else if (shape->op == FORMULA_ADD) {
            if (operand && operand < ones / 2)
                ask_range(pursuit, a, ones - operand + 1, ones, KEEP_BRANCHES);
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
static void ask_long_loop(Pursuit *pursuit, const FormulaEvent *event)
{
    Tally *tally = pursuit->tally;
    uint32_t subject = subject_of(pursuit->path, event->node), previous = tally->subject;

    tally->subject = subject;
    if (subject != previous || subject == tally->counted || pursuit->question.site->caller.module)
        return;
    tally->counted = subject;
    if (is_wanted(pursuit, AIM_SIZE, 0, 1))
        pursue_extreme(pursuit, subject, true);
}

static void ask_about(Pursuit *pursuit, const FormulaEvent *event)
{
    uint32_t node = event->node;

    switch ((FormulaEventKind)event->kind) {
    case EVENT_BRANCH:
        if (is_wanted(pursuit, AIM_BRANCH, event->value, !event->value))
            ask_range(pursuit, node, !event->value, !event->value, KEEP_NOTHING);
        if (pursuit->search->goals)
            ask_long_loop(pursuit, event);
        break;
    case EVENT_JUMP:
        ask_other_values(pursuit, event, AIM_JUMP,
                         has_table(pursuit->path, node) ? TARGET_LIMIT : 1);
        break;
    case EVENT_PIN:
        ask_other_values(pursuit, event, AIM_STATE, STATE_LIMIT);
        break;
    case EVENT_ACCESS:
        ask_bounds(pursuit, event, true);
        ask_bounds(pursuit, event, false);
        break;
    case EVENT_DIVISOR:
        if (is_wanted(pursuit, AIM_DIVISOR, 1, 0))
            ask_range(pursuit, node, 0, 0, KEEP_NOTHING);
        break;
    case EVENT_ARGUMENT:
        if (is_wanted(pursuit, AIM_SIZE, 0, 1)) {
            pursue_extreme(pursuit, node, true);
            ask_wraps(pursuit, node);
        }
        break;
    default:
        if (is_wanted(pursuit, AIM_WORD, 0, pursuit->question.shape))
            pursuit_offer_rewrites(pursuit, event, (Goal){0});
    }
}

/* alike counts how often each site, way and shape has come. */
static bool is_thinned(const Pursuit *pursuit, const FormulaEvent *event, GHashTable *alike)
{
    const Question *question = &pursuit->question;
    void *key = GSIZE_TO_POINTER(key_of(
        question->site->key + (event->kind == EVENT_BRANCH && event->value), question->shape));
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(alike, key));

    if (pursuit_is_at_milestone(pursuit))
        return false;
    if (question->occurrence >= EAGER_AT_A_SITE)
        return true;
    g_hash_table_insert(alike, key, GSIZE_TO_POINTER(count + 1));
    return count >= EAGER_ALIKE;
}

static int by_offset(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static GArray *offsets_behind(Path *path, uint32_t node)
{
    g_autoptr(GArray) cone = path_cone(path, &node, 1);
    GArray *bytes = path_bytes(path, cone);

    for (guint i = 0; i < bytes->len; i++)
        g_array_index(bytes, uint32_t, i) = path->nodes[g_array_index(bytes, uint32_t, i)].first;
    g_array_sort(bytes, by_offset);
    return bytes;
}

/* Returns the least Keep that holds later answers to the event's value. */
static Keep consider(Pursuit *pursuit, size_t index, const FormulaEvent *event, GHashTable *alike)
{
    Path *path = pursuit->path;
    const Search *search = pursuit->search;
    Question *question = &pursuit->question;
    Keep keep = event->kind <= EVENT_JUMP  ? KEEP_BRANCHES
                : event->kind == EVENT_PIN ? KEEP_PINS
                                           : KEEP_NOTHING;

    *question = (Question){
        .site = &g_array_index(path->formulas->sites, FormulaSite, event->site),
        .event = index,
        .watch = event->watch,
        .occurrence = pursuit->tally->seen++,
        .shape = path->nodes[event->node].shape,
    };
    if ((event->kind > EVENT_JUMP && !search->goals) || (event->kind == EVENT_PIN && !event->size))
        return keep;
    for (size_t i = 0; event->kind == EVENT_WORD && i < sizeof event->word; i++)
        question->shape = key_of(question->shape, (uint8_t)event->word[i]);
    if (is_thinned(pursuit, event, alike)) {
        pursuit->counts.thinned++;
        return keep;
    }

    g_autoptr(GArray) offsets = offsets_behind(path, event->node);
    question->bytes = (const uint32_t *)offsets->data;
    question->byte_count = offsets->len;
    if (offsets->len)
        ask_about(pursuit, event);
    if (event->kind != EVENT_BRANCH || !search->binds)
        return keep;
    set_aim(question, AIM_BRANCH, event->value, !event->value);
    return search->binds(question, search->data) ? keep : KEEP_NOTHING;
}

static Tally *tally_of(Tally *tallies, const FormulaEvent *event)
{
    return &tallies[(size_t)event->site * EVENT_KIND_COUNT + event->kind];
}

SearchCounts alternatives_find(const Formulas *formulas, const uint8_t *input, size_t size,
                               Solver *solver, const Search *search)
{
    const FormulaEvent *events = (const FormulaEvent *)formulas->events->data;
    g_autoptr(Path) path = path_new(formulas, input, size);
    g_autofree Tally *tallies = g_new0(Tally, (size_t)formulas->sites->len * EVENT_KIND_COUNT);
    g_autofree uint8_t *kept = g_malloc0(formulas->events->len);
    g_autoptr(GHashTable) alike = g_hash_table_new(NULL, NULL);
    g_auto(Pursuit) pursuit = pursuit_begin(path, solver, search);

    for (guint i = 0; i < formulas->events->len; i++)
        tally_of(tallies, &events[i])->total++;
    for (guint i = 0; i < formulas->events->len && !pursuit_is_stopped(&pursuit); i++) {
        const FormulaEvent *event = &events[i];

        if (path->nodes[event->node].value != event->value) {
            pursuit.counts.untrue++;
            continue;
        }
        path_pass(path, event->node, KEEP_NOTHING);
        pursuit.tally = tally_of(tallies, event);
        kept[i] = consider(&pursuit, i, event, alike);
        path_pass(path, event->node, kept[i]);
    }
    pursue_postponed(&pursuit, kept);
    return pursuit.counts;
}
