/* The relay as a transport, for each call that is more than a plain read. */
#include <inttypes.h>
#include <stdio.h>

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/scan.h"
#include "gateway/call.h"
#include "gateway/proxy/ticket.h"
#include "gateway/relay/client.h"
#include "gateway/underway.h"
#include "policies/catalog/catalog.h"

#define MAX_CALLS 1024
#define LARGE_PARAMS ((size_t)64 << 10)
#define REPLAY_MESSAGE                                                                          \
	"that idempotencyKey is an earlier run's, whose answer needs chat:read for its agent; " \
	"nothing was started, so use a new random key"
/* The CLI gives up after 10 s, and would then say nothing of the approval. */
#define PATIENCE_MS (8 * SECOND_MS)
/* A call must reach an outcome, and give up any connection with wider scopes, in the end. */
#define UNANSWERED_MS HOUR_MS
/* Answered calls are kept for at most so long, and only so many of them. */
#define AFTERMATH_MS HOUR_MS
#define MAX_ANSWERED 16

struct followed {
	struct call call;      /* its params are absent once they are sent or held */
	struct client *client; /* NULL once that is gone */
	char upstream_id[sizeof(FOLLOWED_PREFIX) + 40];
	struct buf id, method;
	struct buf kept;    /* holds the params */
	struct link *link;  /* its own, if its client's lacks a scope */
	struct buf run;     /* the id of an owner's turn */
	struct buf created; /* for a first turn: the answer that made its session */
	bool splits;        /* it makes such a session, and keeps its params for the turn */
	bool answered;      /* it is kept for a second answer, or for a turn's tool events */
	bool busy;          /* it counts towards its client's backpressure */
	size_t busy_bytes;
	struct underway underway;
	TAILQ_ENTRY(followed) in_client;
};

static void
keep_params(struct followed *self, const struct inbound *in)
{
	self->call.request.params = in->params;
	if (in->params.len == 0 ||
	    (in->params.len >= LARGE_PARAMS && in->frame.ptr && !in->unwrapped &&
	     ws_keep(self->client->ws, in->frame, &self->kept)))
		return;
	buf_add(&self->kept, in->params);
	self->call.request.params = buf_slice(&self->kept);
}

static void
forget_params(struct followed *self)
{
	buf_wipe(&self->kept);
	self->call.request.params = NO_SLICE;
}

static void
rest(struct followed *self)
{
	struct client *client = self->client;

	if (client && self->busy) {
		client->busy_count--;
		client->busy_bytes -= self->busy_bytes;
		client_throttle(client);
	}
	self->busy = false;
}

static void
part(struct followed *self)
{
	rest(self);
	struct client *client = TAKE(self->client);
	if (client == NULL)
		return;
	TAILQ_REMOVE(&client->calls, self, in_client);
	client->call_count--;
	client_check_end(client);
}

static void
followed_free(void *ctx)
{
	struct followed *self = ctx;

	part(self);
	link_close(self->link);
	underway_end(&self->underway);
	call_clear(&self->call);
	buf_free(&self->id);
	buf_free(&self->method);
	buf_free(&self->run);
	buf_free(&self->created);
	forget_params(self);
	free(self);
}

/* What links its `call` record to its `outcome`. */
static void
emit_ref(const struct followed *self, struct buf *members)
{
	emit_str(members, "ref", &self->upstream_id[strlen(FOLLOWED_PREFIX)]);
}

static void
describe(void *ctx, struct buf *members)
{
	struct call *call = ctx;

	gate_emit_call(call->gate, members, &call->request, &call->verdict);
	if (call->verdict.decision != DECISION_DENY)
		emit_ref(ctx, members);
}

static void
describe_outcome(void *ctx, const char *outcome, const struct answer *answer, struct buf *members)
{
	const struct call *call = ctx;
	struct redactor *redactor = call->gate->redactor;

	emit_ref(ctx, members);
	emit_slice(members, "method", call->request.method);
	emit_str(members, "outcome", outcome);
	if (answer->status == ANSWER_OK)
		redact_emit(redactor, members, "run", scan_get(answer->body, "runId"), NULL);
	else if (answer->status == ANSWER_ERROR)
		redact_emit(redactor, members, "message", scan_get(answer->body, "message"), NULL);
	else
		redact_emit_text(redactor, members, "message", answer->body);
}

static void
reply(struct followed *self, bool ok, struct slice body)
{
	autobuf struct buf joined = { 0 };

	if (self->created.len > 0) {
		first_turn_answer(&joined, buf_slice(&self->created), ok, body);
		client_answer(self->client, buf_slice(&self->id), true, buf_slice(&joined));
	} else {
		client_answer(self->client, buf_slice(&self->id), ok, body);
	}
}

static void
refuse(void *ctx, const struct refusal *refusal)
{
	struct followed *self = ctx;
	struct refusal told = *refusal;
	autofree char *message = NULL;
	autobuf struct buf error = { 0 };

	if (self->call.stage == CALL_CONCLUDED)
		told.message = message =
		    xasprintf("%s; %s", told.message,
		              told.final ? "the call may have run, so check before you repeat it"
		                         : "nothing was changed");
	told.to_node = self->client && self->client->is_node;
	refusal_format(&error, &told);
	if (self->client)
		reply(self, false, buf_slice(&error));
	followed_free(self);
}

static void
lose(struct followed *self, const char *why)
{
	call_give_up(&self->call, REASON_NO_UPSTREAM, why);
}

static void
tell_answer(struct followed *self, struct answer answer)
{
	const struct verdict *verdict = &self->call.verdict;
	struct client *client = self->client;
	bool ok = answer.status == ANSWER_OK;
	autobuf struct buf filtered = { 0 };
	autobuf struct buf wrapped = { 0 };

	if (client == NULL)
		return;
	struct viewer viewer = client_viewer(client);
	if (ok && !self->answered &&
	    filter_withholds_replay(&viewer, self->call.request.method, answer.body)) {
		client_refuse(client, buf_slice(&self->id),
		              &(struct refusal){ REASON_BAD_REQUEST, REPLAY_MESSAGE });
		return;
	}
	if (ok && verdict->reply.len > 0) {
		answer.body = buf_slice(&verdict->reply);
	} else if (ok && verdict->filter && answer.body.ptr) {
		filter_answer(&viewer, self->call.request.method, answer.body, &filtered);
		answer.body = buf_slice(&filtered);
	}
	if (ok && verdict->ticket[0] && answer.body.ptr) {
		ticket_wrap(&wrapped, answer.body, verdict, self->call.token);
		answer.body = buf_slice(&wrapped);
	}
	reply(self, ok, answer.body);
	if (ok && verdict->reply_event.len > 0)
		outbound_event(client, SLICE("chat"), buf_slice(&verdict->reply_event), NO_SLICE,
		               true);
}

static void
answer_last(void *self, const struct answer *answer)
{
	tell_answer(self, *answer);
	followed_free(self);
}

/* Tells the client that its request waits on without it. */
static void
stop_waiting(struct followed *self)
{
	const char *approval = self->call.approval;
	autobuf struct buf message = { 0 };

	if (approval[0] == '\0') {
		followed_free(self);
		return;
	}
	approvals_pending_message(&message, approval, waiter_is_approved(&self->call.waiter));
	refuse(self, &(struct refusal){ REASON_PENDING, buf_str(&message), .approval = approval });
}

static void
on_impatient(void *ctx)
{
	struct followed *self = ctx;

	if (self->call.approval[0])
		stop_waiting(self);
}

static void
on_held(void *ctx)
{
	struct followed *self = ctx;

	rest(self);
	if (!self->client->is_ui && self->call.timer.running == NULL)
		stop_waiting(self);
}

static void
hold(void *ctx)
{
	struct followed *self = ctx;
	const struct client *client = self->client;
	autobuf struct buf members = { 0 };

	emit_str(&members, "conn", client ? client->id : NULL);
	if (!call_hold(&self->call, client ? client->peer : NULL, buf_slice(&members)))
		return;
	forget_params(self);
	if (client == NULL)
		followed_free(self);
	else if (!client->is_ui)
		timer_start(&self->call.timer, client->gate->loop, PATIENCE_MS, on_impatient, self);
}

static void
on_unanswered(void *self)
{
	lose(self, "the gateway did not answer in an hour");
}

static void
keep_answered(struct followed *self)
{
	struct followed *oldest = NULL;
	struct followed *other;
	size_t count = 0;

	TAILQ_FOREACH (other, &self->client->calls, in_client) {
		if (other->answered && count++ == 0)
			oldest = other;
	}
	if (count >= MAX_ANSWERED)
		followed_free(oldest);
	self->answered = true;
	underway_end(&self->underway);
	self->underway = (struct underway){ 0 };
	rest(self);
	timer_start(&self->call.timer, self->call.gate->loop, AFTERMATH_MS, followed_free, self);
	client_check_end(self->client);
}

static struct followed *follow(struct client *client, const struct inbound *in);

/* A call of its own, which is judged and recorded as if the client had made it. */
static void
start_first_turn(struct followed *self, struct slice created)
{
	autobuf struct buf params = { 0 };

	first_turn_send(&params, self->call.request.params, created);
	self->client->calls_made++;

	struct followed *turn = follow(self->client, &(struct inbound){ .id = buf_slice(&self->id),
	                                                                SLICE("chat.send"),
	                                                                buf_slice(&params) });

	buf_add(&turn->created, created);
	call_start(&turn->call);
	followed_free(self);
}

static void
on_answer(struct followed *self, struct slice frame)
{
	struct answer answer = link_answer(frame);
	bool ok = answer.status == ANSWER_OK;
	bool first = self->call.stage == CALL_SENT;

	if (first)
		call_conclude(&self->call, &answer);
	if (ok && self->splits && scan_type(answer.body) == SCAN_OBJECT) {
		start_first_turn(self, answer.body);
		return;
	}
	tell_answer(self, answer);
	if (ok && first && self->call.verdict.owner_turn)
		buf_add(&self->run, scan_get(answer.body, "runId"));
	/* `agent` and its like say "accepted" at once, and answer again when the turn ends. */
	if (ok && first &&
	    (self->run.len > 0 || scan_string_is(scan_get(answer.body, "status"), "accepted")))
		keep_answered(self);
	else
		followed_free(self);
}

void
followed_answered(struct client *client, const struct envelope *envelope)
{
	struct slice id = scan_plain(envelope->id);
	struct followed *self;

	TAILQ_FOREACH (self, &client->calls, in_client) {
		if (self->call.stage >= CALL_SENT && self->link == NULL &&
		    slice_is(id, self->upstream_id)) {
			on_answer(self, envelope->frame);
			return;
		}
	}
}

/* The gateway sends a turn's tool events only to the connection that started it. */
static void
on_turn_event(struct followed *self, const struct envelope *envelope)
{
	struct slice payload = scan_get(envelope->frame, "payload");
	struct slice state = scan_plain(scan_get(payload, "state"));

	if (!slice_eq(scan_get(payload, "runId"), buf_slice(&self->run)))
		return;
	if (slice_is(envelope->event, "chat") &&
	    (slice_is(state, "final") || slice_is(state, "error") || slice_is(state, "aborted")))
		followed_free(self);
	else if (slice_is(envelope->event, "agent") && self->client->wants_tool_events &&
	         scan_string_is(scan_get(payload, "stream"), "tool") && !client_slow(self->client))
		outbound_event(self->client, envelope->event, payload, NO_SLICE, false);
}

static void
on_own_message(void *ctx, const struct envelope *envelope)
{
	struct followed *self = ctx;

	if (envelope->id.ptr)
		on_answer(self, envelope->frame);
	else if (self->run.len > 0)
		on_turn_event(self, envelope);
}

static void
on_own_ended(void *ctx, UNUSED int code, const char *why)
{
	struct followed *self = ctx;

	self->link = NULL;
	if (self->answered)
		followed_free(self);
	else
		lose(self, why);
}

/* A jailed gateway may write only what a call under way accounts for. A turn accounts for none. */
static void
account(struct followed *self, const struct request *request)
{
	const struct verdict *verdict = &self->call.verdict;

	if (!verdict->change || verdict_has_effect(verdict, "chat"))
		return;

	autofree char *method = slice_dup(request->method);

	self->underway =
	    underway_of(&(struct outcall){ method, request->params, .effects = verdict->effects });
	underway_begin(&self->underway, upstream_underway(self->call.gate->upstream));
}

static void
transmit(void *ctx, const struct request *request)
{
	struct followed *self = ctx;
	struct link *link = self->link ? self->link : self->client->link;
	autobuf struct buf other = { 0 };

	account(self, request);
	self->splits = first_turn_applies(&self->call);
	if (self->splits) {
		first_turn_create(&other, request->params);
		link_request(link, self->upstream_id, request->method, buf_slice(&other), NULL);
	} else if (node_event_wrap(request, &other)) {
		link_request(link, self->upstream_id, SLICE("node.event"), buf_slice(&other), NULL);
	} else {
		link_request(link, self->upstream_id, request->method, request->params,
		             &self->kept);
	}
	timer_start(&self->call.timer, self->call.gate->loop, UNANSWERED_MS, on_unanswered, self);
	/* Its params still count towards the client's backpressure. */
	if (self->splits)
		return;
	forget_params(self);
	if (self->link == NULL)
		rest(self);
}

static void
on_own_ready(void *call, UNUSED struct slice hello)
{
	call_transmit(call);
}

static void
find_link(void *ctx)
{
	static const struct link_handler handler = { on_own_ready, on_own_message, NULL,
		                                     on_own_ended };
	struct followed *self = ctx;
	const struct client *client = self->client;
	const struct verdict *verdict = &self->call.verdict;
	/* Only if they are wanted, since each costs the gateway a look into its database. */
	bool tool_events = verdict->owner_turn && client && client->wants_tool_events;
	struct slice caps = tool_events ? SLICE("[\"tool-events\"]") : NO_SLICE;

	if (client == NULL || client->link == NULL)
		lose(self, "the connection was closed");
	else if (verdict->reply.len > 0 && verdict->send_method[0] == '\0')
		answer_last(self, &(struct answer){ ANSWER_OK });
	else if ((verdict->native & ~client->native) == 0)
		call_transmit(self);
	else
		self->link =
		    link_open(client->gate->upstream, verdict->native, caps, &handler, self);
}

static void
decide(void *call, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	policy_decide(policy, &((struct call *)call)->request, facts, verdict);
}

static const struct transport websocket = {
	.kind = "call",
	.rpc = true,
	.decide = decide,
	.describe = describe,
	.describe_outcome = describe_outcome,
	.hold = hold,
	.held = on_held,
	.connect = find_link,
	.send = transmit,
	.answer = answer_last,
	.refuse = refuse,
};

static bool
is_for_nodes(const struct client *client, struct slice method)
{
	const struct group *group = index_find(&client->gate->policy->catalog->methods, method);

	return group && group->native == NATIVE_NODE;
}

static struct followed *
follow(struct client *client, const struct inbound *in)
{
	struct followed *self = NEW(struct followed);

	self->call.gate = client->gate;
	self->call.transport = &websocket;
	self->client = client;
	self->call.token = token_hold(client->token);
	snprintf(self->upstream_id, sizeof(self->upstream_id), FOLLOWED_PREFIX "%s-%" PRId64,
	         client->id, client->calls_made);
	buf_add(&self->call.who, buf_slice(&client->who));
	buf_add(&self->id, in->id);
	buf_add(&self->method, in->method);
	self->call.request = (struct request){ client->token->subject, &client->token->scopes,
		                               buf_slice(&self->method) };
	keep_params(self, in);
	TAILQ_INSERT_TAIL(&client->calls, self, in_client);
	self->busy = true;
	self->busy_bytes = self->kept.len;
	client->busy_count++;
	client->busy_bytes += self->busy_bytes;
	client->call_count++;
	return self;
}

void
followed_start(struct client *client, const struct inbound *in, struct verdict *verdict)
{
	struct followed *self = follow(client, in);

	if (client->call_count > MAX_CALLS) {
		struct error err;
		error_as(&err, REASON_RATE_LIMITED,
		         "%d calls on this connection are unanswered; wait for some", MAX_CALLS);
		verdict_refuse(verdict, &err);
	}
	if (!client->is_node && is_for_nodes(client, in->method)) {
		verdict->wants_fact = false;
		verdict_deny(verdict, REASON_DENIED, "catalog", "only a node may call %.*s",
		             SLICE_ARG(in->method));
	}
	if (verdict->wants_fact && client->call_count <= MAX_CALLS)
		call_start(&self->call);
	else
		call_start_decided(self, verdict);
}

bool
followed_in_flight(const struct client *client)
{
	const struct followed *self;

	TAILQ_FOREACH (self, &client->calls, in_client) {
		/* A restart closes the link just before its own outcome is durable. */
		if (self->call.stage == CALL_HELD ? client->ws != NULL
		                                  : self->call.stage != CALL_CONCLUDED)
			return true;
	}
	return false;
}

bool
followed_held(const struct client *client)
{
	const struct followed *self;

	TAILQ_FOREACH (self, &client->calls, in_client) {
		if (self->call.stage == CALL_HELD)
			return true;
	}
	return false;
}

void
followed_lose_link(struct client *client)
{
	struct followed *next = TAILQ_FIRST(&client->calls);

	for (struct followed *self; (self = next);) {
		next = TAILQ_NEXT(self, in_client);
		if (self->call.stage == CALL_SENT && self->link == NULL)
			lose(self, "the gateway went away");
	}
}

void
followed_release(struct client *client)
{
	for (struct followed *self; (self = TAILQ_FIRST(&client->calls));) {
		if (self->call.stage == CALL_JUDGING || self->call.stage == CALL_RECORDING)
			part(self);
		else if (self->call.stage == CALL_HELD)
			stop_waiting(self);
		else if (self->call.stage == CALL_CONCLUDED)
			followed_free(self);
		else
			lose(self, "the connection was closed");
	}
}
