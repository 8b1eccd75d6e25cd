/* weir-supervisor VERSION SOCKET: the helper that the library executes for each run. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "config.h"
#include "sandbox/inherited.h"
#include "sandbox/supervisor.h"
#include "sandbox/wire.h"

static bool receive_all(int socket, void *buffer, size_t size)
{
    return recv(socket, buffer, size, MSG_WAITALL) == (ssize_t)size;
}

static WeirSpec *receive_spec(int socket)
{
    uint64_t size = 0;
    if (!receive_all(socket, &size, sizeof size))
        return NULL;

    void *encoded = g_malloc(size);
    g_autoptr(GBytes) bytes = g_bytes_new_take(encoded, size);
    return receive_all(socket, encoded, size) ? spec_decode(bytes) : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("weir-supervisor: this is a part of weir, and is not run by hand\n", stderr);
        return EXIT_FAILURE;
    }
    if (!g_str_equal(argv[1], WEIR_VERSION))
        return WIRE_WRONG_VERSION;

    int socket = (int)strtol(argv[2], NULL, 10);
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    inherited_reserve_streams();
    /* If the host ignores it, children would be reaped unseen. */
    signal(SIGCHLD, SIG_DFL);

    const WeirSpec *spec = receive_spec(socket);
    if (!spec)
        return EXIT_FAILURE;
    /* A supervisor that may outlive the run must not be a child for which the host waits. */
    if (spec->spared->len > 0 && fork() != 0)
        _exit(EXIT_SUCCESS);
    supervise(spec, socket);
    return EXIT_SUCCESS;
}
