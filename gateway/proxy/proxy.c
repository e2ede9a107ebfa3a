/* An HTTP request's way through the gate: its token, its verdict and its records. */
#include "gateway/proxy/proxy.h"

#include "audit/redact.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "config/config.h"
#include "gateway/judge.h"
#include "gateway/proxy/forward.h"
#include "gateway/proxy/ticket.h"
#include "gateway/reply.h"
#include "policies/route.h"

#define BEARER "Bearer "
#define AGENT_HEADER "x-openclaw-agent-id"
#define SESSION_HEADER "x-openclaw-session-key"

struct visit {
	struct gate *gate;
	struct http_exchange *exchange; /* NULL once the client has left, and request with it */
	const struct http_request *request;
	struct token *token;
	struct buf name; /* of the route */
	struct buf who;
	struct buf query; /* where the gateway is not to get the client's */
	struct verdict verdict;
};

static void
visit_free(struct visit *visit)
{
	token_release(visit->token);
	verdict_free(&visit->verdict);
	buf_free(&visit->name);
	buf_free(&visit->who);
	buf_free(&visit->query);
	free(visit);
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
record_outcome(struct visit *visit, const char *outcome, int status, const char *why)
{
	if (!visit->verdict.change)
		return;
	emit_slice(&visit->who, "method", buf_slice(&visit->name));
	emit_str(&visit->who, "outcome", outcome);
	emit_int(&visit->who, "status", status);
	emit_str(&visit->who, "message", why);
	gate_append(visit->gate, visit->token, "outcome", buf_slice(&visit->who));
}

static void
on_forwarded(void *visit, int status, const char *why)
{
	record_outcome(visit,
	               status == 0    ? "unknown"
	               : status < 400 ? "applied"
	                              : "failed",
	               status, why);
	visit_free(visit);
}

static void
refuse(struct visit *visit, const struct refusal *refusal)
{
	if (visit->exchange)
		reply_refusal(visit->exchange, refusal);
	visit_free(visit);
}

static bool
may_go(const struct visit *visit, struct error *err)
{
	return (visit->exchange || error_set(err, "the client left")) &&
	       token_live(visit->token, err) &&
	       gate_still_allows(visit->gate, visit->token, &visit->verdict, err);
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct visit *visit = ctx;
	struct error why;

	if (err) {
		refuse(visit, &(struct refusal){ REASON_AUDIT_UNAVAILABLE, err->text });
	} else if (!may_go(visit, &why)) {
		record_outcome(visit, "not_sent", 0, why.text);
		refuse(visit, &(struct refusal){ why.reason, why.text });
	} else {
		struct http_request request = *visit->request;

		if (visit->verdict.sessionless) {
			route_drop_session(&visit->query, request.query);
			request.query = buf_slice(&visit->query);
		}
		proxy_forward(visit->gate, visit->exchange, &request, visit->token, &visit->verdict,
		              on_forwarded, visit);
	}
}

static void
on_judged(void *ctx, const struct verdict *judged)
{
	struct visit *visit = ctx;
	struct gate *gate = visit->gate;
	autobuf struct buf members = { 0 };
	struct verdict *verdict = &visit->verdict;

	if (visit->exchange == NULL) {
		visit_free(visit);
		return;
	}
	verdict_copy(verdict, judged);
	gate_admit(gate, visit->token, verdict);
	struct slice body = slice_trim(visit->request->body);
	buf_add(&members, buf_slice(&visit->who));
	gate_emit_call(gate, &members, buf_slice(&visit->name),
	               scan_check(body, NULL) ? body : NO_SLICE, verdict);
	redact_emit_text(gate->redactor, &members, "path", visit->request->path);
	if (verdict->decision == DECISION_ALLOW) {
		gate_record(gate, visit->token, buf_slice(&members), verdict, on_recorded, visit);
		return;
	}
	struct refusal refusal = refusal_of(verdict);
	gate_append(gate, visit->token, "call", buf_slice(&members));
	refuse(visit, &refusal);
}

static void
decide(void *ctx, const struct policy *policy, const struct facts *facts, struct verdict *verdict)
{
	struct visit *visit = ctx;
	const char *name;
	struct error err;

	*verdict = (struct verdict){ .decision = DECISION_DENY };
	if (visit->exchange == NULL)
		return;
	struct route_request request =
	    route_request_of(visit->exchange, visit->request, visit->token);
	enum route_access access = policy_decide_route(policy, &request, facts, verdict, &name);
	buf_truncate(&visit->name, 0);
	buf_puts(&visit->name, name);
	if (verdict->decision != DECISION_DENY &&
	    (access != ROUTE_GUARDED || verdict->decision == DECISION_HOLD || verdict->filter)) {
		error_as(&err, REASON_DENIED,
		         "this cannot be held or filtered over HTTP; use the WebSocket");
		verdict_refuse(verdict, &err);
	}
}

static void
on_gone(void *ctx)
{
	((struct visit *)ctx)->exchange = NULL;
}

static void
serve_guarded(struct gate *gate, struct http_exchange *exchange, const struct http_request *request)
{
	struct slice header = http_get(exchange, "authorization");
	bool bearer = slice_is_nocase(slice_head(header, strlen(BEARER)), BEARER);
	struct slice text = bearer ? slice_trim(slice_skip(header, strlen(BEARER))) : SLICE("");
	struct error err;
	char ref[17];

	struct token *token = gate_authenticate(gate, text, request->peer, &err);
	if (token == NULL || !gate_has_room(gate, token, request->peer, &err)) {
		struct refusal refusal = refusal_of_error(&err);
		reply_refusal(exchange, &refusal);
		token_release(token);
		return;
	}
	struct visit *visit = NEW(struct visit);
	*visit = (struct visit){ gate, exchange, request, token };
	random_name(ref, sizeof(ref));
	gate_emit_who(&visit->who, token, request->peer);
	emit_str(&visit->who, "ref", ref);
	http_vouch(exchange);
	http_wait(exchange, on_gone, visit);
	judge_with(gate->judge, decide, on_judged, visit);
}

static void
serve_ticket(struct gate *gate, struct http_exchange *exchange, const struct http_request *request,
             const char *name)
{
	struct visit *visit = NEW(struct visit);
	struct http_request unwrapped = *request;
	struct error err;

	*visit = (struct visit){ gate, exchange, request };
	visit->token = ticket_unwrap(&visit->query, request->query, name, gate->tokens, &err);
	if (visit->token == NULL) {
		struct refusal refusal = refusal_of_error(&err);
		gate_refuse(gate, NULL, request->peer, refusal.reason, refusal.message);
		refuse(visit, &refusal);
		return;
	}
	unwrapped.query = buf_slice(&visit->query);
	proxy_forward(gate, exchange, &unwrapped, visit->token, NULL, on_forwarded, visit);
}

static void
on_public_forwarded(UNUSED void *ctx, UNUSED int status, UNUSED const char *why)
{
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
	struct http_request root = { .method = request->method, .path = SLICE("/") };
	const char *name;

	switch (policy_decide_route(gate->policy, &anonymous, &facts, &verdict, &name)) {
	case ROUTE_PUBLIC:
		proxy_forward(gate, exchange, request, NULL, NULL, on_public_forwarded, NULL);
		break;
	case ROUTE_PAGE:
		proxy_forward(gate, exchange, &root, NULL, NULL, on_public_forwarded, NULL);
		break;
	case ROUTE_TICKET:
		serve_ticket(gate, exchange, request, verdict.ticket);
		break;
	case ROUTE_GUARDED:
		serve_guarded(gate, exchange, request);
		break;
	default:
		refuse_unlisted(gate, exchange, request);
	}
}
