/* Opens a name that another thread keeps changing between the files "a" and "b". */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { ENOUGH = 300 };

static volatile char name[] = "a";

static void *change(void *unused)
{
    for (;;)
        name[0] ^= 'a' ^ 'b';
    return unused;
}

int main(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, change, NULL);
    for (int opened = 0, refused = 0; opened < ENOUGH || refused < ENOUGH;) {
        char content = 0;
        int fd = open((const char *)name, O_RDONLY);
        if (fd < 0 ? errno != EPERM : read(fd, &content, 1) != 1 || content != 'a') {
            printf("got %d, errno %d, content %d\n", fd, errno, content);
            return 1;
        }
        opened += fd >= 0;
        refused += fd < 0;
        close(fd);
    }
    puts("opened a, refused b");
    return 0;
}
