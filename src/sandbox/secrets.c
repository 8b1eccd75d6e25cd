#include "sandbox/secrets.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/lock.h"
#include "sandbox/marks.h"
#include "sandbox/outlets.h"
#include "sandbox/procfs.h"
#include "sandbox/questions.h"
#include "sandbox/servers.h"

enum { PATIENCE_SECONDS = 2, FIRST_PAUSE_MICROSECONDS = 100, LONGEST_PAUSE_MICROSECONDS = 50000 };

static struct {
    Tree *tree; /* NULL unless the policy has a secret */
    bool enforces;
    char *inherited_secret;

    /* Under the lock. The strings are set once. */
    char *first_use; /* an address */
    char *given_to;  /* the address outside to which the tree has passed a descriptor */
    unsigned busy;   /* calls to an address outside that the broker is making */
    WeirClosure closure;
    char *rule;          /* set when the network closes */
    atomic_bool is_shut; /* and this when the last socket has been cut */

    GMutex cutting;
    GHashTable *cut; /* addresses; under that */
} secrets;

static void note_use(const char *address)
{
    if (!secrets.first_use)
        secrets.first_use = g_strdup(address);
}

static bool take_inherited_socket(int fd, WeirError **error)
{
    SocketSort sort = outlets_sort(fd);
    g_autofree char *name = g_strdup_printf("inherited descriptor %d", fd);

    if (sort == SOCKET_NONE)
        return true;
    note_use(name);
    if (!secrets.enforces)
        return true;
    if (fd == STDOUT_FILENO || fd == STDERR_FILENO)
        return error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                         "%s is a socket, which would stay open after a secret is read; send it "
                         "through a pipe, as in 'weir run ... 2>&1 | cat'",
                         fd == STDOUT_FILENO ? "stdout" : "stderr");
    if (sort == SOCKET_OTHER)
        return error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                         "%s is a socket that could not be cut after a secret is read, since it is "
                         "not TCP, UDP or Unix; close it with %d<&-",
                         name, fd);
    outlets_add_inherited(fd, name);
    return true;
}

static void take_inherited_file(int fd)
{
    g_autoptr(GString) path = g_string_new(NULL);
    int flags = fcntl(fd, F_GETFL);

    procfs_name_descriptor(fd, path);
    if (!secrets.inherited_secret && !(flags & O_PATH) && (flags & O_ACCMODE) != O_WRONLY &&
        marks_cover_descriptor(fd, *path->str == '/' ? path->str : NULL))
        secrets.inherited_secret = g_strdup(path->str);
}

static bool take_inherited(WeirError **error)
{
    g_autoptr(GDir) directory = g_dir_open("/proc/self/fd", 0, NULL);

    if (!directory)
        return error_set(error, WEIR_STEP_SET_UP, "/proc/self/fd", errno, "cannot list it");
    for (const char *name; (name = g_dir_read_name(directory));) {
        int fd = (int)strtol(name, NULL, 10);
        if (fcntl(fd, F_GETFD) != 0)
            continue;
        if (!take_inherited_socket(fd, error))
            return false;
        take_inherited_file(fd);
    }
    return !secrets.enforces || !secrets.inherited_secret || !secrets.first_use ||
           error_set(error, WEIR_STEP_SET_UP, secrets.inherited_secret, 0,
                     "the command would start with both this secret and a socket (%s)",
                     secrets.first_use);
}

bool secrets_init(Tree *tree, const Confinement *confinement, WeirError **error)
{
    if (!confinement->has_secrets)
        return true;
    secrets.tree = tree;
    secrets.enforces = confinement->enforces;
    secrets.cut = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return marks_init(tree->spec->policy, error) && outlets_init(tree, error) &&
           take_inherited(error);
}

/* With the lock. */
static void close_network(const Process *process, const char *path)
{
    g_autofree char *shown = weir_printable(path);

    secrets.rule = g_strdup_printf("the network closed when %s was opened", shown);
    secrets.closure = (WeirClosure){
        .path = g_strdup(path),
        .at_ms = tree_elapsed_ms(secrets.tree),
        .process = process->record.id,
    };
    secrets.is_shut = !secrets.enforces || !secrets.first_use;
    outbox_closure(secrets.tree->recorder->outbox, &secrets.closure);
}

void secrets_start(void)
{
    if (secrets.inherited_secret)
        close_network(secrets.tree->root, secrets.inherited_secret);
}

bool secrets_have_closed_network(void)
{
    LOCK_FOR_THIS_BLOCK;

    return secrets.rule != NULL;
}

/* A connect that was allowed earlier could undo a cut, so only a search that none overlaps counts.
 * The others still serve to break its wait. */
static const char *search_once(void)
{
    g_rec_mutex_lock(&supervisor_lock);
    bool was_busy = secrets.busy > 0;
    g_rec_mutex_unlock(&supervisor_lock);

    const char *obstacle = outlets_cut_all(secrets.cut);
    return was_busy ? "a call to an address outside has not returned" : obstacle;
}

static void report_cut(void)
{
    g_autofree const char **addresses =
        (const char **)g_hash_table_get_keys_as_array(secrets.cut, NULL);
    LOCK_FOR_THIS_BLOCK;
    WeirClosure closure = secrets.closure;

    closure.cut = addresses;
    outbox_closure(secrets.tree->recorder->outbox, &closure);
}

/* Returns what is in the way, or NULL. */
static const char *cut_sockets(void)
{
    servers_cover();
    g_autoptr(GMutexLocker) alone = g_mutex_locker_new(&secrets.cutting);
    gint64 deadline = 0;
    const char *obstacle = NULL;

    if (secrets.is_shut)
        return NULL;
    for (gulong pause = FIRST_PAUSE_MICROSECONDS; (obstacle = search_once()); pause *= 2) {
        gint64 now = g_get_monotonic_time();
        if (!deadline)
            deadline = now + PATIENCE_SECONDS * G_TIME_SPAN_SECOND;
        if (now >= deadline)
            break;
        g_usleep(pause = MIN(pause, LONGEST_PAUSE_MICROSECONDS));
    }
    secrets.is_shut = !obstacle;
    report_cut();
    return obstacle;
}

static bool refuse_read(Call *call, const char *path, const char *remedy, const char *reason,
                        const char *subject)
{
    g_autofree char *shown = weir_printable(subject);
    g_autofree char *rule = g_strconcat("it is a secret, and ", reason, shown, NULL);
    const char *action = call->info->action == ACTION_EXECUTE ? "execute" : "read";

    call_refuse(call, EACCES,
                (WeirRefusal){.action = action, .target = path, .rule = rule, .remedy = remedy});
    return false;
}

/* Closes the network, unless there is a reason not to. Checking and closing are one step. */
static bool try_to_close(const Call *call, const char *path, bool even_if_used)
{
    LOCK_FOR_THIS_BLOCK;

    if (!secrets.rule && !secrets.given_to && (even_if_used || !secrets.first_use))
        close_network(call->task->process, path);
    return secrets.rule != NULL;
}

static bool admit(Call *call, const char *path)
{
    WeirAfterNetwork choice = secrets.tree->spec->policy->after_network;
    bool consents = choice == WEIR_AFTER_NETWORK_CLOSE;

    if (!consents && !try_to_close(call, path, false) && choice == WEIR_AFTER_NETWORK_ASK)
        consents = questions_ask(
            call, (WeirQuestion){.action = "secret", .target = path, .detail = secrets.first_use});
    if (!try_to_close(call, path, consents)) {
        if (consents)
            return refuse_read(call, path, NULL,
                               "weir cannot cut a descriptor that the tree passed to ",
                               secrets.given_to);
        return refuse_read(call, path, "--secret-after-network close",
                           choice == WEIR_AFTER_NETWORK_ASK
                               ? "there was no yes after the network was used: "
                               : "the network has been used: ",
                           secrets.first_use);
    }

    const char *obstacle = secrets.is_shut ? NULL : cut_sockets();
    return !obstacle || refuse_read(call, path, NULL, "the network cannot be cut: ", obstacle);
}

static bool is_on_guard(const Call *call)
{
    return secrets.tree && !secrets.is_shut && call->answer == ANSWER_CONTINUE;
}

bool secrets_admit_read(Call *call, const Resolved *file)
{
    return !is_on_guard(call) || !marks_cover_file(file) || admit(call, file->path->str);
}

bool secrets_admit_opened(Call *call, const Resolved *file, int fd)
{
    return !is_on_guard(call) ||
           !marks_cover_descriptor(fd, file->naming == NAMELESS ? NULL : file->path->str) ||
           admit(call, file->path->str);
}

bool secrets_admit_program(const char *path)
{
    if (!secrets.tree || secrets.is_shut)
        return true;

    AUTO_CLOSE int pin = open(path, O_PATH | O_CLOEXEC);
    g_autoptr(GString) name = g_string_new(NULL);
    return pin < 0 ||
           !marks_cover_descriptor(pin, procfs_name_descriptor(pin, name) ? name->str : NULL);
}

static bool refuse_sending(Call *call, const char *address)
{
    const char *action = call->info->action == ACTION_SEND ? "send" : call->info->name;

    call_refuse(call, EACCES,
                (WeirRefusal){.action = action, .target = address, .rule = secrets.rule});
    return false;
}

bool secrets_admit_outward(Call *call, const char *address)
{
    if (!secrets.tree)
        return true;

    LOCK_FOR_THIS_BLOCK;
    if (secrets.rule)
        return refuse_sending(call, address);
    note_use(address);
    if (secrets.enforces) {
        secrets.busy += !call->outward;
        g_free(call->outward);
        call->outward = g_strdup(address);
    }
    return true;
}

void secrets_end_outward(Call *call, int socket)
{
    if (!call->outward)
        return;

    /* A Unix socket keeps nothing of an address that it only sent to. */
    SocketSort sort = outlets_sort(socket);
    if (sort != SOCKET_NONE && (sort != SOCKET_UNIX || call->info->action == ACTION_CONNECT))
        outlets_add(socket, call->outward);
    g_clear_pointer(&call->outward, g_free);

    LOCK_FOR_THIS_BLOCK;
    secrets.busy--;
}

bool secrets_admit_send(Call *call, int socket, const GArray *descriptors)
{
    if (!secrets.tree)
        return true;

    LOCK_FOR_THIS_BLOCK;
    bool passes = descriptors && descriptors->len > 0;
    if ((!secrets.rule && !passes) || (!call->outward && !outlets_lead_outside(socket)))
        return true;

    g_autofree char *noted = outlets_address(socket);
    const char *address = call->outward ? call->outward : noted ? noted : "a socket";
    if (secrets.rule)
        return refuse_sending(call, address);
    /* It may be one end of a pipe, and the tree have the other. */
    note_use(address);
    if (!secrets.given_to)
        secrets.given_to = g_strdup(address);
    return true;
}

static bool comes_from_tree(int socket)
{
    struct ucred peer = {0};

    /* The broker makes all of the tree's connections. */
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.pid == getpid();
}

void secrets_take_accepted(Call *call, int listener, int socket)
{
    if (comes_from_tree(socket))
        return;

    g_autofree char *place = outlets_address(listener);
    g_autofree char *address = g_strconcat("a client of ", place ? place : "a Unix socket", NULL);
    LOCK_FOR_THIS_BLOCK;
    if (!secrets.rule) {
        note_use(address);
        outlets_add(socket, address);
        return;
    }
    /* An error from accept would end most servers, which may still have clients in the tree. */
    outlets_cut_one(socket);
    record_refusal(call->recorder, call->task->process,
                   (WeirRefusal){.action = "send", .target = address, .rule = secrets.rule});
}
