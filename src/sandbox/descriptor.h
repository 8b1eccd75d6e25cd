/* Ownership of file descriptors. */
#pragma once

#include <errno.h>
#include <unistd.h>

static inline void close_fd(int *fd)
{
    int saved = errno;

    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static inline int steal_fd(int *fd)
{
    int stolen = *fd;

    *fd = -1;
    return stolen;
}

static inline void replace_fd(int *fd, int replacement)
{
    close_fd(fd);
    *fd = replacement;
}

#define AUTO_CLOSE __attribute__((cleanup(close_fd)))
