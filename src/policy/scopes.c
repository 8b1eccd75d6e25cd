#include "policy/scopes.h"

#include <limits.h>
#include <string.h>

struct Scopes {
    GHashTable *children; /* by name; NULL in a leaf */
    unsigned inherited;   /* at the root only */
    unsigned keep;
    unsigned grant;
};

Scopes *scopes_new(unsigned inherited)
{
    Scopes *node = g_new0(Scopes, 1);

    node->inherited = inherited;
    node->keep = ~0U;
    return node;
}

void scopes_free(Scopes *scopes)
{
    if (!scopes)
        return;
    g_clear_pointer(&scopes->children, g_hash_table_unref);
    g_free(scopes);
}

static Scopes *make_child(Scopes *node, const char *name)
{
    if (!node->children)
        node->children =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)scopes_free);

    Scopes *child = g_hash_table_lookup(node->children, name);
    if (!child) {
        child = scopes_new(0);
        g_hash_table_insert(node->children, g_strdup(name), child);
    }
    return child;
}

void scopes_add(Scopes *scopes, const char *path, unsigned keep, unsigned grant)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    Scopes *node = scopes;

    for (char **name = names; *name; name++) {
        if (**name)
            node = make_child(node, *name);
    }
    node->keep &= keep;
    node->grant |= grant;
}

/* Steps to the child named by the next component of *path. */
static const Scopes *descend(const Scopes *node, const char **path)
{
    const char *start = *path + strspn(*path, "/");
    size_t length = strcspn(start, "/");
    char name[NAME_MAX + 1];

    if (!node->children || length == 0 || length > NAME_MAX)
        return NULL;
    memcpy(name, start, length);
    name[length] = '\0';
    *path = start + length;
    return g_hash_table_lookup(node->children, name);
}

unsigned scopes_look_up(const Scopes *scopes, const char *path)
{
    unsigned bits = scopes->inherited;

    for (const Scopes *node = scopes; node; node = descend(node, &path))
        bits = (bits & node->keep) | node->grant;
    return bits;
}
