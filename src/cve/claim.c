#include "cve/claim.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "cve/child.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

enum { RETRY_MS = 10 };

struct Claim {
    char *path;
    int fd;
};

/* The last holder removed the file, so one that was opened before then locks nothing. */
static bool is_still_named(int fd, const char *path)
{
    struct stat held;
    struct stat named;

    return fstat(fd, &held) == 0 && stat(path, &named) == 0 && held.st_ino == named.st_ino;
}

Claim *claim_take(const char *path, bool wait, WeirError **error)
{
    int number = 0;

    while (!number) {
        AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, DEFFILEMODE);
        if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB) != 0)
            number = errno;
        if (!number && is_still_named(fd, path))
            return g_memdup2(&(Claim){g_strdup(path), steal_fd(&fd)}, sizeof(Claim));
        if (number == EAGAIN && wait)
            number = stop_within(RETRY_MS) ? EINTR : 0;
    }
    error_set(error, WEIR_STEP_WRITE, path, number, "cannot lock");
    return NULL;
}

void claim_release(Claim *claim)
{
    unlink(claim->path);
    close(claim->fd);
    g_free(claim->path);
    g_free(claim);
}
