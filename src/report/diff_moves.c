#include "report/diff_moves.h"

#include <string.h>

#include "report/footprint.h"

enum { MOST_LEVELS = 32 };

static bool is_within(const char *path, const char *folder)
{
    return path_relative(path, folder) != path;
}

static void move_free(void *data)
{
    Move *move = data;

    g_free(move->from);
    g_free(move->to);
    g_free(move);
}

void moves_add(GPtrArray *moves, const char *from, const char *to)
{
    g_ptr_array_add(moves, g_memdup2(&(Move){g_strdup(from), g_strdup(to)}, sizeof(Move)));
}

/* A folder that both runs use, such as /tmp or home, has not moved, whatever it holds. */
static bool uses_the_other(const WeirReport *report, const char *own, const char *other)
{
    const char *cwd = weir_report_outcome(report)->cwd;
    bool searches_it = is_within(cwd, other);
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        bool is_search = searches_it && !access->exists && access->kind != WEIR_ACCESS_WRITE;
        if (is_within(access->path, other) && !is_within(access->path, own) &&
            !is_within(cwd, access->path) && !is_search)
            return true;
    }
    return false;
}

GPtrArray *moves_find(const WeirReport *old, const WeirReport *new)
{
    GPtrArray *moves = g_ptr_array_new_with_free_func(move_free);
    g_autofree char *from = g_strdup(weir_report_outcome(old)->cwd);
    g_autofree char *to = g_strdup(weir_report_outcome(new)->cwd);

    while (*from == '/' && from[1] && *to == '/' && to[1] && !g_str_equal(from, to)) {
        if (moves->len == MOST_LEVELS ||
            (moves->len && (uses_the_other(old, from, to) || uses_the_other(new, to, from))))
            break;
        moves_add(moves, from, to);
        *strrchr(from, '/') = '\0';
        *strrchr(to, '/') = '\0';
    }
    return moves;
}

char *moves_apply(const GPtrArray *moves, const char *path)
{
    const Move *best = NULL;

    for (guint i = 0; i < moves->len; i++) {
        const Move *move = moves->pdata[i];
        if (is_within(path, move->from) && (!best || strlen(move->from) >= strlen(best->from)))
            best = move;
    }
    return best ? g_build_filename(best->to, path + strlen(best->from), NULL) : NULL;
}

const char *moves_sought_name(const char *path, const char *cwd)
{
    size_t shared = 0;

    if (*path != '/' || is_within(path, cwd))
        return NULL;
    if (is_within(cwd, path))
        return "";
    for (size_t i = 0; path[i] && path[i] == cwd[i]; i++)
        shared = path[i] == '/' ? i + 1 : shared;
    return path + shared;
}
