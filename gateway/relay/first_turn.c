/*
 * The gateway runs the message of sessions.create as a stranger's, or as an admin's with its
 * commands obeyed. So an owner's session is made without it, and the message follows as chat.send.
 */
#include "base/emit.h"
#include "base/random.h"
#include "base/scan.h"
#include "gateway/relay/client.h"

static const char *const of_turn[] = { "message", "attachments", "timeoutMs", NULL };
static const char *const of_run[] = { "runStarted", "runError",   "runId",
	                              "status",     "messageSeq", NULL };

/* Opens an object with the members of another, less the named ones. */
static void
open_without(struct buf *out, struct slice object, const char *const *names)
{
	const char *comma = "";

	buf_putc(out, '{');
	for (struct slice key, value; scan_member(&object, &key, &value);) {
		size_t i = 0;

		while (names[i] && !scan_string_is(key, names[i]))
			i++;
		if (names[i])
			continue;
		buf_printf(out, "%s%.*s:%.*s", comma, SLICE_ARG(key), SLICE_ARG(value));
		comma = ",";
	}
}

bool
first_turn_applies(const struct call *call)
{
	struct slice params = call->request.params;
	struct slice attachments = scan_get(params, "attachments"), first;
	autobuf struct buf text = { 0 };

	/* The second call would take a use that the client did not mean to spend. */
	for (const struct token *token = call->token; token; token = token->parent) {
		if (token->uses_left >= 0)
			return false;
	}
	/* The Control UI sends an empty message for a session that is to start with none. */
	return call->verdict.first_turn &&
	       ((scan_string(scan_get(params, "message"), &text) &&
	         slice_trim(buf_slice(&text)).len > 0) ||
	        (scan_type(attachments) == SCAN_ARRAY && scan_item(&attachments, &first)));
}

void
first_turn_create(struct buf *out, struct slice params)
{
	open_without(out, params, of_turn);
	buf_putc(out, '}');
}

void
first_turn_send(struct buf *out, struct slice params, struct slice created)
{
	struct slice message = scan_get(params, "message");
	char run[33];

	random_name(run, sizeof(run));
	buf_putc(out, '{');
	emit_raw(out, "sessionKey", scan_get(created, "key"));
	emit_raw(out, "agentId", scan_get(params, "agentId"));
	emit_str(out, "idempotencyKey", run);
	emit_raw(out, "message", message.ptr ? message : SLICE("\"\""));
	emit_raw(out, "attachments", scan_get(params, "attachments"));
	emit_raw(out, "timeoutMs", scan_get(params, "timeoutMs"));
	buf_putc(out, '}');
}

void
first_turn_answer(struct buf *out, struct slice created, bool ok, struct slice sent)
{
	open_without(out, created, of_run);
	emit_bool(out, "runStarted", ok && scan_string_is(scan_get(sent, "status"), "started"));
	if (ok) {
		emit_raw(out, "runId", scan_get(sent, "runId"));
		emit_raw(out, "status", scan_get(sent, "status"));
		emit_raw(out, "messageSeq", scan_get(sent, "messageSeq"));
	} else {
		emit_raw(out, "runError", sent);
	}
	buf_putc(out, '}');
}
