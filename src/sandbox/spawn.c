#include "sandbox/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "config.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/temporary.h"

enum { STREAM_COUNT = 3 };

static char *shared_library_directory;

/* At load time, because a library found by a relative path is lost at the next chdir. */
__attribute__((constructor)) static void find_own_directory(void)
{
    Dl_info info;
    struct link_map *object = NULL;
    static char path[PATH_MAX];

    /* The main program, into which the static library is linked, has an empty name. */
    if (dladdr1(path, &info, (void **)&object, RTLD_DL_LINKMAP) && object->l_name[0] &&
        realpath(object->l_name, path)) {
        *strrchr(path, '/') = '\0';
        shared_library_directory = path;
    }
}

char *spawn_find_supervisor(const WeirSpec *spec)
{
    if (spec->supervisor)
        return g_strdup(spec->supervisor);
    if (shared_library_directory) {
        g_autofree char *beside = g_build_filename(shared_library_directory, SUPERVISOR_NAME, NULL);
        if (access(beside, X_OK) == 0)
            return g_steal_pointer(&beside);
    }
    return g_build_filename(INSTALLED_LIBDIR, SUPERVISOR_NAME, NULL);
}

/* Out of the way of the standard streams, which may be closed or about to be replaced. */
static int copy_above_streams(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
}

/* Returns an errno. */
static int start_process(const char *path, const int *streams, int socket, int journal, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < STREAM_COUNT; i++) {
        if (streams[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    }
    /* Onto itself, which clears close-on-exec in the child alone. */
    posix_spawn_file_actions_adddup2(&actions, socket, socket);
    if (journal >= 0)
        posix_spawn_file_actions_adddup2(&actions, journal, journal);

    /* It starts in the caller's process group, where a Ctrl-C must not reach it. */
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    g_autofree char *number = g_strdup_printf("%d", socket);
    const char *argv[] = {SUPERVISOR_NAME, WEIR_VERSION, number, NULL};
    int failure = posix_spawn(pid, path, &actions, &attributes, (char **)argv, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start_with_streams(const WeirSpec *spec, const char *path, int socket, int journal,
                               pid_t *pid, WeirError **error)
{
    int streams[STREAM_COUNT] = {-1, -1, -1};
    bool ok = true;

    for (int i = 0; ok && i < STREAM_COUNT; i++) {
        if (spec->streams[i] < 0)
            continue;
        streams[i] = copy_above_streams(spec->streams[i]);
        if (streams[i] < 0)
            ok = error_set(error, WEIR_STEP_DESCRIBE, NULL, errno,
                           "cannot use descriptor %d as a stream", spec->streams[i]);
    }

    int failure = ok ? start_process(path, streams, socket, journal, pid) : 0;
    if (failure)
        ok = error_set(error, WEIR_STEP_SET_UP, path, failure, "cannot start weir's supervisor");
    for (int i = 0; i < STREAM_COUNT; i++)
        close_fd(&streams[i]);
    return ok;
}

/* A failure means that the supervisor is gone, which the reader of the socket will report. */
static void send_all(int socket, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent =
            TEMP_FAILURE_RETRY(send(socket, (const char *)data + done, size - done, MSG_NOSIGNAL));
        if (sent < 0)
            return;
        done += sent;
    }
}

bool spawn_supervisor(const WeirSpec *spec, const EngineSpec *engine, Spawned *spawned,
                      WeirError **error)
{
    *spawned = (Spawned){.path = spawn_find_supervisor(spec), .socket = -1, .pidfd = -1};

    if (spec->policy && spec->policy->use_defaults && !spec->lent_temporary &&
        !(spawned->temporary = temporary_make(error)))
        return false;

    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make a socket pair");
    spawned->socket = pair[0];
    AUTO_CLOSE int theirs = copy_above_streams(pair[1]);
    close_fd(&pair[1]);
    if (theirs < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot copy a descriptor");

    AUTO_CLOSE int journal = engine->directory ? copy_above_streams(engine->journal) : -1;
    if (engine->directory && journal < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot copy a descriptor");

    pid_t pid = 0;
    if (!start_with_streams(spec, spawned->path, theirs, journal, &pid, error))
        return false;
    close_fd(&theirs);

    /* A host may reap any child, after which the number could name another. */
    spawned->pidfd = pidfd_open(pid, 0);
    if (spawned->pidfd < 0 && errno != ESRCH) {
        int failure = errno;
        shutdown(spawned->socket, SHUT_RDWR);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
        return error_set(error, WEIR_STEP_SET_UP, NULL, failure,
                         "cannot use pidfd_open, which weir needs to follow processes");
    }

    EngineSpec inherited = *engine;
    inherited.journal = journal;
    g_autoptr(GVariant) encoded = spec_encode(
        spec, &inherited, spec->lent_temporary ? spec->lent_temporary : spawned->temporary);
    uint64_t size = g_variant_get_size(encoded);
    send_all(spawned->socket, &size, sizeof size);
    send_all(spawned->socket, g_variant_get_data(encoded), size);
    return true;
}

WeirExit spawned_reap(Spawned *spawned)
{
    AUTO_CLOSE int pidfd = steal_fd(&spawned->pidfd);
    siginfo_t info = {0};

    bool reaped = pidfd >= 0 && TEMP_FAILURE_RETRY(waitid(P_PIDFD, pidfd, &info, WEXITED)) == 0;

    g_clear_pointer(&spawned->temporary, temporary_remove_and_free);
    if (!reaped)
        return (WeirExit){WEIR_EXIT_UNKNOWN, 0};
    return (WeirExit){info.si_code == CLD_EXITED ? WEIR_EXIT_CODE : WEIR_EXIT_SIGNAL,
                      info.si_status};
}

void spawned_clear(Spawned *spawned)
{
    close_fd(&spawned->socket);
    spawned_reap(spawned);
    g_clear_pointer(&spawned->path, g_free);
}
