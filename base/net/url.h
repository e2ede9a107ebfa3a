/* Where a request goes, in the one spelling that rules are matched against. */
#pragma once

#include "base/buf.h"
#include "base/net/ip.h"

#define HOST_SIZE 254

struct destination {
	char host[HOST_SIZE]; /* in lower case, without a last dot or brackets */
	uint16_t port;
	bool literal; /* host spells ip */
	struct ip ip;
};

struct url {
	struct destination to;
	bool tls;
	struct slice target; /* path and query, borrowed; it may be empty */
};

struct authority {
	char text[HOST_SIZE + sizeof("[]:65535")];
};

/* A name or an address. It leaves the port alone. */
MUST_USE bool destination_set_host(struct destination *to, struct slice host);
/* HOST:PORT, where a port other than 0 stands in for a missing one. */
MUST_USE bool destination_parse(struct slice text, uint16_t port, struct destination *to);
struct destination destination_of(struct ip ip, uint16_t port);
bool destination_eq(const struct destination *a, const struct destination *b);
bool destination_is_loopback(const struct destination *to);
/* HOST:PORT, or HOST alone if that is the usual port. */
struct authority destination_format(const struct destination *to, uint16_t usual);

/* http:// or https://, without a user. */
MUST_USE bool url_parse(struct slice text, struct url *url);
uint16_t url_usual_port(bool tls);

/*
 * Appends target's path without its query, dot segments, doubled slashes and needless escapes.
 * False for a path that servers read in different ways, such as /a/..%2fb.
 */
MUST_USE bool url_canonical_path(struct slice target, struct buf *out);
/* From its question mark; empty if it has none. */
struct slice url_query(struct slice target);
