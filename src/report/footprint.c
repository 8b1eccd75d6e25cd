#include "report/footprint.h"

#include <string.h>

/* A path's facts fit in the hash table's own value, so a path costs no allocation. */
enum {
    TYPE_MASK = 7,
    SEEN = 1 << 3,
    THERE_AT_FIRST = 1 << 4,
    THERE_AT_TIMES = 1 << 5,
    THERE_AT_LAST = 1 << 6,
    WRITE_TRIED = 1 << 7,
    CHANGED = 1 << 8,
    READ = 1 << 9,
    LISTED = 1 << 10,
    DENIED = 1 << 11,
    UNLINKED = 1 << 12,
};

static unsigned facts_of(const Footprint *footprint, const char *path)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(footprint->facts, path));
}

bool access_went_ahead(const WeirReport *report, const WeirAccess *access)
{
    return access->allowed || weir_report_outcome(report)->audited;
}

bool access_removes_name(const WeirAccess *access)
{
    const char *call = access->operation;

    return g_str_has_prefix(call, "unlink") || g_str_has_prefix(call, "rename") ||
           g_str_equal(call, "rmdir");
}

bool path_is_of_process(const char *path)
{
    return g_str_has_prefix(path, "/proc/") && g_ascii_isdigit(path[strlen("/proc/")]);
}

static unsigned facts_from(const WeirReport *report, const WeirAccess *access)
{
    if (!access_went_ahead(report, access))
        return DENIED;

    switch (access->kind) {
    case WEIR_ACCESS_WRITE:
        /* Such a mkdir fails, though the directory may well change through its entries. */
        if (access->exists && g_str_has_prefix(access->operation, "mkdir"))
            return 0;
        if (path_is_of_process(access->path))
            return 0;
        return WRITE_TRIED | (access_removes_name(access) ? UNLINKED : 0) |
               (access->exists_after ? THERE_AT_LAST : 0) | (access->changed ? CHANGED : 0);
    case WEIR_ACCESS_READ:
    case WEIR_ACCESS_EXECUTE:
        return access->exists ? READ : 0;
    case WEIR_ACCESS_ENUMERATE:
        return access->exists ? LISTED : 0;
    default:
        return 0;
    }
}

Footprint *footprint_new(const WeirReport *report)
{
    Footprint *footprint = g_new(Footprint, 1);
    footprint->paths = g_ptr_array_new();
    footprint->facts = g_hash_table_new(g_str_hash, g_str_equal);

    const WeirAccess *access;
    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (access->path[0] != '/')
            continue;

        unsigned facts = facts_of(footprint, access->path);
        if (!facts) {
            g_ptr_array_add(footprint->paths, (void *)access->path);
            facts = SEEN | (access->exists ? THERE_AT_FIRST : 0);
        }
        /* A write that leaves something knows the final type. */
        if (access->type != WEIR_FILE_UNKNOWN && !(facts & THERE_AT_LAST))
            facts = (facts & ~TYPE_MASK) | access->type;
        facts |= facts_from(report, access) | (access->exists ? THERE_AT_TIMES : 0);
        g_hash_table_insert(footprint->facts, (void *)access->path, GUINT_TO_POINTER(facts));
    }
    return footprint;
}

void footprint_free(Footprint *footprint)
{
    g_ptr_array_unref(footprint->paths);
    g_hash_table_unref(footprint->facts);
    g_free(footprint);
}

PathRole footprint_role(const Footprint *footprint, const char *path)
{
    unsigned facts = facts_of(footprint, path);
    WeirFileType type = facts & TYPE_MASK;
    bool came_or_went = !(facts & THERE_AT_FIRST) || !(facts & THERE_AT_LAST);

    /* The times of a terminal or a FIFO move with the data that passes through it. */
    if ((facts & CHANGED) && (facts & THERE_AT_LAST) && (type != WEIR_FILE_SPECIAL || came_or_went))
        return ROLE_WRITTEN;
    if ((facts & WRITE_TRIED) && (facts & THERE_AT_TIMES) && !(facts & THERE_AT_LAST)) {
        if (!(facts & THERE_AT_FIRST))
            return ROLE_TEMPORARY;
        /* Otherwise it went with its folder or its terminal, or by another hand. */
        return facts & UNLINKED ? ROLE_REMOVED : ROLE_NONE;
    }
    if ((facts & DENIED) && !(facts & (READ | LISTED)))
        return ROLE_DENIED;
    if (facts & LISTED)
        return ROLE_LISTED;
    if (type == WEIR_FILE_SPECIAL || type == WEIR_FILE_DIRECTORY)
        return ROLE_NONE;
    if (facts & READ)
        return ROLE_INPUT;
    if (facts & THERE_AT_LAST)
        return ROLE_UNCHANGED;
    return (facts & SEEN) && !(facts & THERE_AT_TIMES) ? ROLE_ABSENT : ROLE_NONE;
}

WeirFileType footprint_type(const Footprint *footprint, const char *path)
{
    return facts_of(footprint, path) & TYPE_MASK;
}

bool footprint_changed(const Footprint *footprint, const char *path)
{
    PathRole role = footprint_role(footprint, path);

    return role == ROLE_WRITTEN || role == ROLE_REMOVED || role == ROLE_TEMPORARY;
}

static bool is_rename(const WeirAccess *access)
{
    return access->other_path && access->changed && g_str_has_prefix(access->operation, "rename");
}

GHashTable *footprint_final_names(const WeirReport *report)
{
    g_autoptr(GHashTable) gone = g_hash_table_new(g_str_hash, g_str_equal);
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    const WeirAccess *access;

    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (is_rename(access) && !access->exists_after)
            g_hash_table_add(gone, (void *)access->path);
    }
    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        if (is_rename(access) && access->exists_after &&
            g_hash_table_contains(gone, access->other_path))
            g_hash_table_insert(names, (void *)access->other_path, (void *)access->path);
    }
    return names;
}

const char *path_relative(const char *path, const char *folder)
{
    size_t length = g_str_equal(folder, "/") ? 0 : strlen(folder);

    if (g_str_equal(path, folder))
        return ".";
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

bool path_within_any(const char *path, const char *const *folders)
{
    for (; *folders; folders++) {
        if (path_relative(path, *folders) != path)
            return true;
    }
    return false;
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}
