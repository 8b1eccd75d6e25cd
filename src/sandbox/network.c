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

static void add_host(GArray *rules, struct in6_addr host, uint16_t first, uint16_t last)
{
    AddressRule rule = {
        .network = host, .prefix_bits = WHOLE_ADDRESS, .first_port = first, .last_port = last};

    g_array_append_val(rules, rule);
}

static bool add_name(GArray *rules, const AddressRule *rule, GString *hosts, WeirError **error)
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
        add_host(rules, host, rule->first_port, rule->last_port);
        /* Every resolver knows that one, and serving the file makes a quiet run trap each open. */
        if (!g_str_equal(rule->name, "localhost"))
            g_string_append_printf(hosts, "%s %s\n", text, rule->name);
    }
    freeaddrinfo(found);
    return true;
}

/* Where any host can be reached, DNS is no further way out. */
static void add_name_servers(GArray *rules)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/etc/resolv.conf", &text, NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

    for (char **line = lines; *line; line++) {
        char server[INET6_ADDRSTRLEN];
        struct in6_addr host;
        if (sscanf(*line, "nameserver %45[0-9a-fA-F:.]", server) == 1 &&
            address_parse_host(server, &host))
            add_host(rules, host, DNS_PORT, DNS_PORT);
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

static bool add_destinations(GArray *rules, const GPtrArray *texts, GString *hosts,
                             WeirError **error)
{
    for (guint i = 0; i < texts->len; i++) {
        g_auto(AddressRule) rule = {0};
        if (!address_parse(texts->pdata[i], &rule, error) ||
            (rule.name && !add_name(rules, &rule, hosts, error)))
            return false;
        if (rule.name)
            continue;

        AddressRule kept = rule;
        if (rule.socket)
            kept.socket =
                *rule.socket == '@' ? g_strdup(rule.socket) : canonical_path(rule.socket, NULL);
        else if (rule.prefix_bits == 0)
            add_name_servers(rules);
        g_array_append_val(rules, kept);
    }
    return true;
}

static bool add_ports(GArray *rules, const GPtrArray *texts, WeirError **error)
{
    g_array_set_size(rules, texts->len);
    for (guint i = 0; i < texts->len; i++) {
        if (!address_parse_listen(texts->pdata[i], &g_array_index(rules, AddressRule, i), error))
            return false;
    }
    return true;
}

bool network_init(Network *network, const WeirPolicy *policy, WeirError **error)
{
    g_autoptr(GString) hosts = g_string_new(NULL);

    *network = (Network){
        /* A question or a secret narrows --allow-all, as a deny does for paths. */
        .open = policy->open_network && !policy->ask_connect->len && !policy->ask_listen->len &&
                !policy_has_secrets(policy),
        .otherwise_open = policy->open_network,
        .connect = g_array_new(false, true, sizeof(AddressRule)),
        .listen = g_array_new(false, true, sizeof(AddressRule)),
        .ask_connect = g_array_new(false, true, sizeof(AddressRule)),
        .ask_listen = g_array_new(false, true, sizeof(AddressRule)),
        .hosts = -1,
        .bound = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return add_destinations(network->connect, policy->connect, hosts, error) &&
           add_destinations(network->ask_connect, policy->ask_connect, hosts, error) &&
           add_ports(network->listen, policy->listen, error) &&
           add_ports(network->ask_listen, policy->ask_listen, error) &&
           (hosts->len == 0 || make_hosts_file(network, hosts, error));
}

static bool any_matches(const GArray *rules, const Endpoint *endpoint)
{
    for (guint i = 0; i < rules->len; i++) {
        if (address_matches(&g_array_index(rules, AddressRule, i), endpoint))
            return true;
    }
    return false;
}

static bool any_port_matches(const GArray *rules, Endpoint endpoint, bool chosen)
{
    return any_matches(rules, &endpoint) ||
           (chosen && any_matches(rules, &(Endpoint){endpoint.host, 0}));
}

static bool any_socket_matches(const GArray *rules, const char *name)
{
    for (guint i = 0; i < rules->len; i++) {
        const char *socket = g_array_index(rules, AddressRule, i).socket;
        if (socket &&
            (*socket == '@' ? g_str_equal(name, socket) : canonical_is_within(name, socket)))
            return true;
    }
    return false;
}

bool network_asks(const Network *network, Endpoint endpoint, bool inward, bool chosen)
{
    return any_port_matches(inward ? network->ask_listen : network->ask_connect, endpoint, chosen);
}

bool network_asks_socket(const Network *network, const char *name)
{
    return any_socket_matches(network->ask_connect, name);
}

bool network_allows_connect(const Network *network, const Endpoint *endpoint)
{
    return any_matches(network->connect, endpoint) ||
           (network->otherwise_open && !network_asks(network, *endpoint, false, false));
}

bool network_allows_listen(const Network *network, Endpoint endpoint, bool chosen)
{
    return any_port_matches(network->listen, endpoint, chosen) ||
           (network->otherwise_open && !network_asks(network, endpoint, true, chosen));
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

    return any_socket_matches(network->connect, name) ||
           (network->otherwise_open && !network_asks_socket(network, name)) ||
           network_owns_socket(network, socket);
}

bool network_owns_socket(const Network *network, const SocketName *socket)
{
    const char *name = socket->name;
    g_autofree char *by_name = key_of_name(socket);
    g_autofree char *by_file = socket->pin >= 0 ? key_of_file(socket->pin, NULL) : NULL;
    return is_bound(network, by_name, name) || is_bound(network, by_file, name);
}
