/* An attempt's records. */
#include "agent/network/private.h"
#include "audit/redact.h"
#include "base/emit.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"

/* Past this, a jail's refusals are only counted, so that a loop in it cannot fill the disk. */
static const struct rate refusal_rate = { 300, MINUTE_MS };

bool
network_append(const struct jail_network *network, const struct buf *members)
{
	return quota_append(network->networks->env.throttle, network->subject, "egress",
	                    buf_slice(members));
}

void
admission_emit(const struct admission *admission, struct buf *out, const char *event)
{
	struct redactor *redactor = admission->network->networks->env.redactor;
	const struct attempt *attempt = &admission->request.attempt;

	buf_add(out, buf_slice(&admission->network->who));
	emit_str(out, "event", event);
	if (!slice_has(buf_slice(&admission->network->who), SLICE("\"run\":")))
		redact_emit_text(redactor, out, "run", slice_of(admission->run));
	redact_emit_text(redactor, out, "program",
	                 json_slice(json_array_get(attempt->programs, 0)));
	if (attempt->to.port) {
		emit_str(out, "resource", destination_format(&attempt->to, 0).text);
		emit_str(out, "host", attempt->to.host);
		emit_int(out, "port", attempt->to.port);
	}
	emit_str(out, "method", attempt->method);
	redact_emit_text(redactor, out, "path", slice_of(attempt->path));
	emit_str(out, "rule", admission->request.rule ? admission->request.rule->name : NULL);
	emit_str(out, "approval", admission->approval[0] ? admission->approval : NULL);
}

void
network_record_unlisted(struct jail_network *network)
{
	autobuf struct buf members = { 0 };

	if (network->unlisted == 0)
		return;
	buf_add(&members, buf_slice(&network->who));
	emit_str(&members, "event", "flood");
	emit_str(&members, "decision", "deny");
	emit_int(&members, "count", network->unlisted);
	network_append(network, &members);
	network->unlisted = 0;
}

bool
admission_record_refusal(const struct admission *admission)
{
	struct jail_network *network = admission->network;
	const struct networks_env *env = &network->networks->env;
	bool servers_fault = admission->request.status == 502 || admission->request.status == 504;
	bool paced = bucket_take(&network->refusals, refusal_rate, clock_steady());
	autobuf struct buf members = { 0 };
	struct error over;

	if (!paced || !throttle_log(env->throttle, network->subject, &over)) {
		network->unlisted++;
		return paced;
	}
	network_record_unlisted(network);
	admission_emit(admission, &members, servers_fault ? "failure" : "refusal");
	emit_str(&members, "decision", servers_fault ? "allow" : "deny");
	emit_str(&members, "reason", admission->request.why.reason);
	emit_int(&members, "status", admission->request.status);
	redact_emit_text(env->redactor, &members, "message", slice_of(admission->request.why.text));
	network_append(network, &members);
	return true;
}

void
admission_report_refusal(const struct admission *admission)
{
	if (admission_record_refusal(admission))
		network_tell(admission->network, admission->request.why.text);
}
