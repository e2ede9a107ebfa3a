/* What a jailed program, or a server it calls, sends to the egress proxy. Nothing is dialled. */
#include "base/net/http_syntax.h"
#include "config/parent_proxy.h"
#include "egress/link.h"
#include "egress/proxy/http_message.h"
#include "egress/proxy/swap.h"
#include "egress/proxy/tls.h"
#include "egress/rules.h"
#include "jail/egress/names.h"
#include "tests/fuzz/fuzz.h"

#define SECRET "hunter2hunter2"

/* The one spelling of an address or a path reads back as itself. */
static void
fuzz_url(struct slice input)
{
	autobuf struct buf path = { 0 };
	autobuf struct buf again = { 0 };
	struct destination reread;
	struct ip_range range;
	struct url url;

	(void)!ip_range_parse(input, &range);
	if (!url_parse(input, &url))
		return;

	struct authority authority = destination_format(&url.to, 0);

	assert(destination_parse(slice_of(authority.text), 0, &reread));
	assert(destination_eq(&url.to, &reread) && url.to.literal == reread.literal);
	if (url.to.literal)
		assert(ip_classify(url.to.ip) == ip_classify(reread.ip));
	if (!url_canonical_path(url.target, &path))
		return;
	assert(!slice_has(buf_slice(&path), SLICE("/../")) && !slice_ends(buf_slice(&path), "/.."));
	assert(url_canonical_path(buf_slice(&path), &again));
	assert(slice_eq(buf_slice(&path), buf_slice(&again)));
}

static bool
read_rules(struct slice text, struct egress_rules *rules)
{
	struct error err;
	CLEANUP(node_cleanup) struct node *list = node_parse("fuzz", text, &err);

	return list && egress_rules_read(rules, list, &err);
}

/* Lines: a URL, then rules. The daemon gets the launcher's copy of them, and must agree with it. */
static void
fuzz_egress_rules(struct slice input)
{
	CLEANUP(egress_rules_free) struct egress_rules rules = { 0 };
	CLEANUP(egress_rules_free) struct egress_rules copy = { 0 };
	autobuf struct buf path = { 0 };
	autobuf struct buf text = { 0 };
	struct url url;

	if (!url_parse(take_line(&input), &url) || !url_canonical_path(url.target, &path) ||
	    !read_rules(input, &rules))
		return;

	json_auto_t *programs = json_pack("[s]", "/usr/bin/curl");
	json_auto_t *described = egress_rules_describe(&rules);
	struct attempt attempt = { programs, url.to, "GET", buf_str(&path) };

	json_append(&text, described);
	assert(read_rules(buf_slice(&text), &copy));
	assert(!egress_decide(&rules, &attempt) == !egress_decide(&copy, &attempt));
	egress_refusal(&text, &attempt);
}

/* Appends the body as it is passed on. False unless the message is whole. */
static bool
relay(struct slice bytes, enum http_parser_type type, size_t step, struct buf *body)
{
	CLEANUP(http_message_free) struct http_message message = { 0 };
	struct slice head = slice_head(bytes, http_head_len(bytes));
	struct slice rest = slice_skip(bytes, head.len);
	autobuf struct buf in = { 0 };

	masker_add(&message.secrets, SLICE(SECRET));
	if (head.len == 0 || http_message_begin(&message, type, head))
		return false;
	http_message_copy_headers(&message, head, (const char *const[]){ NULL });
	buf_truncate(&message.out, 0);
	for (; !message.complete; rest = slice_skip(rest, step)) {
		buf_add(&in, slice_head(rest, step));
		if (!http_message_feed(&message, &in))
			return false;
	}
	buf_add(body, buf_slice(&message.out));
	return true;
}

/* However a message is cut, it is whole or it is not, and the secret is not in its body. */
static void
fuzz_message(struct slice input)
{
	enum http_parser_type type = slice_starts(input, "HTTP/") ? HTTP_RESPONSE : HTTP_REQUEST;
	autobuf struct buf whole = { 0 };
	autobuf struct buf cut = { 0 };

	assert(relay(input, type, input.len, &whole) ==
	       relay(input, type, 1 + input.len % 7, &cut));
	assert(!slice_has(buf_slice(&whole), SLICE(SECRET)));
	assert(!slice_has(buf_slice(&cut), SLICE(SECRET)));
}

static void
fuzz_hello(struct slice input)
{
	static struct tls tls;
	autobuf struct buf name = { 0 };
	struct error err;

	assert(tls.for_peeking || tls_open(&tls, NULL, &err));
	assert(tls_peek(&tls, input, &name) == HELLO_READ || name.len == 0);
}

/* An answer repeats the question, and adds one address at most. */
static void
fuzz_dns(struct slice input)
{
	CLEANUP(names_free) struct names names = { 0 };
	autobuf struct buf answer = { 0 };

	if (names_answer(&names, &(struct egress_rules){ 0 }, input, &answer))
		assert(answer.len <= input.len + 16 && memcmp(answer.data, input.ptr, 2) == 0);
	assert(json_object_size(names.numbers) <= 1);
}

/* Lines: a proxy, then a list of hosts to reach without one. */
static void
fuzz_parent_proxy(struct slice input)
{
	CLEANUP(parent_proxy_free) struct parent_proxy proxy = { 0 };
	struct error err;

	if (!parent_proxy_parse(take_line(&input), &proxy, &err))
		return;
	assert(proxy.to.port != 0 && http_value_ok(buf_slice(&proxy.authorization)));
	no_proxy_holds(input, &proxy.to, proxy.to.literal ? &proxy.to.ip : NULL);
}

/* Nothing that lacks a placeholder gets a key. */
static void
fuzz_swap(struct slice input)
{
	struct slice keys =
	    SLICE("header @h " SECRET "\npath @p " SECRET "\nframe @f " SECRET "\n");
	autobuf struct buf out = { 0 };

	swap_headers(&out, input, keys);
	swap_target(&out, input, keys);
	swap_message(&out, input, keys);
	assert(!slice_has(buf_slice(&out), SLICE(SECRET)) || slice_has(input, SLICE("@")) ||
	       slice_has(input, SLICE("\\")) || slice_has(input, SLICE("hunter")));
}

/* A key that is accepted stays as it is in a path, and so under its prefix. */
static void
fuzz_link(struct slice input)
{
	autobuf struct buf path = { 0 };
	autobuf struct buf canonical = { 0 };
	struct error err;
	int64_t at;

	(void)!link_date(input, &at);
	if (!link_check_key(input, &err))
		return;
	buf_printf(&path, "/prefix/%.*s", SLICE_ARG(input));
	assert(url_canonical_path(buf_slice(&path), &canonical) &&
	       slice_eq(buf_slice(&path), buf_slice(&canonical)));
}

const struct target egress_targets[] = {
	{ "url", fuzz_url },
	{ "egress-rules", fuzz_egress_rules },
	{ "message", fuzz_message },
	{ "hello", fuzz_hello },
	{ "dns", fuzz_dns },
	{ "swap", fuzz_swap },
	{ "link", fuzz_link },
	{ "parent-proxy", fuzz_parent_proxy },
	{ 0 },
};
