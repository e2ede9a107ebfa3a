#include "gateway/gate.h"

#include <stdio.h>

#include "audit/redact.h"
#include "base/emit.h"
#include "config/config.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"
#include "history/history.h"

void
gate_emit_who(struct buf *out, const struct token *token, const char *peer)
{
	emit_str(out, "subject", token ? token->subject : NULL);
	emit_str(out, "token", token ? token->id : NULL);
	emit_str(out, "peer", peer);
}

bool
gate_append(struct gate *gate, const char *subject, const char *kind, struct slice members)
{
	return quota_append(gate->throttle, subject, kind, members);
}

void
gate_refuse(struct gate *gate, const struct token *token, const char *peer, const char *reason,
            const char *message)
{
	autobuf struct buf members = { 0 };
	struct error over;

	gate->refusals++;
	gate_emit_who(&members, token, peer);
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", reason);
	redact_emit_text(gate->redactor, &members, "message", slice_of(message));
	/* Whoever has only a dead token can repeat this as freely as a stranger. */
	if (token && token_usable(token, NULL) &&
	    throttle_log(gate->throttle, token->subject, &over))
		gate_append(gate, token->subject, "refusal", buf_slice(&members));
	else
		store_append_anonymous(gate->store, reason, buf_slice(&members));
}

bool
gate_has_room(struct gate *gate, const struct token *token, const char *peer, struct error *err)
{
	if (throttle_log(gate->throttle, token->subject, err))
		return true;
	gate_refuse(gate, token, peer, err->reason, err->text);
	return false;
}

bool
gate_agent_has_room(struct gate *gate, const char *subject, struct error *err)
{
	return quota_has_room(gate->throttle, subject, err);
}

void
gate_login_failed(struct gate *gate, const struct token *ended, const char *peer, struct error *err)
{
	struct error limit;

	if (slice_starts(slice_of(err->reason), "token_") &&
	    !throttle_failure(gate->throttle, peer, &limit))
		*err = limit;
	gate_refuse(gate, ended, peer, err->reason, err->text);
}

struct token *
gate_authenticate(struct gate *gate, struct slice text, struct slice path, const char *peer,
                  struct error *err)
{
	const struct token *ended = NULL;
	struct token *token = tokens_check_at(gate->tokens, text, path, &ended, err);

	if (token == NULL)
		gate_login_failed(gate, ended, peer, err);
	return token;
}

static const char *
lasting_reason(const char *reason)
{
	static const char *const reasons[] = {
		REASON_TOKEN_EXPIRED, REASON_TOKEN_REVOKED, REASON_TOKEN_SPENT,
		REASON_RATE_LIMITED,  REASON_NO_UPSTREAM,   REASON_AUDIT_UNAVAILABLE,
		REASON_BAD_REQUEST,
	};

	for (size_t i = 0; i < COUNT(reasons); i++) {
		if (strcmp(reason, reasons[i]) == 0)
			return reasons[i];
	}
	return REASON_DENIED;
}

void
verdict_refuse(struct verdict *verdict, const struct error *err)
{
	verdict->decision = DECISION_DENY;
	verdict->reason = lasting_reason(err->reason);
	verdict->rule[0] = '\0';
	verdict->retry_ms = err->retry_ms;
	snprintf(verdict->message, sizeof(verdict->message), "%.*s",
	         (int)sizeof(verdict->message) - 1, err->text);
}

void
gate_emit_call(struct gate *gate, struct buf *out, const struct request *request,
               const struct verdict *verdict)
{
	const struct redaction how = {
		.secrets = verdict->secrets[0] ? verdict->secrets : NULL,
		.chat = verdict->change && verdict_has_effect(verdict, "chat"),
		.versioned = history_keeps_call(gate->history, request, verdict),
	};

	/* Only an unknown method can be anything at all, a secret included. */
	if (verdict->decision == DECISION_DENY)
		redact_emit_text(gate->redactor, out, "method", request->method);
	else
		emit_slice(out, "method", request->method);
	verdict_emit(out, verdict);
	redact_emit_params(gate->redactor, out, request->params, &how);
}
