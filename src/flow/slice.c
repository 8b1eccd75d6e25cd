/* At first only the goal's own bytes are free, and all else is written as its value. If nothing can
 * be done with those, the bytes of the conditions on them are freed too, and so on. Bytes and nodes
 * are numbered afresh, so the same question about another part of the input has the same text. */
#include "flow/slice.h"

#include <inttypes.h>

enum { NODE_LIMIT = 20000, WIDENINGS = 2 };

typedef struct {
    FormulaPen pen;
    Path *path;
    GString *text;
    GHashTable *names; /* from a node to its number, plus 1 */
} Writer;

static void write_text(FormulaPen *pen, const char *text, unsigned length)
{
    g_string_append_len(((Writer *)pen)->text, text, length);
}

static void write_number(FormulaPen *pen, unsigned number)
{
    g_string_append_printf(((Writer *)pen)->text, "%u", number);
}

static void write_constant(FormulaPen *pen, uint64_t value, unsigned width)
{
    g_string_append_printf(((Writer *)pen)->text, "(_ bv%" PRIu64 " %u)",
                           value & formula_ones(width), width);
}

static void write_node(FormulaPen *pen, uint32_t node)
{
    const Writer *writer = (Writer *)pen;
    const Path *path = writer->path;
    unsigned name = GPOINTER_TO_UINT(g_hash_table_lookup(writer->names, GUINT_TO_POINTER(node)));

    if (name)
        g_string_append_printf(writer->text, "%c%u", path_is_byte(path, node) ? 'x' : 't',
                               name - 1);
    else
        write_constant(pen, path->nodes[node].value, path->shapes[node].width);
}

static void write_want(Writer *writer, Want want)
{
    unsigned width = writer->path->shapes[want.node].width;
    bool exact = want.least == want.most;

    g_string_append(writer->text, exact ? " (= " : " (bvule (bvsub ");
    write_node(&writer->pen, want.node);
    g_string_append_c(writer->text, ' ');
    write_constant(&writer->pen, want.least, width);
    if (!exact) {
        g_string_append(writer->text, ") ");
        write_constant(&writer->pen, want.most - want.least, width);
    }
    g_string_append_c(writer->text, ')');
}

static char *write_assertion(Path *path, const GArray *nodes, Goal all)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    Writer writer = {{write_text, write_number, write_constant, write_node},
                     path,
                     g_string_new("(assert\n"),
                     names};
    unsigned bytes = 0, bound = 0;

    for (guint i = 0; i < nodes->len; i++) {
        uint32_t node = g_array_index(nodes, uint32_t, i);
        const FormulaNode *shape = &path->shapes[node];
        unsigned name = path_is_byte(path, node) ? ++bytes : ++bound;

        g_hash_table_insert(names, GUINT_TO_POINTER(node), GUINT_TO_POINTER(name));
        if (path_is_byte(path, node))
            continue;
        g_string_append_printf(writer.text, "(let ((t%u ", name - 1);
        formula_spell(&writer.pen, shape,
                      shape->op == FORMULA_TABLE ? path_table(path, node) : NULL);
        g_string_append(writer.text, "))\n");
    }
    g_string_append(writer.text, "(and true");
    for (size_t i = 0; i < all.count; i++)
        write_want(&writer, all.wants[i]);
    for (unsigned i = 0; i < bound + 2; i++)
        g_string_append_c(writer.text, ')');
    return g_string_free(g_string_append_c(writer.text, '\n'), false);
}

/* The goal, and each condition that depends on a free byte. */
static GArray *wants_about(Path *path, const GArray *free_bytes, Goal goal, Keep keep)
{
    g_autoptr(GArray) dependents = path_dependents(path, free_bytes);
    GArray *wants = g_array_append_vals(g_array_new(0, 0, sizeof(Want)), goal.wants, goal.count);

    for (guint i = 0; i < dependents->len; i++) {
        uint32_t number = g_array_index(dependents, uint32_t, i);
        const PathNode *node = &path->nodes[number];

        if (node->kept_by && node->kept_by <= keep)
            g_array_append_val(wants, ((Want){number, node->value, node->value}));
    }
    return wants;
}

static GArray *free_part(Path *path, const GArray *cone, const GArray *free_bytes)
{
    GArray *part = g_array_new(0, 0, sizeof(uint32_t));

    g_array_unref(path_dependents(path, free_bytes));
    for (guint i = 0; i < cone->len; i++) {
        if (path->nodes[g_array_index(cone, uint32_t, i)].mark == path->walk)
            g_array_append_val(part, g_array_index(cone, uint32_t, i));
    }
    return part;
}

static Answer ask(Path *path, const GArray *nodes, Goal all, Solver *solver, gint64 deadline,
                  const gint *stop)
{
    if (nodes->len > NODE_LIMIT)
        return ANSWER_UNKNOWN;

    g_autofree char *assertion = write_assertion(path, nodes, all);
    g_autoptr(GArray) bytes = path_bytes(path, nodes);
    g_autofree uint8_t *values = g_malloc0(bytes->len + 1);
    Answer answer = solver_ask(solver, assertion, bytes->len, values, deadline, stop);

    for (guint i = 0; answer == ANSWER_FOUND && i < bytes->len; i++)
        path_change(path, g_array_index(bytes, uint32_t, i), values[i]);
    if (answer != ANSWER_FOUND || path_meets(path, all))
        return answer;
    path_undo(path, 0);
    return ANSWER_UNKNOWN;
}

Answer slice_solve(Path *path, Goal goal, Keep keep, Solver *solver, gint64 deadline,
                   const gint *stop)
{
    g_autoptr(GArray) own = path_cone_of_goal(path, goal);
    g_autoptr(GArray) free_bytes = path_bytes(path, own);

    if (own->len > NODE_LIMIT)
        return ANSWER_UNKNOWN;
    for (unsigned round = 0; !solver_failure(solver); round++) {
        g_autoptr(GArray) wants = wants_about(path, free_bytes, goal, keep);
        Goal all = {(const Want *)wants->data, wants->len};
        g_autoptr(GArray) cone = path_cone_of_goal(path, all);
        g_autoptr(GArray) shared = path_bytes(path, cone);
        bool whole = shared->len == free_bytes->len;

        /* After a few steps, go straight to all that is connected. */
        if (round < WIDENINGS || whole || cone->len > NODE_LIMIT) {
            g_autoptr(GArray) nodes = free_part(path, cone, free_bytes);
            Answer answer = ask(path, nodes, all, solver, deadline, stop);

            if (answer != ANSWER_NONE || whole)
                return answer;
        }
        g_array_unref(free_bytes);
        free_bytes = g_steal_pointer(&shared);
    }
    return ANSWER_UNKNOWN;
}
