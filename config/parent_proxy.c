#include "config/parent_proxy.h"

#include "base/encode.h"

#define SCHEME "http://"

static bool
read_login(struct slice login, struct buf *out)
{
	CLEANUP(buf_wipe) struct buf plain = { 0 };

	if (!percent_decode(&plain, login))
		return false;
	if (!slice_has(login, SLICE(":")))
		buf_putc(&plain, ':');
	base64_encode(out, buf_slice(&plain));
	return true;
}

bool
parent_proxy_parse(struct slice text, struct parent_proxy *out, struct error *err)
{
	if (slice_is_nocase(slice_head(text, strlen(SCHEME)), SCHEME))
		text = slice_skip(text, strlen(SCHEME));
	text.len -= slice_ends(text, "/");

	const char *at = text.len > 0 ? memrchr(text.ptr, '@', text.len) : NULL;
	struct slice login = slice_head(text, at ? (size_t)(at - text.ptr) : 0);
	struct destination to;

	if (slice_has(text, SLICE("://")) ||
	    !destination_parse(slice_skip(text, at ? login.len + 1 : 0), url_usual_port(false),
	                       &to) ||
	    (at && !read_login(login, &out->authorization)))
		return error_as(
		    err, REASON_CONFIG,
		    "write a proxy as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with "
		    "%%25 for a %% in the password; https and SOCKS proxies are not supported");
	out->to = to;
	return true;
}

void
parent_proxy_free(struct parent_proxy *proxy)
{
	buf_wipe(&proxy->authorization);
}

/* A name also stands for all below it, as it does for curl. */
static bool
entry_holds(struct slice entry, const struct destination *to, const struct ip *ip)
{
	struct destination named;
	struct ip_range range;

	if (slice_is(entry, "*"))
		return true;
	if (ip_range_parse(entry, &range))
		return ip && ip_range_names(range, *ip);
	entry = slice_skip(entry, slice_starts(entry, "*."));
	if (!destination_parse(slice_skip(entry, slice_starts(entry, ".")), to->port, &named) ||
	    named.port != to->port || !slice_ends(slice_of(to->host), named.host))
		return false;

	size_t before = strlen(to->host) - strlen(named.host);

	return before == 0 || (!to->literal && to->host[before - 1] == '.');
}

bool
no_proxy_holds(struct slice list, const struct destination *to, const struct ip *ip)
{
	for (struct slice part, entry; slice_split(&list, ',', &part);)
		while (slice_split(&part, ' ', &entry))
			if (entry.len > 0 && entry_holds(entry, to, ip))
				return true;
	return false;
}
