/* IP addresses as values: their spellings, ranges and classes. Nothing here touches a network. */
#pragma once

#include <netinet/in.h>

#include "base/slice.h"

#define IP_BITS 128
/*
 * 28.186.0.0/18, from which names get their addresses inside a jail. OpenClaw refuses every range
 * that is private or reserved, so this is of a block that has no public servers.
 */
#define IP_MADE_UP 0x1cba0000U

/* IPv4 is kept in its IPv6-mapped form, so that each address has one value. */
struct ip {
	unsigned char bytes[16];
};

struct ip_range {
	struct ip base;
	unsigned bits; /* of all 128 */
};

struct ip_ranges {
	struct ip_range *items;
	size_t count;
};

enum ip_class {
	IP_PUBLIC,
	IP_LOOPBACK,
	IP_LINK_LOCAL,
	IP_PRIVATE,
	IP_METADATA,
	IP_RESERVED,
};

extern const char *const ip_class_names[];

struct ip_text {
	char text[INET6_ADDRSTRLEN];
};

union ip_socket {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* Any spelling that a resolver would take, such as 0x7f.1 or ::ffff:7f00:1. */
MUST_USE bool ip_parse(struct slice text, struct ip *ip);
struct ip_text ip_format(struct ip ip);
bool ip_is_v4(struct ip ip);
bool ip_eq(struct ip a, struct ip b);
enum ip_class ip_classify(struct ip ip);

/* An address, or ADDRESS/BITS. IPv4 has four decimal parts here, since 010 would mislead. */
MUST_USE bool ip_range_parse(struct slice text, struct ip_range *range);
/* Whether range holds ip, and is narrow enough to mean it: 0.0.0.0/0 names no private address. */
bool ip_range_names(struct ip_range range, struct ip ip);
bool ip_ranges_hold(const struct ip_ranges *ranges, struct ip ip);

/* Returns the length of *out. */
socklen_t ip_to_socket(struct ip ip, uint16_t port, union ip_socket *out);
/* address is AF_INET or AF_INET6. port may be NULL. */
struct ip ip_of_socket(const void *address, uint16_t *port);
