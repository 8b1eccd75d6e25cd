/* The values of --connect and --listen. */
#pragma once

#include <glib.h>
#include <netinet/in.h>

#include "weir/weir.h"

/* An IPv4 host is held as the IPv6 address that it maps to. */
typedef struct {
    struct in6_addr host;
    uint16_t port;
} Endpoint;

typedef struct {
    char *socket; /* a Unix socket or a folder of them, or "@name"; then nothing else is set */
    char *name;   /* a host name, which the caller must resolve into rules of its own */
    struct in6_addr network;
    int prefix_bits; /* 0 for any host */
    uint16_t first_port;
    uint16_t last_port;
} AddressRule;

void address_rule_clear(AddressRule *rule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AddressRule, address_rule_clear)

/* HOST:PORT, or a Unix socket. HOST is an address, a range such as 10.0.0.0/8 or [fd00::/8], a
 * name, or *. PORT is a number, FIRST-LAST, or *. The error quotes text, and names no place. */
bool address_parse(const char *text, AddressRule *rule, WeirError **error);

/* PORT, or ADDRESS:PORT. Port 0 stands for those that the kernel chooses. */
bool address_parse_listen(const char *text, AddressRule *rule, WeirError **error);

bool address_matches(const AddressRule *rule, const Endpoint *endpoint);

struct in6_addr address_from_ipv4(struct in_addr host);

/* An address of either family. */
bool address_parse_host(const char *text, struct in6_addr *host);
