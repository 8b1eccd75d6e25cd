#include "report/fold.h"

#include <string.h>

#include "report/printable.h"

enum {
    MIN_FOLDED = 3,    /* fewer paths are named one by one, unless nothing else fits */
    MAX_UNFOLDED = 10, /* more are quicker to read folded, even if they fit */
    MAX_GROUPS = 200,  /* more than a screen could show */
    /* Levels of folding. Those from 1 to DEEPEST_FOLDER group by that many leading folders. */
    DEEPEST_FOLDER = 6,
    BY_ENDING,
    UNFOLDED,
};

typedef struct {
    const char *names[MIN_FOLDED - 1];
    size_t count;
    size_t folder_length; /* of the folder that holds them all, with its slash */
    const char *ending;   /* what all of their names end in, or "" */
} Group;

/* The last name, with the slash that marks a folder. */
static const char *last_part(const char *name)
{
    const char *slash = memrchr(name, '/', strlen(name) - 1);

    return slash ? slash + 1 : name;
}

/* ".c" for a.c, and "/" for a folder. */
static const char *ending_of(const char *name)
{
    const char *last = last_part(name);
    const char *mark = strchr(last, '/') ? strchr(last, '/') : strrchr(last, '.');

    return mark && mark != last ? mark : "";
}

static void set_group_key(GString *key, const char *name, int level)
{
    const char *folder_end = last_part(name);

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

static void join_group(Group *group, const char *name)
{
    if (group->count < G_N_ELEMENTS(group->names))
        group->names[group->count] = name;
    if (group->count++ == 0) {
        group->folder_length = (size_t)(last_part(name) - name);
        group->ending = ending_of(name);
    }

    size_t shared = 0;
    for (size_t i = 0; i < group->folder_length && group->names[0][i] == name[i]; i++) {
        if (name[i] == '/')
            shared = i + 1;
    }
    bool deeper = shared != group->folder_length || name + shared != last_part(name);
    if (deeper || !g_str_equal(group->ending, ending_of(name)))
        group->ending = "";
    group->folder_length = shared;
}

static void add_group(Row *row, const Group *group, size_t min_folded)
{
    g_autoptr(GString) text = g_string_new(NULL);

    if (group->count >= min_folded) {
        g_autofree char *folder = g_strndup(group->names[0], group->folder_length);
        printable_append(text, *folder || *group->ending ? folder : "./");
        g_string_append_c(text, '*');
        printable_append(text, group->ending);
        g_string_append_printf(text, " (%zu)", group->count);
        row_add(row, text->str, group->count);
        return;
    }
    for (size_t i = 0; i < group->count; i++) {
        g_string_truncate(text, 0);
        printable_append(text, group->names[i]);
        row_add(row, text->str, 1);
    }
}

static int distance_from_cwd(const char *name)
{
    return name[0] == '/' ? 2 : g_str_has_prefix(name, "../");
}

/* What is nearest comes first, and then what stands for the most paths. The sort is stable. */
static int compare_groups(const void *left, const void *right)
{
    const Group *a = *(Group *const *)left;
    const Group *b = *(Group *const *)right;
    int nearer = distance_from_cwd(a->names[0]) - distance_from_cwd(b->names[0]);

    return nearer ? nearer : (a->count < b->count) - (a->count > b->count);
}

static Row *fold_at(const GPtrArray *names, int level)
{
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) key = g_string_new(NULL);

    for (guint i = 0; i < names->len; i++) {
        set_group_key(key, names->pdata[i], level);

        Group *group = g_hash_table_lookup(by_key, key->str);
        if (!group && groups->len < MAX_GROUPS) {
            group = g_new0(Group, 1);
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_key, g_strdup(key->str), group);
        }
        if (group)
            join_group(group, names->pdata[i]);
        else if (level > 1)
            break; /* it cannot fit, and a coarser level follows */
    }
    g_ptr_array_sort(groups, compare_groups);

    Row *row = row_new();
    for (guint i = 0; i < groups->len; i++)
        add_group(row, groups->pdata[i], level == 1 ? 2 : MIN_FOLDED);
    row->total = names->len;
    return row;
}

Row *fold_names(const GPtrArray *names, unsigned max_lines)
{
    for (int level = names->len <= MAX_UNFOLDED ? UNFOLDED : BY_ENDING;; level--) {
        g_autoptr(Row) row = fold_at(names, level);
        if (level == 1 || row_fits(row, max_lines))
            return g_steal_pointer(&row);
    }
}
