#include "policy/canonical.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static void drop_last(GString *path, size_t root)
{
    const char *slash = strrchr(path->str, '/');

    g_string_truncate(path, MAX(slash ? (size_t)(slash - path->str) : 0, root));
}

/* The root is that many bytes at the start of place; "/" is none. */
static void walk(GString *place, size_t root, const char *path, GPtrArray *links, int *links_left)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);

    if (*path == '/')
        g_string_truncate(place, root);
    for (char **name = names; *name; name++) {
        if (g_str_equal(*name, ".."))
            drop_last(place, root);
        if (!**name || g_str_equal(*name, ".") || g_str_equal(*name, ".."))
            continue;

        char target[PATH_MAX];
        g_string_append(g_string_append_c(place, '/'), *name);
        ssize_t length = *links_left ? readlink(place->str, target, sizeof target - 1) : -1;
        if (length < 0)
            continue;
        target[length] = '\0';
        --*links_left;
        if (links)
            g_ptr_array_add(links, g_strdup(place->str));
        drop_last(place, root);
        walk(place, root, target, links, links_left);
    }
}

char *canonical_path(const char *path, GPtrArray *links)
{
    GString *place = g_string_new(NULL);
    int links_left = MOST_LINKS;

    if (*path != '/') {
        g_autofree char *directory = g_get_current_dir();
        walk(place, 0, directory, NULL, &links_left);
    }
    walk(place, 0, path, links, &links_left);
    return g_string_free(place->len ? place : g_string_assign(place, "/"), false);
}

char *canonical_path_in(const char *root, const char *path)
{
    GString *place = g_string_new(root);
    int links_left = MOST_LINKS;

    walk(place, place->len, path, NULL, &links_left);
    return g_string_free(place, false);
}

bool canonical_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return g_str_has_prefix(path, folder) && (length == 1 || !path[length] || path[length] == '/');
}
