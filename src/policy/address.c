#include "policy/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "report/error.h"

enum { IPV4_BITS = 32, IPV6_BITS = 128, ALL_BUT_IPV4 = -1, LONGEST_NAME = 253 };

void address_rule_clear(AddressRule *rule)
{
    g_clear_pointer(&rule->socket, g_free);
    g_clear_pointer(&rule->name, g_free);
}

struct in6_addr address_from_ipv4(struct in_addr host)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), host.s_addr}};
}

bool address_parse_host(const char *text, struct in6_addr *host)
{
    struct in_addr ipv4;

    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, host) == 1;
    *host = address_from_ipv4(ipv4);
    return true;
}

static bool parse_number(const char *text, unsigned most, unsigned *number)
{
    guint64 value = 0;
    bool valid = g_ascii_string_to_unsigned(text, 10, 0, most, &value, NULL);

    *number = value;
    return valid;
}

/* These return what is wrong, or NULL. */

static const char *parse_ports(const char *text, AddressRule *rule)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    unsigned first = 0;
    unsigned last = UINT16_MAX;

    if (!g_str_equal(text, "*") &&
        !(ends[0] && parse_number(ends[0], UINT16_MAX, &first) &&
          parse_number(ends[1] ? ends[1] : ends[0], UINT16_MAX, &last) && first <= last))
        return "the port must be a number up to 65535, a range such as 8000-8099, or *";
    rule->first_port = first;
    rule->last_port = last;
    return NULL;
}

static const char *parse_name(const char *text, AddressRule *rule)
{
    const char *last_label = strrchr(text, '.');

    if (strchr(text, '*'))
        return "* stands for a whole host; give each name in full";
    if (g_ascii_isdigit(last_label ? last_label[1] : text[0]) &&
        !text[strspn(text, G_CSET_DIGITS ".")])
        return "an IPv4 address has four numbers from 0 to 255, as in 127.0.0.1";

    g_autofree char *name = g_utf8_validate(text, -1, NULL) ? g_hostname_to_ascii(text) : NULL;
    if (!name || !*name || *name == '.' || strstr(name, "..") || strlen(name) > LONGEST_NAME ||
        name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS ".-_")])
        return "the host must be an address, a range, a name or *";
    rule->name = g_steal_pointer(&name);
    return NULL;
}

static const char *parse_hosts(char *text, AddressRule *rule)
{
    if (g_str_equal(text, "*"))
        return NULL;

    bool is_ipv6 = *text == '[';
    char *closing = strchr(text, ']');
    if (is_ipv6 != (strchr(text, ':') != NULL) || is_ipv6 != (closing != NULL))
        return "an IPv6 address goes in brackets, as in [::1]:80";
    /* Both [fd00::/8] and [fd00::]/8 are in use. */
    if (is_ipv6)
        memmove(closing, closing + 1, strlen(closing));

    g_auto(GStrv) parts = g_strsplit(text + is_ipv6, "/", 2);
    unsigned width = is_ipv6 ? IPV6_BITS : IPV4_BITS;
    unsigned bits = width;
    if (!parts[0] || !address_parse_host(parts[0], &rule->network))
        return is_ipv6 ? "that is no IPv6 address" : parse_name(text, rule);
    if (parts[1] && !parse_number(parts[1], width, &bits))
        return is_ipv6 ? "a range ends in /0 to /128" : "a range ends in /0 to /32";
    rule->prefix_bits = is_ipv6 && bits == 0 ? ALL_BUT_IPV4 : (int)(IPV6_BITS - width + bits);
    return NULL;
}

static const char *parse_host_and_port(const char *text, AddressRule *rule)
{
    const char *colon = strrchr(text, ':');

    if (strstr(text, "://"))
        return "give a host and a port, as in example.org:443, and not a URL";
    if (!colon || strchr(colon, ']'))
        return "it needs a port, as in example.org:443 or example.org:*; a Unix socket starts with "
               "/, ./ or @";

    g_autofree char *hosts = g_strndup(text, colon - text);
    const char *problem = parse_hosts(hosts, rule);
    return problem ? problem : parse_ports(colon + 1, rule);
}

static bool accept_unless(const char *problem, const char *text, const char *guess,
                          WeirError **error)
{
    if (!problem)
        return true;

    g_auto(AddressRule) rule = {0};
    g_autofree char *shown = weir_printable(text);
    g_autofree char *meant =
        guess && !parse_host_and_port(guess, &rule) ? weir_printable(guess) : NULL;
    if (meant)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "'%.300s': %s; did you mean '%s'?",
                         shown, problem, meant);
    return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0, "'%.300s': %s", shown, problem);
}

static const char *port_of_service(const char *name)
{
    static const char *const services[][2] = {{"https", "443"}, {"http", "80"}, {"ssh", "22"}};

    for (size_t i = 0; i < G_N_ELEMENTS(services); i++) {
        if (g_ascii_strcasecmp(name, services[i][0]) == 0)
            return services[i][1];
    }
    return name;
}

/* What a mistyped address may have been meant as. It need not be valid. */
static char *guess_address(const char *text)
{
    g_autofree char *scheme = NULL;
    g_autofree char *host = NULL;
    int port = -1;
    if (strstr(text, "://") && g_uri_split_network(text, 0, &scheme, &host, &port, NULL))
        return port < 0 ? g_strconcat(host, ":", port_of_service(scheme), NULL)
                        : g_strdup_printf("%s:%d", host, port);

    g_autofree char *copy = g_strstrip(g_strdup(text));
    g_strdelimit(g_strdelimit(copy, ",", '.'), "; ", ':');
    char *mark = strrchr(copy, ':');
    char *dot = strrchr(copy, '.');
    bool is_ipv4 = !mark && address_parse_host(copy, &(struct in6_addr){0});
    if (!mark && !is_ipv4 && dot && g_ascii_isdigit(dot[1]))
        mark = dot;
    if (!mark)
        return g_strconcat(copy, ":443", NULL);
    *mark = '\0';
    return g_strdup_printf(strchr(copy, ':') && *copy != '[' ? "[%s]:%s" : "%s:%s", copy,
                           port_of_service(mark + 1));
}

bool address_parse(const char *text, AddressRule *rule, WeirError **error)
{
    if (*text == '/' || (*text == '@' && text[1]) || (strchr(text, '/') && !strchr(text, ':')) ||
        g_str_has_prefix(text, "./") || g_str_has_prefix(text, "../")) {
        g_autofree char *first = g_strndup(text, strcspn(text, "/"));
        if (!address_parse_host(first, &(struct in6_addr){0})) {
            rule->socket = g_strdup(text);
            return true;
        }
    }

    const char *problem = parse_host_and_port(g_str_equal(text, "*") ? "*:*" : text, rule);
    g_autofree char *guess = problem ? guess_address(text) : NULL;
    return accept_unless(problem, text, guess, error);
}

bool address_parse_listen(const char *text, AddressRule *rule, WeirError **error)
{
    const char *problem =
        strchr(text, ':') ? parse_host_and_port(text, rule) : parse_ports(text, rule);

    if (!problem && rule->name)
        problem = "give a port, or an address such as 127.0.0.1 and a port";
    return accept_unless(problem, text, NULL, error);
}

bool address_matches(const AddressRule *rule, const Endpoint *endpoint)
{
    if (rule->socket || rule->name || endpoint->port < rule->first_port ||
        endpoint->port > rule->last_port)
        return false;
    if (rule->prefix_bits != 0 &&
        IN6_IS_ADDR_V4MAPPED(&endpoint->host) !=
            (IN6_IS_ADDR_V4MAPPED(&rule->network) && rule->prefix_bits >= IPV6_BITS - IPV4_BITS))
        return false;

    for (int bit = 0; bit < rule->prefix_bits; bit++) {
        if ((rule->network.s6_addr[bit / 8] ^ endpoint->host.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    }
    return true;
}
