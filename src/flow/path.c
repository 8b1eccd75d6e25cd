#include "flow/path.h"

#include <string.h>

const uint64_t *path_table(const Path *path, uint32_t node)
{
    return &g_array_index(path->formulas->tables, uint64_t,
                          (size_t)path->shapes[node].operands[2] * FORMULA_TABLE_SIZE);
}

uint64_t path_evaluate(Path *path, uint32_t node)
{
    const FormulaNode *shape = &path->shapes[node];
    uint64_t operands[3] = {0};

    path->work++;
    for (unsigned i = 0; i < formula_operand_count(shape->op); i++)
        operands[i] = path->nodes[shape->operands[i]].value;
    return (shape->op == FORMULA_TABLE
                ? path_table(path, node)[operands[0]]
                : formula_apply(shape, operands[0], operands[1], operands[2])) &
           formula_ones(shape->width);
}

static uint64_t mix(uint64_t hash, uint64_t more)
{
    return (hash ^ hash >> 29 ^ more) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Each process has its own node for a byte. The first stands for them all. */
static void describe_byte(Path *path, uint32_t number, GHashTable *bytes)
{
    FormulaNode *shape = &path->shapes[number];
    uint64_t offset = formula_number(shape);
    void *key = GSIZE_TO_POINTER(offset);
    uint32_t twin = GPOINTER_TO_UINT(g_hash_table_lookup(bytes, key));

    path->nodes[number].value = shape->detail;
    /* The program may have written to its input. */
    if (offset >= MIN(path->size, UINT32_MAX) || path->input[offset] != shape->detail)
        return;
    path->nodes[number].first = path->nodes[number].last = offset;
    if (twin)
        *shape = (FormulaNode){FORMULA_AND, 8, 8, .operands = {twin, twin}};
    else
        g_hash_table_insert(bytes, key, GUINT_TO_POINTER(number));
}

static void describe(Path *path, uint32_t number, GHashTable *bytes)
{
    const FormulaNode *shape = &path->shapes[number];
    PathNode *node = &path->nodes[number];

    node->first = UINT32_MAX;
    if (shape->op == FORMULA_INPUT)
        describe_byte(path, number, bytes);
    else
        node->value =
            shape->op == FORMULA_CONSTANT ? formula_number(shape) : path_evaluate(path, number);
    node->original = node->value;
    node->shape = mix(shape->op << 8 | shape->width, shape->op == FORMULA_CONSTANT ? node->value
                                                     : shape->op == FORMULA_INPUT  ? 0
                                                                                   : shape->detail);
    for (unsigned i = 0; i < formula_operand_count(shape->op); i++) {
        const PathNode *operand = &path->nodes[shape->operands[i]];

        node->shape = mix(node->shape, operand->shape);
        node->first = MIN(node->first, operand->first);
        node->last = MAX(node->last, operand->last);
        node->depth = MAX(node->depth, operand->depth + 1);
        path->first_user[shape->operands[i]]++;
    }
}

Path *path_new(const Formulas *formulas, const uint8_t *input, size_t size)
{
    g_autoptr(GHashTable) bytes = g_hash_table_new(NULL, NULL);
    size_t count = formulas->nodes->len;
    Path *path = g_new(Path, 1);

    *path = (Path){
        .formulas = formulas,
        .shapes = g_memdup2(formulas->nodes->data, count * sizeof(FormulaNode)),
        .nodes = g_new0(PathNode, count),
        .input = input,
        .size = size,
        .changes = g_array_new(0, 0, sizeof(Change)),
        .touched = g_array_new(0, 0, sizeof(uint32_t)),
        .first_user = g_new0(uint32_t, count + 1),
        .pending = g_new0(uint64_t, count / 64 + 1),
    };
    for (uint32_t node = 1; node < count; node++)
        describe(path, node, bytes);
    for (size_t node = 1; node <= count; node++)
        path->first_user[node] += path->first_user[node - 1];
    path->users = g_new(uint32_t, path->first_user[count] + 1);
    for (uint32_t node = count - 1; node; node--) {
        for (unsigned i = 0; i < formula_operand_count(path->shapes[node].op); i++)
            path->users[--path->first_user[path->shapes[node].operands[i]]] = node;
    }
    return path;
}

void path_free(Path *path)
{
    g_free(path->shapes);
    g_free(path->nodes);
    g_array_unref(path->changes);
    g_array_unref(path->touched);
    g_free(path->first_user);
    g_free(path->users);
    g_free(path->pending);
    g_free(path);
}

void path_pass(Path *path, uint32_t node, Keep keep)
{
    path->horizon = MAX(path->horizon, node);
    if (keep != KEEP_NOTHING && path->nodes[node].kept_by != KEEP_BRANCHES)
        path->nodes[node].kept_by = keep;
}

void path_release(Path *path)
{
    for (; path->horizon; path->horizon--)
        path->nodes[path->horizon].kept_by = KEEP_NOTHING;
}

bool path_keeps(const Path *path, Keep keep)
{
    return (keep < KEEP_BRANCHES || !path->broken[KEEP_BRANCHES]) &&
           (keep < KEEP_PINS || !path->broken[KEEP_PINS]);
}

bool path_meets(const Path *path, Goal goal)
{
    for (const Want *want = goal.wants; want < goal.wants + goal.count; want++) {
        uint64_t ones = formula_ones(path->shapes[want->node].width);

        if (((path->nodes[want->node].value - want->least) & ones) >
            ((want->most - want->least) & ones))
            return false;
    }
    return true;
}

/* Returns the last user that is now pending, or 0. */
static uint32_t assign(Path *path, uint32_t number, uint64_t value)
{
    PathNode *node = &path->nodes[number];
    uint32_t last = 0;

    if (node->value == value)
        return 0;
    path->broken[node->kept_by] += (value != node->original) - (node->value != node->original);
    node->value = value;
    if (!node->touched)
        g_array_append_val(path->touched, number);
    node->touched = true;
    for (uint32_t i = path->first_user[number];
         i < path->first_user[number + 1] && path->users[i] <= path->horizon; i++) {
        last = path->users[i];
        path->pending[last / 64] |= UINT64_C(1) << last % 64;
    }
    return last;
}

static void propagate(Path *path, uint32_t node, uint64_t value)
{
    uint32_t last = assign(path, node, value);

    for (uint32_t word = node / 64; word <= last / 64; word++) {
        path->work += word % 8 == 0;
        while (path->pending[word]) {
            node = word * 64 + __builtin_ctzll(path->pending[word]);
            path->pending[word] &= path->pending[word] - 1;

            uint32_t reached = assign(path, node, path_evaluate(path, node));
            last = MAX(last, reached);
        }
    }
}

void path_change(Path *path, uint32_t node, uint64_t value)
{
    g_array_append_val(path->changes, ((Change){node, path->nodes[node].value}));
    propagate(path, node, value);
}

void path_undo(Path *path, size_t count)
{
    for (size_t i = path->changes->len; count && i > count; i--) {
        Change change = g_array_index(path->changes, Change, i - 1);

        propagate(path, change.node, change.old);
    }
    g_array_set_size(path->changes, count);
    if (count)
        return;
    for (guint i = 0; i < path->touched->len; i++) {
        PathNode *node = &path->nodes[g_array_index(path->touched, uint32_t, i)];

        node->value = node->original;
        node->touched = false;
    }
    g_array_set_size(path->touched, 0);
    memset(path->broken, 0, sizeof path->broken);
}

static bool revert(Path *path, uint32_t node, Goal goal, Keep keep)
{
    uint64_t value = path->nodes[node].value;

    if (value == path->nodes[node].original)
        return false;
    propagate(path, node, path->nodes[node].original);
    if (path_meets(path, goal) && path_keeps(path, keep))
        return true;
    propagate(path, node, value);
    return false;
}

void path_minimise(Path *path, Goal goal, Keep keep)
{
    for (bool shrank = true; shrank;) {
        shrank = false;
        for (guint i = path->changes->len; i--;)
            shrank |= revert(path, g_array_index(path->changes, Change, i).node, goal, keep);
    }
}

uint8_t *path_input(const Path *path)
{
    uint8_t *bytes = g_memdup2(path->input, path->size);

    for (guint i = 0; i < path->changes->len; i++) {
        const PathNode *node = &path->nodes[g_array_index(path->changes, Change, i).node];

        bytes[node->first] = node->value;
    }
    return bytes;
}

static int ascending(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void visit(Path *path, GArray *found, uint32_t node)
{
    if (path->nodes[node].mark != path->walk && path->nodes[node].first <= path->nodes[node].last) {
        path->nodes[node].mark = path->walk;
        g_array_append_val(found, node);
    }
}

static GArray *begin_walk(Path *path, const uint32_t *roots, size_t count)
{
    GArray *found = g_array_new(0, 0, sizeof(uint32_t));

    path->walk++;
    for (size_t i = 0; i < count; i++)
        visit(path, found, roots[i]);
    return found;
}

GArray *path_cone(Path *path, const uint32_t *roots, size_t count)
{
    GArray *found = begin_walk(path, roots, count);

    for (guint next = 0; next < found->len; next++) {
        const FormulaNode *shape = &path->shapes[g_array_index(found, uint32_t, next)];

        for (unsigned i = 0; i < formula_operand_count(shape->op); i++)
            visit(path, found, shape->operands[i]);
    }
    g_array_sort(found, ascending);
    return found;
}

GArray *path_cone_of_goal(Path *path, Goal goal)
{
    g_autofree uint32_t *roots = g_new(uint32_t, goal.count);

    for (size_t i = 0; i < goal.count; i++)
        roots[i] = goal.wants[i].node;
    return path_cone(path, roots, goal.count);
}

GArray *path_bytes(const Path *path, const GArray *nodes)
{
    GArray *bytes = g_array_new(0, 0, sizeof(uint32_t));

    for (guint i = 0; i < nodes->len; i++) {
        if (path_is_byte(path, g_array_index(nodes, uint32_t, i)))
            g_array_append_val(bytes, g_array_index(nodes, uint32_t, i));
    }
    return bytes;
}

GArray *path_dependents(Path *path, const GArray *roots)
{
    GArray *found = begin_walk(path, (const uint32_t *)roots->data, roots->len);

    for (guint next = 0; next < found->len; next++) {
        uint32_t node = g_array_index(found, uint32_t, next);

        for (uint32_t i = path->first_user[node];
             i < path->first_user[node + 1] && path->users[i] <= path->horizon; i++)
            visit(path, found, path->users[i]);
    }
    return found;
}
