/* libassuan frames the lines. The process and the pipes are kept here, behind its system hooks,
 * since its own have no time limits. */
#include "cli/pinentry.h"

#include <assuan.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <termios.h>

#include "report/error.h"
#include "sandbox/descriptor.h"

#if ASSUAN_VERSION_NUMBER >= 0x030000
#define LIBASSUAN "libassuan.so.9"
#else
#define LIBASSUAN "libassuan.so.0"
#endif

enum {
    COMMAND_SECONDS = 10,
    USER_SECONDS = 300,
    FAREWELL_MS = 200,
    MOST_LINES_IN_A_REPLY = 1000,
    MOST_BYTES_QUOTED = 60,
};

struct Pinentry {
    char *program;
    char *title;
    assuan_context_t context;
    int process;     /* a pidfd */
    int commands[2]; /* the reading end is kept too, so that writing never raises SIGPIPE */
    int replies;
    int terminal;
    double limit; /* in seconds, on the present wait */
    gint64 deadline;
    bool uses_terminal;
    bool has_third_button;
    bool has_left; /* nothing more can be read */
    bool failed;
};

typedef struct {
    gpg_err_code_t code; /* 0 for OK */
    char *data;          /* room for SECRET_MOST_BYTES, or NULL if none is expected */
    size_t length;
} Response;

static struct {
    typeof(assuan_new_ext) *new_ext;
    typeof(assuan_release) *release;
    typeof(assuan_set_pointer) *set_pointer;
    typeof(assuan_get_pointer) *get_pointer;
    typeof(assuan_ctx_set_system_hooks) *ctx_set_system_hooks;
    typeof(assuan_socket_connect_fd) *socket_connect_fd;
    typeof(assuan_write_line) *write_line;
    typeof(assuan_read_line) *read_line;
} assuan;

#define LOAD(library, name) (assuan.name = dlsym(library, "assuan_" #name))

static void *load_assuan(void *unused G_GNUC_UNUSED)
{
    void *library = dlopen(LIBASSUAN, RTLD_NOW);
    bool whole = library && LOAD(library, new_ext) && LOAD(library, release) &&
                 LOAD(library, set_pointer) && LOAD(library, get_pointer) &&
                 LOAD(library, ctx_set_system_hooks) && LOAD(library, socket_connect_fd) &&
                 LOAD(library, write_line) && LOAD(library, read_line);

    return whole ? library : NULL;
}

static void start_clock(Pinentry *self, double seconds)
{
    const char *setting = getenv("WEIR_PINENTRY_TIMEOUT");
    double shorter = setting ? g_ascii_strtod(setting, NULL) : 0;

    self->limit = shorter > 0 ? MIN(shorter, seconds) : seconds;
    self->deadline = g_get_monotonic_time() + (gint64)(self->limit * G_TIME_SPAN_SECOND);
}

static int time_left_ms(const Pinentry *self)
{
    return (int)MAX((self->deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND, 0);
}

/* The process is watched as well, because a child of its may hold the pipes open. */
static bool await(const Pinentry *self, int descriptor, short event)
{
    struct pollfd sources[] = {{descriptor, event, 0}, {self->process, POLLIN, 0}};
    int left_ms = time_left_ms(self);
    /* One that never stops talking is always ready. */
    int ready = left_ms ? TEMP_FAILURE_RETRY(poll(sources, G_N_ELEMENTS(sources), left_ms)) : 0;

    errno = ready == 0 ? ETIMEDOUT : EPIPE;
    return ready > 0 && sources[0].revents;
}

/* A byte at a time, so that no secret is left in the library's read-ahead. */
static ssize_t read_hook(assuan_context_t context, assuan_fd_t unused G_GNUC_UNUSED, void *buffer,
                         size_t size)
{
    Pinentry *self = assuan.get_pointer(context);
    ssize_t count =
        await(self, self->replies, POLLIN) ? read(self->replies, buffer, MIN(size, 1)) : -1;

    self->has_left = count <= 0;
    return count;
}

static ssize_t write_hook(assuan_context_t context, assuan_fd_t unused G_GNUC_UNUSED,
                          const void *buffer, size_t size)
{
    const Pinentry *self = assuan.get_pointer(context);

    return await(self, self->commands[1], POLLOUT) ? write(self->commands[1], buffer, size) : -1;
}

static int close_hook(assuan_context_t context G_GNUC_UNUSED, assuan_fd_t unused G_GNUC_UNUSED)
{
    return 0;
}

static bool has_ended(const Pinentry *self, int patience_ms)
{
    return TEMP_FAILURE_RETRY(poll(&(struct pollfd){self->process, POLLIN, 0}, 1, patience_ms)) > 0;
}

static bool fail(Pinentry *self, WeirError **error, const char *how, const char *line)
{
    g_autofree char *start = g_strndup(line ? line : "", MOST_BYTES_QUOTED);
    g_autofree char *shown = weir_printable(start);

    self->failed = true;
    pinentry_abort(self);
    return error_set(error, WEIR_STEP_SET_UP, self->program, 0, "the pinentry %s%s%s", how,
                     *shown ? ": " : "", shown);
}

static bool fail_to_talk(Pinentry *self, WeirError **error)
{
    if (time_left_ms(self) == 0) {
        g_autofree char *how = g_strdup_printf("gave no answer within %g seconds", self->limit);
        return fail(self, error, how, NULL);
    }
    return fail(self, error,
                self->has_left ? "ended without an answer" : "does not follow the Assuan protocol",
                NULL);
}

static bool has_keyword(const char *line, const char *keyword)
{
    return g_str_has_prefix(line, keyword) && strchr(" ", line[strlen(keyword)]);
}

static bool is_remark(const char *line)
{
    return !*line || *line == '#' || has_keyword(line, "S");
}

static bool take_data(Response *response, char *line, size_t length)
{
    size_t start = MIN(length, strlen("D "));
    bool fits = response->data && length - start <= SECRET_MOST_BYTES - response->length;

    if (fits) {
        memcpy(response->data + response->length, line + start, length - start);
        response->length += length - start;
    }
    explicit_bzero(line, length);
    return fits;
}

static bool receive(Pinentry *self, Response *response, char **last_line, WeirError **error)
{
    for (int count = 0; count < MOST_LINES_IN_A_REPLY; count++) {
        size_t length;
        if (assuan.read_line(self->context, last_line, &length) != 0)
            return fail_to_talk(self, error);

        char *line = *last_line;
        if (has_keyword(line, "OK"))
            return true;
        if (has_keyword(line, "ERR")) {
            response->code = gpg_err_code(strtoul(line + strlen("ERR"), NULL, 10));
            return response->code || fail(self, error, "failed", line);
        }
        if (has_keyword(line, "D")) {
            if (!take_data(response, line, length))
                return fail(self, error, "sent more data than was asked for", NULL);
        } else if (!is_remark(line)) {
            /* Where a secret is due, the line may be that. */
            return fail(self, error, "does not follow the Assuan protocol",
                        response->data ? NULL : line);
        }
    }
    return fail(self, error, "talks without answering", NULL);
}

/* A spare OK would otherwise be taken for the user's answer to the next question. */
static bool check_silent(Pinentry *self, WeirError **error)
{
    for (int count = 0; poll(&(struct pollfd){self->replies, POLLIN, 0}, 1, 0) > 0; count++) {
        char *line;
        size_t length;
        if (assuan.read_line(self->context, &line, &length) != 0)
            return fail_to_talk(self, error);
        if (!is_remark(line) || count == MOST_LINES_IN_A_REPLY)
            return fail(self, error, "answered before it was asked", NULL);
    }
    return true;
}

/* *last_line is valid until the next command. */
static bool transact(Pinentry *self, const char *command, double seconds, Response *response,
                     char **last_line, WeirError **error)
{
    if (self->failed)
        return fail(self, error, "has already failed", NULL);
    start_clock(self, COMMAND_SECONDS);
    if (!check_silent(self, error))
        return false;
    if (assuan.write_line(self->context, command) != 0)
        return fail_to_talk(self, error);
    start_clock(self, seconds);
    return receive(self, response, last_line, error);
}

/* text may be NULL. */
static bool tell(Pinentry *self, const char *verb, const char *text, WeirError **error)
{
    g_autoptr(GString) command = g_string_new(verb);
    Response response = {0};
    char *line = NULL;

    if (text)
        g_string_append_c(command, ' ');
    for (; text && *text; text++) {
        if (*text == '%' || g_ascii_iscntrl(*text))
            g_string_append_printf(command, "%%%02x", (unsigned)*text);
        else
            g_string_append_c(command, *text);
    }
    /* libassuan would cut it short, and the user would agree to what was not shown. */
    if (command->len > strlen(verb) + 1 + PINENTRY_MOST_BYTES)
        return fail(self, error, "cannot show so long a text", NULL);
    return transact(self, command->str, COMMAND_SECONDS, &response, &line, error) &&
           (!response.code || fail(self, error, "failed", line));
}

/* One that does not say what it is may well use the terminal. */
static bool learn_flavour(Pinentry *self, WeirError **error)
{
    char flavour[SECRET_MOST_BYTES + 1] = "";
    Response response = {.data = flavour};
    char *line;

    if (self->terminal < 0)
        return true;
    if (!transact(self, "GETINFO flavor", COMMAND_SECONDS, &response, &line, error))
        return false;
    self->uses_terminal = !*flavour || strstr(flavour, "tty") || strstr(flavour, "curses") ||
                          strstr(flavour, "emacs");
    return true;
}

/* Its own name where that can be opened, since a pinentry may pass the name to another process. */
static char *name_terminal(int terminal)
{
    char name[PATH_MAX];

    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (tcgetsid(stream) == tcgetsid(terminal) && ttyname_r(stream, name, sizeof name) == 0 &&
            access(name, R_OK | W_OK) == 0)
            return g_strdup(name);
    }
    return g_strdup("/dev/tty");
}

static int spawn(Pinentry *self, int output, pid_t *pid)
{
    g_autofree char *terminal = self->terminal < 0 ? NULL : name_terminal(self->terminal);
    char *on_terminal[] = {self->program, "--ttyname", terminal, "--lc-ctype", "C.UTF-8", NULL};
    char *elsewhere[] = {self->program, "--lc-ctype", "C.UTF-8", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, self->commands[0], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    int number = posix_spawnp(pid, self->program, &actions, &attributes,
                              terminal ? on_terminal : elsewhere, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return number;
}

/* Returns 0 or an errno. */
static int start_process(Pinentry *self)
{
    int replies[2];
    pid_t pid;

    if (pipe2(self->commands, O_CLOEXEC) != 0 || pipe2(replies, O_CLOEXEC) != 0)
        return errno;
    self->replies = replies[0];
    AUTO_CLOSE int output = replies[1];

    int number = spawn(self, output, &pid);
    if (number)
        return number;
    self->process = pidfd_open(pid, 0);
    return self->process < 0 ? errno : 0;
}

static void *refuse_to_grow(void *memory G_GNUC_UNUSED, size_t size G_GNUC_UNUSED)
{
    return NULL;
}

static bool greet(Pinentry *self, WeirError **error)
{
    static struct assuan_malloc_hooks locked = {secret_allocate, refuse_to_grow, secret_release};
    static struct assuan_system_hooks timed = {
        .version = ASSUAN_SYSTEM_HOOKS_VERSION,
        .close = close_hook,
        .read = read_hook,
        .write = write_hook,
    };

    if (assuan.new_ext(&self->context, GPG_ERR_SOURCE_USER_1, &locked, NULL, NULL) != 0)
        return fail(self, error, "cannot be spoken to", NULL);
    assuan.set_pointer(self->context, self);
    assuan.ctx_set_system_hooks(self->context, &timed);
    start_clock(self, COMMAND_SECONDS);
    return assuan.socket_connect_fd(self->context, self->replies, 0) == 0 ||
           fail_to_talk(self, error);
}

Pinentry *pinentry_open(const char *program, const char *title, WeirError **error)
{
    static GOnce loaded = G_ONCE_INIT;
    if (!g_once(&loaded, load_assuan, NULL)) {
        error_set(error, WEIR_STEP_SET_UP, program, 0,
                  "a pinentry needs " LIBASSUAN ", which is not installed");
        return NULL;
    }

    g_autoptr(Pinentry) self = g_new(Pinentry, 1);
    *self = (Pinentry){
        .program = g_strdup(program),
        .title = g_strdup(title),
        .process = -1,
        .commands = {-1, -1},
        .replies = -1,
        .terminal = open("/dev/tty", O_RDWR | O_CLOEXEC),
    };
    int number = start_process(self);
    if (number) {
        error_set(error, WEIR_STEP_SET_UP, program, number, "cannot start the pinentry");
        return NULL;
    }
    bool ready =
        greet(self, error) && tell(self, "SETTITLE", title, error) && learn_flavour(self, error);
    return ready ? g_steal_pointer(&self) : NULL;
}

void pinentry_close(Pinentry *self)
{
    siginfo_t ending;

    if (!self)
        return;
    start_clock(self, FAREWELL_MS / 1000.0);
    if (self->context)
        assuan.release(self->context); /* which says BYE */
    close_fd(&self->commands[1]);
    if (self->process >= 0) {
        if (!has_ended(self, FAREWELL_MS))
            pinentry_abort(self);
        TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)self->process, &ending, WEXITED));
    }
    close_fd(&self->process);
    close_fd(&self->commands[0]);
    close_fd(&self->replies);
    close_fd(&self->terminal);
    g_free(self->program);
    g_free(self->title);
    g_free(self);
}

bool pinentry_uses_terminal(const Pinentry *self)
{
    return self->uses_terminal;
}

void pinentry_abort(Pinentry *self)
{
    pidfd_send_signal(self->process, SIGKILL, NULL, 0);
}

static PinentryReply wait_for_user(Pinentry *self, const char *command, Response *response,
                                   WeirError **error)
{
    struct termios modes;
    bool has_modes = self->uses_terminal && tcgetattr(self->terminal, &modes) == 0;
    char *line = NULL;

    if (!transact(self, command, USER_SECONDS, response, &line, error)) {
        /* One that was killed has not put the terminal back. */
        if (has_modes && tcgetpgrp(self->terminal) == getpgrp())
            tcsetattr(self->terminal, TCSAFLUSH, &modes);
        return PINENTRY_FAILED;
    }
    switch (response->code) {
    case GPG_ERR_NO_ERROR:
        return PINENTRY_OK;
    case GPG_ERR_NOT_CONFIRMED:
        return self->has_third_button ? PINENTRY_OTHER : PINENTRY_CANCELLED;
    case GPG_ERR_CANCELED:
    case GPG_ERR_FULLY_CANCELED:
        return PINENTRY_CANCELLED;
    default:
        fail(self, error, "failed", line);
        return PINENTRY_FAILED;
    }
}

static bool set_buttons(Pinentry *self, const char *ok, const char *other, const char *cancel,
                        WeirError **error)
{
    self->has_third_button = other != NULL;
    return tell(self, "SETOK", ok, error) && (!other || tell(self, "SETNOTOK", other, error)) &&
           tell(self, "SETCANCEL", cancel, error);
}

static bool start_dialogue(Pinentry *self, const char *description, WeirError **error)
{
    /* Nothing less takes the third button away again. */
    if (self->has_third_button &&
        !(tell(self, "RESET", NULL, error) && tell(self, "SETTITLE", self->title, error)))
        return false;
    return tell(self, "SETDESC", description, error);
}

PinentryReply pinentry_confirm(Pinentry *self, const char *description, const char *ok,
                               const char *other, const char *cancel, WeirError **error)
{
    if (!start_dialogue(self, description, error) || !set_buttons(self, ok, other, cancel, error))
        return PINENTRY_FAILED;
    return wait_for_user(self, "CONFIRM", &(Response){0}, error);
}

PinentryReply pinentry_get_secret(Pinentry *self, const char *description, const char *prompt,
                                  const char *complaint, Secret **secret, WeirError **error)
{
    *secret = NULL;
    if (!start_dialogue(self, description, error) || !tell(self, "SETPROMPT", prompt, error) ||
        !set_buttons(self, "OK", NULL, "Cancel", error) ||
        (complaint && !tell(self, "SETERROR", complaint, error)))
        return PINENTRY_FAILED;

    Response response = {.data = secret_allocate(SECRET_MOST_BYTES)};
    PinentryReply reply = wait_for_user(self, "GETPIN", &response, error);
    if (reply == PINENTRY_OK)
        *secret = secret_decode(response.data, response.length);
    secret_release(response.data);
    if (reply != PINENTRY_OK || *secret)
        return reply;
    fail(self, error, "sent a broken % escape", NULL);
    return PINENTRY_FAILED;
}
