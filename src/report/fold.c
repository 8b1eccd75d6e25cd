#include "report/fold.h"

#include <string.h>

#include "report/printable.h"

enum {
    MIN_FOLDED = 3,   /* fewer paths are named one by one */
    MAX_GROUPS = 200, /* more than a screen could show */
    /* Levels of folding. Those from 1 to DEEPEST_FOLDER group by that many leading folders. */
    DEEPEST_FOLDER = 6,
    BY_ENDING,
    UNFOLDED,
};

typedef struct {
    const char *paths[MIN_FOLDED - 1];
    size_t count;
    size_t folder_length; /* of the folder that holds them all, with its slash */
    const char *ending;   /* what all of their names end in, or "" */
} Group;

typedef struct {
    const GPtrArray *paths;
    const Footprint *footprint;
    const char *cwd;
} Folding;

static const char *ending_of(const char *name)
{
    const char *last = path_last_name(name);
    const char *dot = strrchr(last, '.');

    return dot && dot != last ? dot : "";
}

static void set_group_key(GString *key, const char *name, int level)
{
    const char *folder_end = path_last_name(name);

    g_string_truncate(key, 0);
    if (level == UNFOLDED) {
        g_string_append(key, name);
    } else if (level == BY_ENDING || folder_end == name) {
        g_string_append_len(key, name, folder_end - name);
        /* Programs have no ending, and are what a build is for. */
        g_string_append(key, *ending_of(name) || level == 1 ? ending_of(name) : folder_end);
    } else {
        const char *end = name + (name[0] == '/');
        for (; level > 0 && end < folder_end; level--)
            end = strchr(end, '/') + 1;
        g_string_append_len(key, name, end - name);
    }
}

static void join_group(Group *group, const char *path, const char *cwd)
{
    const char *name = path_relative(path, cwd);

    if (group->count < G_N_ELEMENTS(group->paths))
        group->paths[group->count] = path;
    if (group->count++ == 0) {
        group->folder_length = (size_t)(path_last_name(name) - name);
        group->ending = ending_of(name);
    }

    const char *first = path_relative(group->paths[0], cwd);
    size_t shared = 0;
    for (size_t i = 0; i < group->folder_length && first[i] == name[i]; i++) {
        if (name[i] == '/')
            shared = i + 1;
    }
    bool deeper = shared != group->folder_length || name + shared != path_last_name(name);
    if (deeper || !g_str_equal(group->ending, ending_of(name)))
        group->ending = "";
    group->folder_length = shared;
}

static void add_group(Row *row, const Group *group, const Folding *folding)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (group->count >= MIN_FOLDED) {
        g_autofree char *folder =
            g_strndup(path_relative(group->paths[0], folding->cwd), group->folder_length);
        printable_append(text, folder);
        g_string_append_c(text, '*');
        printable_append(text, group->ending);
        g_string_append_printf(text, " (%zu)", group->count);
        row_add(row, text->str, group->count);
        return;
    }
    for (size_t i = 0; i < group->count; i++) {
        const char *path = group->paths[i];
        g_string_truncate(text, 0);
        printable_append(text, path_relative(path, folding->cwd));
        if (footprint_type(folding->footprint, path) == WEIR_FILE_DIRECTORY && path[1])
            g_string_append_c(text, '/');
        row_add(row, text->str, 1);
    }
}

/* What is below cwd comes first, and then what stands for the most paths. The sort is stable. */
static int compare_groups(const void *left, const void *right, void *cwd)
{
    const Group *a = *(Group *const *)left;
    const Group *b = *(Group *const *)right;
    int a_outside = path_relative(a->paths[0], cwd)[0] == '/';
    int b_outside = path_relative(b->paths[0], cwd)[0] == '/';

    if (a_outside != b_outside)
        return a_outside - b_outside;
    return (a->count < b->count) - (a->count > b->count);
}

static Row *fold_at(const Folding *folding, int level)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);

    for (guint i = 0; i < folding->paths->len; i++) {
        const char *path = folding->paths->pdata[i];
        set_group_key(key, path_relative(path, folding->cwd), level);

        Group *group = g_hash_table_lookup(by_key, key->str);
        if (!group && groups->len < MAX_GROUPS) {
            group = g_new0(Group, 1);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_strdup(key->str), group);
        }
        if (group)
            join_group(group, path, folding->cwd);
        else if (level > 1)
            break; /* it cannot fit, and a coarser level follows */
    }
    g_ptr_array_sort_with_data(groups, compare_groups, (void *)folding->cwd);

    Row *row = row_new();
    for (guint i = 0; i < groups->len; i++)
        add_group(row, groups->pdata[i], folding);
    row->total = folding->paths->len;
    return row;
}

Row *fold_paths(const GPtrArray *paths, const Footprint *footprint, const char *cwd,
                unsigned max_lines)
{
    const Folding folding = {paths, footprint, cwd};

    for (int level = UNFOLDED;; level--) {
        g_autoptr(Row) row = fold_at(&folding, level);
        if (level == 1 || row_fits(row, max_lines))
            return g_steal_pointer(&row);
    }
}
