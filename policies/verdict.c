#include "policies/verdict.h"

#include "base/emit.h"

const char *const decision_names[] = { "deny", "hold", "allow", NULL };

void
verdict_text(char *out, size_t size, struct slice text)
{
	size_t len = text.len < size ? text.len : size - 1;

	while (len > 0 && len < text.len && (text.ptr[len] & 0xC0) == 0x80)
		len--;
	if (len > 0)
		memcpy(out, text.ptr, len);
	out[len] = '\0';
}

bool
verdict_deny(struct verdict *verdict, const char *reason, const char *rule, const char *format, ...)
{
	autobuf struct buf message = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&message, format, args);
	va_end(args);
	VERDICT_SET(verdict->message, buf_slice(&message));
	VERDICT_SET(verdict->rule, slice_of(rule));
	verdict->decision = DECISION_DENY;
	verdict->reason = reason;
	return false;
}

void
verdict_free(struct verdict *verdict)
{
	buf_free(&verdict->send_params);
	buf_free(&verdict->reply);
	buf_free(&verdict->reply_event);
	buf_free(&verdict->also);
}

static struct buf
copy_of(const struct buf *from)
{
	struct buf copy = { 0 };

	if (from->len > 0)
		buf_add(&copy, buf_slice(from));
	return copy;
}

void
verdict_copy(struct verdict *to, const struct verdict *from)
{
	*to = *from;
	to->send_params = copy_of(&from->send_params);
	to->reply = copy_of(&from->reply);
	to->reply_event = copy_of(&from->reply_event);
	to->also = copy_of(&from->also);
}

bool
effects_name(const char *effects, const char *effect)
{
	struct slice rest = slice_of(effects);
	struct slice name;

	while (slice_split(&rest, ' ', &name)) {
		if (slice_is(name, effect))
			return true;
	}
	return false;
}

bool
verdict_has_effect(const struct verdict *verdict, const char *effect)
{
	return effects_name(verdict->effects, effect);
}

static void
emit_filled(struct buf *out, const char *key, const char *text)
{
	if (text[0])
		emit_str(out, key, text);
}

void
verdict_emit(struct buf *out, const struct verdict *verdict)
{
	emit_str(out, "decision", decision_names[verdict->decision]);
	emit_str(out, "reason", verdict->reason);
	emit_filled(out, "rule", verdict->rule);
	emit_filled(out, "scope", verdict->scope);
	emit_filled(out, "also", buf_str(&verdict->also));
	emit_filled(out, "effect", verdict->effect);
	emit_filled(out, "agent", verdict->agent);
	emit_filled(out, "resource", verdict->resource);
}
