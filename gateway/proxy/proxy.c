/* HTTP as a transport: which route a request is for, its token, and its answer. */
#include "gateway/proxy/proxy.h"

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "gateway/call.h"
#include "gateway/oauth/role.h"
#include "gateway/proxy/forward.h"
#include "gateway/proxy/ticket.h"
#include "gateway/reply.h"
#include "policies/route.h"
#include "scopes/lockdown.h"

#define BEARER "Bearer "
#define AGENT_HEADER "x-openclaw-agent-id"
#define SESSION_HEADER "x-openclaw-session-key"

struct http_call {
	struct call call;
	/* Both are gone once the call is withdrawn. */
	struct http_exchange *exchange;
	const struct http_request *request;
	struct buf name;  /* of the route */
	struct buf query; /* where the gateway is not to get the client's */
	int status;       /* the gateway's, or 0 */
};

static void
http_call_free(struct http_call *self)
{
	call_clear(&self->call);
	buf_free(&self->name);
	buf_free(&self->query);
	free(self);
}

static struct route_request
route_request_of(const struct http_exchange *exchange, const struct http_request *request,
                 const struct token *token)
{
	return (struct route_request){
		.subject = token ? token->subject : "",
		.scopes = token ? &token->scopes : NULL,
		.verb = request->method,
		.path = request->path,
		.query = request->query,
		.body = request->body,
		.agent = http_get(exchange, AGENT_HEADER),
		.session_key = http_get(exchange, SESSION_HEADER),
	};
}

static void
describe(void *ctx, struct buf *members)
{
	struct http_call *self = ctx;
	struct slice body = slice_trim(self->request->body);
	const struct request shown = { .method = buf_slice(&self->name),
		                       .params = scan_check(body, NULL) ? body : NO_SLICE };

	gate_emit_call(self->call.gate, members, &shown, &self->call.verdict);
	redact_emit_text(self->call.gate->redactor, members, "path", self->request->path);
}

static void
describe_outcome(void *ctx, const char *outcome, const struct answer *answer, struct buf *members)
{
	const struct http_call *self = ctx;

	emit_slice(members, "method", buf_slice(&self->name));
	emit_str(members, "outcome", outcome);
	emit_int(members, "status", self->status);
	emit_str(members, "message", answer->body.ptr);
}

static void
on_forwarded(void *ctx, int status, const char *why)
{
	struct http_call *self = ctx;
	struct answer answer = { status < 400 ? ANSWER_OK : ANSWER_ERROR, slice_of(why) };

	if (status == 0)
		answer.status = ANSWER_LOST;
	self->status = status;
	call_conclude(&self->call, &answer);
	http_call_free(self);
}

static void
refuse(void *ctx, const struct refusal *refusal)
{
	struct http_call *self = ctx;

	if (!self->call.withdrawn)
		reply_refusal(self->exchange, refusal);
	http_call_free(self);
}

static void
forward(void *ctx, UNUSED const struct request *allowed)
{
	struct http_call *self = ctx;
	struct http_request request = *self->request;

	if (self->call.verdict.sessionless) {
		route_drop_session(&self->query, request.query);
		request.query = buf_slice(&self->query);
	}
	proxy_forward(self->call.gate, self->exchange, &request, self->call.token,
	              &self->call.verdict, on_forwarded, self);
}

static void
decide(void *ctx, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	struct http_call *self = ctx;
	autoscopes struct scopes remaining = { 0 };
	const char *name;
	struct error err;

	*verdict = (struct verdict){ .decision = DECISION_DENY };
	if (self->call.withdrawn)
		return;
	struct route_request request =
	    route_request_of(self->exchange, self->request, self->call.token);

	/* A key outlasts many policies, and is never renewed. With nothing left it is refused. */
	if (self->call.token->kind == TOKEN_API_KEY) {
		if (!role_remaining(policy, self->call.token, &remaining, &err))
			scopes_free(&remaining);
		request.scopes = &remaining;
	}
	enum route_access access = policy_decide_route(policy, &request, facts, verdict, &name);
	buf_truncate(&self->name, 0);
	buf_puts(&self->name, name);
	if (verdict->decision != DECISION_DENY &&
	    (access != ROUTE_GUARDED || verdict->decision == DECISION_HOLD || verdict->filter)) {
		error_as(&err, REASON_DENIED,
		         "this cannot be held or filtered over HTTP; use the WebSocket");
		verdict_refuse(verdict, &err);
	}
}

static const struct transport http = {
	.kind = "call",
	.decide = decide,
	.describe = describe,
	.describe_outcome = describe_outcome,
	.connect = call_transmit,
	.send = forward,
	.refuse = refuse,
};

static void
on_gone(void *call)
{
	((struct call *)call)->withdrawn = true;
}

static void
serve_guarded(struct gate *gate, struct http_exchange *exchange, const struct http_request *request,
              bool by_cookie)
{
	struct slice header = http_get(exchange, "authorization");
	bool bearer = slice_is_nocase(slice_head(header, strlen(BEARER)), BEARER);
	struct slice text = bearer ? slice_trim(slice_skip(header, strlen(BEARER))) : SLICE("");
	struct error err;
	char ref[17];

	struct token *token =
	    by_cookie && !bearer ? cookie_take(http_get(exchange, "cookie"), gate->tokens) : NULL;
	token = token ?: gate_authenticate(gate, text, request->path, request->peer, &err);
	if (token == NULL || !gate_has_room(gate, token, request->peer, &err)) {
		struct refusal refusal = refusal_of_error(&err);
		reply_refusal(exchange, &refusal);
		token_release(token);
		return;
	}
	struct http_call *self = NEW(struct http_call);
	*self = (struct http_call){ { gate, &http, token, .request.subject = token->subject },
		                    exchange,
		                    request };
	random_name(ref, sizeof(ref));
	gate_emit_who(&self->call.who, token, request->peer);
	emit_str(&self->call.who, "ref", ref);
	http_vouch(exchange);
	http_wait(exchange, on_gone, self);
	call_start(&self->call);
}

static void
serve_ticket(struct gate *gate, struct http_exchange *exchange, const struct http_request *request,
             const char *name)
{
	struct http_call *self = NEW(struct http_call);
	struct http_request unwrapped = *request;
	struct error err;

	*self = (struct http_call){ { gate, &http }, exchange, request };
	self->call.token = ticket_unwrap(&self->query, request->query, name, gate->tokens, &err);
	if (self->call.token == NULL) {
		struct refusal refusal = refusal_of_error(&err);
		gate_refuse(gate, NULL, request->peer, refusal.reason, refusal.message);
		refuse(self, &refusal);
		return;
	}
	unwrapped.query = buf_slice(&self->query);
	proxy_forward(gate, exchange, &unwrapped, self->call.token, NULL, on_forwarded, self);
}

static void
refuse_unlisted(struct gate *gate, struct http_exchange *exchange,
                const struct http_request *request)
{
	autofree char *message = xasprintf("%.*s %.*s is not a route that gatelatch serves",
	                                   SLICE_ARG(slice_head(request->method, 16)),
	                                   SLICE_ARG(slice_head(request->path, 256)));

	gate_refuse(gate, NULL, request->peer, REASON_DENIED, message);
	reply_error(exchange, 404, &(struct refusal){ REASON_DENIED, message });
}

void
proxy_serve(struct gate *gate, struct http_exchange *exchange, const struct http_request *request)
{
	struct route_request anonymous = route_request_of(exchange, request, NULL);
	struct facts facts = judge_facts(gate->judge);
	autoverdict struct verdict verdict = { 0 };
	const char *name;
	enum route_access access =
	    policy_decide_route(gate->policy, &anonymous, &facts, &verdict, &name);

	/* Only the gateway checks who uses these. On 503, a chat service tries again later. */
	if ((access == ROUTE_WEBHOOK || access == ROUTE_LINK) && tokens_locked_down(gate->tokens)) {
		reply_error(exchange, 503,
		            &(struct refusal){ REASON_DENIED, "gatelatch is in lockdown" });
		return;
	}
	switch (access) {
	case ROUTE_PUBLIC:
	case ROUTE_LINK:
		proxy_forward(gate, exchange, request, NULL, NULL, NULL, NULL);
		break;
	case ROUTE_PAGE:
		proxy_forward_page(gate, exchange, request);
		break;
	case ROUTE_WEBHOOK:
		proxy_forward_webhook(gate, exchange, request, verdict.port);
		break;
	case ROUTE_TICKET:
		serve_ticket(gate, exchange, request, verdict.ticket);
		break;
	case ROUTE_GUARDED:
		serve_guarded(gate, exchange, request, verdict.cookie == COOKIE_TAKEN);
		break;
	default:
		refuse_unlisted(gate, exchange, request);
	}
}
