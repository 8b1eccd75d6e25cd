#include "sandbox/procfs.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"

enum { ENTRY_BYTES = 64, READ_BYTES = 4096 };

/* Held open, to shorten the walks that every relative path needs. */
static int proc = -1;
static int own_descriptors = -1;
static dev_t proc_device;

bool procfs_init(WeirError **error)
{
    struct stat status;

    proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    own_descriptors = openat(proc, "self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    g_autofree char *self = g_file_read_link("/proc/self", NULL);
    if (own_descriptors < 0 || !self || strtol(self, NULL, 10) != getpid() ||
        fstat(proc, &status) < 0)
        return error_set(error, WEIR_STEP_SET_UP, "/proc", 0,
                         "not mounted for this pid namespace, and weir needs it to name files");
    proc_device = status.st_dev;
    return true;
}

bool procfs_is_ours(dev_t device)
{
    return device == proc_device;
}

int procfs_open(pid_t tid, const char *entry, int flags)
{
    char path[ENTRY_BYTES];

    WITH_OWN_PRIVILEGES;
    snprintf(path, sizeof path, "%d/%s", tid, entry);
    return openat(proc, path, flags | O_CLOEXEC);
}

GString *procfs_read(pid_t tid, const char *entry)
{
    AUTO_CLOSE int fd = procfs_open(tid, entry, O_RDONLY);
    if (fd < 0)
        return NULL;

    g_autoptr(GString) text = g_string_new(NULL);
    char block[READ_BYTES];
    for (ssize_t length; (length = read(fd, block, sizeof block)) != 0;) {
        if (length < 0)
            return NULL;
        g_string_append_len(text, block, length);
    }
    return g_steal_pointer(&text);
}

char *procfs_read_link(pid_t tid, const char *entry)
{
    char path[ENTRY_BYTES];

    WITH_OWN_PRIVILEGES;
    snprintf(path, sizeof path, "/proc/%d/%s", tid, entry);
    return g_file_read_link(path, NULL);
}

const char *procfs_field(const GString *text, const char *key)
{
    size_t length = strlen(key);

    for (const char *line = text ? text->str : NULL; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) == 0 && line[length] == ':')
            return line + length + 1;
    }
    return NULL;
}

uint64_t procfs_number(const GString *text, const char *key, unsigned base)
{
    const char *field = procfs_field(text, key);

    return field ? g_ascii_strtoull(field, NULL, base) : 0;
}

pid_t procfs_innermost_id(const GString *status, const char *key)
{
    const char *field = procfs_field(status, key);
    const char *last = field ? memrchr(field, '\t', strcspn(field, "\n")) : NULL;

    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

bool procfs_name_descriptor(int fd, GString *name)
{
    char number[ENTRY_BYTES];
    char text[PATH_MAX];

    snprintf(number, sizeof number, "%d", fd);
    ssize_t length = readlinkat(own_descriptors, number, text, sizeof text);
    if (length < 0)
        return false;
    g_string_append_len(g_string_truncate(name, 0), text, length);
    return true;
}

int procfs_reopen(int fd, int flags)
{
    char number[ENTRY_BYTES];

    snprintf(number, sizeof number, "%d", fd);
    return openat(own_descriptors, number, flags | O_CLOEXEC);
}

char procfs_state(pid_t tid)
{
    char entry[ENTRY_BYTES];

    snprintf(entry, sizeof entry, "task/%d/stat", tid);
    g_autoptr(GString) stat = procfs_read(tid, entry);
    const char *name_end = stat ? strrchr(stat->str, ')') : NULL;
    return name_end ? name_end[2] : '\0';
}
