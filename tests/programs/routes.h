/* What the programs that move bytes by many routes share. Each route fills a file of its own name.
 */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096L
#define MUST(call) must((long)(call), #call)

static inline long must(long result, const char *call)
{
    if (result == -1) {
        fprintf(stderr, "%s: %s\n", call, strerror(errno));
        exit(1);
    }
    return result;
}

static inline int create(const char *name, int flags)
{
    char path[64];

    snprintf(path, sizeof path, "out/%s", name);
    return MUST(open(path, O_RDWR | O_CREAT | O_TRUNC | flags, 0644));
}

static inline void put(int fd, const void *bytes, size_t count)
{
    MUST(write(fd, bytes, count));
}

static inline void reap(void)
{
    for (int status; wait(&status) > 0;)
        MUST(status ? -1 : 0);
}
