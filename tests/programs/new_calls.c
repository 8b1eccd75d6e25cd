/* new_calls PATH: makes system calls that Valgrind 3.19 does not know. */
#include "routes.h"

#include <linux/openat2.h>

int main(int argc, char **argv)
{
    struct open_how how = {.flags = O_RDONLY};

    MUST(syscall(SYS_openat2, AT_FDCWD, argv[argc - 1], &how, sizeof how));
    MUST(syscall(SYS_pidfd_send_signal, MUST(syscall(SYS_pidfd_open, getpid(), 0)), 0, NULL, 0));
    return 0;
}
