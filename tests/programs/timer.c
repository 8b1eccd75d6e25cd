/* timer CALL [thread]: repeats a call under a 2 kHz signal whose handler does not restart calls.
 * Prints how many calls were made and how many failed with EINTR. Any other failure is fatal. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_NS = 500000, MIN_TICKS = 300, MIN_CALLS = 50 };

typedef struct {
    const char *name;
    void (*prepare)(void);
    long (*call)(void);
} Case;

static volatile sig_atomic_t ticks;
static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;
static int server, client;

static long check(long result)
{
    if (result < 0)
        err(1, "unexpected failure");
    return result;
}

static void make_server(const void *wanted, socklen_t size, int type)
{
    int family = ((const struct sockaddr *)wanted)->sa_family;
    server = (int)check(socket(family, type | SOCK_NONBLOCK, 0));
    client = (int)check(socket(family, type, 0));
    check(bind(server, wanted, size));
    check(getsockname(server, (struct sockaddr *)&address, &address_size));
}

static void make_unix_server(int type)
{
    struct sockaddr_un wanted = {.sun_family = AF_UNIX, .sun_path = "subject"};
    make_server(&wanted, sizeof wanted, type);
}

static void prepare_udp(void)
{
    struct sockaddr_in wanted = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    make_server(&wanted, sizeof wanted, SOCK_DGRAM);
}

static void prepare_unix_datagrams(void)
{
    make_unix_server(SOCK_DGRAM);
}

static void prepare_listener(void)
{
    make_unix_server(SOCK_STREAM);
    check(listen(server, 0));
}

static long call_connect(void)
{
    return connect(client, (struct sockaddr *)&address, address_size);
}

static void prepare_full_listener(void)
{
    prepare_listener();
    check(call_connect());
    client = (int)check(socket(AF_UNIX, SOCK_STREAM, 0));
}

static void prepare_file(void)
{
    check(mknod("subject", S_IFREG | 0600, 0));
}

static void prepare_fifo(void)
{
    check(mkfifo("subject", 0600));
}

static void prepare_fifo_with_writer(void)
{
    prepare_fifo();
    check(open("subject", O_RDWR));
}

static long call_open(void)
{
    int descriptor = open("subject", O_RDONLY);
    return descriptor < 0 ? -1 : close(descriptor);
}

static long call_stat(void)
{
    struct stat status;
    return stat("subject", &status);
}

/* The file is not executable, so the process lives to try again. */
static long call_exec(void)
{
    execl("subject", "subject", NULL);
    return errno == EACCES ? 0 : -1;
}

static long call_send(void)
{
    char byte = 0;
    if (sendto(client, &byte, 1, 0, (struct sockaddr *)&address, address_size) < 0)
        return -1;
    return recv(server, &byte, 1, 0) < 0 && errno != EAGAIN ? -1 : 0;
}

static long call_connect_and_accept(void)
{
    if (call_connect() < 0)
        return -1;
    close((int)check(accept(server, NULL, NULL)));
    close(client);
    client = (int)check(socket(AF_UNIX, SOCK_STREAM, 0));
    return 0;
}

static const Case cases[] = {
    {"open", prepare_file, call_open},
    {"stat", prepare_file, call_stat},
    {"exec", prepare_file, call_exec},
    {"udp-send", prepare_udp, call_send},
    {"udp-connect", prepare_udp, call_connect},
    {"unix-send", prepare_unix_datagrams, call_send},
    {"unix-connect", prepare_listener, call_connect_and_accept},
    {"ready-fifo", prepare_fifo_with_writer, call_open},
    {"blocked-fifo", prepare_fifo, call_open},
    {"blocked-connect", prepare_full_listener, call_connect},
};

static void count_tick(int number)
{
    (void)number;
    ticks++;
}

static void mask_timer(int how)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGALRM);
    pthread_sigmask(how, &set, NULL);
}

static void start_timer(void)
{
    struct sigaction action = {.sa_handler = count_tick};
    struct itimerspec period = {{0, PERIOD_NS}, {0, PERIOD_NS}};
    timer_t timer;
    mask_timer(SIG_BLOCK);
    check(sigaction(SIGALRM, &action, NULL));
    check(timer_create(CLOCK_MONOTONIC, NULL, &timer));
    check(timer_settime(timer, 0, &period, NULL));
}

static void *repeat(void *argument)
{
    const Case *chosen = argument;
    long calls = 0;
    long interrupted = 0;
    mask_timer(SIG_UNBLOCK);
    for (; ticks < MIN_TICKS || calls < MIN_CALLS; calls++) {
        long result = chosen->call();
        if (result < 0 && errno == EINTR)
            interrupted++;
        else
            check(result);
    }
    mask_timer(SIG_BLOCK);
    printf("%ld %ld\n", calls, interrupted);
    return NULL;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof cases[0]; i++) {
        Case chosen = cases[i];
        pthread_t thread;
        if (strcmp(argv[1], chosen.name) != 0)
            continue;
        chosen.prepare();
        start_timer();
        if (argc > 2)
            return pthread_create(&thread, NULL, repeat, &chosen) || pthread_join(thread, NULL);
        repeat(&chosen);
        return 0;
    }
    errx(2, "usage: timer CALL [thread]");
}
