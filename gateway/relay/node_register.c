/*
 * The gateway pairs a node in two steps of its own: its key, and then its commands. gatelatch takes
 * each for a node that an approver has paired, if it asks for no more than was approved.
 */
#include "base/alloc.h"
#include "base/emit.h"
#include "base/json_path.h"
#include "base/scan.h"
#include "gateway/call.h"
#include "gateway/relay/client.h"

struct step {
	const char *list, *approve, *id_key;
};

static const struct step key_step = { "device.pair.list", "device.pair.approve", "deviceId" };
static const struct step command_step = { "node.pair.list", "node.pair.approve", "nodeId" };

struct registration {
	struct call call;
	struct client *client; /* NULL once that is gone */
	const struct step *step;
	struct buf hello;
	struct buf params;
};

/* why is NULL if the step is done. */
static void
finish(struct registration *self, const char *why)
{
	struct client *client = self->client;
	autofree char *message = xasprintf("the gateway has not paired this node: %s", why ?: "");

	if (client)
		client->registration = NULL;
	if (client && client->stage == CLIENT_CONNECTING) {
		if (why)
			client_expel(client, buf_slice(&client->connect_id), CLOSE_TRY_LATER,
			             &(struct refusal){ REASON_NO_UPSTREAM, message });
		else if (self->step == &key_step)
			node_send_back(client, buf_slice(&client->connect_id));
		else
			handshake_hello(client, buf_slice(&self->hello));
	}
	call_clear(&self->call);
	buf_wipe(&self->hello);
	buf_free(&self->params);
	free(self);
}

static void
on_answer(void *self, const struct answer *answer)
{
	autobuf struct buf why = { 0 };

	if (answer->status == ANSWER_ERROR)
		scan_string(scan_get(answer->body, "message"), &why);
	else if (answer->status != ANSWER_OK)
		buf_add(&why, answer->body);
	finish(self, answer->status == ANSWER_OK ? NULL : buf_str(&why));
}

static void
refuse(void *self, const struct refusal *refusal)
{
	finish(self, refusal->message);
}

static void
describe(void *ctx, struct buf *members)
{
	struct call *call = ctx;

	gate_emit_call(call->gate, members, &call->request, &call->verdict);
}

static void
describe_outcome(void *ctx, const char *outcome, UNUSED const struct answer *answer,
                 struct buf *members)
{
	emit_slice(members, "method", ((struct call *)ctx)->request.method);
	emit_str(members, "outcome", outcome);
}

static void
send_approval(void *ctx)
{
	struct call *call = ctx;

	call_send_through(call, upstream_caller(call->gate->upstream));
}

static const struct transport registrar = {
	.kind = "call",
	.describe = describe,
	.describe_outcome = describe_outcome,
	.connect = send_approval,
	.answer = on_answer,
	.refuse = refuse,
};

/* The gateway merges a key's requests, and one that came to its own port may ask for anything. */
static bool
is_approved(const struct token *grant, const json_t *request)
{
	const json_t *roles = json_object_get(request, "roles");
	json_auto_t *more = node_commands(grant, json_object_get(request, "commands"), false);

	return json_array_size(more) == 0 &&
	       json_array_size(json_object_get(request, "scopes")) == 0 &&
	       strcmp(json_get_str(request, "role") ?: "node", "node") == 0 &&
	       json_array_size(roles) == (json_has_str(roles, "node") ? 1 : 0);
}

static void
approve(struct registration *self, const json_t *request)
{
	const struct verdict verdict = { .decision = DECISION_ALLOW,
		                         .native = NATIVE_ADMIN,
		                         .change = true,
		                         .rule = "pairing",
		                         .effect = "access",
		                         .effects = "access" };
	struct call *call = &self->call;

	buf_putc(&self->params, '{');
	emit_str(&self->params, "requestId", json_get_str(request, "requestId"));
	buf_putc(&self->params, '}');
	call->token = token_hold(self->client->token);
	call->request = (struct request){ call->token->subject, NULL, slice_of(self->step->approve),
		                          buf_slice(&self->params) };
	buf_add(&call->who, buf_slice(&self->client->who));
	call_start_decided(call, &verdict);
}

static void
on_listed(void *ctx, const struct answer *answer)
{
	struct registration *self = ctx;

	if (answer->status != ANSWER_OK || !self->client) {
		on_answer(self, answer);
		return;
	}

	const struct token *grant = self->client->token->parent;
	json_auto_t *pending = json_parse(scan_get(answer->body, "pending"), NULL);
	const json_t *request;
	size_t i;

	json_array_foreach (pending, i, request) {
		if (!slice_is(json_slice(json_object_get(request, self->step->id_key)),
		              node_id(grant).text))
			continue;
		if (is_approved(grant, request))
			approve(self, request);
		else
			finish(self,
			       "its key has asked there for more than was approved here; reject "
			       "that on the Control UI's page for devices");
		return;
	}
	finish(self, self->step == &key_step ? "it lists no request of this node's" : NULL);
}

static void
start(struct client *client, const struct step *step, struct slice hello)
{
	struct registration *self = NEW(struct registration);

	*self = (struct registration){ { client->gate, &registrar }, client, step };
	buf_add(&self->hello, hello);
	client->registration = self;
	caller_call(upstream_caller(client->gate->upstream),
	            (struct outcall){ step->list, SLICE("{}"), NATIVE_PAIRING, on_listed, self },
	            no_obstacle);
}

void
node_register_commands(struct client *client, struct slice hello)
{
	link_pause(client->link, true);
	start(client, &command_step, hello);
}

void
node_register_key(struct client *client)
{
	start(client, &key_step, NO_SLICE);
}

void
node_register_abandon(struct client *client)
{
	if (!client->registration)
		return;
	client->registration->client = NULL;
	client->registration->call.withdrawn = true;
}
