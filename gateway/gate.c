#include "gateway/gate.h"

#include <stdio.h>

#include "agent/plugin.h"
#include "audit/redact.h"
#include "base/emit.h"
#include "config/config.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"

#define RETRY_AFTER_MS 1000

void
gate_emit_who(struct buf *out, const struct token *token, const char *peer)
{
	emit_str(out, "subject", token ? token->subject : NULL);
	emit_str(out, "token", token ? token->id : NULL);
	emit_str(out, "peer", peer);
}

bool
gate_append(struct daemon *daemon, const struct token *token, const char *kind,
            struct slice members)
{
	return quota_append(daemon, token->subject, kind, members);
}

void
gate_refuse(struct daemon *daemon, const struct token *token, const char *peer, const char *reason,
            const char *message)
{
	autobuf struct buf members = { 0 };
	struct error over;

	daemon->refusals++;
	gate_emit_who(&members, token, peer);
	emit_str(&members, "decision", "deny");
	emit_str(&members, "reason", reason);
	redact_emit_text(daemon->redactor, &members, "message", slice_of(message));
	/* Whoever has only a dead token can repeat this as freely as a stranger. */
	if (token && token_usable(token, NULL) && throttle_log(daemon, token->subject, &over))
		gate_append(daemon, token, "refusal", buf_slice(&members));
	else
		store_append_anonymous(daemon->store, reason, buf_slice(&members));
}

bool
gate_has_room(struct daemon *daemon, const struct token *token, const char *peer, struct error *err)
{
	if (throttle_log(daemon, token->subject, err))
		return true;
	gate_refuse(daemon, token, peer, err->reason, err->text);
	return false;
}

void
gate_login_failed(struct daemon *daemon, const struct token *ended, const char *peer,
                  struct error *err)
{
	struct error limit;

	if (slice_starts(slice_of(err->reason), "token_") &&
	    !throttle_failure(daemon, peer, &limit))
		*err = limit;
	gate_refuse(daemon, ended, peer, err->reason, err->text);
}

struct token *
gate_authenticate(struct daemon *daemon, struct slice text, const char *peer, struct error *err)
{
	const struct token *ended = NULL;
	struct token *token = tokens_check(daemon->tokens, text, &ended, err);

	if (token == NULL)
		gate_login_failed(daemon, ended, peer, err);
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
gate_admit(struct daemon *daemon, struct token *token, struct verdict *verdict)
{
	struct error err;

	if (verdict->decision != DECISION_DENY &&
	    ((verdict->change && !store_writable(daemon->store, &err)) ||
	     !token_usable(token, &err) ||
	     !throttle_call(daemon, token->subject, verdict->effects, &err) ||
	     !tokens_spend(daemon->tokens, token, &err)))
		verdict_refuse(verdict, &err);
	daemon->calls[verdict->decision]++;
}

void
gate_emit_call(struct daemon *daemon, struct buf *out, struct slice method, struct slice params,
               const struct verdict *verdict)
{
	const struct redaction how = {
		.secrets = verdict->secrets[0] ? verdict->secrets : NULL,
		.chat = verdict->change && verdict_has_effect(verdict, "chat"),
	};

	/* Only an unknown method can be anything at all, a secret included. */
	if (verdict->decision == DECISION_DENY)
		redact_emit_text(daemon->redactor, out, "method", method);
	else
		emit_slice(out, "method", method);
	verdict_emit(out, verdict);
	redact_emit(daemon->redactor, out, "params", params, &how);
}

void
gate_record(struct daemon *daemon, const struct token *token, struct slice members,
            const struct verdict *verdict, change_done_fn *done, void *ctx)
{
	struct error full;

	if (verdict->change || daemon->config->wait_for_all) {
		quota_commit(daemon, token->subject, "call", members, done, ctx);
	} else if (gate_append(daemon, token, "call", members)) {
		done(ctx, NULL);
	} else {
		error_set(&full, LOG_FULL_MESSAGE);
		done(ctx, &full);
	}
}

bool
gate_still_allows(const struct daemon *daemon, const struct token *token,
                  const struct verdict *verdict, struct error *err)
{
	if (token->state == TOKEN_REVOKED)
		return token_live(token, err);
	if (verdict->change && !verdict->stops && tokens_locked_down(daemon->tokens))
		return error_as(err, REASON_DENIED, "a lockdown has begun");
	if (verdict->owner_turn && !plugin_active(daemon->plugin))
		return error_as(err, REASON_DENIED, "gatelatch's plugin is no longer active");
	return true;
}

struct refusal
refusal_of(const struct verdict *verdict)
{
	bool scoped = strcmp(verdict->reason, REASON_MISSING_SCOPE) == 0;

	return (struct refusal){ verdict->reason, verdict->message, scoped ? verdict->scope : NULL,
		                 .retry_ms = verdict->retry_ms };
}

struct refusal
refusal_of_error(const struct error *err)
{
	return (struct refusal){ err->reason, err->text, .retry_ms = err->retry_ms };
}

struct manner {
	const char *reason; /* a prefix */
	const char *code;
	int status;
	bool retryable;
};

static const struct manner *
manner_of(const struct refusal *refusal)
{
	static const struct manner manners[] = {
		{ REASON_BAD_REQUEST, "INVALID_REQUEST", 400, false },
		{ "token_", "INVALID_REQUEST", 401, false },
		{ REASON_RATE_LIMITED, "UNAVAILABLE", 429, true },
		{ REASON_NO_UPSTREAM, "UNAVAILABLE", 502, true },
		{ REASON_AUDIT_UNAVAILABLE, "UNAVAILABLE", 503, true },
		{ "", "FORBIDDEN", 403, false },
	};
	const struct manner *manner = manners;

	while (!slice_starts(slice_of(refusal->reason), manner->reason))
		manner++;
	return manner;
}

int
refusal_http_status(const struct refusal *refusal)
{
	return manner_of(refusal)->status;
}

void
refusal_format(struct buf *out, const struct refusal *refusal)
{
	const struct manner *manner = manner_of(refusal);
	autobuf struct buf message = { 0 };

	/* Stock clients show the message alone, so it says who refused. */
	if (!slice_starts(slice_of(refusal->message), "gatelatch"))
		buf_puts(&message, "gatelatch: ");
	buf_puts(&message, refusal->message);
	buf_putc(out, '{');
	emit_str(out, "code", manner->code);
	emit_slice(out, "message", buf_slice(&message));
	if (manner->retryable && !refusal->final) {
		emit_bool(out, "retryable", true);
		emit_int(out, "retryAfterMs", refusal->retry_ms ?: RETRY_AFTER_MS);
	}
	buf_puts(out, ",\"details\":{");
	emit_str(out, "code", refusal->code);
	emit_key(out, "gatelatch");
	buf_putc(out, '{');
	emit_str(out, "reason", refusal->reason);
	emit_str(out, "scope", refusal->scope);
	emit_str(out, "approvalId", refusal->approval);
	buf_puts(out, "}}}");
}
