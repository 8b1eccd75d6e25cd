#include "sandbox/floor.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/landlock.h"

enum {
    USING = WEIR_RIGHT_READ | WEIR_RIGHT_LIST | WEIR_RIGHT_EXECUTE,
    WRITING = WEIR_RIGHTS_WRITING | RIGHT_WRITE_CONTENT,
    /* With reading, since an open for both is let through. */
    THROUGHOUT = WRITING | WEIR_RIGHT_READ | WEIR_RIGHT_LIST,
};

/* The table's keys never change after the start, so the servers need no lock. */
typedef struct {
    bool pinned;
    atomic_bool gone;
} Top;

typedef struct {
    Floor *floor;
    const Scopes *scopes;
    const char *pinned;
    GHashTable *granted; /* path to the rights of USING that Landlock was given there */
    WeirError *error;
} Builder;

/* Cuts the last component off. False at the root. */
static bool climb(char *path)
{
    char *slash = strrchr(path, '/');

    if (!slash || !path[1])
        return false;
    slash[slash == path] = '\0';
    return true;
}

bool floor_covers(const Floor *floor, const char *path, bool for_name)
{
    g_autofree char *place = g_strdup(path);

    for (bool more = !for_name || climb(place); more; more = climb(place)) {
        const Top *top = g_hash_table_lookup(floor->tops, place);
        if (top && !top->gone)
            return true;
    }
    return false;
}

bool floor_pins(const Floor *floor, const char *path)
{
    const Top *top = g_hash_table_lookup(floor->tops, path);

    return top && top->pinned;
}

void floor_forget(Floor *floor, const char *path)
{
    GHashTableIter each;
    const char *place = NULL;

    g_hash_table_iter_init(&each, floor->tops);
    for (Top *top; g_hash_table_iter_next(&each, (void **)&place, (void **)&top);) {
        if (canonical_is_within(place, path))
            top->gone = true;
    }
}

static unsigned granted_at(const Builder *builder, const char *path)
{
    g_autofree char *place = g_strdup(path);
    unsigned rights = 0;

    do
        rights |= GPOINTER_TO_UINT(g_hash_table_lookup(builder->granted, place));
    while (climb(place));
    return rights;
}

/* 0 if nothing is there. */
static mode_t type_at(const char *path)
{
    struct stat status;

    return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static void allow(Builder *builder, const char *path, bool is_directory, unsigned rights)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    AUTO_CLOSE int pin = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    const Floor *floor = builder->floor;

    if ((pin < 0 || landlock_allow(floor->abi, floor->ruleset, pin, is_directory, rights) < 0) &&
        !builder->error)
        error_set(&builder->error, WEIR_STEP_SET_UP, path, errno, "cannot make a Landlock rule");
}

static void plan_writing(Builder *builder, const char *path, Standing standing, unsigned inherited)
{
    Floor *floor = builder->floor;

    floor->narrower_writes |= (rights_asked(standing.own | standing.handed_down) & WRITING) != 0;
    if (!((standing.own | standing.handed_down) & WRITING) || floor_covers(floor, path, true) ||
        (!standing.has_rule && (inherited & standing.own & WEIR_RIGHT_WRITE)))
        return;

    mode_t type = type_at(path);
    bool is_whole_folder = type == S_IFDIR && !standing_is_varied(standing) &&
                           (standing.own & standing.all_below & THROUGHOUT) == THROUGHOUT;
    bool is_content_only = type && type != S_IFDIR && type != S_IFLNK &&
                           standing.own & RIGHT_WRITE_CONTENT &&
                           !(standing.own & WEIR_RIGHTS_WRITING);
    if (!is_whole_folder && !is_content_only) {
        floor->narrower_writes = true;
        return;
    }

    Top *top = g_new0(Top, 1);
    top->pinned = is_content_only || g_strcmp0(path, builder->pinned) == 0 ||
                  (!(inherited & WEIR_RIGHT_WRITE) && standing.any_below & ~inherited & USING);
    floor->narrower_writes |= !top->pinned;
    g_hash_table_insert(floor->tops, g_strdup(path), top);
    allow(builder, path, is_whole_folder, standing.own & WRITING);
}

/* Whether the inode that is at the path now will be there for the whole run. */
static bool stays(const Builder *builder, const char *path, mode_t type)
{
    Standing standing = scopes_look_up(builder->scopes, path);

    return type && type != S_IFLNK &&
           (!(rights_possible(standing.own) & WEIR_RIGHT_WRITE) || !path[1] ||
            floor_pins(builder->floor, path) || (type == S_IFDIR && standing_is_varied(standing)));
}

static void plan_using(Builder *builder, const char *path, Standing standing)
{
    unsigned wanted = rights_possible(standing.own | standing.handed_down) & USING;
    if (wanted & WEIR_RIGHT_EXECUTE)
        wanted |= WEIR_RIGHT_READ;
    if (!(wanted & ~granted_at(builder, path)))
        return;

    g_autofree char *place = g_strdup(path);
    mode_t type = type_at(place);
    /* Landlock checks what a link leads to, and never the link. */
    if (type == S_IFLNK && !(standing.own & WEIR_RIGHT_WRITE))
        return;
    while (!stays(builder, place, type) && climb(place))
        type = type_at(place);

    wanted |= GPOINTER_TO_UINT(g_hash_table_lookup(builder->granted, place));
    allow(builder, place, type == S_IFDIR, wanted);
    g_hash_table_insert(builder->granted, g_steal_pointer(&place), GUINT_TO_POINTER(wanted));
}

static void plan(const char *path, Standing standing, unsigned inherited, void *builder)
{
    plan_writing(builder, path, standing, inherited);
    plan_using(builder, path, standing);
}

static void compare(const char *path, Standing standing, unsigned inherited, void *data)
{
    (void)inherited;
    const Builder *builder = data;
    unsigned granted = granted_at(builder, path);
    unsigned excess = granted & ~(standing.own & standing.handed_down);
    mode_t type = excess ? type_at(path) : 0;

    if (type == S_IFDIR)
        excess = (granted & ~standing.handed_down) | (granted & ~standing.own & WEIR_RIGHT_LIST);
    else if (stays(builder, path, type))
        excess = granted & ~standing.own & ~WEIR_RIGHT_LIST;
    builder->floor->wider_reads |= (excess & (WEIR_RIGHT_READ | WEIR_RIGHT_LIST)) != 0;
    builder->floor->wider_execs |= (excess & WEIR_RIGHT_EXECUTE) != 0;
}

bool floor_build(Floor *floor, const Scopes *scopes, const char *pinned, bool with_network,
                 WeirError **error)
{
    *floor =
        (Floor){.abi = landlock_find_abi(error), .tops = g_hash_table_new(g_str_hash, g_str_equal)};
    if (!floor->abi)
        return false;
    floor->ruleset = landlock_new_ruleset(floor->abi, with_network);
    if (floor->ruleset < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make a Landlock ruleset");

    g_autoptr(GHashTable) granted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Builder builder = {floor, scopes, pinned, granted, NULL};
    scopes_visit(scopes, plan, &builder);
    scopes_visit(scopes, compare, &builder);
    *error = builder.error;
    return !builder.error;
}
