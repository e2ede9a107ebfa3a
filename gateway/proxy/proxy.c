/* An HTTP request's way through the gate: its token, its verdict and its records. */
#include "gateway/proxy/proxy.h"

#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "gateway/judge.h"
#include "gateway/proxy/forward.h"
#include "policies/config.h"
#include "policies/route.h"

#define BEARER "Bearer "
#define AGENT_HEADER "x-openclaw-agent-id"
#define SESSION_HEADER "x-openclaw-session-key"

struct visit {
	struct daemon *daemon;
	struct http_exchange *exchange; /* NULL once the client has left, and request with it */
	const struct http_request *request;
	struct token *token;
	struct buf name; /* of the route */
	struct buf who;
	bool change;
};

static void
visit_free(struct visit *visit)
{
	token_release(visit->token);
	buf_free(&visit->name);
	buf_free(&visit->who);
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
on_forwarded(void *ctx, int status, const char *why)
{
	struct visit *visit = ctx;

	if (visit->change) {
		emit_slice(&visit->who, "method", buf_slice(&visit->name));
		emit_str(&visit->who, "outcome",
		         status == 0    ? "unknown"
		         : status < 400 ? "applied"
		                        : "failed");
		emit_int(&visit->who, "status", status);
		emit_str(&visit->who, "message", why);
		store_append(visit->daemon->store, "outcome", buf_slice(&visit->who));
	}
	visit_free(visit);
}

static void
refuse(struct visit *visit, const struct refusal *refusal)
{
	if (visit->exchange)
		listener_refuse(visit->exchange, refusal);
	visit_free(visit);
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct visit *visit = ctx;
	struct error ended;

	if (err)
		refuse(visit, &(struct refusal){ REASON_AUDIT_UNAVAILABLE, err->text });
	else if (!token_live(visit->token, &ended))
		refuse(visit, &(struct refusal){ ended.reason, ended.text });
	else if (visit->exchange == NULL)
		visit_free(visit);
	else
		proxy_forward(visit->daemon, visit->exchange, visit->request, visit->token,
		              on_forwarded, visit);
}

static void
on_judged(void *ctx, const struct verdict *judged)
{
	struct visit *visit = ctx;
	struct daemon *daemon = visit->daemon;
	autobuf struct buf members = { 0 };
	autoverdict struct verdict verdict = { 0 };

	if (visit->exchange == NULL) {
		visit_free(visit);
		return;
	}
	verdict_copy(&verdict, judged);
	gate_admit(daemon, visit->token, &verdict);
	struct slice body = slice_trim(visit->request->body);
	buf_add(&members, buf_slice(&visit->who));
	gate_emit_call(daemon, &members, buf_slice(&visit->name),
	               scan_check(body, NULL) ? body : NO_SLICE, &verdict);
	redact_emit_text(daemon->redactor, &members, "path", visit->request->path);
	visit->change = verdict.change;
	if (verdict.decision == DECISION_ALLOW) {
		gate_record(daemon, buf_slice(&members), &verdict, on_recorded, visit);
		return;
	}
	struct refusal refusal = refusal_of(&verdict);
	store_append(daemon->store, "call", buf_slice(&members));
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
serve_guarded(struct daemon *daemon, struct http_exchange *exchange,
              const struct http_request *request)
{
	struct slice header = http_get(exchange, "authorization");
	bool bearer = slice_is_nocase(slice_head(header, strlen(BEARER)), BEARER);
	struct slice text = bearer ? slice_trim(slice_skip(header, strlen(BEARER))) : SLICE("");
	struct error err;
	char ref[17];

	struct token *token = gate_authenticate(daemon, text, request->peer, &err);
	if (token == NULL) {
		struct refusal refusal = refusal_of_error(&err);
		listener_refuse(exchange, &refusal);
		return;
	}
	struct visit *visit = NEW(struct visit);
	*visit = (struct visit){ daemon, exchange, request, token };
	random_name(ref, sizeof(ref));
	gate_emit_who(&visit->who, token, request->peer);
	emit_str(&visit->who, "ref", ref);
	http_vouch(exchange);
	http_wait(exchange, on_gone, visit);
	judge_with(daemon, decide, on_judged, visit);
}

static void
on_public_forwarded(UNUSED void *ctx, UNUSED int status, UNUSED const char *why)
{
}

void
proxy_serve(struct daemon *daemon, struct http_exchange *exchange,
            const struct http_request *request)
{
	struct route_request anonymous = route_request_of(exchange, request, NULL);
	struct facts facts = judge_facts(daemon);
	autoverdict struct verdict verdict = { 0 };
	const char *name;

	switch (policy_decide_route(daemon->policy, &anonymous, &facts, &verdict, &name)) {
	case ROUTE_PUBLIC:
		proxy_forward(daemon, exchange, request, NULL, on_public_forwarded, NULL);
		break;
	case ROUTE_GUARDED:
		serve_guarded(daemon, exchange, request);
		break;
	default:
		listener_not_found(daemon, exchange, request);
	}
}
