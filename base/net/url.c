#include "base/net/url.h"

#include <ctype.h>
#include <stdio.h>

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

bool
destination_set_host(struct destination *to, struct slice host)
{
	struct ip ip;

	host.len -= slice_ends(host, ".");
	if (ip_parse(host, &ip)) {
		*to = destination_of(ip, to->port);
		return true;
	}
	to->literal = false;
	if (host.len == 0 || !slice_copy(host, to->host, sizeof(to->host)))
		return false;
	for (size_t i = 0; i < host.len; i++)
		to->host[i] = (char)tolower((unsigned char)to->host[i]);
	return strspn(to->host, NAME_LETTERS) == host.len && to->host[0] != '.' &&
	       !strstr(to->host, "..") && !slice_ends(host, ".");
}

bool
destination_parse(struct slice text, uint16_t port, struct destination *to)
{
	bool bracketed = slice_starts(text, "[");
	struct slice rest = slice_skip(text, bracketed);
	struct slice host;
	uint64_t number = port;

	if (!slice_split(&rest, bracketed ? ']' : ':', &host))
		return false;
	if (bracketed) {
		if (!rest.ptr || !slice_has(host, SLICE(":")) ||
		    (rest.len > 0 && !slice_starts(rest, ":")))
			return false;
		rest = rest.len > 0 ? slice_skip(rest, 1) : NO_SLICE;
	}
	if ((rest.ptr && !slice_to_u64(rest, &number)) || number == 0 || number > UINT16_MAX)
		return false;
	to->port = (uint16_t)number;
	return destination_set_host(to, host);
}

struct destination
destination_of(struct ip ip, uint16_t port)
{
	struct destination to = { .port = port, .literal = true, .ip = ip };

	snprintf(to.host, sizeof(to.host), "%s", ip_format(ip).text);
	return to;
}

bool
destination_is_loopback(const struct destination *to)
{
	return to->literal ? ip_classify(to->ip) == IP_LOOPBACK
	                   : strcmp(to->host, "localhost") == 0;
}

bool
destination_eq(const struct destination *a, const struct destination *b)
{
	return a->port == b->port && strcmp(a->host, b->host) == 0;
}

struct authority
destination_format(const struct destination *to, uint16_t usual)
{
	bool v6 = to->literal && !ip_is_v4(to->ip);
	char port[sizeof(":65535")] = "";
	struct authority out;

	if (to->port != usual)
		snprintf(port, sizeof(port), ":%u", to->port);
	snprintf(out.text, sizeof(out.text), "%s%s%s%s", v6 ? "[" : "", to->host, v6 ? "]" : "",
	         port);
	return out;
}

uint16_t
url_usual_port(bool tls)
{
	return tls ? 443 : 80;
}

bool
url_parse(struct slice text, struct url *url)
{
	struct slice scheme;
	size_t len = 0;

	if (!slice_split(&text, ':', &scheme) || !slice_starts(text, "//"))
		return false;
	text = slice_skip(text, 2);
	while (len < text.len && text.ptr[len] != '/' && text.ptr[len] != '?')
		len++;
	url->tls = slice_is_nocase(scheme, "https");
	url->target = slice_skip(text, len);
	return (url->tls || slice_is_nocase(scheme, "http")) &&
	       destination_parse(slice_head(text, len), url_usual_port(url->tls), &url->to);
}

/* The byte that an escape at the start of text stands for, or -1. */
static int
escaped_byte(struct slice text)
{
	char digits[3];

	if (!slice_starts(text, "%") ||
	    !slice_copy(slice_head(slice_skip(text, 1), 2), digits, sizeof(digits)) ||
	    !isxdigit((unsigned char)digits[0]) || !isxdigit((unsigned char)digits[1]))
		return -1;
	return (int)strtol(digits, NULL, 16);
}

static bool
add_segment(struct buf *out, struct slice segment)
{
	for (size_t i = 0; i < segment.len; i++) {
		int byte = (unsigned char)segment.ptr[i];

		if (!isgraph(byte) || byte == '\\' || byte == '#')
			return false;
		if (byte != '%') {
			buf_putc(out, (char)byte);
			continue;
		}
		byte = escaped_byte(slice_skip(segment, i));
		if (byte < ' ')
			return false;
		if (isalnum(byte) || strchr("-._~", byte))
			buf_putc(out, (char)byte);
		else
			buf_printf(out, "%%%02X", (unsigned)byte);
		i += 2;
	}
	return true;
}

/* Some servers decode a slash, or decode twice, or drop ;parameters, and only then resolve "..". */
static bool
hides_a_step(const char *segment)
{
	static const char *const steps[] = {
		"..%2F", "..%5C", "..;",   "..%3B", "..%25",
		"%2F..", "%5C..", "%252E", "%252F", "%255C",
	};

	for (size_t i = 0; i < COUNT(steps); i++)
		if (strcasestr(segment, steps[i]))
			return true;
	return false;
}

static void
drop_segment(struct buf *path)
{
	size_t len = path->len - (path->len > 1);

	while (len > 1 && path->data[len - 1] != '/')
		len--;
	buf_truncate(path, len);
}

struct slice
url_query(struct slice target)
{
	size_t at = 0;

	while (at < target.len && target.ptr[at] != '?')
		at++;
	return slice_skip(target, at);
}

bool
url_canonical_path(struct slice target, struct buf *out)
{
	struct slice rest = slice_head(target, target.len - url_query(target).len);
	autobuf struct buf path = { 0 };
	autobuf struct buf segment = { 0 };

	if (rest.len > 0 && !slice_starts(rest, "/"))
		return false;
	buf_putc(&path, '/');
	for (struct slice raw; slice_split(&rest, '/', &raw); buf_truncate(&segment, 0)) {
		if (!add_segment(&segment, raw) || hides_a_step(buf_str(&segment)))
			return false;
		if (slice_is(buf_slice(&segment), ".."))
			drop_segment(&path);
		else if (segment.len > 0 && !slice_is(buf_slice(&segment), "."))
			buf_printf(&path, "%s%s", segment.data, rest.ptr ? "/" : "");
	}
	buf_add(out, buf_slice(&path));
	return true;
}
