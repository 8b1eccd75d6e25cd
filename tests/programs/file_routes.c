/* Copies bytes of the file "in" to files in out/, by every route that does not involve a socket. */
#define _FILE_OFFSET_BITS 64 /* NOLINT(bugprone-reserved-identifier) */
#include "routes.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>

static int in;
static int out;
static char buffer[1 << 18];
static struct iovec parts[] = {{buffer + 40, 7}, {buffer, 0}, {buffer + 3, 11}};

static void copy(int fd, size_t count)
{
    put(out, buffer, MUST(read(fd, buffer, count)));
}

static char *map(size_t length, int flags, int fd, off_t offset)
{
    int protection = fd == in && flags & MAP_SHARED ? PROT_READ : PROT_READ | PROT_WRITE;

    return (char *)MUST(mmap(NULL, length, protection, flags, fd, offset));
}

static void reads(void)
{
    copy(in, 10);
    MUST(lseek(in, 5000, SEEK_SET));
    copy(in, 10000);
    MUST(lseek(in, -4, SEEK_END));
    memset(buffer, '.', 64);
    MUST(read(in, buffer, 64));
    put(out, buffer, 64);
}

static void vectors(void)
{
    MUST(readv(in, parts, 3));
    put(out, buffer, 64);
    MUST(preadv(in, parts, 3, 700));
    put(out, buffer, 64);
    MUST(preadv2(in, parts, 3, 900, 0));
    MUST(writev(out, parts, 3));
    MUST(preadv2(in, parts, 3, -1, 0));
    MUST(pwritev2(out, parts, 3, -1, 0));
    MUST(pwritev(out, parts, 3, 300));
    MUST(pwritev2(out, parts, 3, 400, 0));
    MUST(pwritev2(out, parts, 3, 0, RWF_APPEND));
}

static void backwards(void)
{
    for (int i = 9; i >= 0; i--)
        MUST(pwrite(out, buffer, MUST(pread(in, buffer, 1000, i * 9000)), i * 1000));
}

static void appending(void)
{
    int second = MUST(open("out/appending", O_WRONLY | O_APPEND));

    put(out, "header", 6);
    MUST(read(in, buffer, 64));
    put(second, buffer, 10);
    MUST(pwrite(second, buffer + 20, 10, 0));
}

static void duplicates(void)
{
    int other = MUST(open("/dev/zero", O_RDONLY));

    copy(MUST(dup(in)), 8);
    copy(MUST(fcntl(in, F_DUPFD, 900)), 8);
    copy(other, 8);
    copy(MUST(dup2(in, other)), 8);
    copy(MUST(dup3(MUST(open("/dev/zero", O_RDONLY)), other, 0)), 8);
    copy(in, 8);
}

static void reused_number(void)
{
    int fd = MUST(open("in", O_RDONLY));

    copy(fd, 8);
    close(fd);
    copy(MUST(open("/dev/zero", O_RDONLY)), 8);
    MUST(syscall(SYS_close_range, fd, fd, 0));
    copy(MUST(open("in", O_RDONLY)), 8);
}

static void links(void)
{
    char path[32];

    copy(MUST(open("hard", O_RDONLY)), 8);
    copy(MUST(open("soft", O_RDONLY)), 8);
    snprintf(path, sizeof path, "/dev/fd/%d", in);
    copy(MUST(open(path, O_RDONLY)), 8);
}

static void passed(void)
{
    int pair[2];
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = "";
    struct msghdr message = {.msg_iov = &(struct iovec){buffer, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    *header = (struct cmsghdr){CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &in, sizeof in);
    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(sendmsg(pair[0], &message, 0));
    MUST(recvmsg(pair[1], &message, 0));
    memcpy(pair, CMSG_DATA(header), sizeof in);
    copy(pair[0], 16);
}

static void *copy_some(void *unused)
{
    char own[16];

    for (int i = 0; i < 200; i++)
        put(out, own, MUST(read(in, own, sizeof own)));
    return unused;
}

static void processes(void)
{
    for (int i = 0; i < 2; i++) {
        if (!MUST(fork())) {
            copy_some(NULL);
            _exit(0);
        }
    }
    copy_some(NULL);
    reap();
}

static void threads(void)
{
    pthread_t others[3];

    for (int i = 0; i < 3; i++)
        pthread_create(&others[i], NULL, copy_some, NULL);
    for (int i = 0; i < 3; i++)
        pthread_join(others[i], NULL);
}

static void mappings(void)
{
    off_t last_page = MUST(lseek(in, 0, SEEK_END)) / PAGE * PAGE;
    char *grown = map(PAGE, MAP_PRIVATE, in, PAGE);

    put(out, map(10, MAP_PRIVATE, in, 0), PAGE);
    put(out, map(PAGE, MAP_SHARED, in, 2 * PAGE) + 5, 100);
    put(out, map(3 * PAGE, MAP_PRIVATE, in, last_page), PAGE);
    grown[1] = '.';
    put(out, (char *)MUST(mremap(grown, PAGE, 3 * PAGE, MREMAP_MAYMOVE)), 3 * PAGE);
#ifdef SYS_mmap2
    long old_form[] = {0, PAGE, PROT_READ, MAP_PRIVATE, in, PAGE};
    put(out, (char *)MUST(syscall(SYS_mmap, old_form)), 100);
#endif
}

static void dropped_pages(void)
{
    char *all[] = {map(PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   map(PAGE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), map(PAGE, MAP_PRIVATE, in, PAGE)};

    for (int i = 0; i < 3; i++) {
        memset(all[i], '.', 64);
        MUST(read(in, all[i], 32));
        MUST(madvise(all[i], PAGE, MADV_DONTNEED));
        put(out, all[i], 64);
    }
    MUST(madvise(all[1], PAGE, MADV_REMOVE));
    put(out, all[1], 64);
}

static char *map_output(size_t size)
{
    MUST(ftruncate(out, size));

    char *pages = map(3 * PAGE, MAP_SHARED, out, 0);
    MUST(read(in, buffer, 200));
    memcpy(pages + PAGE - 50, buffer, 200);
    return pages;
}

static void stored_and_unmapped(void)
{
    char *pages = map_output(2 * PAGE + 20);

    MUST(msync(pages, 3 * PAGE, MS_ASYNC));
    MUST(munmap(pages, PAGE));
    memcpy(pages + 2 * PAGE, buffer, 40); /* half of it past the end */
    MUST(munmap(pages + PAGE, 2 * PAGE));
}

static void stored_until_exit(void)
{
    map_output(2 * PAGE);
}

static void stored_until_exec(void)
{
    if (!MUST(fork())) {
        map_output(2 * PAGE);
        MUST(execl("/bin/true", "true", NULL));
    }
    reap();
}

static void kernel_copies(void)
{
    off_t from = 1000;
    off_t to = 500;
    long narrow = 3000;

    MUST(sendfile(out, in, NULL, 20));
    MUST(sendfile(out, in, &from, 20));
    MUST(syscall(SYS_sendfile, out, in, &narrow, 20));
    put(out, "clean", 5);
    MUST(copy_file_range(in, NULL, out, NULL, 20, 0));
    MUST(copy_file_range(in, &from, out, &to, 1 << 20, 0));
}

static void splices(void)
{
    int first[2];
    int second[2];
    off_t from = 1000;
    off_t to = 500;

    MUST(pipe(first));
    MUST(pipe2(second, O_NONBLOCK));
    put(first[1], "clean", 5);
    MUST(splice(in, &from, first[1], NULL, 50, 0));
    MUST(tee(first[0], second[1], 30, 0));
    MUST(splice(first[0], NULL, out, NULL, 15, 0));
    MUST(splice(first[0], NULL, second[1], NULL, 20, 0));
    MUST(splice(first[0], NULL, out, &to, 100, 0));
    copy(second[0], 100);

    MUST(read(in, buffer, sizeof buffer));
    put(second[1], buffer, sizeof buffer); /* more than fits */
    MUST(splice(second[0], NULL, out, &to, sizeof buffer, 0));
    put(second[1], "clean", 5);
    MUST(vmsplice(second[1], parts, 3, 0));
    MUST(vmsplice(second[0], &(struct iovec){buffer + 100, 100}, 1, 0));
    put(out, buffer + 100, 23);
}

static void *drain(void *fd)
{
    char own[5000];

    for (long count; (count = MUST(read(*(int *)fd, own, sizeof own)));)
        put(out, own, count);
    return NULL;
}

static void pipe_to_a_thread(void)
{
    int ends[2];
    pthread_t reader;

    MUST(pipe(ends));
    pthread_create(&reader, NULL, drain, ends);
    put(ends[1], buffer, MUST(read(in, buffer, sizeof buffer)));
    close(ends[1]);
    pthread_join(reader, NULL);
}

/* recv is given a buffer that holds taint, and fills only some of it. */
static void partly_overwritten(void)
{
    int pair[2];

    MUST(socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
    MUST(read(in, buffer, 64));
    put(pair[0], "cleanclean", 10);
    MUST(read(pair[1], buffer + 30, 5));
    MUST(recv(pair[1], buffer, 64, 0));
    put(out, buffer, 64);
}

#define ROUTE(name) run(#name, name)

static void run(const char *name, void (*route)(void))
{
    in = MUST(open("in", O_RDONLY));
    out = create(name, 0);
    memset(buffer, '.', sizeof buffer);
    route();
    close(in);
    close(out);
    dprintf(STDOUT_FILENO, "%s\n", name);
}

int main(void)
{
    ROUTE(kernel_copies); /* first, while no memory is tainted */
    ROUTE(reads);
    ROUTE(vectors);
    ROUTE(backwards);
    ROUTE(appending);
    ROUTE(duplicates);
    ROUTE(reused_number);
    ROUTE(links);
    ROUTE(passed);
    ROUTE(mappings);
    ROUTE(dropped_pages);
    ROUTE(stored_and_unmapped);
    ROUTE(stored_until_exit);
    ROUTE(stored_until_exec);
    ROUTE(processes);
    ROUTE(threads);
    ROUTE(splices);
    ROUTE(pipe_to_a_thread);
    ROUTE(partly_overwritten);
    return 0;
}
