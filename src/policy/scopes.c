#include "policy/scopes.h"

#include <limits.h>
#include <string.h>

struct Scopes {
    GHashTable *children; /* by name; NULL in a leaf */
    GSList *rules;
    Standing standing;
};

/* What a path inherits. The defaults are kept apart, so that a deny overrides those below it too.
 */
typedef struct {
    unsigned granted;
    unsigned defaults;
    unsigned defaults_kept;
    unsigned protected;
    unsigned asked;
} Inheritance;

Scopes *scopes_new(void)
{
    return g_new0(Scopes, 1);
}

static void free_rule(void *data)
{
    Rule *rule = data;

    g_free(rule->path);
    g_free(rule->origin);
    g_free(rule);
}

void scopes_free(Scopes *scopes)
{
    if (!scopes)
        return;
    g_clear_pointer(&scopes->children, g_hash_table_unref);
    g_slist_free_full(scopes->rules, free_rule);
    g_free(scopes);
}

static Scopes *make_child(Scopes *node, const char *name)
{
    if (!node->children)
        node->children =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)scopes_free);

    Scopes *child = g_hash_table_lookup(node->children, name);
    if (!child) {
        child = scopes_new();
        g_hash_table_insert(node->children, g_strdup(name), child);
    }
    return child;
}

void scopes_add(Scopes *scopes, const char *path, const Rule *rule)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    Scopes *node = scopes;

    for (char **name = names; *name; name++) {
        if (**name)
            node = make_child(node, *name);
    }

    Rule *copy = g_memdup2(rule, sizeof *rule);
    copy->path = g_strdup(path);
    copy->origin = g_strdup(rule->origin);
    node->rules = g_slist_prepend(node->rules, copy);
}

static Inheritance apply(Inheritance state, const GSList *rules, bool to_own_name)
{
    Rule merged = {.keep = ~0U};
    Rule defaults = {.keep = ~0U};
    Rule asks = {.keep = ~0U};

    for (; rules; rules = rules->next) {
        const Rule *rule = rules->data;
        Rule *layer = rule->kind == RULE_DEFAULT ? &defaults
                      : rule->kind == RULE_ASK   ? &asks
                                                 : &merged;
        if ((rule->kind == RULE_PATH) != to_own_name)
            continue;
        layer->keep &= rule->keep;
        layer->grant |= rule->grant;
        layer->deny |= rule->deny;
        if (rule->kind == RULE_PROTECTION)
            state.protected |= rule->deny;
        else if (rule->kind == RULE_SCOPE || rule->kind == RULE_PATH)
            state.defaults_kept &= rule->keep & ~rule->deny;
    }
    state.granted = ((state.granted & merged.keep & ~asks.grant) | merged.grant) & ~merged.deny;
    state.defaults = ((state.defaults & defaults.keep) | defaults.grant) &
                     ~rights_asked(asks.grant << ASKED_SHIFT);
    state.asked = ((state.asked & merged.keep) | asks.grant) & ~merged.deny;
    return state;
}

static unsigned rights_of(Inheritance state)
{
    unsigned kept = state.defaults_kept & ~state.protected;
    unsigned rights = ((state.granted & ~state.protected) | (state.defaults & kept)) &
                      (WEIR_RIGHTS_ALL | WEIR_RIGHT_REPORT);

    if (rights & WEIR_RIGHT_WRITE ||
        (state.defaults & RIGHT_WRITE_CONTENT && kept & WEIR_RIGHT_WRITE))
        rights |= RIGHT_WRITE_CONTENT;
    return rights | (state.asked & ~rights & ~state.protected & WEIR_RIGHTS_ALL) << ASKED_SHIFT;
}

static void seal(Scopes *node, Inheritance inherited)
{
    Inheritance state = apply(inherited, node->rules, false);
    unsigned rights = rights_of(state);
    Standing *standing = &node->standing;

    *standing =
        (Standing){rights_of(apply(state, node->rules, true)), rights, rights, rights, false};
    for (const GSList *each = node->rules; each; each = each->next)
        standing->has_rule |= ((const Rule *)each->data)->kind != RULE_DEFAULT;
    if (!node->children)
        return;

    GHashTableIter children;
    g_hash_table_iter_init(&children, node->children);
    for (Scopes *child; g_hash_table_iter_next(&children, NULL, (void **)&child);) {
        seal(child, state);
        standing->all_below &= child->standing.own & child->standing.all_below;
        standing->any_below |= child->standing.own | child->standing.any_below;
    }
}

void scopes_seal(Scopes *scopes)
{
    seal(scopes, (Inheritance){.defaults_kept = ~0U});
}

/* Steps to the child named by the next component of *path, if there is one. */
static const Scopes *descend(const Scopes *node, const char **path)
{
    *path += strspn(*path, "/");
    size_t length = strcspn(*path, "/");
    char name[NAME_MAX + 1];

    if (!node->children || length == 0 || length > NAME_MAX)
        return NULL;
    memcpy(name, *path, length);
    name[length] = '\0';

    const Scopes *child = g_hash_table_lookup(node->children, name);
    if (child)
        *path += length;
    return child;
}

/* Leaves in *path what is below the node. */
static const Scopes *find_deepest(const Scopes *node, const char **path)
{
    for (const Scopes *child; (child = descend(node, path));)
        node = child;
    return node;
}

Standing scopes_look_up(const Scopes *scopes, const char *path)
{
    const Scopes *node = find_deepest(scopes, &path);
    unsigned rights = node->standing.handed_down;

    return *path ? (Standing){rights, rights, rights, rights, false} : node->standing;
}

/* How strongly a rule speaks for the outcome; 0 if it says nothing of the kind. */
static int weigh(const Rule *rule, unsigned right, bool allowed)
{
    if (rule->kind == RULE_ASK)
        return !allowed && rule->grant & right;
    if (allowed)
        return rule->grant & right ? 1 + (rule->kind != RULE_DEFAULT) : 0;
    if (rule->kind == RULE_DEFAULT || !((rule->deny | ~rule->keep) & right))
        return 0;
    return 1 + (rule->kind == RULE_PROTECTION);
}

const Rule *scopes_explain(const Scopes *scopes, const char *path, unsigned right)
{
    bool allowed = scopes_look_up(scopes, path).own & right;
    unsigned spoken = right & RIGHT_WRITE_CONTENT ? right | WEIR_RIGHT_WRITE : right;
    const Rule *decisive = NULL;

    for (const Scopes *node = scopes; node; node = descend(node, &path)) {
        bool is_last = !path[strspn(path, "/")];
        const Rule *here = NULL;
        for (const GSList *each = node->rules; each; each = each->next) {
            const Rule *rule = each->data;
            if ((is_last || rule->kind != RULE_PATH) && weigh(rule, spoken, allowed) &&
                (!here || weigh(rule, spoken, allowed) + (rule->deny != 0) >
                              weigh(here, spoken, allowed) + (here->deny != 0)))
                here = rule;
        }
        if (here && (!decisive || allowed || decisive->kind != RULE_PROTECTION))
            decisive = here;
    }
    return decisive;
}

static const Rule *find_narrower(const Scopes *node, unsigned rights)
{
    if (!node->children)
        return NULL;

    GHashTableIter children;
    g_hash_table_iter_init(&children, node->children);
    for (const Scopes *child; g_hash_table_iter_next(&children, NULL, (void **)&child);) {
        unsigned lost = rights & ~(child->standing.own & child->standing.handed_down);
        for (const GSList *each = child->rules; each; each = each->next) {
            if (weigh(each->data, lost, false))
                return each->data;
        }
        if (rights & ~child->standing.all_below)
            return find_narrower(child, rights);
    }
    return NULL;
}

const Rule *scopes_find_narrower(const Scopes *scopes, const char *path, unsigned rights)
{
    const Scopes *node = find_deepest(scopes, &path);

    return *path ? NULL : find_narrower(node, rights);
}

static void visit_node(const Scopes *node, GString *path, unsigned inherited, ScopeVisitor *visit,
                       void *data)
{
    size_t length = path->len;

    visit(length ? path->str : "/", node->standing, inherited, data);
    if (!node->children)
        return;

    GHashTableIter children;
    const char *name = NULL;
    g_hash_table_iter_init(&children, node->children);
    for (const Scopes *child; g_hash_table_iter_next(&children, (void **)&name, (void **)&child);) {
        g_string_append(g_string_append_c(path, '/'), name);
        visit_node(child, path, node->standing.handed_down, visit, data);
        g_string_truncate(path, length);
    }
}

void scopes_visit(const Scopes *scopes, ScopeVisitor *visit, void *data)
{
    g_autoptr(GString) path = g_string_new(NULL);

    visit_node(scopes, path, 0, visit, data);
}
