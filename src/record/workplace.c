#include "record/workplace.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/temporary.h"

enum { MOST_TRIES = 10, PAUSE_MICROSECONDS = 100000 };

static _Noreturn void clean_up_later(const char *path, int leash)
{
    char byte = 0;

    setsid();
    dup2(leash, STDIN_FILENO);
    closefrom(STDIN_FILENO + 1);
    TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, sizeof byte));
    /* If the caller was killed, its program may go on writing for a moment. */
    for (int i = 0; i < MOST_TRIES && access(path, F_OK) == 0; i++) {
        g_usleep(i ? PAUSE_MICROSECONDS : 0);
        temporary_remove_and_free(g_strdup(path));
    }
    _exit(0);
}

bool workplace_make(Workplace *workplace, WeirError **error)
{
    g_autofree char *made = temporary_make(error);
    int ends[2] = {-1, -1};
    if (!made)
        return false;

    char *path = canonical_path(made, NULL);
    pid_t cleaner = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (cleaner == 0)
        clean_up_later(path, ends[0]);
    close_fd(&ends[0]);
    *workplace = (Workplace){path, cleaner, ends[1]};
    if (cleaner > 0)
        return true;
    error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot start a process");
    workplace_remove(workplace);
    return false;
}

void workplace_remove(Workplace *workplace)
{
    temporary_remove_and_free(g_steal_pointer(&workplace->path));
    close_fd(&workplace->leash);
    if (workplace->cleaner > 0)
        TEMP_FAILURE_RETRY(waitpid(workplace->cleaner, NULL, 0));
}
