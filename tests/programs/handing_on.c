/* Hands bytes of the file "key" from process to process, mixed with zeros, and writes what arrives
 * to stdout. No byte of the key is zero, so each byte of the output shows whether it came from it.
 *
 *     handing_on ROUTE [SEED]
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(call)                                                                                \
    ({                                                                                             \
        long result_ = (long)(call);                                                               \
        if (result_ < 0) {                                                                         \
            perror(#call);                                                                         \
            exit(1);                                                                               \
        }                                                                                          \
        result_;                                                                                   \
    })
#define IN_CHILD for (int is_child = start_child(); is_child; _exit(0))

enum { KEY_BYTES = 4096, FILE_BYTES = 3 * 4096, LARGE = 300000 };

static char key[KEY_BYTES];
static char buffer[LARGE];

static int below(int limit)
{
    return (int)(random() % limit);
}

static int start_child(void)
{
    unsigned seed = (unsigned)random();

    if (CHECK(fork()) != 0)
        return 0;
    srandom(seed);
    return 1;
}

static void await_children(void)
{
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            exit(1);
    }
}

/* Stretches of the key, and of zeros. */
static char *mixture(int length)
{
    memset(buffer, 0, length);
    for (int at = 0, part; at < length; at += part) {
        part = 1 + below(length - at < 1000 ? length - at : 1000);
        if (below(3))
            memcpy(buffer + at, key + below(KEY_BYTES - part), part);
    }
    return buffer;
}

static void drain(int fd, int most)
{
    for (long got; (got = CHECK(read(fd, buffer, 1 + below(most)))) > 0;)
        CHECK(write(1, buffer, got));
}

/* Each write is more than fits, and the reader keeps the first one blocked for a while. */
static void several_writers(int reader, int writer)
{
    for (int i = 0; i < 3; i++) {
        IN_CHILD
        {
            for (int length = LARGE; length > 0; length /= 40)
                CHECK(write(writer, mixture(length), length));
        }
    }
    close(writer);
    usleep(400000);
    drain(reader, 20000);
}

static void through_pipe(void)
{
    int ends[2];

    CHECK(pipe(ends));
    several_writers(ends[0], ends[1]);
}

static void through_stream_pair(void)
{
    int ends[2];

    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    /* The other way first, which must not disturb the count. */
    CHECK(write(ends[0], mixture(100), 100));
    CHECK(recv(ends[1], buffer, 60, MSG_PEEK));
    CHECK(write(1, buffer, 60));
    CHECK(write(1, buffer, CHECK(read(ends[1], buffer, 100))));
    several_writers(ends[0], ends[1]);
}

/* What does not fit a read is lost. */
static void through_datagrams(int type)
{
    int ends[2];

    CHECK(socketpair(AF_UNIX, type, 0, ends));
    IN_CHILD
    {
        for (int i = 0; i < 20; i++) {
            struct iovec parts[] = {{mixture(300), below(100)}, {buffer + 100, 200}};
            struct mmsghdr two[] = {{.msg_hdr = {.msg_iov = parts, .msg_iovlen = 2}},
                                    {.msg_hdr = {.msg_iov = parts + 1, .msg_iovlen = 1}}};
            CHECK(sendmmsg(ends[1], two, 2, 0));
            CHECK(write(ends[1], buffer, i % 2 ? 0 : 50));
        }
    }
    for (int i = 0; i < 60; i++)
        CHECK(write(1, buffer, CHECK(read(ends[0], buffer, 1 + below(400)))));
}

/* Each round leaves bytes unread, which go with the last descriptor. */
static void through_fifo(void)
{
    CHECK(mkfifo("fifo", 0600));
    for (int round = 0; round < 3; round++) {
        IN_CHILD
        CHECK(write((int)CHECK(open("fifo", O_WRONLY)), mixture(3000), 3000));
        int reader = (int)CHECK(open("fifo", O_RDONLY));
        await_children();
        CHECK(write(1, buffer, CHECK(read(reader, buffer, 2000))));
        close(reader);
    }
}

static void past_a_killed_writer(void)
{
    int ends[2];

    CHECK(pipe(ends));
    pid_t victim = (pid_t)CHECK(fork());
    if (victim == 0)
        _exit(write(ends[1], mixture(LARGE), LARGE) < 0);
    CHECK(write(1, buffer, CHECK(read(ends[0], buffer, 100))));
    kill(victim, SIGKILL);
    waitpid(victim, NULL, 0);
    CHECK(fcntl(ends[0], F_SETPIPE_SZ, 1 << 18));
    CHECK(write(ends[1], mixture(5000), 5000));
    close(ends[1]);
    drain(ends[0], 20000);
}

static void store_by_mapping(int fd, int at, int length)
{
    CHECK(ftruncate(fd, FILE_BYTES));
    char *mapped = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    memcpy(mapped + at, mixture(length), length);
    munmap(mapped, FILE_BYTES);
}

static void change_a_file(void)
{
    static const char *const names[] = {"one", "two", "three"};
    int which = below(3);
    const char *name = names[which];
    const char *other_name = names[(which + 1) % 3];
    int at = below(FILE_BYTES / 2);
    int length = 1 + below(FILE_BYTES / 2);
    int way = below(14);
    int fd = (int)CHECK(
        open(name, O_RDWR | O_CREAT | (way == 0 ? O_TRUNC : 0) | (way == 1 ? O_APPEND : 0), 0600));
    int other = (int)CHECK(open(other_name, O_RDONLY | O_CREAT, 0600));
    off64_t from = below(1000);
    off64_t to = at;

    if (way <= 2)
        CHECK(write(fd, mixture(length), length));
    else if (way <= 5)
        CHECK(pwrite(fd, mixture(length), length, at));
    else if (way == 6)
        CHECK(pwrite(fd, memset(buffer, 0, length), length, at));
    else if (way == 7)
        CHECK(below(2) ? ftruncate(fd, at) : truncate(name, at));
    else if (way == 8)
        CHECK(below(2) ? rename(name, other_name) : unlink(name));
    else if (way == 9)
        CHECK(copy_file_range(other, &from, fd, &to, length, 0));
    else if (way == 10)
        CHECK(sendfile(fd, other, NULL, length));
    else if (way == 11)
        fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, length);
    else
        store_by_mapping(fd, at, length);

    long size = CHECK(lseek(other, 0, SEEK_END));
    if (size > 0 && below(4) == 0) {
        void *mapped = mmap(NULL, size, PROT_READ, MAP_PRIVATE, other, 0);
        CHECK(write(1, mapped, size));
        munmap(mapped, size);
    }
    CHECK(write(1, buffer, CHECK(pread(fd, buffer, 3000, below(FILE_BYTES / 2)))));
    close(fd);
    close(other);
}

static void through_files(void)
{
    for (int round = 0; round < 6; round++) {
        if (round % 2 == 0 || start_child()) {
            for (int i = 0; i < 25; i++)
                change_a_file();
            if (round % 2)
                _exit(0);
        }
        await_children();
    }
}

/* The reader follows them as they write. */
static void through_a_log(void)
{
    int reader = (int)CHECK(open("log", O_RDONLY | O_CREAT, 0600));

    for (int i = 0; i < 2; i++) {
        IN_CHILD
        {
            int fd = (int)CHECK(open("log", O_WRONLY | O_APPEND));
            for (int line = 0; line < 300; line++)
                CHECK(write(fd, mixture(50), 50));
        }
    }
    while (lseek(reader, 0, SEEK_CUR) < 2 * 300 * 50)
        drain(reader, 200);
}

int main(int count, char **words)
{
    const char *route = count > 1 ? words[1] : "";

    srandom(count > 2 ? (unsigned)strtoul(words[2], NULL, 10) : 1);
    CHECK(read((int)CHECK(open("key", O_RDONLY)), key, sizeof key));
    if (!strcmp(route, "pipe"))
        through_pipe();
    else if (!strcmp(route, "fifo"))
        through_fifo();
    else if (!strcmp(route, "stream"))
        through_stream_pair();
    else if (!strcmp(route, "datagrams") || !strcmp(route, "packets"))
        through_datagrams(*route == 'd' ? SOCK_DGRAM : SOCK_SEQPACKET);
    else if (!strcmp(route, "killed"))
        past_a_killed_writer();
    else if (!strcmp(route, "files"))
        through_files();
    else if (!strcmp(route, "log"))
        through_a_log();
    else
        return 2;
    await_children();
    return 0;
}
