/* fuse DIRECTORY: mounts an empty file system, whose daemon probes "backing" for each look-up as a
 * pass-through one would, and looks for DIRECTORY/absent in it. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fuse.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/uio.h>
#include <unistd.h>

static _Noreturn void serve(int device)
{
    static union {
        struct fuse_in_header header;
        char bytes[1 << 17];
    } request;

    while (read(device, &request, sizeof request) > 0) {
        struct fuse_init_out greeting = {FUSE_KERNEL_VERSION, 31, .max_write = 4096};
        size_t length = request.header.opcode == FUSE_INIT ? sizeof greeting : 0;
        struct fuse_out_header reply = {sizeof reply + length, 0, request.header.unique};

        if (!length)
            reply.error = access("backing", F_OK) < 0 ? -errno : -EIO;
        if (writev(device, (struct iovec[]){{&reply, sizeof reply}, {&greeting, length}}, 2) < 0)
            break;
    }
    _exit(1);
}

int main(int argc, char **argv)
{
    char text[PATH_MAX];
    int device = open("/dev/fuse", O_RDWR);

    snprintf(text, sizeof text, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
    if (argc != 2 || mount("test", argv[1], "fuse", 0, text) < 0)
        err(2, "mount");

    pid_t daemon = fork();
    if (daemon == 0)
        serve(device);
    close(device);
    snprintf(text, sizeof text, "%s/absent", argv[1]);
    int status = access(text, F_OK) < 0 && errno == ENOENT ? 0 : 1;
    kill(daemon, SIGKILL);
    return status;
}
