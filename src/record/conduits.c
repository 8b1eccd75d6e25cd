#include "record/conduits.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

enum {
    STREAMS = 3,
    CHUNK_BYTES = 64 * 1024,
    LOOK_MS = 50,
    SHORTEST_PAUSE_MICROSECONDS = 20,
    LONGEST_PAUSE_MICROSECONDS = 2000,
};

typedef struct {
    const RecordedStream *recorded;
    int program_end;
    int own_end; /* of a pipe or a terminal; else -1 */
    int outside; /* the recorded input, or weir's own stream; -1 if there is nothing to pass */
    off_t start; /* of the output in a file */
    bool has_thread;
    pthread_t thread;
    int failure;
    const atomic_bool *is_over;
} Conduit;

struct Conduits {
    Conduit each[STREAMS];
    int terminal; /* the master */
    int terminal_end;
    atomic_bool is_over;
};

static bool write_all(const Conduit *self, int fd, const char *bytes, size_t size, bool may_stop)
{
    while (size > 0 && !(may_stop && *self->is_over)) {
        ssize_t written = write(fd, bytes, size);
        if (written < 0 && errno != EAGAIN)
            return false;
        if (written < 0)
            poll(&(struct pollfd){fd, POLLOUT, 0}, 1, LOOK_MS);
        bytes += MAX(written, 0);
        size -= MAX(written, 0);
    }
    return size == 0;
}

static void pass_output(Conduit *self, int source)
{
    g_autofree char *chunk = g_malloc(CHUNK_BYTES);

    for (ssize_t size; (size = read(source, chunk, CHUNK_BYTES)) != 0;) {
        if (size < 0 && errno != EAGAIN)
            return;
        if (size < 0)
            poll(&(struct pollfd){source, POLLIN, 0}, 1, -1);
        else if (!self->failure && !write_all(self, self->outside, chunk, size, false))
            self->failure = errno;
        /* The program is to learn that nobody reads, as it would without weir. */
        if (self->failure == EPIPE && self->recorded->kind != STREAM_TERMINAL)
            return;
    }
}

static void *relay(void *data)
{
    Conduit *self = data;

    pass_output(self, self->own_end);
    close_fd(&self->own_end);
    return NULL;
}

static void wait_until_read(const Conduit *self)
{
    gulong pause = SHORTEST_PAUSE_MICROSECONDS;

    for (int unread; !*self->is_over && ioctl(self->own_end, FIONREAD, &unread) == 0 && unread;) {
        g_usleep(pause);
        pause = MIN(2 * pause, LONGEST_PAUSE_MICROSECONDS);
    }
}

static bool feed_some(const Conduit *self, uint64_t size)
{
    g_autofree char *chunk = g_malloc(MIN(size, CHUNK_BYTES));

    while (size > 0) {
        ssize_t count = read(self->outside, chunk, MIN(size, CHUNK_BYTES));
        if (count <= 0 || !write_all(self, self->own_end, chunk, count, true))
            return false;
        size -= count;
    }
    return true;
}

/* Each read gets as much as it did when recorded. A terminal sees to that itself, by lines. */
static void *feed(void *data)
{
    Conduit *self = data;
    bool is_terminal = self->recorded->kind == STREAM_TERMINAL;
    const GArray *reads = self->recorded->reads;

    for (guint i = 0; !is_terminal && i < reads->len; i++) {
        Reads each = g_array_index(reads, Reads, i);
        while (each.size && each.repeats-- > 0 && feed_some(self, each.size))
            wait_until_read(self);
    }
    feed_some(self, UINT64_MAX);
    if (is_terminal)
        write_all(self, self->own_end, (char[]){CEOF, CEOF}, 2, true);
    close_fd(&self->own_end);
    return NULL;
}

static bool open_terminal(Conduits *self, const RecordedStream *recorded)
{
    struct winsize size = {.ws_row = recorded->rows, .ws_col = recorded->columns};
    struct termios settings;
    if (self->terminal >= 0)
        return true;
    if (openpty(&self->terminal, &self->terminal_end, NULL, NULL, &size) < 0 ||
        tcgetattr(self->terminal_end, &settings) < 0)
        return false;

    /* What is passed on is to be the program's own bytes. */
    settings.c_lflag &= ~ECHO;
    settings.c_oflag &= ~OPOST;
    fcntl(self->terminal, F_SETFD, FD_CLOEXEC);
    fcntl(self->terminal_end, F_SETFD, FD_CLOEXEC);
    return tcsetattr(self->terminal_end, TCSANOW, &settings) == 0;
}

static int copy_of(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STREAMS);
}

static bool open_ends(Conduits *self, Conduit *conduit, bool is_input)
{
    StreamKind kind = conduit->recorded->kind;
    int ends[2];

    if (is_input && (kind == STREAM_NULL || kind == STREAM_CLOSED))
        return (conduit->program_end = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0;
    if (kind == STREAM_TERMINAL) {
        if (!open_terminal(self, conduit->recorded))
            return false;
        conduit->program_end = copy_of(self->terminal_end);
        conduit->own_end = copy_of(self->terminal);
    } else if (pipe2(ends, O_CLOEXEC) == 0) {
        conduit->program_end = ends[!is_input];
        conduit->own_end = ends[is_input];
    }
    return conduit->program_end >= 0 && fcntl(conduit->own_end, F_SETFL, O_NONBLOCK) == 0;
}

/* As after 2>&1. */
static bool is_same_output(const RecordedStream *a, const RecordedStream *b)
{
    return a->kind == b->kind && a->kind != STREAM_NULL &&
           (a->kind == STREAM_TERMINAL ||
            (a->status.st_ino && a->status.st_ino == b->status.st_ino &&
             a->status.st_dev == b->status.st_dev));
}

static bool open_conduit(Conduits *self, Stage *stage, const Recording *recording, int number,
                         WeirError **error)
{
    Conduit *conduit = &self->each[number];
    const RecordedStream *recorded = conduit->recorded;
    bool is_input = number == STDIN_FILENO;

    if (number == STDERR_FILENO && is_same_output(recorded, conduit[-1].recorded)) {
        conduit->program_end = copy_of(conduit[-1].program_end);
        return true;
    }
    if (!is_input)
        conduit->outside = copy_of(number);
    if (recorded->kind == STREAM_FILE) {
        if ((conduit->program_end = stage_open_stream(stage, recorded, is_input, error)) < 0)
            return false;
        conduit->start = lseek(conduit->program_end, 0, SEEK_CUR);
        stage_disguise(stage, conduit->program_end, &recorded->status, 0);
        return true;
    }

    if (is_input && recorded->data &&
        (conduit->outside = recording_open_file(recording, recorded->data, error)) < 0)
        return false;
    if (!open_ends(self, conduit, is_input))
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno,
                         "cannot make a pipe or a terminal for the program");
    if (recorded->kind != STREAM_TERMINAL && conduit->own_end >= 0)
        stage_disguise(stage, conduit->program_end, &recorded->status, LIKENESS_ALWAYS);
    return true;
}

/* The threads take no signal, since the caller passes those on. */
static bool start_threads(Conduits *self, WeirError **error)
{
    sigset_t all;
    sigset_t before;
    int failure = 0;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 0; !failure && i < STREAMS; i++) {
        Conduit *conduit = &self->each[i];
        if (conduit->own_end >= 0) {
            failure = pthread_create(&conduit->thread, NULL, i ? relay : feed, conduit);
            conduit->has_thread = !failure;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || error_set(error, WEIR_STEP_SET_UP, NULL, failure, "cannot start a thread");
}

Conduits *conduits_new(Stage *stage, const Recording *recording, WeirError **error)
{
    g_autoptr(Conduits) self = g_new0(Conduits, 1);

    self->terminal = self->terminal_end = -1;
    for (int i = 0; i < STREAMS; i++)
        self->each[i] = (Conduit){&recording->streams[i], -1, -1, -1, .is_over = &self->is_over};
    for (int i = 0; i < STREAMS; i++) {
        if (!open_conduit(self, stage, recording, i, error))
            return NULL;
    }
    if (self->terminal >= 0 && !stage_set_terminal(stage, self->terminal_end)) {
        error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make the program's /dev/tty");
        return NULL;
    }
    return start_threads(self, error) ? g_steal_pointer(&self) : NULL;
}

void conduits_attach(const Conduits *conduits, WeirSpec *spec)
{
    const Conduit *each = conduits->each;

    weir_spec_set_streams(spec, each[0].program_end, each[1].program_end, each[2].program_end);
}

int conduits_drain(Conduits *conduits)
{
    int failure = 0;

    conduits->is_over = true;
    close_fd(&conduits->terminal_end);
    for (int i = 0; i < STREAMS; i++) {
        Conduit *conduit = &conduits->each[i];
        if (i > 0 && conduit->recorded->kind == STREAM_FILE && conduit->outside >= 0 &&
            lseek(conduit->program_end, conduit->start, SEEK_SET) >= 0)
            pass_output(conduit, conduit->program_end);
        close_fd(&conduit->program_end);
    }
    for (Conduit *conduit = conduits->each; conduit < conduits->each + STREAMS; conduit++) {
        if (conduit->has_thread)
            pthread_join(conduit->thread, NULL);
        conduit->has_thread = false;
        close_fd(&conduit->own_end);
        close_fd(&conduit->outside);
        failure = conduit->failure && conduit->failure != EPIPE ? conduit->failure : failure;
    }
    close_fd(&conduits->terminal);
    return failure;
}

void conduits_free(Conduits *conduits)
{
    conduits_drain(conduits);
    g_free(conduits);
}
