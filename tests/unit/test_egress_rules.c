/* The pure decision. No address here is ever dialled. */
#include "tests/unit/unit.h"

#include "base/alloc.h"
#include "egress/proxy/http_message.h"
#include "jail/policy.h"

#define autopolicy CLEANUP(jail_policy_cleanup)

static struct jail_policy *
parse(const char *allow, struct error *err)
{
	autofree char *text = xasprintf("network:\n  allow: %s\n", allow);

	return jail_policy_parse("test", slice_of(text), "/", err);
}

static struct ip
ip_of(const char *text)
{
	struct ip ip;

	assert_true(ip_parse(slice_of(text), &ip));
	return ip;
}

/* Without a method, a tunnel. With resolved, whether that address may be dialled too. */
static bool
allowed(const char *allow, const char *method, const char *text, const char *resolved)
{
	struct error err;
	autopolicy struct jail_policy *policy = parse(allow, &err);
	json_auto_t *programs = json_pack("[s]", "/usr/bin/curl");
	autobuf struct buf path = { 0 };
	struct url url;

	assert_non_null(policy);
	assert_true(url_parse(slice_of(text), &url) && url_canonical_path(url.target, &path));

	struct attempt attempt = { programs, url.to, method, method ? path.data : NULL };
	const struct egress_rule *rule = egress_decide(&policy->allow, &attempt);

	return rule &&
	       (!resolved || egress_may_dial(&policy->allow, rule, &attempt, ip_of(resolved)));
}

static void
addresses_are_classed_in_any_spelling(UNUSED void **state)
{
	static const char *const spellings[][12] = {
		[IP_PUBLIC] = { "203.0.113.1", "172.32.0.1", "100.128.0.1", "2001:db8::1",
		                "64:ff9b::203.0.113.1" },
		[IP_LOOPBACK] = { "127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1",
		                  "::1", "::ffff:127.0.0.1", "::ffff:7f00:1", "64:ff9b::7f00:1" },
		[IP_LINK_LOCAL] = { "169.254.0.1", "fe80::1", "febf::1" },
		[IP_PRIVATE] = { "10.0.0.1", "012.1", "172.31.255.255", "192.168.1.1", "100.64.0.1",
		                 "fd00::1", "::ffff:10.0.0.1" },
		[IP_METADATA] = { "169.254.169.254", "0xa9fea9fe", "100.100.100.200",
		                  "fd00:ec2::254" },
		[IP_RESERVED] = { "0.0.0.0", "0", "::", "224.0.0.1", "255.255.255.255", "ff02::1",
		                  "::127.0.0.1", "2002:7f00:1::", "2001::1" },
	};

	for (size_t kind = 0; kind < COUNT(spellings); kind++)
		for (size_t i = 0; spellings[kind][i]; i++)
			assert_int_equal(ip_classify(ip_of(spellings[kind][i])), kind);
}

static void
an_address_that_is_not_public_needs_a_rule_that_names_it(UNUSED void **state)
{
	const char *wide = "[{host: '*'}, {host: 0.0.0.0/0}, {host: '::/0'}]";

	assert_true(allowed(wide, NULL, "http://203.0.113.1", "203.0.113.1"));
	assert_false(allowed(wide, NULL, "http://0x7f.1", NULL));
	assert_false(allowed(wide, NULL, "http://[::ffff:a00:1]", NULL));
	assert_false(allowed(wide, NULL, "http://a.test", "10.0.0.1"));
	assert_false(allowed(wide, NULL, "http://localhost", "127.0.0.1"));
	assert_true(allowed("{host: localhost}", NULL, "http://localhost", "::1"));
	assert_true(allowed("{host: 10.0.0.0/8}", NULL, "http://012.1", "10.0.0.1"));
	assert_false(allowed("{host: 169.254.0.0/16}", NULL, "http://169.254.169.254", NULL));
	assert_true(allowed("{host: 169.254.169.254}", NULL, "http://169.254.169.254", NULL));

	const char *named = "{host: a.test, addresses: [10.1.0.0/16]}";

	assert_true(allowed(named, NULL, "http://a.test", "10.1.2.3"));
	assert_false(allowed(named, NULL, "http://a.test", "10.2.0.1"));
	assert_false(allowed(named, NULL, "http://10.1.2.3", NULL));
	assert_true(
	    allowed("[{host: a.test}, {host: 10.0.0.1}]", NULL, "http://a.test", "10.0.0.1"));
	assert_false(allowed("[{host: a.test}, {host: 10.0.0.1, hold: true}]", NULL,
	                     "http://a.test", "10.0.0.1"));
	assert_false(allowed("[{host: a.test}, {host: 10.0.0.1, methods: GET}]", "GET",
	                     "http://a.test", "10.0.0.1"));
}

static void
hosts_ports_and_programs_must_all_match(UNUSED void **state)
{
	assert_true(allowed("{host: '*.A.test'}", NULL, "https://x.y.a.TEST.", NULL));
	assert_false(allowed("{host: '*.a.test'}", NULL, "https://a.test", NULL));
	assert_false(allowed("{host: '*.a.test'}", NULL, "https://xa.test", NULL));
	assert_false(allowed("{host: a.test}", NULL, "https://a.test.b.test", NULL));
	assert_false(allowed("{host: a.test}", NULL, "https://a.test:22", NULL));
	assert_false(allowed("{host: a.test, ports: 22}", NULL, "https://a.test", NULL));
	assert_true(allowed("{host: a.test, binaries: /usr/bin/*}", NULL, "https://a.test", NULL));
	assert_false(allowed("{host: a.test, binaries: /usr/*}", NULL, "https://a.test", NULL));
}

static void
no_tunnel_goes_where_a_rule_inspects(UNUSED void **state)
{
	const char *both = "[{host: '*'}, {host: a.test, methods: GET}]";

	assert_false(allowed(both, NULL, "https://a.test", NULL));
	assert_true(allowed(both, NULL, "https://b.test", NULL));
}

static void
paths_match_by_segment(UNUSED void **state)
{
	const char *rule = "{host: a, paths: [/v1/**, /r/*/x, /**/end]}";
	static const char *const yes[] = { "http://a/v1", "http://a/v1/b/c?d", "http://a/r/b/x",
		                           "http://a/v1/@s%2fp", "http://a/end/b/end" };
	static const char *const no[] = { "http://a/v10",       "http://a/r/b/c/x",
		                          "http://a/r/b%2fc/x", "http://a/v1/%2E./b",
		                          "http://a/end/b",     "http://a?/v1/" };

	for (size_t i = 0; i < COUNT(yes); i++)
		assert_true(allowed(rule, "GET", yes[i], NULL));
	for (size_t i = 0; i < COUNT(no); i++)
		assert_false(allowed(rule, "GET", no[i], NULL));
}

static void
a_path_that_servers_read_differently_is_refused(UNUSED void **state)
{
	static const char *const paths[] = { "/a/..%2fb", "/a/%2e%2e%5Cb", "/a/..;/b",
		                             "/a\\b",     "/%00",          "/a/%252e%252e/b",
		                             "/%zz",      "/%4",           "/a#b",
		                             "a" };

	for (size_t i = 0; i < COUNT(paths); i++) {
		autobuf struct buf out = { 0 };

		assert_false(url_canonical_path(slice_of(paths[i]), &out));
	}
}

static void
a_mistake_in_a_rule_is_an_error_and_never_a_wider_rule(UNUSED void **state)
{
	static const char *const mistakes[][2] = {
		{ "{ports: [1]}", "needs a host" },
		{ "{host: 'https://a.test'}", "without a scheme" },
		{ "{host: 010.0.0.1}", "host is" },
		{ "{host: 10.0.0.0/33}", "host is" },
		{ "{host: a, method: GET}", "methods" },
		{ "{host: a, methods: []}", "empty" },
		{ "{host: a, paths: }", "empty" },
		{ "{host: a, methods: get}", "capitals" },
		{ "{host: a, paths: v1}", "a path such as" },
		{ "{host: a, binaries: curl}", "whole path" },
		{ "{host: a, ports: 0}", "65535" },
		{ "{host: a, rate: fast}", "30/min" },
		{ "[a.test]", "pypi" },
		{ "{host: a}\n  mode: none", "restricted" },
		{ "{host: a}\n  loopback: false", "loopback" },
	};
	struct error err;

	for (size_t i = 0; i < COUNT(mistakes); i++) {
		assert_null(parse(mistakes[i][0], &err));
		assert_contains(err.text, mistakes[i][1]);
	}
}

static void
the_shipped_sets_fetch_but_do_not_publish(UNUSED void **state)
{
	const char *all = "[npm, pypi, github, anthropic, openai, gemini, openrouter]";

	assert_true(allowed(all, "GET", "https://pypi.org/simple/a/", NULL));
	assert_true(allowed(all, "POST", "https://github.com/a/b.git/git-upload-pack", NULL));
	assert_false(allowed(all, "POST", "https://github.com/a/b.git/git-receive-pack", NULL));
	assert_false(allowed("npm", "PUT", "https://registry.npmjs.org/a", NULL));
}

/* How much of a body that is still open has been passed on. */
static size_t
passed_on(const char *body)
{
	CLEANUP(http_message_free) struct http_message message = { 0 };
	autobuf struct buf in = { 0 };

	masker_add(&message.secrets, SLICE("sk-0123456789"));
	assert_null(http_message_begin(&message, HTTP_RESPONSE, SLICE("HTTP/1.1 200 OK\r\n\r\n")));
	buf_puts(&in, body);
	assert_true(http_message_feed(&message, &in));
	return message.out.len;
}

static void
a_stream_does_not_show_whether_a_guess_starts_the_key(UNUSED void **state)
{
	assert_int_equal(passed_on("there is no model sk-01"),
	                 passed_on("there is no model sk-0x"));
	assert_int_equal(passed_on("data: an event\n\n"), strlen("data: an event\n\n"));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_classed_in_any_spelling),
		cmocka_unit_test(an_address_that_is_not_public_needs_a_rule_that_names_it),
		cmocka_unit_test(hosts_ports_and_programs_must_all_match),
		cmocka_unit_test(no_tunnel_goes_where_a_rule_inspects),
		cmocka_unit_test(paths_match_by_segment),
		cmocka_unit_test(a_path_that_servers_read_differently_is_refused),
		cmocka_unit_test(a_mistake_in_a_rule_is_an_error_and_never_a_wider_rule),
		cmocka_unit_test(the_shipped_sets_fetch_but_do_not_publish),
		cmocka_unit_test(a_stream_does_not_show_whether_a_guess_starts_the_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
