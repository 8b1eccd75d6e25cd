#include "sandbox/guards.h"

#include <fcntl.h>
#include <linux/ioprio.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>

#include "sandbox/descriptor.h"
#include "sandbox/files.h"
#include "sandbox/identity.h"
#include "sandbox/landlock.h"
#include "sandbox/lock.h"
#include "sandbox/procfs.h"
#include "sandbox/socket_broker.h"

enum { IPC_SHMAT = 21, IPC_SHMCTL = 24, SOCKET_TYPE_BITS = 0xf, DEEPEST_TREE = 1 << 16 };

static const char OUTSIDE[] = "that process is outside the tree";

/* The supervisor is a subreaper, so it is above every process of the tree. An id that nobody has
 * counts as inside, for the kernel to refuse. */
static bool is_in_tree(pid_t tid)
{
    pid_t supervisor = getpid();

    for (int depth = 0; tid > 0 && depth < DEEPEST_TREE; depth++) {
        g_autoptr(GString) status = procfs_read(tid, "status");
        if (!status)
            return depth == 0 && kill(tid, 0) < 0 && errno == ESRCH;
        tid = (pid_t)procfs_number(status, "PPid", 10);
        if (tid == supervisor)
            return true;
    }
    return false;
}

static bool check_target(Call *call, pid_t target)
{
    if (target == 0 || target == call->view.pid || is_in_tree(target))
        return true;

    g_autofree char *number = g_strdup_printf("%d", target);
    call_forbid(call, EPERM, number, OUTSIDE);
    return false;
}

/* Without Landlock's scoping, the kernel would reach the whole group. */
static long signal_members(const Tree *tree, const Call *call, pid_t target, int number)
{
    LOCK_FOR_THIS_BLOCK;
    pid_t group = target == 0 ? getpgid(call->view.pid) : -target;
    long result = -ESRCH;

    for (const GList *each = tree->processes.head; each; each = each->next) {
        pid_t pid = ((const Process *)each->data)->record.pid;
        if (target == -1 ? pid != call->view.pid : getpgid(pid) == group) {
            long sent = result_of(kill(pid, number));
            result = result == 0 ? 0 : sent;
        }
    }
    return result;
}

static void guard_signal(const Tree *tree, Call *call)
{
    const Confinement *confinement = call->confinement;
    pid_t target = call_int(call, ARG_PROCESS);
    bool is_kill = call_find(call, ARG_SIGNAL) != NULL;

    /* Signal 0 only asks whether a process exists, as every pid file's reader does. */
    if (target > 0 && is_kill && call_int(call, ARG_SIGNAL) == 0 && !is_in_tree(target))
        call_answer(call, -EPERM);
    else if (target > 0)
        check_target(call, target);
    else if (is_kill && confinement->enforces && confinement->floor.abi < LANDLOCK_SCOPES)
        call_answer(call, target == INT_MIN
                              ? -ESRCH
                              : signal_members(tree, call, target, call_int(call, ARG_SIGNAL)));
}

/* The descriptor could be swapped after the check, so the copy is the one that is used. */
static void guard_signal_pidfd(Call *call)
{
    AUTO_CLOSE int pidfd = call_take_descriptor(call, (int)call->arguments[0]);
    g_autofree char *entry = g_strdup_printf("fdinfo/%d", pidfd);
    g_autoptr(GString) facts = procfs_read(getpid(), entry);
    pid_t target = (pid_t)procfs_number(facts, "Pid", 10);

    if (pidfd < 0 || target <= 0)
        call_answer(call, pidfd < 0 ? pidfd : target < 0 ? -ESRCH : -EBADF);
    else if (call->arguments[3])
        call_answer(call, -EINVAL); /* a flag could make it a whole group */
    else if (check_target(call, target))
        call_answer(call, result_of(pidfd_send_signal(pidfd, call_int(call, ARG_SIGNAL), NULL, 0)));
}

static void guard_set_owner(Call *call)
{
    pid_t owner = (pid_t)call->arguments[2];

    if ((uint32_t)call->arguments[1] == F_SETOWN && owner >= 0)
        check_target(call, owner);
    else
        call_forbid(call, EPERM, "F_SETOWN", "this Landlock cannot keep its signals to the tree");
}

static void guard_priority(Call *call)
{
    bool is_io = g_str_has_prefix(call->info->name, "ioprio");

    if ((int)call->arguments[0] == (is_io ? IOPRIO_WHO_PROCESS : PRIO_PROCESS))
        check_target(call, call_int(call, ARG_PROCESS));
    else
        call_forbid(call, EPERM, NULL, "a group or a user has processes outside the tree");
}

static void guard_shared_memory(const Tree *tree, Call *call)
{
    bool is_multiplexed = g_str_equal(call->info->name, "ipc");
    uint16_t which = call->arguments[0];
    struct shmid_ds segment;

    if (is_multiplexed && which != IPC_SHMAT && which != IPC_SHMCTL)
        return;

    WITH_OWN_PRIVILEGES;
    if (shmctl((int)call->arguments[is_multiplexed], IPC_STAT, &segment) < 0) {
        call_answer(call, -errno);
        return;
    }

    LOCK_FOR_THIS_BLOCK;
    if (!g_hash_table_contains(tree->pids_ever, GINT_TO_POINTER(segment.shm_cpid)))
        call_forbid(call, EACCES, NULL, "that shared memory was made outside the tree");
}

/* Beside a secret, even that flag leaves only the sockets that weir can cut. */
static const char *remedy_of_opening_all(const Call *call)
{
    return call->confinement->has_secrets ? NULL : "--allow-all";
}

static bool is_judgeable_socket(int domain, int type, int protocol)
{
    if (domain == AF_INET || domain == AF_INET6)
        return (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP)) ||
               (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP));
    /* getaddrinfo asks for the machine's own addresses by netlink. */
    return domain == AF_UNIX || (domain == AF_NETLINK && protocol == NETLINK_ROUTE);
}

void guards_serve_socket(Call *call, bool from_memory)
{
    int domain = (int)call->arguments[0];
    int type = (int)call->arguments[1];
    int protocol = (int)call->arguments[2];
    const Confinement *confinement = call->confinement;

    if (!confinement->judges || confinement->network.open)
        return;
    if (!is_judgeable_socket(domain, type & SOCKET_TYPE_BITS, protocol)) {
        g_autofree char *target =
            g_strdup_printf("socket(%d, %d, %d)", domain, type & SOCKET_TYPE_BITS, protocol);
        bool is_known = domain == AF_INET || domain == AF_INET6 || domain == AF_NETLINK;
        call_refuse(call, is_known ? EPROTONOSUPPORT : EAFNOSUPPORT,
                    (WeirRefusal){.action = "call",
                                  .target = target,
                                  .rule = "only TCP, UDP and Unix sockets can be judged",
                                  .remedy = remedy_of_opening_all(call)});
    } else if (from_memory && confinement->enforces) {
        call_answer_descriptor(call, (int)result_of(socket(domain, type | SOCK_CLOEXEC, protocol)),
                               type & SOCK_CLOEXEC);
    }
}

/* Whoever holds a master may have its other end, though /dev/pts is closed. */
static void open_pty_peer(Call *call)
{
    int flags = (int)call->arguments[2];
    AUTO_CLOSE int master =
        call->confinement->enforces ? call_take_descriptor(call, call_int(call, ARG_FILE)) : -1;

    if (master >= 0)
        call_answer_descriptor(
            call, (int)result_of(ioctl(master, TIOCGPTPEER, flags | O_NOCTTY | O_CLOEXEC)),
            flags & O_CLOEXEC);
}

static void guard_ioctl(Call *call)
{
    const Confinement *confinement = call->confinement;
    int request = (int)call->arguments[1];

    switch (request) {
    case TIOCSTI:
    case TIOCLINUX:
        call_forbid(call, EPERM, request == TIOCSTI ? "TIOCSTI" : "TIOCLINUX",
                    "it could type into the terminal");
        break;
    case TIOCGPTPEER:
        open_pty_peer(call);
        break;
    case FIOSETOWN:
    case SIOCSPGRP:
        if (confinement->enforces && confinement->floor.abi < LANDLOCK_SCOPES)
            call_forbid(call, EPERM, "FIOSETOWN",
                        "this Landlock cannot keep its signals to the tree");
        break;
    case IOCTL_SET_FLAGS:
    case IOCTL_SET_FLAGS32:
    case IOCTL_SET_EXTENDED_FLAGS:
        files_serve(call);
        break;
    default:
        if (confinement->limits_changes)
            call_forbid(call, EPERM, NULL, "it changes a file that is only open for reading");
        break;
    }
}

/* make, through posix_spawn, sets the ids that it already has. */
static bool may_change_ids(const Call *call)
{
    const char *signature = call->info->signature;

    for (size_t i = 0; signature[i]; i++) {
        uint32_t id = call->arguments[i];
        if (id != UINT32_MAX && !identity_is_initial(signature[i] == ARG_USER, id))
            return true;
    }
    return !*signature;
}

static void guard_clone(Tree *tree, Call *call)
{
    if (call->arguments[0] & CLONE_NEWUSER) {
        call_forbid(call, EPERM, "CLONE_NEWUSER", "a user namespace could change what paths mean");
        return;
    }

    LOCK_FOR_THIS_BLOCK;
    tree->has_untraced = true;
}

void guards_serve(Tree *tree, Call *call)
{
    switch (call->info->action) {
    case ACTION_CLONE:
        guard_clone(tree, call);
        break;
    case ACTION_SECCOMP:
        call_forbid(call, EBUSY, NULL, "a second listener could answer in weir's place");
        break;
    case ACTION_LANDLOCK:
        call_forbid(call, EOPNOTSUPP, NULL, "weir's broker could not honour a second policy");
        break;
    case ACTION_SET_IDS:
        if (may_change_ids(call))
            identity_note_change();
        break;
    case ACTION_SOCKET:
        guards_serve_socket(call, false);
        break;
    case ACTION_ACCEPT:
        socket_broker_serve(call);
        break;
    case ACTION_IOCTL:
        guard_ioctl(call);
        break;
    case ACTION_SET_OWNER:
        guard_set_owner(call);
        break;
    case ACTION_SIGNAL:
        guard_signal(tree, call);
        break;
    case ACTION_SIGNAL_PIDFD:
        guard_signal_pidfd(call);
        break;
    case ACTION_ADJUST:
        check_target(call, call_int(call, ARG_PROCESS));
        break;
    case ACTION_PRIORITY:
        guard_priority(call);
        break;
    case ACTION_SHARED_MEMORY:
        guard_shared_memory(tree, call);
        break;
    case ACTION_QUEUE:
        call_refuse(call, EACCES,
                    (WeirRefusal){.action = "call",
                                  .target = call->info->name,
                                  .rule = "message queues are shared with other processes",
                                  .remedy = remedy_of_opening_all(call)});
        break;
    case ACTION_PEEK:
        if (call_int(call, ARG_PROCESS) != call->view.pid)
            call_forbid(call, EPERM, NULL, "it could read a denied program before weir checks it");
        break;
    default:
        call_forbid(call, EPERM, NULL, "it acts outside what a policy can judge");
        break;
    }
}
