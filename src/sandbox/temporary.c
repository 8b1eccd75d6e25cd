#include "sandbox/temporary.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

enum { DEEPEST = 32 };

char *temporary_make(WeirError **error)
{
    g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
    g_autofree char *path = g_build_filename(parent, "weir-XXXXXX", NULL);

    if (mkdtemp(path))
        return g_steal_pointer(&path);
    error_set(error, WEIR_STEP_SET_UP, parent, errno, "cannot make a private TMPDIR here");
    return NULL;
}

static DIR *open_directory(int parent, const char *name)
{
    AUTO_CLOSE int pin = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", pin);

    chmod(route, S_IRWXU);
    return opendir(route);
}

/* What lies too deep for one descriptor a level is moved up into top. Returns how much that was. */
static unsigned remove_entries(DIR *directory, int top, int depth)
{
    int fd = dirfd(directory);
    unsigned moved = 0;

    for (const struct dirent *entry; (entry = readdir(directory));) {
        const char *name = entry->d_name;
        if (g_str_equal(name, ".") || g_str_equal(name, "..") || unlinkat(fd, name, 0) == 0)
            continue;

        g_autoptr(DIR) child = open_directory(fd, name);
        g_autofree char *fresh = depth == DEEPEST ? g_uuid_string_random() : NULL;
        if (fresh)
            moved += renameat(fd, name, top, fresh) == 0;
        else if (child)
            moved += remove_entries(child, top, depth + 1);
        unlinkat(fd, name, AT_REMOVEDIR);
    }
    return moved;
}

void temporary_empty(const char *path)
{
    g_autoptr(DIR) top = open_directory(AT_FDCWD, path);

    while (top && remove_entries(top, dirfd(top), 0) > 0)
        rewinddir(top);
}

void temporary_remove_and_free(char *path)
{
    if (rmdir(path) != 0) {
        temporary_empty(path);
        rmdir(path);
    }
    g_free(path);
}
