#include "flow/solver.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "sandbox/descriptor.h"

enum {
    GRACE_MS = 1000, /* beyond its own time limit */
    START_MS = 4000,
    POLL_MS = 50,
    FAILURES_IN_A_ROW = 3,
    REPLY_LIMIT = 4 << 20,
    CACHE_LIMIT = 1 << 17,
};
#define MEMORY_LIMIT (UINT64_C(4) << 30)

typedef enum { HEARD, SILENT, GONE, INTERRUPTED } Hearing;

typedef struct {
    gint64 patience; /* past this, the solver has run away */
    gint64 deadline;
    const gint *stop;
} Wait;

struct Solver {
    char *command;
    unsigned timeout_ms;
    GPid pid; /* 0 while none runs */
    int channel;
    bool has_scope; /* the last question is still asserted */
    GString *reply;
    GHashTable *cache; /* from a question's digest to GBytes: an Answer, then any bytes */
    unsigned failures;
    char *failure;
    SolverCounts counts;
};

Solver *solver_new(const char *command, unsigned timeout_ms)
{
    Solver *solver = g_new(Solver, 1);

    *solver = (Solver){
        .command = g_strdup(command ? command : "z3"),
        .timeout_ms = timeout_ms,
        .reply = g_string_new(NULL),
        .cache =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_bytes_unref),
    };
    return solver;
}

/* Its group goes too, in case it is a script. */
static void end_process(Solver *solver)
{
    if (!solver->pid)
        return;
    close(solver->channel);
    kill(-solver->pid, SIGKILL);
    while (waitpid(solver->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    solver->pid = 0;
    solver->has_scope = false;
}

void solver_free(Solver *solver)
{
    if (!solver)
        return;
    end_process(solver);
    g_free(solver->command);
    free(solver->failure);
    g_string_free(solver->reply, true);
    g_hash_table_unref(solver->cache);
    g_free(solver);
}

const char *solver_failure(const Solver *solver)
{
    return solver->failure;
}

SolverCounts solver_counts(const Solver *solver)
{
    return solver->counts;
}

static bool give_up(Solver *solver, const char *why)
{
    g_autofree char *sentence =
        g_strdup_printf("The solver %s %s, so only what needs no solver was answered. Install z3 "
                        "(on Debian, apt install z3), or name another with --solver.",
                        solver->command, why);

    end_process(solver);
    solver->failure = weir_printable(sentence);
    return false;
}

/* A word on a line of its own, or a list. */
static bool is_whole(const GString *reply)
{
    const char *text = reply->str + strspn(reply->str, " \t\r\n");
    long depth = 0;

    for (const char *letter = text; *letter; letter++)
        depth += (*letter == '(') - (*letter == ')');
    return *text && depth <= 0 && reply->str[reply->len - 1] == '\n';
}

static bool transfer(Solver *solver, short ready, const char **request)
{
    char buffer[4096];

    if (ready & POLLOUT) {
        ssize_t sent =
            send(solver->channel, *request, strlen(*request), MSG_NOSIGNAL | MSG_DONTWAIT);

        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        *request += MAX(sent, 0);
    }
    if (ready & ~POLLOUT) {
        ssize_t received = recv(solver->channel, buffer, sizeof buffer, MSG_DONTWAIT);

        if (!received || (received < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        g_string_append_len(solver->reply, buffer, MAX(received, 0));
    }
    return solver->reply->len < REPLY_LIMIT;
}

static Hearing exchange(Solver *solver, const char *request, const Wait *wait)
{
    g_string_truncate(solver->reply, 0);
    while (!is_whole(solver->reply)) {
        struct pollfd channel = {solver->channel, POLLIN | (*request ? POLLOUT : 0), 0};
        gint64 now = g_get_monotonic_time();

        if ((wait->stop && g_atomic_int_get(wait->stop)) ||
            (wait->deadline && now > wait->deadline))
            return INTERRUPTED;
        if (now > wait->patience)
            return SILENT;
        if (poll(&channel, 1, POLL_MS) > 0 && !transfer(solver, channel.revents, &request))
            return GONE;
    }
    g_strstrip(solver->reply->str);
    return *request ? GONE : HEARD;
}

/* A group of its own keeps Ctrl-C from it, so that it never seems to have died of that. */
static void prepare_child(void *unused)
{
    struct rlimit memory;
    sigset_t none;

    (void)unused;
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    getrlimit(RLIMIT_AS, &memory);
    memory.rlim_cur = MIN(memory.rlim_cur, MEMORY_LIMIT);
    setrlimit(RLIMIT_AS, &memory);
}

/* The two known solvers need no options from the user. */
static GStrv command_line(const Solver *solver)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *limit = NULL;
    g_auto(GStrv) given = NULL;

    if (g_file_test(solver->command, G_FILE_TEST_EXISTS) ||
        !g_shell_parse_argv(solver->command, NULL, &given, NULL))
        given = g_strdupv((char *[]){solver->command, NULL});
    g_strv_builder_addv(words, (const char **)given);

    g_autofree char *name = g_path_get_basename(given[0]);
    if (!given[1] && g_str_has_prefix(name, "z3")) {
        limit = g_strdup_printf("-t:%u", solver->timeout_ms);
        g_strv_builder_add_many(words, "-in", "-smt2", limit, NULL);
    } else if (!given[1] && g_str_has_prefix(name, "cvc5")) {
        limit = g_strdup_printf("--tlimit-per=%u", solver->timeout_ms);
        g_strv_builder_add_many(words, "--incremental", "--lang=smt2", limit, NULL);
    }
    return g_strv_builder_end(words);
}

static bool spawn(Solver *solver)
{
    g_auto(GStrv) words = command_line(solver);
    g_autoptr(GError) error = NULL;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return give_up(solver, "cannot be given a socket");

    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    if (!g_spawn_async_with_fds(NULL, words, NULL,
                                G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
                                    G_SPAWN_STDERR_TO_DEV_NULL,
                                prepare_child, NULL, &solver->pid, theirs, theirs, -1, &error))
        return give_up(solver,
                       error->code == G_SPAWN_ERROR_NOENT ? "was not found" : "cannot be executed");
    solver->channel = steal_fd(&ours);
    return true;
}

static bool start(Solver *solver, gint64 deadline, const gint *stop)
{
    Wait wait = {g_get_monotonic_time() + (START_MS + solver->timeout_ms) * G_TIME_SPAN_MILLISECOND,
                 deadline, stop};

    if (solver->pid || solver->failure || !spawn(solver))
        return solver->pid;
    switch (exchange(solver, "(set-option :produce-models true)\n(set-logic QF_BV)\n(check-sat)\n",
                     &wait)) {
    case HEARD:
        return g_str_equal(solver->reply->str, "sat") ||
               give_up(solver, "does not speak SMT-LIB 2");
    case SILENT:
        return give_up(solver, "never answered, and was killed");
    case GONE:
        return give_up(solver, "died as it started");
    default:
        end_process(solver);
        return false;
    }
}

bool solver_check(Solver *solver, const gint *stop)
{
    return start(solver, 0, stop);
}

/* ((x0 #x41) (x1 #b00000010) (x2 (_ bv3 8))) */
static bool read_values(const char *reply, size_t count, uint8_t *bytes)
{
    for (size_t i = 0; i < count; i++) {
        if (!(reply = strpbrk(reply, "#_")) || strnlen(reply, 4) < 4)
            return false;
        bytes[i] = *reply == '_' ? strtoul(reply + 4, NULL, 10)
                                 : strtoul(reply + 2, NULL, reply[1] == 'x' ? 16 : 2);
        reply++;
    }
    return true;
}

static Hearing converse(Solver *solver, const char *assertions, size_t count, uint8_t *bytes,
                        const Wait *wait, Answer *answer)
{
    g_autoptr(GString) request =
        g_string_new(solver->has_scope ? "(pop 1)\n(push 1)\n" : "(push 1)\n");

    solver->has_scope = true;
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(request, "(declare-fun x%zu () (_ BitVec 8))\n", i);
    g_string_append(g_string_append(request, assertions), "(check-sat)\n");

    Hearing hearing = exchange(solver, request->str, wait);
    const char *reply = solver->reply->str;
    if (hearing != HEARD || g_str_equal(reply, "unknown") || g_str_equal(reply, "timeout"))
        return hearing;
    if (g_str_equal(reply, "unsat")) {
        *answer = ANSWER_NONE;
        return HEARD;
    }
    if (!g_str_equal(reply, "sat"))
        return strstr(reply, "cancel") ? HEARD : GONE;

    g_string_assign(request, "(get-value (");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(request, "x%zu ", i);
    hearing = exchange(solver, g_string_append(request, "))\n")->str, wait);
    if (hearing != HEARD || !read_values(solver->reply->str, count, bytes))
        return hearing == HEARD ? GONE : hearing;
    *answer = ANSWER_FOUND;
    return HEARD;
}

static void remember(Solver *solver, const char *digest, Answer answer, const uint8_t *bytes,
                     size_t count)
{
    GByteArray *entry = g_byte_array_append(g_byte_array_new(), &(uint8_t){answer}, 1);

    if (g_hash_table_size(solver->cache) >= CACHE_LIMIT)
        g_hash_table_remove_all(solver->cache);
    g_byte_array_append(entry, bytes, answer == ANSWER_FOUND ? count : 0);
    g_hash_table_insert(solver->cache, g_strdup(digest), g_byte_array_free_to_bytes(entry));
}

Answer solver_ask(Solver *solver, const char *assertions, size_t count, uint8_t *bytes,
                  gint64 deadline, const gint *stop)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, assertions, -1);
    GBytes *known = g_hash_table_lookup(solver->cache, digest);
    Answer answer = ANSWER_UNKNOWN;

    if (known) {
        const uint8_t *entry = g_bytes_get_data(known, NULL);

        solver->counts.cached++;
        memcpy(bytes, entry + 1, MIN(count, g_bytes_get_size(known) - 1));
        return *entry;
    }
    if (!start(solver, deadline, stop))
        return answer;

    Wait wait = {g_get_monotonic_time() + (solver->timeout_ms + GRACE_MS) * G_TIME_SPAN_MILLISECOND,
                 deadline, stop};
    Hearing hearing = converse(solver, assertions, count, bytes, &wait, &answer);

    /* One that has given up may go on refusing, so it is replaced too. */
    if (answer == ANSWER_UNKNOWN)
        end_process(solver);
    if (hearing == INTERRUPTED)
        return answer;
    solver->counts.asked++;
    solver->counts.died += hearing == GONE;
    solver->counts.too_slow += hearing != GONE && answer == ANSWER_UNKNOWN;
    solver->failures = hearing == HEARD ? 0 : solver->failures + 1;
    if (solver->failures >= FAILURES_IN_A_ROW)
        give_up(solver, hearing == GONE ? "kept dying"
                                        : "kept running past its time limit, and was killed");
    remember(solver, digest, answer, bytes, count);
    return answer;
}
