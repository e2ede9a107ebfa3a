#include "config/endpoint.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>

#include "base/alloc.h"

#define MAX_HOST 256
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_"

bool
address_is_loopback(const struct sockaddr_storage *address)
{
	const struct in6_addr *six = &((const struct sockaddr_in6 *)address)->sin6_addr;

	if (address->ss_family == AF_INET)
		return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 ==
		       IN_LOOPBACKNET;
	return address->ss_family == AF_INET6 &&
	       (IN6_IS_ADDR_LOOPBACK(six) ||
	        (IN6_IS_ADDR_V4MAPPED(six) && six->s6_addr[12] == IN_LOOPBACKNET));
}

/* Of a name's addresses IPv4 wins, since that is where OpenClaw listens for "localhost". */
static bool
resolve(const char *host, bool six, struct endpoint *out, struct error *err)
{
	struct addrinfo hints = {
		.ai_family = six ? AF_INET6 : AF_UNSPEC,
		.ai_socktype = SOCK_STREAM,
		.ai_flags = AI_NUMERICSERV | (six ? AI_NUMERICHOST : 0),
	};
	autofree char *port = xasprintf("%u", out->port);
	struct addrinfo *list = NULL;
	int failure = getaddrinfo(host, port, &hints, &list);

	if (failure || !list)
		return error_as(err, REASON_CONFIG, "cannot find the address of %s: %s", host,
		                gai_strerror(failure));

	const struct addrinfo *best = list;

	for (const struct addrinfo *each = list; each; each = each->ai_next)
		if (each->ai_family == AF_INET && best->ai_family != AF_INET)
			best = each;
	memcpy(&out->address, best->ai_addr, best->ai_addrlen);
	out->address_len = best->ai_addrlen;
	out->loopback = address_is_loopback(&out->address);
	freeaddrinfo(list);
	return true;
}

/* The index of the colon before the port, or text.len. */
static size_t
port_colon(struct slice text)
{
	for (size_t i = text.len; i > 0 && text.ptr[i - 1] != ']'; i--)
		if (text.ptr[i - 1] == ':')
			return i - 1;
	return text.len;
}

bool
endpoint_parse(struct slice text, struct endpoint *out, struct error *err)
{
	text = slice_trim(text);

	size_t colon = port_colon(text);
	struct slice written = slice_head(text, colon);
	bool six = slice_starts(written, "[") && slice_ends(written, "]");
	struct slice bare = six ? slice_skip(slice_head(written, written.len - 1), 1) : written;
	char host[MAX_HOST];
	uint64_t port;

	if (colon == text.len || bare.len == 0 || !slice_copy(bare, host, sizeof(host)) ||
	    (!six && strspn(host, HOST_CHARACTERS) != bare.len))
		return error_as(err, REASON_CONFIG,
		                "\"%.*s\" is not HOST:PORT, such as 127.0.0.1:18600 or [::1]:18600",
		                SLICE_ARG(text));
	if (!slice_to_u64(slice_skip(text, colon + 1), &port) || port > UINT16_MAX)
		return error_as(err, REASON_CONFIG,
		                "the port of \"%.*s\" is not a number from 0 to 65535",
		                SLICE_ARG(text));

	*out = (struct endpoint){ .port = (uint16_t)port };
	(void)snprintf(out->text, sizeof(out->text), "%.*s:%u", SLICE_ARG(written), out->port);
	return resolve(host, six, out, err);
}

bool
endpoint_parse_url(const char *url, struct endpoint *out, struct error *err)
{
	struct slice rest = slice_trim(slice_of(url)), scheme = NO_SLICE;

	slice_split(&rest, ':', &scheme);
	if (slice_is_nocase(scheme, "wss") || slice_is_nocase(scheme, "https"))
		return error_as(err, REASON_CONFIG,
		                "gatelatch reaches its gateway without TLS: run it beside the "
		                "gateway, use ws://, and put the certificate under `listen`");
	if (slice_ends(rest, "/"))
		rest.len--;

	struct slice authority = slice_skip(rest, 2);

	/* The URL is not quoted, since what is wrong with it may be a token in its query. */
	if (!(slice_is_nocase(scheme, "ws") || slice_is_nocase(scheme, "http")) ||
	    !slice_starts(rest, "//") || strpbrk(url, "?#@") || slice_has(authority, SLICE("/")))
		return error_as(err, REASON_CONFIG,
		                "write the gateway's URL as ws://HOST:PORT, with nothing after it");

	bool has_port = port_colon(authority) < authority.len;
	autofree char *whole = xasprintf("%.*s%s", SLICE_ARG(authority), has_port ? "" : ":80");

	if (!endpoint_parse(slice_of(whole), out, err))
		return false;
	return out->port != 0 || error_as(err, REASON_CONFIG, "the gateway's port cannot be 0");
}
