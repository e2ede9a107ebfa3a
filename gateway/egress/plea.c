/* An attempt's decision and its records. */
#include <stdio.h>

#include "audit/redact.h"
#include "base/emit.h"
#include "gateway/egress/outlet.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"

/* Past this, a jail's refusals are only counted, so that a loop in it cannot fill the disk. */
static const struct rate refusal_rate = { 300, MINUTE_MS };

bool
plea_refuse(struct plea *plea, int status, const char *reason, const char *format, ...)
{
	autobuf struct buf text = { 0 };
	va_list args;

	va_start(args, format);
	buf_vprintf(&text, format, args);
	va_end(args);
	plea->status = status;
	return error_as(&plea->why, reason, "%s", buf_str(&text));
}

bool
plea_decide(struct plea *plea)
{
	autobuf struct buf message = { 0 };

	plea->rule = egress_decide(&plea->outlet->rules, &plea->attempt);
	if (plea->rule)
		return true;
	egress_refusal(&message, &plea->attempt);
	return plea_refuse(plea, 403, REASON_NO_RULE, "%s", buf_str(&message));
}

bool
plea_spend(struct plea *plea, size_t bytes)
{
	const struct egress_rule *rule = plea->rule;

	if (!rule || rule->max_sent == 0)
		return true;
	struct usage *usage = &plea->outlet->usage[rule - plea->outlet->rules.items];
	int64_t before = atomic_fetch_add(&usage->sent, (int64_t)bytes);

	return before + (int64_t)bytes <= rule->max_sent ||
	       plea_refuse(plea, 403, "byte_cap",
	                   "the rule %s lets this jail send %s in all, and that is used up; raise "
	                   "its maxSent",
	                   rule->name, json_get_str(rule->written, "maxSent"));
}

bool
outlet_append(const struct outlet *outlet, const struct buf *members)
{
	return quota_append(outlet->egress->daemon, outlet->subject, "egress", buf_slice(members));
}

void
plea_emit(const struct plea *plea, struct buf *out, const char *event)
{
	struct redactor *redactor = plea->outlet->egress->daemon->redactor;
	const struct attempt *attempt = &plea->attempt;

	buf_add(out, buf_slice(&plea->outlet->who));
	emit_str(out, "event", event);
	redact_emit_text(redactor, out, "program",
	                 json_slice(json_array_get(attempt->programs, 0)));
	if (attempt->to.port) {
		emit_str(out, "resource", destination_format(&attempt->to, 0).text);
		emit_str(out, "host", attempt->to.host);
		emit_int(out, "port", attempt->to.port);
	}
	emit_str(out, "method", attempt->method);
	redact_emit_text(redactor, out, "path", slice_of(attempt->path));
	emit_str(out, "rule", plea->rule ? plea->rule->name : NULL);
	emit_str(out, "approval", plea->approval[0] ? plea->approval : NULL);
}

void
outlet_record_unlisted(struct outlet *outlet)
{
	autobuf struct buf members = { 0 };

	if (outlet->unlisted == 0)
		return;
	buf_add(&members, buf_slice(&outlet->who));
	emit_str(&members, "event", "flood");
	emit_str(&members, "decision", "deny");
	emit_int(&members, "count", outlet->unlisted);
	outlet_append(outlet, &members);
	outlet->unlisted = 0;
}

bool
plea_record_refusal(const struct plea *plea)
{
	struct outlet *outlet = plea->outlet;
	struct daemon *daemon = outlet->egress->daemon;
	bool servers_fault = plea->status == 502 || plea->status == 504;
	bool paced = bucket_take(&outlet->refusals, refusal_rate, clock_steady());
	autobuf struct buf members = { 0 };
	struct error over;

	if (!paced || !throttle_log(daemon, outlet->subject, &over)) {
		outlet->unlisted++;
		return paced;
	}
	outlet_record_unlisted(outlet);
	plea_emit(plea, &members, servers_fault ? "failure" : "refusal");
	emit_str(&members, "decision", servers_fault ? "allow" : "deny");
	emit_str(&members, "reason", plea->why.reason);
	emit_int(&members, "status", plea->status);
	redact_emit_text(daemon->redactor, &members, "message", slice_of(plea->why.text));
	outlet_append(outlet, &members);
	return true;
}
