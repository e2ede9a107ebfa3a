#include "base/file.h"
#include "base/path.h"
#include "config/config.h"
#include "config/openclaw.h"
#include "config/secret_source.h"
#include "tests/unit/unit.h"

#define autoconfig CLEANUP(config_cleanup) struct config *

static struct config *
parse(const char *text)
{
	struct error err;
	struct config *config = config_parse("/state", slice_of(text), &err);

	if (!config)
		fail_msg("%s", err.text);
	return config;
}

static void
assert_refused(const char *text, const char *message)
{
	struct error err;

	assert_null(config_parse("/state", slice_of(text), &err));
	assert_string_equal(err.reason, REASON_CONFIG);
	assert_contains(err.text, message);
}

static void
the_defaults_are_loopback_and_grant_nothing(UNUSED void **state)
{
	autoconfig config = parse("");

	assert_string_equal(config->upstream.endpoint.text, "127.0.0.1:18789");
	assert_string_equal(config->listen.endpoint.text, DEFAULT_LISTEN);
	assert_string_equal(config->policy, "/state/policy.yaml");
	assert_string_equal(config->sockets, "/state");
	assert_int_equal(config_rights(config, 0, 0), 0);
	assert_int_equal(config_rights(config, geteuid(), getegid()), 0);
}

static void
each_user_has_only_the_rights_listed(UNUSED void **state)
{
	autoconfig config =
	    parse("users: {admins: root, approvers: [4001, '%5001'], agents: 4002}");

	assert_int_equal(config_rights(config, 0, 0), RIGHT_ADMIN);
	assert_int_equal(config_rights(config, 4001, 1), RIGHT_APPROVE);
	assert_int_equal(config_rights(config, 4002, 5001), RIGHT_AGENT | RIGHT_APPROVE);
	assert_int_equal(config_rights(config, 5001, 4001), 0);
	assert_refused("users:\n  admins: [no-such-user]",
	               "gatelatch.yaml:2: this machine has no user");
}

static void
plain_text_beyond_loopback_must_be_asked_for(UNUSED void **state)
{
	autoconfig allowed = parse("listen: {address: '0.0.0.0:1', insecure: true}\n"
	                           "console: {address: '[::]:2', certificate: c, key: /k}");

	assert_string_equal(allowed->console.certificate, "/state/c");
	assert_refused("listen: 0.0.0.0:1", "beyond loopback");
	assert_refused("console: {address: '[::]:1'}", "beyond loopback");
	assert_refused("upstream: {url: 'ws://192.0.2.1:1'}", "unencrypted");
	assert_refused("listen: {certificate: c}", "both");
}

static void
a_mistake_is_named_with_its_line(UNUSED void **state)
{
	assert_refused("version: 1\nlisten:\n  adress: x", "gatelatch.yaml:3:");
	assert_refused("upstraem: {}", "upstream");
	assert_refused("version: 2\nfuture: 1", "newer gatelatch");
	assert_refused("listen: 18600", "HOST:PORT");
	assert_refused("listen: 127.0.0.1:65536", "0 to 65535");
	assert_refused("listen: 127.0.0.1:18789", "gateway's own address");
	assert_refused("listen: 127.0.0.1:18601", "share a port");
	assert_refused("upstream: {url: 'wss://127.0.0.1'}", "without TLS");
	assert_refused("upstream: {url: 'ws://127.0.0.1:1/?token=x'}", "nothing after it");
	assert_refused("upstream: {tokenFile: a, tokenEnv: B}", "two sources");
	assert_refused("listen: {origins: ['*']}", "one exact origin");
	assert_refused("listen: {hosts: ['https://a.example']}", "one exact host");
}

static void
origins_are_spelt_as_browsers_send_them(UNUSED void **state)
{
	autoconfig config = parse("listen: {origins: ['HTTPS://A.example:443/', 'http://b:443']}");

	assert_string_equal(config->listen.origins[0], "https://a.example");
	assert_string_equal(config->listen.origins[1], "http://b:443");
	assert_null(config->listen.origins[2]);
}

static void
put(const char *folder, const char *name, const char *text)
{
	autofree char *path = path_join(folder, name);
	struct error err;

	assert_true(file_replace(path, slice_of(text), 0600, &err));
}

/* The secret that a file with this text leads to, or the error. */
static void
assert_secret(const char *folder, enum secret_origin origin, const char *text, const char *expected)
{
	autofree char *path = path_join(folder, "file");
	CLEANUP(secret_wipe) struct secret secret = { 0 };
	struct error err;

	put(folder, "file", text);
	if (secret_read(&(struct secret_source){ origin, path }, &secret, &err)) {
		autofree char *got = xasprintf("%s %s", secret.password ? "password" : "token",
		                               buf_str(&secret.value));

		assert_string_equal(got, expected);
	} else {
		assert_contains(err.text, expected);
		assert_null(strstr(err.text, "s3cret"));
	}
}

static void
a_token_file_reads_as_people_save_it(void **state)
{
	assert_secret(*state, SECRET_FILE, "\xEF\xBB\xBF s3cret==\r\n\r\n", "token s3cret==");
	assert_secret(*state, SECRET_FILE, "A=1\nexport OPENCLAW_GATEWAY_TOKEN='s3cret#' # c\n",
	              "token s3cret#");
	assert_secret(*state, SECRET_FILE, "\n", "is empty");
	assert_secret(*state, SECRET_FILE, "s3cret\nmore\n", "on one line");
	assert_secret(*state, SECRET_FILE, "s3cret\xE2\x80\x8B", "invisible");
}

static void
the_secret_is_found_wherever_openclaw_finds_it(void **state)
{
	static const char *const cases[][2] = {
		{ "{gateway:{auth:{token:' s3cret '}}}", "token s3cret" },
		{ "{gateway:{auth:{password:'s3cret'}}}", "password s3cret" },
		{ "{gateway:{auth:{mode:'password',token:'t',password:'p'}}}", "password p" },
		{ "{gateway:{auth:{token:'a-${DOTTED}-$${B}'}}}", "token a-from-dotenv-${B}" },
		{ "{gateway:{auth:{token:'$BLOCK'}},env:{vars:{BLOCK:'b'}}}", "token b" },
		{ "{gateway:{auth:{token:{source:'env',id:'DOTTED'}}}}", "token from-dotenv" },
		{ "{gateway:{auth:{token:{source:'file',provider:'f',id:'/a~1b/0'}}},"
		  "secrets:{providers:{f:{source:'file',path:'secrets.json'}}}}",
		  "token from-file" },
		{ "{gateway:{$include:'./gateway.json5',port:1}}", "token included" },
		{ "{env:{vars:{OPENCLAW_GATEWAY_TOKEN:'fallback'}}}", "token fallback" },
		{ "{gateway:{auth:{token:'${UNSET_NAME}'}}}", "needs $UNSET_NAME" },
		{ "{gateway:{auth:{token:{source:'exec',id:'x'}}}}", "--upstream-token-file" },
		{ "{gateway:{auth:{mode:'Token',password:'s3cret'}}}", "mode should be" },
		{ "{gateway:{auth:{mode:'none'}}}", "anyone can go round" },
		{ "{gateway:{auth:{token:'s3cret' x}}}", "line 1, column 32" },
		{ "{$include:'file'}", "include itself" },
		{ "{}", "has no gateway token" },
	};

	put(*state, ".env", "DOTTED=from-dotenv # note\r\n");
	put(*state, "secrets.json", "{\"a/b\": [\"from-file\"]}");
	put(*state, "gateway.json5", "{auth:{token:'included'}}");
	for (size_t i = 0; i < COUNT(cases); i++)
		assert_secret(*state, SECRET_OPENCLAW, cases[i][0], cases[i][1]);
}

static void
a_clients_jwt_is_not_taken_for_the_secret(void **state)
{
	put(*state, ".env", "OPENCLAW_GATEWAY_TOKEN=real");
	setenv("OPENCLAW_GATEWAY_TOKEN", "eyJhbGci.eyJzdWIi.c2ln", 1);
	assert_secret(*state, SECRET_OPENCLAW, "{}", "token real");
	setenv("OPENCLAW_GATEWAY_TOKEN", "exported", 1);
	assert_secret(*state, SECRET_OPENCLAW, "{}", "token exported");
	unsetenv("OPENCLAW_GATEWAY_TOKEN");
}

#define in_scratch(test) cmocka_unit_test_setup_teardown(test, scratch_setup, scratch_teardown)

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_defaults_are_loopback_and_grant_nothing),
		cmocka_unit_test(each_user_has_only_the_rights_listed),
		cmocka_unit_test(plain_text_beyond_loopback_must_be_asked_for),
		cmocka_unit_test(a_mistake_is_named_with_its_line),
		cmocka_unit_test(origins_are_spelt_as_browsers_send_them),
		in_scratch(a_token_file_reads_as_people_save_it),
		in_scratch(the_secret_is_found_wherever_openclaw_finds_it),
		in_scratch(a_clients_jwt_is_not_taken_for_the_secret),
	};

	unsetenv("OPENCLAW_GATEWAY_TOKEN");
	unsetenv("OPENCLAW_GATEWAY_PASSWORD");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
