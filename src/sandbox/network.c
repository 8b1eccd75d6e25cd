#include "sandbox/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "sandbox/lock.h"
#include "sandbox/procfs.h"

enum { DNS_PORT = 53, WHOLE_ADDRESS = 128 };

static void add_host(Network *network, struct in6_addr host, uint16_t first, uint16_t last)
{
    AddressRule rule = {
        .network = host, .prefix_bits = WHOLE_ADDRESS, .first_port = first, .last_port = last};

    g_array_append_val(network->connect, rule);
}

static bool add_name(Network *network, const AddressRule *rule, GString *hosts, WeirError **error)
{
    struct addrinfo *found = NULL;
    int failure =
        getaddrinfo(rule->name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (failure)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "cannot resolve '%s', to connect to: %s", rule->name,
                         gai_strerror(failure));

    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        char text[NI_MAXHOST] = "";
        struct in6_addr host;
        getnameinfo(each->ai_addr, each->ai_addrlen, text, sizeof text, NULL, 0, NI_NUMERICHOST);
        text[strcspn(text, "%")] = '\0';
        if (!address_parse_host(text, &host))
            continue;
        add_host(network, host, rule->first_port, rule->last_port);
        /* Every resolver knows that one, and serving the file makes a quiet run trap each open. */
        if (!g_str_equal(rule->name, "localhost"))
            g_string_append_printf(hosts, "%s %s\n", text, rule->name);
    }
    freeaddrinfo(found);
    return true;
}

/* Where any host can be reached, DNS is no further way out. */
static void add_name_servers(Network *network)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/etc/resolv.conf", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

    for (char **line = lines; *line; line++) {
        char server[INET6_ADDRSTRLEN];
        struct in6_addr host;
        if (sscanf(*line, "nameserver %45[0-9a-fA-F:.]", server) == 1 &&
            address_parse_host(server, &host))
            add_host(network, host, DNS_PORT, DNS_PORT);
    }
}

static bool make_hosts_file(Network *network, GString *hosts, WeirError **error)
{
    g_autofree char *real = NULL;

    network->hosts_path = canonical_path("/etc/hosts", NULL);
    if (g_file_get_contents(network->hosts_path, &real, NULL, NULL))
        g_string_append(hosts, real);
    network->hosts = memfd_create("hosts", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    return (write(network->hosts, hosts->str, hosts->len) == (ssize_t)hosts->len &&
            fcntl(network->hosts, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0) ||
           error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot make the tree's /etc/hosts");
}

bool network_init(Network *network, const WeirPolicy *policy, WeirError **error)
{
    g_autoptr(GString) hosts = g_string_new(NULL);

    *network = (Network){
        .open = policy->open_network,
        .connect = g_array_new(false, true, sizeof(AddressRule)),
        .listen = g_array_new(false, true, sizeof(AddressRule)),
        .hosts = -1,
        .bound = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    for (guint i = 0; i < policy->connect->len; i++) {
        g_auto(AddressRule) rule = {0};
        if (!address_parse(policy->connect->pdata[i], &rule, error) ||
            (rule.name && !add_name(network, &rule, hosts, error)))
            return false;
        if (rule.name)
            continue;

        AddressRule kept = rule;
        if (rule.socket)
            kept.socket =
                *rule.socket == '@' ? g_strdup(rule.socket) : canonical_path(rule.socket, NULL);
        else if (rule.prefix_bits == 0)
            add_name_servers(network);
        g_array_append_val(network->connect, kept);
    }
    g_array_set_size(network->listen, policy->listen->len);
    for (guint i = 0; i < policy->listen->len; i++) {
        if (!address_parse_listen(policy->listen->pdata[i],
                                  &g_array_index(network->listen, AddressRule, i), error))
            return false;
    }
    return hosts->len == 0 || make_hosts_file(network, hosts, error);
}

static bool any_matches(const GArray *rules, const Endpoint *endpoint)
{
    for (guint i = 0; i < rules->len; i++) {
        if (address_matches(&g_array_index(rules, AddressRule, i), endpoint))
            return true;
    }
    return false;
}

bool network_allows_connect(const Network *network, const Endpoint *endpoint)
{
    return network->open || any_matches(network->connect, endpoint);
}

bool network_allows_listen(const Network *network, Endpoint endpoint, bool chosen)
{
    return network->open || any_matches(network->listen, &endpoint) ||
           (chosen && any_matches(network->listen, &(Endpoint){endpoint.host, 0}));
}

/* An inode's number is reused, and so its time of birth is part of the key. */
static char *key_of_file(int pin, const struct timespec *since)
{
    struct statx status;
    if (statx(pin, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &status) < 0 ||
        !S_ISSOCK(status.stx_mode))
        return NULL;

    struct statx_timestamp born =
        status.stx_mask & STATX_BTIME ? status.stx_btime : status.stx_mtime;
    /* In whole seconds, which is all that some file systems keep. */
    if (since && (born.tv_nsec ? born.tv_sec * 1000000000LL + born.tv_nsec <
                                     since->tv_sec * 1000000000LL + since->tv_nsec
                               : born.tv_sec < since->tv_sec))
        return NULL;
    return g_strdup_printf("%u:%u:%llu:%lld.%u", status.stx_dev_major, status.stx_dev_minor,
                           status.stx_ino, born.tv_sec, born.tv_nsec);
}

static void remember(Network *network, char *key, size_t socket_inode)
{
    LOCK_FOR_THIS_BLOCK;

    if (key)
        g_hash_table_insert(network->bound, key, GSIZE_TO_POINTER(socket_inode));
}

void network_note_file(Network *network, int pin, const struct timespec *since)
{
    remember(network, key_of_file(pin, since), 0);
}

static char *key_of_name(const SocketName *name)
{
    return *name->name == '@' ? g_base64_encode((const guchar *)name->bytes, name->length)
                              : g_strdup(name->name);
}

void network_note_name(Network *network, const SocketName *name, int socket)
{
    struct stat status = {0};

    if (socket < 0 || fstat(socket, &status) == 0)
        remember(network, key_of_name(name), status.st_ino);
}

/* Once the tree has closed its socket, anyone may take an abstract name. */
static bool still_holds(size_t socket_inode, const char *name)
{
    g_autoptr(GString) sockets = procfs_read(getpid(), "net/unix");
    g_autofree char *entry = g_strdup_printf(" %zu %s\n", socket_inode, name);

    return sockets && strstr(sockets->str, entry);
}

static bool is_bound(const Network *network, const char *key, const char *name)
{
    void *socket_inode = NULL;

    g_rec_mutex_lock(&supervisor_lock);
    bool known = key && g_hash_table_lookup_extended(network->bound, key, NULL, &socket_inode);
    g_rec_mutex_unlock(&supervisor_lock);
    return known && (!socket_inode || still_holds(GPOINTER_TO_SIZE(socket_inode), name));
}

bool network_allows_socket(const Network *network, const SocketName *socket)
{
    const char *name = socket->name;

    for (guint i = 0; i < network->connect->len; i++) {
        const char *allowed = g_array_index(network->connect, AddressRule, i).socket;
        if (allowed &&
            (*allowed == '@' ? g_str_equal(name, allowed) : canonical_is_within(name, allowed)))
            return true;
    }

    g_autofree char *by_name = key_of_name(socket);
    g_autofree char *by_file = socket->pin >= 0 ? key_of_file(socket->pin, NULL) : NULL;
    return network->open || is_bound(network, by_name, name) || is_bound(network, by_file, name);
}
