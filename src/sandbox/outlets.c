#include "sandbox/outlets.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "report/error.h"
#include "sandbox/call.h"
#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/lock.h"
#include "sandbox/procfs.h"

enum { FEW_OUTLETS = 256 };

/* weir's own copy of a socket. */
typedef struct {
    int socket;
    int carrier; /* in which it waits to be received; -1 if it was inherited */
    bool is_stdin;
} Held;

typedef struct {
    GHashTable *cut; /* inodes */
    GHashTable *addresses;
    const char *obstacle;
} Search;

/* All of it is under the lock. */
static struct {
    Tree *tree;
    int living;            /* the epoll set */
    GHashTable *addresses; /* by inode */
    guint tidy_at;
    bool lost_track;
    GArray *held;
    unsigned in_transit;
} outlets;

bool outlets_init(Tree *tree, WeirError **error)
{
    outlets.tree = tree;
    outlets.living = epoll_create1(EPOLL_CLOEXEC);
    outlets.addresses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    outlets.tidy_at = FEW_OUTLETS;
    outlets.held = g_array_new(false, false, sizeof(Held));
    return outlets.living >= 0 ||
           error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make an epoll set");
}

static int option_of(int socket, int option)
{
    int value = 0;

    getsockopt(socket, SOL_SOCKET, option, &value, &(socklen_t){sizeof value});
    return value;
}

SocketSort outlets_sort(int fd)
{
    int domain = option_of(fd, SO_DOMAIN);

    if (domain == AF_UNSPEC || domain == AF_UNIX)
        return domain == AF_UNIX ? SOCKET_UNIX : SOCKET_NONE;

    int protocol = option_of(fd, SO_PROTOCOL);
    if (domain == AF_NETLINK && protocol == NETLINK_ROUTE)
        return SOCKET_NONE;
    if ((domain != AF_INET && domain != AF_INET6) || option_of(fd, SO_TYPE) == SOCK_RAW)
        return SOCKET_OTHER;
    return protocol == IPPROTO_TCP ? SOCKET_TCP
                                   : (protocol == IPPROTO_UDP ? SOCKET_UDP : SOCKET_OTHER);
}

static void *inode_of(int socket)
{
    struct stat status = {0};

    fstat(socket, &status);
    return GSIZE_TO_POINTER(status.st_ino);
}

static GString *facts_of(int fd)
{
    g_autofree char *entry = g_strdup_printf("fdinfo/%d", fd);

    return procfs_read(getpid(), entry);
}

/* The inodes of the noted sockets that still exist; NULL if the kernel will not say. */
static GHashTable *find_living(void)
{
    static const char key[] = " ino:";
    g_autoptr(GString) facts = facts_of(outlets.living);
    GHashTable *inodes = facts ? g_hash_table_new(NULL, NULL) : NULL;

    for (char *at = facts ? facts->str : ""; (at = strstr(at, key));)
        g_hash_table_add(inodes, GSIZE_TO_POINTER(strtoull(at + strlen(key), &at, 16)));
    return inodes;
}

static gboolean has_gone(void *inode, void *address G_GNUC_UNUSED, void *living)
{
    return !g_hash_table_contains(living, inode);
}

static void tidy(void)
{
    g_autoptr(GHashTable) living = find_living();

    if (living)
        g_hash_table_foreach_remove(outlets.addresses, has_gone, living);
    outlets.tidy_at = 2 * g_hash_table_size(outlets.addresses) + FEW_OUTLETS;
}

void outlets_add(int socket, const char *address)
{
    LOCK_FOR_THIS_BLOCK;
    struct epoll_event nothing = {.events = EPOLLONESHOT};

    if (g_hash_table_size(outlets.addresses) >= outlets.tidy_at)
        tidy();
    g_hash_table_insert(outlets.addresses, inode_of(socket), g_strdup(address));
    if (epoll_ctl(outlets.living, EPOLL_CTL_ADD, socket, &nothing) < 0 && errno != EEXIST)
        outlets.lost_track = true;
}

static int copy_of(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void outlets_add_inherited(int socket, const char *address)
{
    Held held = {copy_of(socket), -1, socket == STDIN_FILENO};

    outlets.lost_track |= held.socket < 0;
    outlets_add(socket, address);
    g_array_append_val(outlets.held, held);
}

char *outlets_address(int socket)
{
    LOCK_FOR_THIS_BLOCK;

    return g_strdup(g_hash_table_lookup(outlets.addresses, inode_of(socket)));
}

bool outlets_lead_outside(int fd)
{
    SocketSort sort = outlets_sort(fd);
    struct ucred peer = {0};

    if (sort != SOCKET_UNIX)
        return sort != SOCKET_NONE;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});

    /* One that is not noted may still have been handed in. The broker's sockets have its own pid.
     */
    LOCK_FOR_THIS_BLOCK;
    return g_hash_table_contains(outlets.addresses, inode_of(fd)) ||
           (peer.uid != (uid_t)-1 && peer.pid != getpid() &&
            !g_hash_table_contains(outlets.tree->pids_ever, GINT_TO_POINTER(peer.pid)));
}

void outlets_hold_in_transit(int carrier, const GArray *descriptors)
{
    for (guint i = 0; i < descriptors->len; i++) {
        int fd = g_array_index(descriptors, int, i);
        if (!outlets_lead_outside(fd))
            continue;

        /* Without a copy, a search fails for as long as the socket is on its way. */
        AUTO_CLOSE int socket = copy_of(fd);
        int way = socket < 0 ? -1 : copy_of(carrier);
        if (way < 0)
            return;
        LOCK_FOR_THIS_BLOCK;
        g_array_append_vals(outlets.held, &(Held){steal_fd(&socket), way, false}, 1);
        outlets.in_transit++;
        doorbell_ring();
    }
}

bool outlets_are_in_transit(void)
{
    return outlets.in_transit > 0;
}

void outlets_check_transit(void)
{
    for (guint i = outlets.in_transit ? outlets.held->len : 0; i-- > 0;) {
        Held *held = &g_array_index(outlets.held, Held, i);
        int unread = 0;
        if (held->carrier < 0 || (ioctl(held->carrier, SIOCOUTQ, &unread) == 0 && unread > 0))
            continue;
        close(held->socket);
        close(held->carrier);
        g_array_remove_index(outlets.held, i);
        outlets.in_transit--;
    }
}

void outlets_cut_one(int socket)
{
    SocketSort sort = outlets_sort(socket);
    /* A Unix peer could send a new socket in. */
    bool both_ways = sort == SOCKET_UNIX || option_of(socket, SO_ACCEPTCONN);

    shutdown(socket, both_ways ? SHUT_RDWR : SHUT_WR);
    /* A datagram that has been begun could still be added to. */
    if (sort == SOCKET_UDP)
        setsockopt(socket, IPPROTO_UDP, UDP_CORK, &(int){0}, sizeof(int));
}

static void cut(Search *search, int socket, bool is_stdin)
{
    if (!outlets_lead_outside(socket) || !g_hash_table_add(search->cut, inode_of(socket)))
        return;

    SocketSort sort = outlets_sort(socket);
    struct sockaddr_storage peer;
    bool is_in_use = option_of(socket, SO_ACCEPTCONN) ||
                     getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
    char *address = is_in_use ? outlets_address(socket) : NULL;
    if (address)
        g_hash_table_add(search->addresses, address);
    if (is_stdin && sort == SOCKET_UNIX)
        shutdown(socket, SHUT_WR);
    else
        outlets_cut_one(socket);

    g_autoptr(GString) facts = sort == SOCKET_UNIX ? facts_of(socket) : NULL;
    if (sort == SOCKET_OTHER)
        search->obstacle = "the tree has a socket that is not TCP, UDP or Unix";
    else if (procfs_number(facts, "scm_fds", 10) > 0)
        search->obstacle = "a descriptor from outside waits in a Unix socket";
}

static void search_thread(Search *search, const View *thread)
{
    int folder = procfs_open(thread->tid, "fd", O_RDONLY | O_DIRECTORY);
    DIR *entries = folder < 0 ? NULL : fdopendir(folder);

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        char link[sizeof "socket:"] = "";
        if (readlinkat(folder, entry->d_name, link, sizeof link - 1) < 0 ||
            !g_str_equal(link, "socket:"))
            continue;

        AUTO_CLOSE int socket =
            call_take_descriptor(&(Call){.view = *thread}, (int)strtol(entry->d_name, NULL, 10));
        if (socket >= 0)
            cut(search, socket, false);
    }
    if (entries)
        closedir(entries);
}

static void cut_held(Search *search)
{
    LOCK_FOR_THIS_BLOCK;

    for (guint i = 0; i < outlets.held->len; i++) {
        const Held *held = &g_array_index(outlets.held, Held, i);
        cut(search, held->socket, held->is_stdin);
    }
}

/* Of View. Threads need not share their descriptors. */
static GArray *list_threads(void)
{
    LOCK_FOR_THIS_BLOCK;
    GArray *threads = g_array_new(false, false, sizeof(View));
    GHashTableIter each;

    if (outlets.tree->has_untraced)
        tree_adopt_strays(outlets.tree);
    g_hash_table_iter_init(&each, outlets.tree->tasks);
    for (const Task *task; g_hash_table_iter_next(&each, NULL, (void **)&task);)
        g_array_append_vals(threads, &(View){.tid = task->tid, .pid = task->process->record.pid},
                            1);
    return threads;
}

static bool has_cut_all(const Search *search)
{
    g_autoptr(GHashTable) living = find_living();
    GHashTableIter each;

    if (!living)
        return false;
    g_hash_table_iter_init(&each, living);
    for (void *inode; g_hash_table_iter_next(&each, &inode, NULL);) {
        if (!g_hash_table_contains(search->cut, inode))
            return false;
    }
    return true;
}

const char *outlets_cut_all(GHashTable *addresses)
{
    WITH_OWN_PRIVILEGES;
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    Search search = {inodes, addresses, NULL};

    cut_held(&search);
    g_autoptr(GArray) threads = list_threads();
    for (guint i = 0; i < threads->len; i++)
        search_thread(&search, &g_array_index(threads, View, i));

    LOCK_FOR_THIS_BLOCK;
    if (outlets.lost_track)
        return "weir has lost track of a socket, for want of memory or descriptors";
    if (!search.obstacle && !has_cut_all(&search))
        return "a socket is out of weir's reach, as in a process that is not dumpable";
    return search.obstacle;
}
