#include "sandbox/inherited.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>

#include "sandbox/descriptor.h"

static int open_blank(void)
{
    return open("/", O_PATH | O_CLOEXEC);
}

void inherited_reserve_streams(void)
{
    int fd = open_blank();

    while (fd >= 0 && fd <= STDERR_FILENO)
        fd = open_blank();
    close_fd(&fd);
}

void inherited_drop_stream(int stream)
{
    AUTO_CLOSE int blank = open_blank();

    dup3(blank, stream, O_CLOEXEC);
}

void inherited_drop_others(void)
{
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);

    for (const char *name; directory && (name = g_dir_read_name(directory));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
}
