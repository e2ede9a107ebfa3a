/*
 * A command on its way from the gateway to a node. Every route ends here, so one that no call or
 * tool accounts for is decided as the gateway's own.
 */
#include <stdio.h>

#include "approvals/preview/preview.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/call.h"
#include "gateway/expected.h"
#include "gateway/relay/client.h"
#include "policies/tools.h"

#define SUBJECT "gateway"
#define EFFECT "node-command"
#define MAX_WAITING 64

struct node_command {
	struct call call;
	struct client *client; /* NULL once that is gone */
	struct buf payload;    /* of the gateway's event */
	struct buf params;     /* of its record, and of its request */
	LIST_ENTRY(node_command) link;
};

static void
part(struct node_command *self)
{
	if (TAKE(self->client))
		LIST_REMOVE(self, link);
	self->call.withdrawn = true;
}

static void
command_free(struct node_command *self)
{
	part(self);
	call_clear(&self->call);
	buf_wipe(&self->payload);
	buf_wipe(&self->params);
	free(self);
}

/* Answers in the node's place, so that whoever sent the command learns why. */
static void
fail(const struct client *client, struct slice payload, const char *why)
{
	autofree char *message = xasprintf("gatelatch: %s", why);
	autobuf struct buf result = { 0 };

	if (!client || !client->link)
		return;
	buf_putc(&result, '{');
	emit_raw(&result, "id", scan_get(payload, "id"));
	emit_str(&result, "nodeId", node_id(client->token->parent).text);
	buf_puts(&result, ",\"ok\":false,\"error\":{\"code\":\"FORBIDDEN\"");
	emit_str(&result, "message", message);
	buf_puts(&result, "}}");
	link_request(client->link, FOLLOWED_PREFIX "refusal", SLICE("node.invoke.result"),
	             buf_slice(&result), NULL);
}

static void
refuse(void *ctx, const struct refusal *refusal)
{
	struct node_command *self = ctx;

	fail(self->client, buf_slice(&self->payload), refusal->message);
	command_free(self);
}

static void
deliver(void *ctx, UNUSED const struct request *request)
{
	struct node_command *self = ctx;

	outbound_event(self->client, SLICE(NODE_COMMAND_EVENT), buf_slice(&self->payload), NO_SLICE,
	               false);
	command_free(self);
}

static void
on_approved(void *self, UNUSED const struct answer *answer)
{
	deliver(self, NULL);
}

static void
stop_waiting(void *ctx)
{
	const struct call *call = ctx;
	autofree char *message =
	    xasprintf("pending. This command is held for approval as request %s. Once it is "
	              "approved, send exactly the same command again.",
	              call->approval);

	refuse(ctx, &(struct refusal){ REASON_PENDING, message });
}

static void
on_held(void *ctx)
{
	struct call *call = ctx;

	timer_start(&call->timer, call->gate->loop, call->gate->policy->tools->wait, stop_waiting,
	            call);
}

static void
describe(void *ctx, struct buf *members)
{
	struct call *call = ctx;

	gate_emit_call(call->gate, members, &call->request, &call->verdict);
}

static const struct transport to_node = {
	.kind = "call",
	.describe = describe,
	.held = on_held,
	.connect = call_transmit,
	.send = deliver,
	.answer = on_approved,
	.refuse = refuse,
};

static void
decide(const struct client *client, struct slice payload, struct slice command, struct slice params,
       struct verdict *verdict)
{
	const struct token *grant = client->token->parent;
	const struct effect_use use = { SLICE(SUBJECT), SLICE("node.invoke"), SLICE(EFFECT) };
	const char *rule = "expected";

	*verdict = (struct verdict){ .effect = EFFECT, .effects = EFFECT, .scope = "node:command" };
	snprintf(verdict->resource, sizeof(verdict->resource), "%s/%.*s", grant->subject,
	         SLICE_ARG(command));
	verdict->decision =
	    expected_take(client->gate, slice_of(node_id(grant).text), command, params)
	        ? DECISION_ALLOW
	        : policy_rule(client->gate->policy, &use, &rule);
	VERDICT_SET(verdict->rule, slice_of(rule));
	if (verdict->decision == DECISION_DENY)
		verdict_deny(verdict, REASON_DENIED, rule,
		             "the policy denies commands to nodes (%s)", rule);
	/* Its probes of a new node have no key, and are not worth a question. */
	else if (verdict->decision == DECISION_HOLD && !scan_get(payload, "idempotencyKey").ptr)
		verdict_deny(verdict, REASON_DENIED, rule, "nobody asked for this command");
}

static void
start(struct client *client, struct slice payload, struct slice command, struct slice params)
{
	const struct token *grant = client->token->parent;
	struct node_command *self = NEW(struct node_command);
	struct call *call = &self->call;
	autoverdict struct verdict verdict;

	*self =
	    (struct node_command){ { client->gate, &to_node, .applier = APPLY_BY_ASKER }, client };
	LIST_INSERT_HEAD(&client->commands, self, link);
	buf_add(&self->payload, payload);
	buf_putc(&self->params, '{');
	emit_slice(&self->params, "name", json_slice(json_object_get(grant->pairing, "name")));
	emit_str(&self->params, "nodeId", node_id(grant).text);
	emit_slice(&self->params, "command", command);
	emit_raw(&self->params, "params", params);
	buf_putc(&self->params, '}');
	call->request =
	    (struct request){ SUBJECT, NULL, SLICE(METHOD_NODE_COMMAND), buf_slice(&self->params) };
	emit_str(&call->who, "subject", SUBJECT);
	decide(client, payload, command, params, &verdict);
	if (verdict.decision != DECISION_HOLD) {
		call_start_decided(call, &verdict);
		return;
	}
	verdict_copy(&call->verdict, &verdict);
	(void)!call_hold(call, NULL, NO_SLICE);
}

static bool
has_room(const struct client *client, struct error *err)
{
	const struct node_command *other;
	size_t count = 0;

	LIST_FOREACH (other, &client->commands, link)
		count++;
	return count < MAX_WAITING
	           ? gate_agent_has_room(client->gate, SUBJECT, err)
	           : error_set(err, "%d commands already wait for this node", MAX_WAITING);
}

void
node_command_start(struct client *client, struct slice payload)
{
	struct slice command = scan_plain(scan_get(payload, "command"));
	autobuf struct buf params = { 0 };
	struct error err;

	scan_string(scan_get(payload, "paramsJSON"), &params);
	/* A node falls back on `params`, which nobody would be shown. */
	if (!node_is_command(command) || scan_get(payload, "params").ptr ||
	    (params.len > 0 && !scan_check(buf_slice(&params), &err)))
		fail(client, payload, "this command could be read in more than one way");
	else if (!has_room(client, &err))
		fail(client, payload, err.text);
	else
		start(client, payload, command,
		      params.len > 0 ? slice_trim(buf_slice(&params)) : NO_SLICE);
}

void
node_commands_release(struct client *client)
{
	for (struct node_command *self; (self = LIST_FIRST(&client->commands));) {
		if (self->call.stage == CALL_RECORDING)
			part(self);
		else
			command_free(self);
	}
}
