#include "base/net/ip.h"

#include <arpa/inet.h>

#define V4_AT 12
#define V4_PREFIX 96
/* clang-format off */
#define V4(a, b, c, d, bits) { { { [10] = 0xff, 0xff, a, b, c, d } }, V4_PREFIX + (bits) }
#define V6(bits, ...) { { { __VA_ARGS__ } }, bits }
/* clang-format on */

const char *const ip_class_names[] = {
	"public", "loopback", "link-local", "private", "metadata", "reserved",
};

/* The first that holds an address gives its class. */
static const struct block {
	struct ip_range range;
	enum ip_class class;
} blocks[] = {
	{ V4(169, 254, 169, 254, 32), IP_METADATA },
	{ V4(169, 254, 170, 2, 32), IP_METADATA },
	{ V4(100, 100, 100, 200, 32), IP_METADATA },
	{ V4(168, 63, 129, 16, 32), IP_METADATA },
	{ V6(128, 0xfd, 0x00, 0x0e, 0xc2, [14] = 0x02, 0x54), IP_METADATA },
	{ V4(127, 0, 0, 0, 8), IP_LOOPBACK },
	{ V4(169, 254, 0, 0, 16), IP_LINK_LOCAL },
	{ V4(10, 0, 0, 0, 8), IP_PRIVATE },
	{ V4(172, 16, 0, 0, 12), IP_PRIVATE },
	{ V4(192, 168, 0, 0, 16), IP_PRIVATE },
	{ V4(100, 64, 0, 0, 10), IP_PRIVATE },
	{ V4(198, 18, 0, 0, 15), IP_PRIVATE },
	{ V4(0, 0, 0, 0, 8), IP_RESERVED },
	{ V4(192, 0, 0, 0, 24), IP_RESERVED },
	{ V4(28, 186, 0, 0, 18), IP_RESERVED }, /* IP_MADE_UP */
	{ V4(224, 0, 0, 0, 3), IP_RESERVED },
	{ V4(0, 0, 0, 0, 0), IP_PUBLIC },
	{ V6(128, [15] = 1), IP_LOOPBACK },
	{ V6(10, 0xfe, 0x80), IP_LINK_LOCAL },
	{ V6(10, 0xfe, 0xc0), IP_PRIVATE },
	{ V6(7, 0xfc), IP_PRIVATE },
	/* Teredo and 6to4, which may lead to any IPv4 address. */
	{ V6(32, 0x20, 0x01), IP_RESERVED },
	{ V6(16, 0x20, 0x02), IP_RESERVED },
	{ V6(3, 0x20), IP_PUBLIC },
};
static const struct block unassigned = { V6(IP_BITS, 0), IP_RESERVED };
static const struct ip_range all_v4 = V4(0, 0, 0, 0, 0);
static const struct ip_range nat64 = V6(V4_PREFIX, 0x00, 0x64, 0xff, 0x9b);

static bool
holds(struct ip_range range, struct ip ip)
{
	unsigned whole = range.bits / 8;
	unsigned rest = range.bits % 8;

	return memcmp(range.base.bytes, ip.bytes, whole) == 0 &&
	       (rest == 0 || (range.base.bytes[whole] ^ ip.bytes[whole]) >> (8 - rest) == 0);
}

static struct ip
from_v4(const void *bytes)
{
	struct ip ip = all_v4.base;

	memcpy(&ip.bytes[V4_AT], bytes, sizeof(struct in_addr));
	return ip;
}

static const struct block *
block_of(struct ip ip)
{
	if (holds(nat64, ip))
		ip = from_v4(&ip.bytes[V4_AT]);
	for (size_t i = 0; i < COUNT(blocks); i++)
		if (holds(blocks[i].range, ip))
			return &blocks[i];
	return &unassigned;
}

bool
ip_parse(struct slice text, struct ip *ip)
{
	char copy[256];
	struct in_addr v4;

	/* inet_aton stops at a space, and ignores the rest. */
	if (!slice_copy(text, copy, sizeof(copy)) || strpbrk(copy, " \t\n\v\f\r"))
		return false;
	if (!inet_aton(copy, &v4))
		return inet_pton(AF_INET6, copy, ip->bytes) == 1;
	*ip = from_v4(&v4);
	return true;
}

struct ip_text
ip_format(struct ip ip)
{
	struct ip_text out;
	bool v4 = ip_is_v4(ip);

	inet_ntop(v4 ? AF_INET : AF_INET6, &ip.bytes[v4 ? V4_AT : 0], out.text, sizeof(out.text));
	return out;
}

bool
ip_is_v4(struct ip ip)
{
	return holds(all_v4, ip);
}

bool
ip_eq(struct ip a, struct ip b)
{
	return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

enum ip_class
ip_classify(struct ip ip)
{
	return block_of(ip)->class;
}

bool
ip_range_parse(struct slice text, struct ip_range *range)
{
	struct slice address;

	if (!slice_split(&text, '/', &address) || !ip_parse(address, &range->base))
		return false;
	unsigned implied = slice_has(address, SLICE(":")) ? 0 : V4_PREFIX;
	uint64_t bits = IP_BITS - implied;

	if ((implied && !slice_is(address, ip_format(range->base).text)) ||
	    (text.ptr && !slice_to_u64(text, &bits)) || bits > IP_BITS - implied)
		return false;
	range->bits = implied + (unsigned)bits;
	return true;
}

bool
ip_range_names(struct ip_range range, struct ip ip)
{
	const struct block *block = block_of(ip);

	return holds(range, ip) && (block->class == IP_PUBLIC || range.bits >= block->range.bits);
}

bool
ip_ranges_hold(const struct ip_ranges *ranges, struct ip ip)
{
	for (size_t i = 0; i < ranges->count; i++) {
		if (holds(ranges->items[i], ip))
			return true;
	}
	return false;
}

socklen_t
ip_to_socket(struct ip ip, uint16_t port, union ip_socket *out)
{
	if (ip_is_v4(ip)) {
		out->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
		memcpy(&out->v4.sin_addr, &ip.bytes[V4_AT], sizeof(out->v4.sin_addr));
		return sizeof(out->v4);
	}
	out->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
	memcpy(&out->v6.sin6_addr, ip.bytes, sizeof(ip.bytes));
	return sizeof(out->v6);
}

struct ip
ip_of_socket(const void *address, uint16_t *port)
{
	const struct sockaddr_in *v4 = address;
	const struct sockaddr_in6 *v6 = address;
	struct ip ip;

	if (port)
		*port = ntohs(v4->sin_port);
	if (v4->sin_family == AF_INET)
		return from_v4(&v4->sin_addr);
	memcpy(ip.bytes, &v6->sin6_addr, sizeof(ip.bytes));
	return ip;
}
