/* Two ways are tried. One gives each byte all of its values in turn. The other works back from the
 * wanted value through each operator. Either may break an earlier condition, such as a checksum,
 * which is then worked back from in turn. */
#include "flow/inversion.h"

#include <stdlib.h>

enum {
    WORK_LIMIT = 2000000, /* operators evaluated for one goal */
    BYTES_SCANNED = 40,
    STEP_LIMIT = 600,
    DEPTH_LIMIT = 200,
    REPAIR_LIMIT = 8,
};

typedef struct {
    Path *path;
    uint64_t work_limit;
    unsigned steps, depth;
    size_t settled; /* the bytes of this many changes stay as they are */
    uint32_t only;  /* if not 0, the one node that may be given a value */
} Steering;

static bool steer(Steering *steering, uint32_t node, uint64_t wanted, uint64_t mask);

static uint64_t value_of(const Steering *steering, uint32_t node)
{
    return steering->path->nodes[node].value;
}

static bool is_spent(const Steering *steering)
{
    return steering->path->work > steering->work_limit;
}

static bool set_byte(Steering *steering, uint32_t node, uint64_t value)
{
    for (size_t i = 0; i < steering->settled; i++) {
        if (g_array_index(steering->path->changes, Change, i).node == node)
            return false;
    }
    if (steering->only)
        return false;
    path_change(steering->path, node, value);
    return true;
}

/* The simpler operand is tried first: a stored checksum, rather than the sum. */
static bool steer_either(Steering *steering, const uint32_t *operands, uint64_t for_a,
                         uint64_t for_b, uint64_t mask)
{
    const PathNode *nodes = steering->path->nodes;
    unsigned first = nodes[operands[1]].depth < nodes[operands[0]].depth;

    return steer(steering, operands[first], first ? for_b : for_a, mask) ||
           steer(steering, operands[!first], first ? for_a : for_b, mask);
}

/* Each operand takes the bits that it can change. */
static bool steer_apart(Steering *steering, const uint32_t *operands, uint64_t wanted,
                        uint64_t mask)
{
    uint64_t of_a = path_varying(steering->path, operands[0]) | value_of(steering, operands[0]);

    return steer(steering, operands[0], wanted, mask & of_a) &&
           steer(steering, operands[1], wanted, mask & ~of_a);
}

/* For AND, the bits in both must be ones; for OR, zeros. For the others, one operand is enough. */
static bool steer_logic(Steering *steering, const uint32_t *operands, uint64_t wanted,
                        uint64_t both, uint64_t either)
{
    uint32_t a = operands[0], b = operands[1];

    either &= (value_of(steering, a) ^ wanted) & (value_of(steering, b) ^ wanted);
    return steer(steering, a, wanted, both) && steer(steering, b, wanted, both) &&
           (steer_either(steering, operands, wanted, wanted, either) ||
            (steer(steering, a, wanted, either & path_varying(steering->path, a)) &&
             steer(steering, b, wanted, either & ~path_varying(steering->path, a))));
}

static bool steer_product(Steering *steering, uint32_t node, uint64_t factor, uint64_t wanted,
                          uint64_t mask)
{
    if (!factor)
        return false;

    unsigned zeros = __builtin_ctzll(factor);
    uint64_t odd = factor >> zeros, inverse = odd;

    for (unsigned round = 0; round < 5; round++) /* Newton's method */
        inverse *= 2 - odd * inverse;
    return steer(steering, node, (wanted >> zeros) * inverse, mask >> zeros);
}

static bool steer_entry(Steering *steering, uint32_t node, uint64_t wanted, uint64_t mask)
{
    const uint64_t *entries = path_table(steering->path, node);
    uint32_t index = steering->path->shapes[node].operands[0];

    for (unsigned entry = 0; entry < FORMULA_TABLE_SIZE; entry++) {
        if (!((entries[entry] ^ wanted) & mask) && steer(steering, index, entry, UINT8_MAX))
            return true;
    }
    return false;
}

static bool steer_choice(Steering *steering, const uint32_t *operands, uint64_t wanted,
                         uint64_t mask)
{
    bool condition = value_of(steering, operands[0]);

    return steer(steering, operands[condition ? 1 : 2], wanted, mask) ||
           (steer(steering, operands[0], !condition, 1) &&
            steer(steering, operands[condition ? 2 : 1], wanted, mask));
}

/* wanted has the node's present bits outside the mask. steer checks the outcome. */
static bool steer_operands(Steering *steering, uint32_t node, uint64_t wanted, uint64_t mask)
{
    const FormulaNode *shape = &steering->path->shapes[node];
    const uint32_t *operands = shape->operands;
    uint32_t left = operands[0], right = formula_operand_count(shape->op) > 1 ? operands[1] : 0;
    uint64_t a = value_of(steering, left), b = value_of(steering, right);
    uint64_t all = formula_ones(shape->operand_width),
             carrying = UINT64_MAX >> __builtin_clzll(mask);
    bool overlap =
        (a | path_varying(steering->path, left)) & (b | path_varying(steering->path, right));

    switch (shape->op) {
    case FORMULA_TABLE:
        return steer_entry(steering, node, wanted, mask);
    case FORMULA_EXTRACT:
        return steer(steering, left, wanted << shape->detail, mask << shape->detail);
    case FORMULA_SIGN_EXTEND:
        if (mask & all)
            return steer(steering, left, wanted, mask);
        return steer(steering, left, ~a, all ^ all >> 1);
    case FORMULA_CONCAT:
        return steer(steering, right, wanted, mask) &&
               steer(steering, left, wanted >> shape->detail, mask >> shape->detail);
    case FORMULA_ADD:
        return overlap ? steer_either(steering, operands, wanted - b, wanted - a, carrying)
                       : steer_apart(steering, operands, wanted, mask);
    case FORMULA_XOR:
        return overlap ? steer_either(steering, operands, wanted ^ b, wanted ^ a, mask)
                       : steer_apart(steering, operands, wanted, mask);
    case FORMULA_SUBTRACT:
        return steer_either(steering, operands, wanted + b, a - wanted, carrying);
    case FORMULA_MULTIPLY:
        return steer_product(steering, left, b, wanted, carrying) ||
               steer_product(steering, right, a, wanted, carrying);
    case FORMULA_AND:
        return steer_logic(steering, operands, wanted, mask & wanted, mask & ~wanted);
    case FORMULA_OR:
        return steer_logic(steering, operands, wanted, mask & ~wanted, mask & wanted);
    case FORMULA_EQUAL:
        return steer_either(steering, operands, b ^ !wanted, a ^ !wanted, all);
    case FORMULA_BELOW:
    case FORMULA_LESS:
        return steer_either(steering, operands, b - wanted, a + wanted, all);
    case FORMULA_SHIFT_LEFT:
        return b < shape->width && steer(steering, left, wanted >> b, mask >> b);
    case FORMULA_SHIFT_RIGHT:
    case FORMULA_SHIFT_SIGNED:
        return b < shape->width && steer(steering, left, wanted << b, mask << b);
    case FORMULA_DIVIDE:
    case FORMULA_DIVIDE_SIGNED:
        return steer(steering, left, wanted * b, all);
    case FORMULA_REMAINDER:
    case FORMULA_REMAINDER_SIGNED:
        return steer(steering, left, a - value_of(steering, node) + wanted, all);
    case FORMULA_CHOOSE:
        return steer_choice(steering, operands, wanted, mask);
    default:
        return false;
    }
}

/* Gives the node the wanted bits under the mask, or leaves all as it was. */
static bool steer(Steering *steering, uint32_t node, uint64_t wanted, uint64_t mask)
{
    Path *path = steering->path;
    size_t before = path->changes->len;

    mask &= formula_ones(path->shapes[node].width);

    uint64_t different = (value_of(steering, node) ^ wanted) & mask;
    if (!different)
        return true;
    wanted = value_of(steering, node) ^ different;
    if (node == steering->only) {
        path_change(path, node, wanted);
        return true;
    }
    if ((!steering->only && different & ~path_varying(path, node)) ||
        path->nodes[node].first > path->nodes[node].last || ++steering->steps > STEP_LIMIT ||
        steering->depth >= DEPTH_LIMIT || is_spent(steering))
        return false;
    if (path_is_byte(path, node))
        return set_byte(steering, node, wanted);

    steering->depth++;
    bool done = steer_operands(steering, node, wanted, mask) &&
                !((value_of(steering, node) ^ wanted) & mask);
    steering->depth--;
    if (!done)
        path_undo(path, before);
    return done;
}

static bool steer_wants(Steering *steering, Goal goal)
{
    for (const Want *want = goal.wants; want < goal.wants + goal.count; want++) {
        if (!path_meets(steering->path, (Goal){want, 1}) &&
            !steer(steering, want->node, want->least, UINT64_MAX) &&
            (want->most == want->least || !steer(steering, want->node, want->most, UINT64_MAX)))
            return false;
    }
    return path_meets(steering->path, goal);
}

/* The earliest, or 0. */
static uint32_t broken_condition(const Path *path, Keep keep, bool of_one_byte)
{
    uint32_t found = 0;

    for (guint i = 0; i < path->touched->len; i++) {
        uint32_t number = g_array_index(path->touched, uint32_t, i);
        const PathNode *node = &path->nodes[number];

        if (node->kept_by && node->kept_by <= keep && node->value != node->original &&
            (!of_one_byte || node->first == node->last) && (!found || number < found))
            found = number;
    }
    return found;
}

/* Mends what the changes so far have broken, or undoes them all. */
static bool repair(Steering *steering, Goal goal, Keep keep)
{
    Path *path = steering->path;

    for (unsigned round = 0; round < REPAIR_LIMIT && !path_keeps(path, keep); round++) {
        uint32_t node = broken_condition(path, keep, false);

        steering->settled = path->changes->len;
        steering->steps = 0;
        if (!steer(steering, node, path->nodes[node].original, UINT64_MAX))
            break;
    }
    steering->settled = steering->steps = 0;
    if (path_keeps(path, keep) && path_meets(path, goal))
        return true;
    path_undo(path, 0);
    return false;
}

/* Tries a byte's values on the goal alone, which is far less work than all that depends on it. */
typedef struct {
    GArray *affected; /* the part of the goal that the byte can change, ascending */
    uint32_t byte;
} Scan;

static void scan_clear(Scan *scan)
{
    g_array_unref(scan->affected);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Scan, scan_clear)

static Scan scan_begin(Path *path, const GArray *cone, uint32_t byte)
{
    Scan scan = {g_array_new(0, 0, sizeof(uint32_t)), byte};

    path->nodes[byte].mark = ++path->walk;
    path->work += cone->len;
    for (guint next = 0; next < cone->len; next++) {
        uint32_t node = g_array_index(cone, uint32_t, next);
        const FormulaNode *shape = &path->shapes[node];

        for (unsigned i = 0; i < formula_operand_count(shape->op); i++) {
            if (path->nodes[shape->operands[i]].mark == path->walk) {
                path->nodes[node].mark = path->walk;
                g_array_append_val(scan.affected, node);
                break;
            }
        }
    }
    return scan;
}

/* Behind the path's back, so the last call must put the byte's own value back. */
static void scan_try(Path *path, const Scan *scan, uint8_t value)
{
    path->nodes[scan->byte].value = value;
    for (guint i = 0; i < scan->affected->len; i++) {
        uint32_t node = g_array_index(scan->affected, uint32_t, i);

        path->nodes[node].value = path_evaluate(path, node);
    }
}

/* The values that meet the goal, nearest to the original first. */
static unsigned values_that_meet(Path *path, const GArray *cone, uint32_t byte, Goal goal,
                                 uint8_t *values)
{
    g_auto(Scan) scan = scan_begin(path, cone, byte);
    uint8_t original = path->nodes[byte].value;
    unsigned count = 0;

    for (int step = 1; step <= UINT8_MAX; step++) {
        uint8_t value = original + (step % 2 ? (step + 1) / 2 : -step / 2);

        scan_try(path, &scan, value);
        if (path_meets(path, goal))
            values[count++] = value;
    }
    scan_try(path, &scan, original);
    return count;
}

/* ANSWER_NONE says that this byte cannot meet the goal, whatever is done to others that the goal
 * does not depend on. A value that only others could make right is left in near_miss. */
static Answer scan_byte(Steering *steering, const GArray *cone, uint32_t byte, Goal goal, Keep keep,
                        Change *near_miss)
{
    Path *path = steering->path;
    uint8_t values[UINT8_MAX];
    Answer answer = ANSWER_NONE;

    for (unsigned i = 0, count = values_that_meet(path, cone, byte, goal, values); i < count; i++) {
        if (is_spent(steering))
            return ANSWER_UNKNOWN;
        path_change(path, byte, values[i]);
        if (path_keeps(path, keep))
            return ANSWER_FOUND;
        if (answer == ANSWER_NONE && !broken_condition(path, keep, true)) {
            answer = ANSWER_UNKNOWN;
            *near_miss = near_miss->node ? *near_miss : (Change){byte, values[i]};
        }
        path_undo(path, 0);
    }
    return answer;
}

/* Whether some want lies outside all that the node's fixed bits allow. */
static bool is_out_of_reach(const Path *path, Goal goal)
{
    for (const Want *want = goal.wants; want < goal.wants + goal.count; want++) {
        uint64_t value = path->nodes[want->node].value, varying = path_varying(path, want->node);

        if (want->least <= want->most &&
            (want->least > (value | varying) || want->most < (value & ~varying)))
            return true;
    }
    return false;
}

Answer steer_to_goal(Path *path, Goal goal, Keep keep)
{
    g_autoptr(GArray) cone = path_cone_of_goal(path, goal);
    g_autoptr(GArray) bytes = path_bytes(path, cone);
    Steering steering = {path, .work_limit = path->work + WORK_LIMIT};
    Change near_miss = {0};

    if (!bytes->len || is_out_of_reach(path, goal))
        return ANSWER_NONE;
    for (guint i = 0; i < MIN(bytes->len, BYTES_SCANNED) && !is_spent(&steering); i++) {
        Answer answer =
            scan_byte(&steering, cone, g_array_index(bytes, uint32_t, i), goal, keep, &near_miss);

        if (answer == ANSWER_FOUND || (answer == ANSWER_NONE && bytes->len == 1))
            return answer;
    }
    steering.work_limit = path->work + WORK_LIMIT;
    if (near_miss.node) {
        path_change(path, near_miss.node, near_miss.old);
        if (repair(&steering, goal, keep))
            return ANSWER_FOUND;
    }
    if (steer_wants(&steering, goal) && repair(&steering, goal, keep))
        return ANSWER_FOUND;
    path_undo(path, 0);
    return ANSWER_UNKNOWN;
}

typedef struct {
    uint64_t gain;
    uint8_t value;
} Step;

static int by_gain(const void *first, const void *second)
{
    const Step *a = first, *b = second;

    return a->gain == b->gain ? a->value - b->value : a->gain < b->gain ? 1 : -1;
}

static bool push_byte(Steering *steering, const GArray *cone, uint32_t byte, uint32_t node,
                      bool upwards, Keep keep)
{
    Path *path = steering->path;
    g_auto(Scan) scan = scan_begin(path, cone, byte);
    uint64_t now = path->nodes[node].value;
    uint8_t own = path->nodes[byte].value;
    Step steps[UINT8_MAX + 1];
    size_t count = 0, before = path->changes->len;

    for (unsigned value = 0; value <= UINT8_MAX; value++) {
        scan_try(path, &scan, value);

        uint64_t reached = path->nodes[node].value;
        if (upwards ? reached > now : reached < now)
            steps[count++] = (Step){upwards ? reached - now : now - reached, value};
    }
    scan_try(path, &scan, own);
    qsort(steps, count, sizeof *steps, by_gain);
    for (size_t i = 0; i < count && !is_spent(steering); i++) {
        path_change(path, byte, steps[i].value);
        if (path_keeps(path, keep))
            return true;
        path_undo(path, before);
    }
    return false;
}

bool steer_to_extreme(Path *path, uint32_t node, bool upwards, Keep keep)
{
    g_autoptr(GArray) cone = path_cone(path, &node, 1);
    g_autoptr(GArray) bytes = path_bytes(path, cone);
    Steering steering = {path, .work_limit = path->work + WORK_LIMIT};
    bool moved = false;

    for (guint i = 0; i < MIN(bytes->len, BYTES_SCANNED) && !is_spent(&steering); i++)
        moved |= push_byte(&steering, cone, g_array_index(bytes, uint32_t, i), node, upwards, keep);
    return moved;
}

bool steer_by_node(Path *path, Goal goal, uint32_t node)
{
    return steer_wants(&(Steering){path, path->work + WORK_LIMIT, .only = node}, goal);
}
