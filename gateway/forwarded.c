#include "gateway/forwarded.h"

#include "base/alloc.h"

/* A.B.C.D or an IPv6 address, alone or as in a URL with a port. */
static bool
read_address(struct slice text, struct ip *ip)
{
	struct slice address = slice_trim(text);
	struct slice rest = slice_skip(address, 1);
	struct ip_range range;

	if (slice_starts(address, "[")) {
		(void)slice_split(&rest, ']', &address);
	} else if (slice_has(address, SLICE(".")) && !slice_starts(address, ":")) {
		rest = address;
		(void)slice_split(&rest, ':', &address);
	}
	if (slice_has(address, SLICE("/")) || !ip_range_parse(address, &range))
		return false;
	*ip = range.base;
	return true;
}

/*
 * Each proxy appends the address that it heard from, so only the end of the list can be believed:
 * the client is the last entry that is no trusted proxy, and it may have written all before.
 */
char *
forwarded_client(const struct ip_ranges *proxies, const char *peer, struct slice headers)
{
	struct ip client;
	struct ip hop;
	bool known = false;

	if (!read_address(slice_of(peer), &hop) || !ip_ranges_hold(proxies, hop))
		return NULL;
	for (struct slice line, entry; slice_split(&headers, '\n', &line);) {
		if (!slice_split(&line, ':', &entry) || !slice_is(entry, "x-forwarded-for"))
			continue;
		while (slice_split(&line, ',', &entry)) {
			if (!read_address(entry, &hop)) {
				known = false;
			} else if (!known || !ip_ranges_hold(proxies, hop)) {
				client = hop;
				known = true;
			}
		}
	}
	if (!known)
		return NULL;
	return xasprintf(ip_is_v4(client) ? "%s:0" : "[%s]:0", ip_format(client).text);
}
