#include "sandbox/marks.h"

#include <fcntl.h>
#include <fts.h>

#include "policy/canonical.h"
#include "policy/rights.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/lock.h"

enum { MOST_ENTRIES = 1000000 };

typedef struct {
    dev_t device;
    ino_t inode;
    int64_t birth; /* tells it from a later file with the same number; 0 if that is not kept */
} Mark;

static GPtrArray *tops;
static Scopes *places;
static GHashTable *files; /* a set of Mark, under the lock */

static guint hash_mark(const void *mark)
{
    return (guint)((const Mark *)mark)->inode;
}

static gboolean same_inode(const void *left, const void *right)
{
    const Mark *a = left;
    const Mark *b = right;

    return a->inode == b->inode && a->device == b->device;
}

static int64_t birth_of(int directory, const char *path)
{
    struct statx status;

    if (statx(directory, path, AT_EMPTY_PATH, STATX_BTIME, &status) < 0 ||
        !(status.stx_mask & STATX_BTIME))
        return 0;
    return status.stx_btime.tv_sec * INT64_C(1000000000) + status.stx_btime.tv_nsec;
}

static void add_mark(const char *path, const struct stat *status)
{
    Mark mark = {status->st_dev, status->st_ino, birth_of(AT_FDCWD, path)};

    LOCK_FOR_THIS_BLOCK;
    g_hash_table_add(files, g_memdup2(&mark, sizeof mark));
}

/* False if there is too much. */
static bool mark_all(const char *top, int links)
{
    FTS *walk = fts_open((char *[]){(char *)top, NULL}, links | FTS_NOCHDIR, NULL);
    unsigned count = 0;

    for (const FTSENT *entry; walk && count <= MOST_ENTRIES && (entry = fts_read(walk));) {
        count += entry->fts_info != FTS_DP;
        if (entry->fts_info == FTS_F)
            add_mark(entry->fts_path, entry->fts_statp);
    }
    if (walk)
        fts_close(walk);
    return count <= MOST_ENTRIES;
}

bool marks_init(const WeirPolicy *policy, WeirError **error)
{
    tops = g_ptr_array_new();
    places = rights_of_secrets(policy, tops);
    files = g_hash_table_new_full(hash_mark, same_inode, g_free, NULL);
    for (guint i = 0; i < tops->len; i++) {
        if (!mark_all(tops->pdata[i], FTS_LOGICAL))
            return error_set(error, WEIR_STEP_DESCRIBE, tops->pdata[i], 0,
                             "a secret may hold %d entries, counting those that its links lead "
                             "to; name the folders in it that matter",
                             MOST_ENTRIES);
    }
    return true;
}

static bool covers_path(const char *path)
{
    return path && scopes_look_up(places, path).own;
}

static bool find_birth(const struct stat *status, int64_t *birth)
{
    LOCK_FOR_THIS_BLOCK;
    const Mark *mark = g_hash_table_lookup(files, &(Mark){status->st_dev, status->st_ino, 0});

    *birth = mark ? mark->birth : 0;
    return mark != NULL;
}

static bool was_born_at(int fd, int64_t birth)
{
    int64_t found = birth_of(fd, "");

    return !birth || !found || found == birth;
}

bool marks_cover_file(const Resolved *file)
{
    int64_t birth = 0;

    if (S_ISDIR(file->status.st_mode))
        return false;
    if (covers_path(file->path->str))
        return true;
    if (!resolved_exists(file) || !find_birth(&file->status, &birth))
        return false;

    AUTO_CLOSE int pin = resolved_pin(file);
    return was_born_at(pin, birth);
}

bool marks_cover_descriptor(int fd, const char *path)
{
    struct stat status;
    int64_t birth = 0;

    if (fstat(fd, &status) < 0)
        return true;
    return !S_ISDIR(status.st_mode) &&
           (covers_path(path) || (find_birth(&status, &birth) && was_born_at(fd, birth)));
}

void marks_follow(const Resolved *file)
{
    if (!file || !resolved_exists(file) || file->naming != NAMED)
        return;

    const char *path = file->path->str;
    Standing standing = scopes_look_up(places, path);
    WITH_OWN_PRIVILEGES_IF(standing.any_below);
    if (standing.own)
        mark_all(path, FTS_PHYSICAL);
    for (guint i = 0; !standing.own && standing.any_below && i < tops->len; i++) {
        if (canonical_is_within(tops->pdata[i], path))
            mark_all(tops->pdata[i], FTS_PHYSICAL);
    }
}
