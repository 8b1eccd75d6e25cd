#include "sandbox/likeness.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

#include "sandbox/descriptor.h"
#include "sandbox/persona.h"

/* A listing's position is kept as the descriptor's offset, counted from where the kernel's own
 * offsets are unlikely to fall. */
enum { FIRST_POSITION = 0x5ea70000, MOST_LISTED_BYTES = 1 << 20 };

typedef struct {
    dev_t device;
    ino_t inode;
    struct timespec changed;
    struct stat shown;
    GVariant *entries; /* or NULL */
} Likeness;

/* It never changes after the start, so the servers need no lock. */
static GHashTable *table;

static guint hash_likeness(const void *likeness)
{
    return g_int64_hash(&((const Likeness *)likeness)->inode);
}

static gboolean is_same_file(const void *left, const void *right)
{
    const Likeness *a = left;
    const Likeness *b = right;

    return a->device == b->device && a->inode == b->inode;
}

void likeness_init(GVariant *likenesses)
{
    table = g_hash_table_new(hash_likeness, is_same_file);
    for (size_t i = 0; i < g_variant_n_children(likenesses); i++) {
        Likeness *likeness = g_new0(Likeness, 1);
        g_autoptr(GVariant) status = NULL;
        g_variant_get_child(likenesses, i, "(ttxx@aym@a(ayty))", &likeness->device,
                            &likeness->inode, &likeness->changed.tv_sec, &likeness->changed.tv_nsec,
                            &status, &likeness->entries);
        g_variant_store(status, &likeness->shown);
        if (!g_hash_table_contains(table, likeness))
            g_hash_table_add(table, g_steal_pointer(&likeness));
        g_free(likeness);
    }
}

static const Likeness *find(const struct stat *status)
{
    Likeness key = {.device = status->st_dev, .inode = status->st_ino};

    return table ? g_hash_table_lookup(table, &key) : NULL;
}

void likeness_apply(const Call *call, struct stat *status)
{
    /* The engine must know the files as they are. */
    const Likeness *likeness = call->recorder->silent ? NULL : find(status);
    if (!likeness) {
        persona_adopt(status);
        return;
    }

    const struct stat *shown = &likeness->shown;
    if (likeness->changed.tv_sec == LIKENESS_ALWAYS ||
        memcmp(&likeness->changed, &status->st_ctim, sizeof status->st_ctim) == 0) {
        *status = *shown;
        return;
    }
    status->st_dev = shown->st_dev;
    status->st_ino = shown->st_ino;
    status->st_uid = shown->st_uid;
    status->st_gid = shown->st_gid;
    status->st_blksize = shown->st_blksize;
}

static struct timespec narrow(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

static struct statx_timestamp widen(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
}

void likeness_apply_statx(const Call *call, struct statx *status)
{
    struct stat plain = {
        .st_dev = makedev(status->stx_dev_major, status->stx_dev_minor),
        .st_rdev = makedev(status->stx_rdev_major, status->stx_rdev_minor),
        .st_ino = status->stx_ino,
        .st_mode = status->stx_mode,
        .st_nlink = status->stx_nlink,
        .st_uid = status->stx_uid,
        .st_gid = status->stx_gid,
        .st_size = (off_t)status->stx_size,
        .st_blocks = (blkcnt_t)status->stx_blocks,
        .st_blksize = status->stx_blksize,
        .st_atim = narrow(status->stx_atime),
        .st_mtim = narrow(status->stx_mtime),
        .st_ctim = narrow(status->stx_ctime),
    };

    likeness_apply(call, &plain);
    status->stx_dev_major = major(plain.st_dev);
    status->stx_dev_minor = minor(plain.st_dev);
    status->stx_rdev_major = major(plain.st_rdev);
    status->stx_rdev_minor = minor(plain.st_rdev);
    status->stx_ino = plain.st_ino;
    status->stx_mode = plain.st_mode;
    status->stx_nlink = plain.st_nlink;
    status->stx_uid = plain.st_uid;
    status->stx_gid = plain.st_gid;
    status->stx_size = plain.st_size;
    status->stx_blocks = plain.st_blocks;
    status->stx_blksize = plain.st_blksize;
    status->stx_atime = widen(plain.st_atim);
    status->stx_mtime = widen(plain.st_mtim);
    status->stx_ctime = widen(plain.st_ctim);
}

static bool has_gained_entries(int folder, GVariant *entries)
{
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", folder);
    g_autoptr(GDir) present = g_dir_open(route, 0, NULL);
    const char *name = NULL;
    GVariantIter each;

    g_variant_iter_init(&each, entries);
    while (g_variant_iter_next(&each, "(^&ayty)", &name, NULL, NULL))
        g_hash_table_add(known, (void *)name);
    while (present && (name = g_dir_read_name(present))) {
        if (!g_hash_table_contains(known, name))
            return true;
    }
    return false;
}

/* Returns the index of the first entry that did not fit. Those that have been removed are skipped.
 */
static size_t fill(GByteArray *out, size_t room, int folder, GVariant *entries, size_t index)
{
    for (; index < g_variant_n_children(entries); index++) {
        struct dirent64 entry = {.d_off = FIRST_POSITION + (off_t)index + 1};
        const char *name = NULL;
        struct stat status;
        g_variant_get_child(entries, index, "(^&ayty)", &name, &entry.d_ino, &entry.d_type);
        if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 && errno == ENOENT)
            continue;

        g_strlcpy(entry.d_name, name, sizeof entry.d_name);
        entry.d_reclen = (offsetof(struct dirent64, d_name) + strlen(entry.d_name) + sizeof(long)) &
                         -sizeof(long);
        if (out->len + entry.d_reclen > room)
            break;
        g_byte_array_append(out, (const guint8 *)&entry, entry.d_reclen);
    }
    return index;
}

void likeness_list(Call *call, const Resolved *folder)
{
    const Likeness *likeness = S_ISDIR(folder->status.st_mode) ? find(&folder->status) : NULL;
    if (!likeness || !likeness->entries)
        return;

    AUTO_CLOSE int shared = call_take_descriptor(call, (int)call->arguments[0]);
    size_t count = g_variant_n_children(likeness->entries);
    off_t position = shared < 0 ? -1 : lseek(shared, 0, SEEK_CUR);
    if (position == 0 && !has_gained_entries(shared, likeness->entries))
        position = FIRST_POSITION;
    if ((size_t)(position - FIRST_POSITION) > count)
        return;

    g_autoptr(GByteArray) out = g_byte_array_new();
    size_t next = fill(out, MIN((uint32_t)call->arguments[2], MOST_LISTED_BYTES), shared,
                       likeness->entries, position - FIRST_POSITION);
    int failure = next < count ? -EINVAL : 0;
    if (out->len)
        failure = call_write(call, call->arguments[1], out->data, out->len);
    if (!failure)
        lseek(shared, FIRST_POSITION + (off_t)next, SEEK_SET);
    call_answer(call, failure ? failure : (long)out->len);
}
