#include "policy/widen.h"

#include <string.h>

#include "policy/canonical.h"
#include "policy/rights.h"

enum { MOST_NAMED_IN_SHARED = 32 };

/* Below a home. These hold many programs' files, or credentials beside what a job wants. */
static const char *const private_folders[] = {
    ".cargo",   ".config",      ".docker",      ".gem",    ".gradle",   ".local",    ".m2", ".var",
    ".mozilla", ".local/share", ".local/state", "Desktop", "Documents", "Downloads", NULL,
};
/* Likewise, with all that is below them. */
static const char *const secret_folders[] = {
    ".aws", ".azure", ".gnupg",         ".kube",      ".password-store",
    ".pki", ".ssh",   ".config/gcloud", ".config/gh", ".local/share/keyrings",
    NULL,
};
static const char *const shared_folders[] = {
    "/dev/shm", "/run/lock", "/run/user", "/var/cache", "/var/lib", "/var/log", "/var/tmp", NULL,
};

struct Widener {
    char *cwd;
    GStrv homes;
    GHashTable *walls;
};

Widener *widener_new(const char *cwd, char **environment)
{
    Widener *widener = g_new(Widener, 1);

    *widener = (Widener){g_strdup(cwd), rights_find_homes(environment),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return widener;
}

void widener_free(Widener *widener)
{
    g_free(widener->cwd);
    g_strfreev(widener->homes);
    g_hash_table_unref(widener->walls);
    g_free(widener);
}

void widener_add_wall(Widener *widener, const char *path)
{
    g_hash_table_add(widener->walls, g_strdup(path));
}

static FolderKind judge_in_home(const char *home, const char *folder)
{
    if (canonical_is_within(home, folder))
        return FOLDER_PRIVATE;
    if (!canonical_is_within(folder, home))
        return FOLDER_ORDINARY;

    const char *name = folder + strlen(home) + (home[1] != '\0');
    for (const char *const *secret = secret_folders; *secret; secret++) {
        if (canonical_is_within(name, *secret))
            return FOLDER_PRIVATE;
    }
    if (g_strv_contains(private_folders, name))
        return FOLDER_PRIVATE;
    return g_str_equal(name, ".cache") ? FOLDER_SHARED : FOLDER_ORDINARY;
}

static bool is_child_of(const char *folder, const char *parent)
{
    return g_str_has_prefix(folder, parent) && !strchr(folder + strlen(parent), '/');
}

FolderKind widener_judge(Widener *widener, const char *folder)
{
    if (g_str_equal(folder, "/") || g_str_equal(folder, "/home") || is_child_of(folder, "/home/") ||
        g_str_equal(folder, "/dev"))
        return FOLDER_PRIVATE;

    FolderKind kind = FOLDER_ORDINARY;
    for (char **home = widener->homes; *home; home++)
        kind = MAX(kind, judge_in_home(*home, folder));
    if (kind == FOLDER_PRIVATE || g_str_equal(folder, widener->cwd))
        return kind;

    bool is_shared = is_child_of(folder, "/") || is_child_of(folder, "/run/user/") ||
                     g_strv_contains(shared_folders, folder) ||
                     canonical_is_within(widener->cwd, folder);
    return is_shared ? FOLDER_SHARED : kind;
}

char *widener_parent(const Widener *widener, const char *path)
{
    if (!path[1] || g_hash_table_contains(widener->walls, path))
        return NULL;
    return g_path_get_dirname(path);
}

const char *widener_find_cover(const Widener *widener, GHashTable *set, const char *path)
{
    void *cover = NULL;

    for (char *place = g_strdup(path); place;) {
        g_autofree char *current = place;
        void *key = NULL;
        if (g_hash_table_lookup_extended(set, current, &key, NULL))
            cover = key;
        place = widener_parent(widener, current);
    }
    return cover;
}

/* Maps each path, and each folder above one, to how many of its entries lead to a path. */
static GHashTable *count_entries(const Widener *widener, GHashTable *paths)
{
    GHashTable *counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;

    g_hash_table_iter_init(&each, paths);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
        char *place = g_strdup(path);
        for (unsigned added = 0; place; added = 1) {
            void *count = NULL;
            bool is_known = g_hash_table_lookup_extended(counts, place, NULL, &count);
            char *parent = is_known ? NULL : widener_parent(widener, place);
            g_hash_table_insert(counts, place, GUINT_TO_POINTER(GPOINTER_TO_UINT(count) + added));
            place = parent;
        }
    }
    return counts;
}

void widener_fold(Widener *widener, GHashTable *paths, unsigned most_named)
{
    g_autoptr(GHashTable) counts = count_entries(widener, paths);
    GHashTableIter each;
    void *count = NULL;

    g_hash_table_iter_init(&each, counts);
    for (void *folder; g_hash_table_iter_next(&each, &folder, &count);) {
        if (GPOINTER_TO_UINT(count) <= most_named)
            continue;
        FolderKind kind = widener_judge(widener, folder);
        if (kind == FOLDER_ORDINARY ||
            (kind == FOLDER_SHARED && GPOINTER_TO_UINT(count) > MOST_NAMED_IN_SHARED))
            g_hash_table_add(paths, g_strdup(folder));
    }
}
