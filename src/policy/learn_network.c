#include <string.h>

#include "policy/address.h"
#include "policy/learn.h"
#include "report/places.h"

/* Linux's own, unless the machine says otherwise. */
enum { FIRST_EPHEMERAL = 32768, LAST_EPHEMERAL = 60999 };

typedef struct {
    GHashTable *bound; /* ports and sockets, as text */
    GHashTable *listening;
    guint64 first_ephemeral;
    guint64 last_ephemeral;
} Ports;

static const char *port_of(const WeirConnection *connection)
{
    const char *colon = strrchr(connection->address, ':');

    return connection->family == WEIR_FAMILY_UNIX || !colon ? connection->address : colon + 1;
}

static void read_ephemeral_range(Ports *ports)
{
    g_autofree char *text = NULL;
    char *rest = NULL;

    if (!g_file_get_contents("/proc/sys/net/ipv4/ip_local_port_range", &text, NULL, NULL))
        return;
    ports->first_ephemeral = g_ascii_strtoull(text, &rest, 10);
    ports->last_ephemeral = g_ascii_strtoull(rest, NULL, 10);
}

/* Whether the kernel chose this port for the tree, and so will choose another next time. */
static bool is_chosen(const Ports *ports, const WeirConnection *connection)
{
    const char *port = port_of(connection);
    guint64 number = g_ascii_strtoull(port, NULL, 10);
    bool is_bound = g_hash_table_contains(ports->bound, port);
    bool is_listening = g_hash_table_contains(ports->listening, port);
    bool is_local = g_str_has_prefix(connection->address, "127.") ||
                    g_str_has_prefix(connection->address, "[::1]");

    if (number < ports->first_ephemeral || number > ports->last_ephemeral)
        return false;
    if (is_listening && !is_bound)
        return true;
    /* A free port that was found and then bound by number, or the tree's own UDP socket. */
    return g_hash_table_contains(ports->bound, "0") &&
           (is_bound || (is_local && connection->kind == WEIR_CONNECTION_SEND));
}

static void add_once(GPtrArray *list, GHashTable *added, char *entry)
{
    if (g_hash_table_add(added, entry))
        g_ptr_array_add(list, g_strdup(entry));
}

/* NULL if it needs no rule. */
static char *connect_rule(const Ports *ports, const WeirConnection *connection)
{
    const char *address = connection->address;

    if (connection->family == WEIR_FAMILY_UNIX) {
        bool is_needed = !g_hash_table_contains(ports->bound, address) &&
                         !places_is_system_socket(address) &&
                         (*address == '@' || g_file_test(address, G_FILE_TEST_EXISTS));
        return is_needed ? g_strdup(address) : NULL;
    }
    if (!is_chosen(ports, connection))
        return g_strdup(address);
    return g_strdup_printf("%.*s%u-%u", (int)(port_of(connection) - address), address,
                           (unsigned)ports->first_ephemeral, (unsigned)ports->last_ephemeral);
}

static char *listen_rule(const Ports *ports, const WeirConnection *connection)
{
    const char *port = port_of(connection);

    if (connection->family == WEIR_FAMILY_UNIX)
        return NULL;
    if (!g_hash_table_contains(ports->bound, port))
        return g_strdup("0");
    if (!is_chosen(ports, connection))
        return g_strdup(port);
    return g_strdup_printf("%u-%u", (unsigned)ports->first_ephemeral,
                           (unsigned)ports->last_ephemeral);
}

static bool is_serving(const WeirConnection *connection)
{
    return connection->kind == WEIR_CONNECTION_BIND || connection->kind == WEIR_CONNECTION_LISTEN;
}

static bool is_address(const char *text)
{
    g_auto(AddressRule) rule = {0};

    return g_utf8_validate(text, -1, NULL) && address_parse(text, &rule, NULL);
}

void learn_network(WeirPolicy *policy, const WeirReport *report)
{
    g_autoptr(GHashTable) bound = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) listening = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) added = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Ports ports = {bound, listening, FIRST_EPHEMERAL, LAST_EPHEMERAL};
    const WeirConnection *connection;

    read_ephemeral_range(&ports);
    for (size_t i = 0; (connection = weir_report_connection(report, i)); i++) {
        if (is_serving(connection))
            g_hash_table_add(connection->kind == WEIR_CONNECTION_BIND ? bound : listening,
                             (void *)port_of(connection));
    }
    for (size_t i = 0; (connection = weir_report_connection(report, i)); i++) {
        if (connection->allowed)
            continue;
        bool serves = is_serving(connection);
        g_autofree char *rule =
            serves ? listen_rule(&ports, connection) : connect_rule(&ports, connection);
        if (rule && (serves || is_address(rule)))
            add_once(serves ? policy->listen : policy->connect, added, g_steal_pointer(&rule));
    }
}
