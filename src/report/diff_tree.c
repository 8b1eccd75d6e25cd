#include "report/diff_tree.h"

#include <string.h>

#include "report/chance.h"
#include "report/footprint.h"

#define ANY_NAME "*"

/* What lies deeper is one name, which bounds the recursion. */
enum { MOST_LEVELS = 256 };

typedef struct Use {
    Difference difference;
    struct Use *next;
} Use;

/* What one run knows of a name. */
typedef struct {
    Use *uses;
    NameAge age;
    bool has_age;
    bool is_reached; /* it was used, or something below it was */
} Side;

typedef struct {
    char *name;
    GHashTable *children; /* by name; NULL while there are none */
    Side sides[2];
    bool holds_temporaries; /* as /tmp does, whoever made them */
} Node;

struct NameTree {
    Node *root;
    GHashTable *pids[2];
    GString *name;
};

static void node_free(void *data)
{
    Node *node = data;

    for (size_t side = 0; side < G_N_ELEMENTS(node->sides); side++)
        g_slice_free_chain(Use, node->sides[side].uses, next);
    g_clear_pointer(&node->children, g_hash_table_unref);
    g_free(node->name);
    g_free(node);
}

static Node *child_of(Node *parent, const char *name)
{
    if (!parent->children)
        parent->children = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, node_free);

    Node *child = g_hash_table_lookup(parent->children, name);
    if (!child) {
        child = g_memdup2(&(Node){.name = g_strdup(name)}, sizeof *child);
        g_hash_table_insert(parent->children, child->name, child);
    }
    return child;
}

/* The kernel numbers processes, descriptors, terminals, pipes and files without a name. */
static void forget_number(GString *name, const char *path, size_t level, GHashTable *pids)
{
    size_t start = name->str[0] == '#';
    size_t digits = strspn(name->str + start, G_CSET_DIGITS);

    if (digits && digits == name->len && g_str_has_prefix(path, "/proc/")) {
        void *number = GSIZE_TO_POINTER(g_ascii_strtoull(name->str, NULL, 10));
        g_string_assign(name, level == 2 && g_hash_table_contains(pids, number) ? "*own" : "*");
    } else if (digits && (start || g_str_has_prefix(path, "/dev/pts/"))) {
        g_string_erase(name, (gssize)start, (gssize)digits);
    } else if (g_str_has_suffix(name->str, "]") && strstr(name->str, ":[")) {
        char *number = strstr(name->str, ":[") + strlen(":[");
        g_string_erase(name, number - name->str, (gssize)strspn(number, G_CSET_DIGITS));
    }
}

static Node *reach(NameTree *tree, const char *path, bool is_new)
{
    Node *node = tree->root;
    const char *rest = path;

    for (size_t level = 0; rest; level++) {
        const char *slash = level < MOST_LEVELS ? strchr(rest, '/') : NULL;
        g_string_truncate(tree->name, 0);
        g_string_append_len(tree->name, rest, slash ? slash - rest : -1);
        forget_number(tree->name, path, level, tree->pids[is_new]);
        node = child_of(node, tree->name->str);
        node->sides[is_new].is_reached = true;
        rest = slash && slash[1] ? slash + 1 : NULL;
    }
    return node;
}

NameTree *name_tree_new(const WeirReport *const reports[2])
{
    static const char *const folders[] = {"/tmp", "/var/tmp", "/dev/shm"};
    NameTree *tree = g_new(NameTree, 1);
    const WeirProcess *process;

    *tree = (NameTree){.root = g_new0(Node, 1), .name = g_string_new(NULL)};
    for (size_t side = 0; side < G_N_ELEMENTS(tree->pids); side++) {
        tree->pids[side] = g_hash_table_new(NULL, NULL);
        for (size_t i = 0; (process = weir_report_process(reports[side], i)); i++)
            g_hash_table_add(tree->pids[side], GINT_TO_POINTER(process->pid));
        for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
            reach(tree, folders[i], side)->holds_temporaries = true;
    }
    return tree;
}

void name_tree_free(NameTree *tree)
{
    node_free(tree->root);
    g_hash_table_unref(tree->pids[0]);
    g_hash_table_unref(tree->pids[1]);
    g_string_free(tree->name, true);
    g_free(tree);
}

static bool has_use(const Side *side, const Difference *wanted)
{
    for (const Use *use = side->uses; use; use = use->next) {
        if (use->difference.action == wanted->action && use->difference.refused == wanted->refused)
            return true;
    }
    return false;
}

static void add_use(Side *side, const Difference *difference)
{
    if (!has_use(side, difference))
        side->uses = g_slice_copy(sizeof(Use), &(Use){*difference, side->uses});
}

static void settle_age(Side *side, NameAge age)
{
    side->age = side->has_age ? side->age : age;
    side->has_age = true;
}

void name_tree_add(NameTree *tree, const char *key, NameAge age, const Difference *use)
{
    Side *side = &reach(tree, key, use->is_new)->sides[use->is_new];

    settle_age(side, age);
    add_use(side, use);
}

static int by_name(const void *a, const void *b)
{
    return strcmp((*(Node *const *)a)->name, (*(Node *const *)b)->name);
}

static GPtrArray *children_of(const Node *node)
{
    GPtrArray *children = g_ptr_array_new();
    GHashTableIter iterator;
    void *child;

    if (node->children) {
        for (g_hash_table_iter_init(&iterator, node->children);
             g_hash_table_iter_next(&iterator, NULL, &child);)
            g_ptr_array_add(children, child);
    }
    return children;
}

static void absorb(Node *into, const Node *from)
{
    g_autoptr(GPtrArray) children = children_of(from);

    for (size_t i = 0; i < G_N_ELEMENTS(into->sides); i++) {
        const Side *side = &from->sides[i];
        into->sides[i].is_reached |= side->is_reached;
        if (side->has_age)
            settle_age(&into->sides[i], side->age);
        for (const Use *use = side->uses; use; use = use->next)
            add_use(&into->sides[i], &use->difference);
    }
    for (guint i = 0; i < children->len; i++) {
        const Node *child = children->pdata[i];
        absorb(child_of(into, child->name), child);
    }
}

static void merge(Node *parent, Node *into, const Node *from)
{
    absorb(into, from);
    g_hash_table_remove(parent->children, from->name);
}

/* The children of one shape that only the old run has, and those that only the new one has. */
typedef struct {
    GPtrArray *nodes[2];
} Alike;

static void alike_free(void *data)
{
    Alike *alike = data;

    g_ptr_array_unref(alike->nodes[0]);
    g_ptr_array_unref(alike->nodes[1]);
    g_free(alike);
}

/* Of Alike, from the unmatched children that are at least as short-lived as least. */
static GList *sort_by_shape(const Node *parent, Shape shape, NameAge least)
{
    g_autoptr(GPtrArray) children = children_of(parent);
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GList *all = NULL;

    for (guint i = 0; i < children->len; i++) {
        Node *child = children->pdata[i];
        bool is_new = child->sides[true].is_reached;
        if (child->sides[!is_new].is_reached ||
            (child->sides[is_new].age < least &&
             !(least == NAME_IS_NEW && chance_is_private_folder(child->name))))
            continue;

        g_autofree char *key = chance_shape(child->name, shape);
        Alike *alike = g_hash_table_lookup(shapes, key);
        if (!alike) {
            alike = g_memdup2(&(Alike){{g_ptr_array_new(), g_ptr_array_new()}}, sizeof *alike);
            g_hash_table_insert(shapes, g_steal_pointer(&key), alike);
            all = g_list_prepend(all, alike);
        }
        g_ptr_array_add(alike->nodes[is_new], child);
    }
    return all;
}

/* Any number of temporary files may come and go. One with a name that somebody chose stands out. */
static void merge_temporaries(Node *parent)
{
    GList *all = sort_by_shape(parent, SHAPE_LENGTHS, NAME_IS_TEMPORARY);

    for (GList *each = all; each; each = each->next) {
        Alike *alike = each->data;
        GPtrArray *nodes = alike->nodes[0];
        bool is_chance = nodes->len && alike->nodes[1]->len;
        g_ptr_array_extend(nodes, alike->nodes[1], NULL, NULL);
        for (guint i = 0; i < nodes->len && !is_chance; i++)
            is_chance = chance_may_have_made(((Node *)nodes->pdata[i])->name);
        for (guint i = 0; i < nodes->len && is_chance; i++) {
            Node *any = child_of(parent, ANY_NAME);
            if (any != nodes->pdata[i])
                merge(parent, any, nodes->pdata[i]);
        }
    }
    g_list_free_full(all, alike_free);
}

/* A name that stays is forgiven only for another that the other run made in its place. */
static void merge_pairs(const NameTree *tree, Node *parent, Shape shape, NameAge least)
{
    GList *all = sort_by_shape(parent, shape, least);

    for (GList *each = all; each; each = each->next) {
        GPtrArray **nodes = ((Alike *)each->data)->nodes;
        if (nodes[0]->len != nodes[1]->len)
            continue;
        g_ptr_array_sort(nodes[0], by_name);
        g_ptr_array_sort(nodes[1], by_name);
        for (guint i = 0; i < nodes[0]->len; i++) {
            Node *old = nodes[0]->pdata[i];
            Node *new = nodes[1]->pdata[i];
            if (chance_tells_apart((const char *[]){old->name, new->name}, shape, tree->pids))
                merge(parent, new, old);
        }
    }
    g_list_free_full(all, alike_free);
}

/* Whether a program looks before it opens a file depends on what an earlier run has left. */
static bool says_nothing_new(const Node *node, const Difference *use)
{
    const Side *own = &node->sides[use->is_new];
    const Side *other = &node->sides[!use->is_new];

    return has_use(other, use) || (use->is_probe && (other->uses || own->uses->next));
}

static void compare(const NameTree *tree, Node *node, bool is_made, GArray *differences)
{
    for (size_t i = 0; i < G_N_ELEMENTS(node->sides); i++) {
        for (const Use *use = node->sides[i].uses; use; use = use->next) {
            if (!says_nothing_new(node, &use->difference))
                g_array_append_val(differences, use->difference);
        }
    }
    if (!node->children)
        return;

    is_made |= node->sides[0].age != NAME_WAS_THERE && node->sides[1].age != NAME_WAS_THERE;
    NameAge least = is_made || node->holds_temporaries ? NAME_WAS_THERE : NAME_IS_NEW;
    merge_temporaries(node);
    merge_pairs(tree, node, SHAPE_NUMBERS, least);
    merge_pairs(tree, node, SHAPE_LETTERS, least);

    g_autoptr(GPtrArray) children = children_of(node);
    for (guint i = 0; i < children->len; i++)
        compare(tree, children->pdata[i], is_made, differences);
}

void name_tree_compare(NameTree *tree, GArray *differences)
{
    compare(tree, tree->root, false, differences);
}
