#include "tests/fuzz/core.h"

#include <sys/socket.h>

#include "base/alloc.h"
#include "base/file.h"
#include "daemon/parts.h"
#include "policies/policy.h"

#define GATEWAY_TOKEN "the-token-of-the-fuzzed-gateway"

static const char config_yaml[] = "upstream: {url: 'ws://127.0.0.1:1', tokenFile: token}\n"
                                  "listen: {address: '127.0.0.1:0'}\n"
                                  "console: {address: '127.0.0.2:0'}\n"
                                  "notifications: {webhooks: [{url: 'https://hook.test/'}]}\n"
                                  "credentials: {a: {url: 'https://a.test', file: credential}}\n";
/* A limit on strangers would soon answer every input alike. */
static const char policy_text[] =
    "version: 1\nextends: default\nrates: {failedLogins: unlimited}\n";

struct helper {
	const struct helper_handler *handler; /* NULL once it is stopped */
	void *ctx;
};

static struct helper places[PROCESS_COUNT];
static struct daemon core;
static bool asking;
/* libFuzzer learns a secret from each comparison with it, and a refusal may quote its input. */
static bool guessed;

void (*core_said)(const struct message *message);

PLANTED(connect);

/* An input names addresses, and none may be reached. */
int
planted_connect(UNUSED int fd, UNUSED __CONST_SOCKADDR_ARG address, UNUSED socklen_t len)
{
	errno = EINPROGRESS;
	return -1;
}

/* These take the place of privsep/helper.c. */

struct helper *
helper_start(UNUSED struct helpers *helpers, enum process process,
             const struct helper_handler *handler, void *ctx)
{
	places[process] = (struct helper){ handler, ctx };
	handler->started(ctx, &places[process]);
	return &places[process];
}

void
helpers_keep(UNUSED struct helpers *helpers, UNUSED enum process process, int fd)
{
	close(fd);
}

bool
helper_await(UNUSED struct helper *helper, UNUSED struct error *err)
{
	return true;
}

void
helper_stop(struct helper *helper)
{
	if (helper)
		helper->handler = NULL;
}

void
helper_replace(struct helper *helper, UNUSED const char *how)
{
	if (helper->handler)
		helper->handler->lost(helper->ctx);
	if (helper->handler)
		helper->handler->started(helper->ctx, helper);
}

bool
helper_reachable(UNUSED const struct helper *helper)
{
	return true;
}

void
helper_pause(UNUSED struct helper *helper, UNUSED bool paused)
{
}

static bool
mentions(const struct message *message, const char *secret)
{
	autobuf struct buf all = { 0 };

	if (message->fields)
		json_append(&all, message->fields);
	buf_add(&all, message->payload);
	return slice_has(buf_slice(&all), slice_of(secret));
}

void
helper_send(struct helper *helper, struct message message)
{
	assert(guessed || !mentions(&message, GATEWAY_TOKEN));
	assert(guessed || helper == &places[PROCESS_EGRESS] ||
	       !mentions(&message, FUZZ_CREDENTIAL));
	if (core_said)
		core_said(&message);
	json_decref(message.fields);
	for (size_t i = 0; i < message.fd_count; i++)
		close(message.fds[i]);
}

static void
put_file(const char *name, const char *text)
{
	autofree char *path = xasprintf("%s/%s", fuzz_home(), name);
	struct error err;

	assert(file_replace(path, slice_of(text), 0600, &err));
}

struct daemon *
fuzz_core(void)
{
	if (core.loop)
		return &core;

	autofree char *config = xasprintf("%susers: {admins: [%u]}\n", config_yaml, geteuid());
	struct error err;

	put_file("gatelatch.yaml", config);
	put_file("token", GATEWAY_TOKEN);
	put_file("credential", FUZZ_CREDENTIAL);
	put_file("policy.yaml", policy_text);
	core.loop = loop_new();
	if (!(core.config = config_load(fuzz_home(), &err)) ||
	    !(core.policy = policy_load(core.config->policy, &err)) || !parts_open(&core, &err)) {
		daemon_say("%s", err.text);
		abort();
	}
	return &core;
}

static void
settle(void)
{
	struct timer now = { 0 };

	timer_start(&now, core.loop, 0, NULL, NULL);
	while (now.running)
		loop_turn(core.loop);
}

static size_t
drop_lines(UNUSED void *ctx, struct slice lines)
{
	if (asking && slice_starts(lines, "{\"ok\":false")) {
		daemon_say("%.*s", SLICE_ARG(lines));
		abort();
	}
	assert(slice_ends(lines, "\n"));
	return 0;
}

static void
on_op_ended(UNUSED void *ctx, UNUSED bool complete)
{
}

void
core_ask(const char *name, const char *params)
{
	struct error err;
	json_auto_t *parsed = json_parse(slice_of(params), &err);
	const struct op call = { .dispatcher = &fuzz_core()->dispatcher,
		                 .name = name,
		                 .params = parsed,
		                 .peer.uid = geteuid(),
		                 .user = "fuzz",
		                 .rights = RIGHT_ADMIN | RIGHT_APPROVE | RIGHT_AUDIT };

	asking = true;
	op_run(op_prepare(&call, false, (struct op_sink){ drop_lines, on_op_ended }));
	store_settle(core.store);
	asking = false;
}

bool
core_tell(enum process sender, struct message *message)
{
	const struct helper *helper = &places[sender];

	guessed |= mentions(message, GATEWAY_TOKEN) || mentions(message, FUZZ_CREDENTIAL);

	bool understood = helper->handler && helper->handler->message(helper->ctx, message);

	for (size_t i = 0; i < message->fd_count; i++)
		cleanup_close(&message->fds[i]);
	settle();
	return understood;
}

void
core_lose(enum process process)
{
	helper_replace(&places[process], "ended");
	settle();
	guessed = false;
}
