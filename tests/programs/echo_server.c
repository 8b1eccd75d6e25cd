/* echo_server COUNT: prints its loopback port, then serves COUNT clients at once, each in a thread.
 * A client sends a message, shuts its side, and gets the message back in reverse. */
#include <err.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CLIENTS = 16, MAX_MESSAGE = 4096 };

static void *serve(void *argument)
{
    int client = (int)(intptr_t)argument;
    char message[MAX_MESSAGE], reply[MAX_MESSAGE];
    ssize_t length = 0;
    for (ssize_t got; (got = recv(client, message + length, MAX_MESSAGE - length, 0)) > 0;)
        length += got;
    for (ssize_t i = 0; i < length; i++)
        reply[i] = message[length - 1 - i];
    if (send(client, reply, length, 0) != length)
        err(1, "send");
    close(client);
    return NULL;
}

int main(int argc, char **argv)
{
    long count = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (count < 1 || count > MAX_CLIENTS)
        errx(2, "usage: echo_server COUNT");

    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(server, &address, size) < 0 || listen(server, MAX_CLIENTS) < 0 ||
        getsockname(server, &address, &size) < 0)
        err(1, "listen");
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);

    pthread_t threads[MAX_CLIENTS];
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, serve, (void *)(intptr_t)accept(server, NULL, NULL));
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
