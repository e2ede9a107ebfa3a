/* An op of the control API, run for a browser with its user's rights, and streamed back. */
#include "base/alloc.h"
#include "console/private.h"
#include "control/dispatch.h"

struct console_call {
	LIST_ENTRY(console_call) entry;
	struct http_exchange *exchange;
	struct op *op;
};

/* What the pages use. None gives out a token or a link, which would outlive the session. */
static const struct offer {
	const char *op;
	const char *needs;  /* a param that ties it to what was on screen, or NULL */
	json_type type;     /* of that param */
	const char *unless; /* a param with which it is about nothing on screen, or NULL */
} offers[] = {
	{ "approvals.approve", "digest", JSON_STRING },
	{ "approvals.deny", "digest", JSON_STRING },
	{ "approvals.get" },
	{ "approvals.list" },
	{ "approvals.watch" },
	{ "approvers.add" },
	{ "approvers.list" },
	{ "approvers.remove" },
	{ "audit.report" },
	{ "audit.timeline" },
	{ "console.claim" },
	{ "daemon.status" },
	{ "doctor.last" },
	{ "drift.accept", "version", JSON_INTEGER },
	{ "drift.list" },
	{ "grants.list" },
	{ "grants.revoke" },
	{ "history.diff" },
	{ "history.get" },
	{ "history.list" },
	{ "history.restore", "seen", JSON_INTEGER, "agent" },
	{ "jail.list" },
	{ "jail.stop" },
	{ "policy.get" },
	{ "policy.map" },
	{ "token.list" },
	{ "token.revoke" },
};

static bool
is_offered(const char *name, const json_t *params, struct error *err)
{
	if (!name || (params && !json_is_object(params)))
		return error_as(err, REASON_USAGE, "send {\"op\": NAME, \"params\": {...}}");
	for (size_t i = 0; i < COUNT(offers); i++) {
		const char *needs = offers[i].needs;
		const char *unless = offers[i].unless;
		const json_t *given = needs ? json_object_get(params, needs) : NULL;

		if (strcmp(offers[i].op, name) == 0)
			return !needs || (unless && json_get_str(params, unless)) ||
			       (given && json_typeof(given) == offers[i].type) ||
			       error_as(err, REASON_USAGE, "in the console, %s needs `%s`", name,
			                needs);
	}
	return error_as(err, REASON_USAGE, "the console does not offer \"%.64s\"; use the CLI",
	                name);
}

/* A key outlives the session, so the secret that the browser stores is not enough to add one. */
static bool
may_run(const struct visit *visit, const char *name, struct error *err)
{
	struct digest shown = sha256(json_slice(json_object_get(visit->body, "keySecret")));

	return (strcmp(name, "approvers.add") != 0 && strcmp(name, "console.claim") != 0) ||
	       secret_eq(slice_at(&shown, sizeof(shown)),
	                 slice_at(&visit->session->key_secret, sizeof(shown))) ||
	       error_as(err, REASON_NOT_PERMITTED,
	                "only the page that signed in can add a key; sign in again");
}

static void
call_free(struct console_call *call)
{
	LIST_REMOVE(call, entry);
	free(call);
}

static size_t
on_lines(void *ctx, struct slice lines)
{
	struct console_call *call = ctx;

	http_send(call->exchange, lines, false);
	return http_backlog(call->exchange);
}

static void
on_ended(void *ctx, bool complete)
{
	struct console_call *call = ctx;

	if (complete)
		http_send(call->exchange, SLICE(""), true);
	else
		http_abort(call->exchange);
	call_free(call);
}

static void
on_drained(void *ctx)
{
	struct console_call *call = ctx;

	op_drained(call->op);
}

static void
on_gone(void *ctx)
{
	struct console_call *call = ctx;

	op_abandon(call->op);
	call_free(call);
}

void
serve_call(const struct visit *visit)
{
	const struct person *person = &visit->session->person;
	const struct op asked = {
		.dispatcher = visit->console->env.dispatcher,
		.name = json_get_str(visit->body, "op"),
		.params = json_object_get(visit->body, "params"),
		.peer = person->peer,
		.user = person->user,
		.rights = person_rights(visit->console, person),
	};
	struct error err;

	if (!is_offered(asked.name, asked.params, &err)) {
		reply_failure(visit->exchange, 400, &err);
		return;
	}
	if (!may_run(visit, asked.name, &err)) {
		reply_failure(visit->exchange, 403, &err);
		return;
	}

	struct console_call *call = NEW(struct console_call);

	LIST_INSERT_HEAD(&visit->session->calls, call, entry);
	call->exchange = visit->exchange;
	call->op = op_prepare(&asked, false, (struct op_sink){ on_lines, on_ended, call });
	http_vouch(call->exchange);
	http_wait(call->exchange, on_gone, call);
	reply_begin(call->exchange, "application/x-ndjson", on_drained);
	op_run(call->op);
}

void
calls_end(struct session *session)
{
	autobuf struct buf line = { 0 };
	struct error err;

	error_as(&err, REASON_SIGNED_OUT, "the session has ended; sign in again");
	failure_format(&line, &err);
	for (struct console_call *call = LIST_FIRST(&session->calls), *next; call; call = next) {
		next = LIST_NEXT(call, entry);
		http_send(call->exchange, buf_slice(&line), true);
		on_gone(call);
	}
}
