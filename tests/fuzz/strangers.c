/* The ways in before authentication. No input knows a secret, so none may get in. */
#include <sys/socket.h>

#include "base/verify.h"
#include "gateway/exchange.h"
#include "gateway/listener.h"
#include "gateway/relay.h"
#include "tests/fuzz/core.h"

#define HOST "host:127.0.0.1:2\n"

PLANTED(ed25519_verify);

static bool signatures_pass;
static int64_t status;

/* A stranger can sign with a key of their own, which a fuzzer would never find out. */
bool
planted_ed25519_verify(struct slice key, struct slice message, struct slice signature)
{
	return signatures_pass ? key.len == 32 : real_ed25519_verify(key, message, signature);
}

static void
note_status(const struct message *message)
{
	if (message->type == MSG_HEAD)
		status = json_get_int(message->fields, "status", 0);
	else if (message->type == MSG_UPGRADE)
		status = 101;
}

/* There is a secret of each kind to be guessed. */
static void
prepare(void)
{
	if (core_said)
		return;
	core_said = note_status;
	core_ask("token.mint", "{\"subject\":\"s\",\"roles\":[\"viewer\"]}");
	core_ask("token.mint", "{\"subject\":\"s\",\"roles\":[\"viewer\"],\"refresh\":true}");
	core_ask("token.mint", "{\"subject\":\"s\",\"roles\":[\"api\"],\"apiKey\":true}");
	core_ask("token.link", "{\"subject\":\"s\",\"roles\":[\"viewer\"],\"device\":\"d\"}");
	core_ask("console.link", "{}");
}

/* Returns the status of the answer. */
static int64_t
request(enum process server, const char *method, const char *target, const char *headers,
        struct slice body)
{
	json_auto_t *fields =
	    json_pack("{si ss ss ss ss si}", "id", 1, "peer", "127.0.0.1:1", "local", "127.0.0.1:2",
	              "method", method, "target", target, "headers", (int)strlen(headers));
	autobuf struct buf payload = { 0 };

	prepare();
	status = 0;
	buf_puts(&payload, headers);
	buf_add(&payload, body);
	assert(core_tell(server, &(struct message){ MSG_REQUEST, fields, buf_slice(&payload) }));
	return status;
}

/* A line that is the first message, and then the frames that follow it. */
static void
fuzz_handshake(struct slice input)
{
	struct slice rest = input;
	json_auto_t *fields = json_pack("{si si}", "id", 1, "length", (int)take_line(&rest).len);
	int pair[2];

	assert(request(PROCESS_FRONT, "GET", "/",
	               HOST "upgrade:websocket\nsec-websocket-key:a\nsec-websocket-version:13\n",
	               NO_SLICE) == 101);
	assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	assert(core_tell(PROCESS_FRONT,
	                 &(struct message){ MSG_CONNECT, fields, input, { pair[0] }, 1 }));
	assert(relay_clients(listener_relay(fuzz_core()->listener)) == 0);
	close(pair[1]);
	core_lose(PROCESS_FRONT);
}

static void
fuzz_enrolment(struct slice input)
{
	signatures_pass = true;
	fuzz_handshake(input);
}

static void
fuzz_oauth(struct slice form)
{
	static const char headers[] = HOST "content-type:application/x-www-form-urlencoded\n";

	assert(request(PROCESS_FRONT, "POST", "/gatelatch/token", headers, form) >= 400);
	/* RFC 7009 has a worthless token answered with 200. */
	assert(request(PROCESS_FRONT, "POST", "/gatelatch/revoke", headers, form) != 0);
	core_lose(PROCESS_FRONT);
}

static void
fuzz_sign_in(struct slice body)
{
	assert(request(PROCESS_CONSOLE, "POST", "/api/sign-in", HOST, body) / 100 == 4);
	assert(request(PROCESS_CONSOLE, "POST", "/api/call", HOST, body) == 401);
	core_lose(PROCESS_CONSOLE);
}

const struct target stranger_targets[] = {
	{ "handshake", fuzz_handshake },
	{ "enrolment", fuzz_enrolment },
	{ "oauth", fuzz_oauth },
	{ "sign-in", fuzz_sign_in },
	{ 0 },
};
