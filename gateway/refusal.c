#include "gateway/refusal.h"

#include "audit/store.h"
#include "base/emit.h"
#include "scopes/tokens.h"

#define RETRY_AFTER_MS 1000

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
	emit_str(out, "code",
	         refusal->to_node && !manner->retryable ? "INVALID_REQUEST" : manner->code);
	emit_slice(out, "message", buf_slice(&message));
	if (manner->retryable && !refusal->final) {
		emit_bool(out, "retryable", true);
		emit_int(out, "retryAfterMs", refusal->retry_ms ?: RETRY_AFTER_MS);
	}
	buf_puts(out, ",\"details\":{");
	buf_add(out, refusal->details);
	emit_str(out, "code", refusal->code);
	emit_key(out, "gatelatch");
	buf_putc(out, '{');
	emit_str(out, "reason", refusal->reason);
	emit_str(out, "scope", refusal->scope);
	emit_str(out, "approvalId", refusal->approval);
	buf_puts(out, "}}}");
}
