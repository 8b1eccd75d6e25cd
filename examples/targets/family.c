/* family FILE: opens the file from the main thread, another thread and a child. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void try_to_open(const char *who, const char *path)
{
    int file = open(path, O_RDONLY);

    dprintf(STDOUT_FILENO, "%s: %s\n", who, file < 0 ? strerror(errno) : "opened");
    if (file >= 0)
        close(file);
}

static void *in_thread(void *path)
{
    try_to_open("thread", path);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 2) {
        fputs("usage: family FILE\n", stderr);
        return 2;
    }
    try_to_open("main", argv[1]);
    if (pthread_create(&thread, NULL, in_thread, argv[1]) == 0)
        pthread_join(thread, NULL);
    if (fork() == 0)
        try_to_open("child", argv[1]);
    else
        wait(NULL);
    return 0;
}
