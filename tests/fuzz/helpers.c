/* What a helper with a bug may send: any bytes to its channel, and any message to its handler. */
#include <sys/socket.h>

#include "agent/network/private.h"
#include "notify/notify.h"
#include "tests/fuzz/core.h"

#define MESSAGE_END '\x1e'

struct listener {
	enum process sender;
	bool ended;
};

static bool
on_message(void *ctx, struct message *message)
{
	const struct listener *listener = ctx;
	const struct message_head head = { message->type, message->fd_count, 0,
		                           message->payload.len };

	assert(!listener->ended && message->type < MSG_KEEP);
	assert(message_allowed(listener->sender, &head) && json_is_object(message->fields));
	return true;
}

static void
on_ended(void *listener, UNUSED bool fault)
{
	((struct listener *)listener)->ended = true;
}

/* The first byte says who sends, and the second in pieces of what size. */
static void
fuzz_channel(struct slice input)
{
	static const struct ipc_handler handler = { on_message, on_ended };
	static struct loop *loop;
	struct timer now = { 0 };
	int pair[2];

	if (input.len < 2)
		return;

	struct listener listener = { PROCESS_FRONT +
		                     (uint8_t)input.ptr[0] % (PROCESS_COUNT - PROCESS_FRONT) };
	size_t piece = (uint8_t)input.ptr[1] + 1;

	loop = loop ?: loop_new();
	assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);

	struct ipc *channel = ipc_open(loop, pair[0], listener.sender, &handler, &listener);

	for (input = slice_skip(input, 2); input.len > 0 && !listener.ended;) {
		ssize_t sent = write(pair[1], input.ptr, slice_head(input, piece).len);

		assert(sent > 0);
		input = slice_skip(input, sent);
		ipc_wait(channel);
	}
	ipc_close(channel);
	close(pair[1]);
	timer_start(&now, loop, 0, NULL, NULL);
	while (now.running)
		loop_turn(loop);
}

/* Of the types that the table allows with these fields and payload, takes the one numbered. */
static bool
choose_type(enum process sender, struct message *message, uint8_t number)
{
	struct message_head fitting[MSG_COUNT * 2];
	size_t count = 0;

	for (uint32_t type = MSG_READY + 1; type < MSG_COUNT; type++) {
		for (uint32_t fds = 0; fds < 2; fds++) {
			fitting[count] =
			    (struct message_head){ type, fds, 0, message->payload.len };
			count += message_allowed(sender, &fitting[count]) &&
			         message_fields_fit(type, message->fields);
		}
	}
	if (count == 0)
		return false;
	message->type = fitting[number % count].type;
	message->fd_count = fitting[number % count].fd_count;
	return true;
}

/* Each message is a byte for choose_type, a line of fields and a payload. Ids count from base. */
static void
play(enum process sender, struct slice input, int64_t base)
{
	struct error err;
	int pair[2];

	for (struct slice rest; slice_split(&input, MESSAGE_END, &rest) && rest.len > 0;) {
		uint8_t number = rest.ptr[0];

		rest = slice_skip(rest, 1);

		json_auto_t *fields = json_parse(take_line(&rest), &err);
		struct message message = { .fields = fields,
			                   .payload = rest.ptr ? rest : SLICE("") };
		json_t *id = json_object_get(fields, "id");

		if (!choose_type(sender, &message, number))
			break;
		if (id && json_integer_value(id) < INT32_MAX)
			json_integer_set(id, base + json_integer_value(id));
		if (message.fd_count > 0) {
			assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 &&
			       close(pair[1]) == 0);
			message.fds[0] = pair[0];
		}
		if (!core_tell(sender, &message))
			break;
		/* The proxy may say nothing more of a connection until it has its answer. */
		if (sender == PROCESS_EGRESS)
			store_settle(fuzz_core()->store);
	}
	core_lose(sender);
}

static void
fuzz_front(struct slice input)
{
	fuzz_core();
	play(PROCESS_FRONT, input, 0);
}

static void
fuzz_console(struct slice input)
{
	fuzz_core();
	play(PROCESS_CONSOLE, input, 0);
}

/* No rule of this jail has a credential, so the proxy never gets one. */
static void
check_no_credential(const struct message *message)
{
	assert(!slice_has(message->payload, SLICE(FUZZ_CREDENTIAL)));
}

static void
fuzz_egress(struct slice input)
{
	static const char params[] =
	    "{\"jail\":\"j\",\"allow\":[{\"host\":\"a.test\",\"methods\":[\"GET\",\"POST\"]},"
	    "{\"host\":\"*.b.test\",\"maxSent\":\"1M\"},{\"host\":\"192.0.2.0/24\"}]}";
	static struct jail_network *network;
	static struct op launch;
	struct networks *networks = fuzz_core()->networks;
	struct error err;
	int pair[2];

	if (!network) {
		json_t *parsed = json_parse(slice_of(params), &err);

		/* A held jail has no launcher to be told of refusals. */
		json_object_set_new(parsed, "holds", json_string("j"));
		launch.params = parsed;
		assert(network_open(networks, &launch, "fuzz", SLICE("\"jail\":\"j\""), &network,
		                    &err));
	}
	core_said = check_no_credential;
	assert(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && close(pair[1]) == 0);

	json_auto_t *programs = json_pack("[s]", "/usr/bin/curl");

	json_auto_t *said = json_pack("{sO}", "programs", programs);

	proxied_start(network, pair[0], said);
	play(PROCESS_EGRESS, input, networks->last_id);
	assert(networks->proxied_count == 0);
}

static void
fuzz_sender(struct slice input)
{
	struct daemon *core = fuzz_core();
	const struct notify_env env = { .loop = core->loop,
		                        .config = core->config,
		                        .store = core->store,
		                        .redactor = core->redactor,
		                        .approvals = core->approvals,
		                        .console_origin = "http://a.test" };
	struct error err;

	/* A new one each time, since the last may be pausing before a retry. */
	notify_close(core->notify);
	assert((core->notify = notify_open(&env, &err)));
	for (int i = 0; i < 2; i++)
		notify_send(core->notify, &(struct notice){ "alert", "title", "text" });
	play(PROCESS_SENDER, input, 0);
}

static void
fuzz_query(struct slice input)
{
	core_ask("approvals.list", "{}");
	play(PROCESS_QUERY, input, 0);
	assert(fuzz_core()->query_count == 0);
}

const struct target helper_targets[] = {
	{ "channel", fuzz_channel },
	{ "from-front", fuzz_front },
	{ "from-console", fuzz_console },
	{ "from-egress", fuzz_egress },
	{ "from-sender", fuzz_sender },
	{ "from-query", fuzz_query },
	{ 0 },
};
