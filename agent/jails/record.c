/* What the log says of a jail. Only listed members are taken from a launcher, and redacted. */
#include "agent/jails/jail.h"
#include "audit/redact.h"
#include "base/alloc.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "gateway/turns.h"

static const char *const launch_members[] = {
	"command", "policy", "mounts", "limits",    "landlockAbi", "holds",
	"joins",   "allow",  "role",   "isolation", "accelerator", NULL,
};
static const char *const label_members[] = { "agent", "session", "tool", NULL };
static const char *const report_members[] = {
	"syscall", "limit", "path",     "problem", "onHost",    "status", "signal", "reason",
	"wallMs",  "cpuMs", "maxRssKb", "blocked", "limitsHit", "paths",  NULL,
};

static void
copy_members(const struct jail *jail, struct buf *out, const json_t *from, const char *const *names)
{
	for (size_t i = 0; names[i]; i++) {
		const json_t *value = json_object_get(from, names[i]);
		autobuf struct buf text = { 0 };

		if (!value)
			continue;
		json_append(&text, value);
		redact_emit(jail->jails->env.redactor, out, names[i], buf_slice(&text), NULL);
	}
}

void
jail_describe(struct jail *jail, const struct op *launch)
{
	const json_t *labels = json_object_get(launch->params, "labels");
	const char *agent = json_get_str(labels, "agent");
	const char *run = json_get_str(labels, "run");
	const char *kind = json_member_is(launch->params, "serves", "gateway") ? "gateway" : "jail";

	jail->subject =
	    agent ? xasprintf("agent:%s", agent) : xasprintf("%s:%s", kind, launch->user);
	emit_str(&jail->who, "jail", jail->id);
	emit_str(&jail->who, "user", launch->user);
	copy_members(jail, &jail->who, labels, label_members);
	if (agent)
		turn_emit(jail->jails->env.turns, &jail->who, run, agent);
	else
		redact_emit_text(jail->jails->env.redactor, &jail->who, "run", slice_of(run));
	emit_int(&jail->what, "pid", launch->peer.pid);
	emit_str(&jail->what, "policyHash",
	         sha256_hex(json_slice(json_object_get(launch->params, "policyText"))).text);
	copy_members(jail, &jail->what, launch->params, launch_members);
}

void
jail_emit(const struct jail *jail, struct buf *out, const char *event, const char *decision)
{
	emit_str(out, "event", event);
	emit_str(out, "decision", decision);
	buf_putc(out, ',');
	buf_add(out, buf_slice(&jail->who));
}

void
jail_emit_launch(const struct jail *jail, struct buf *out, const char *event, const char *decision)
{
	jail_emit(jail, out, event, decision);
	buf_putc(out, ',');
	buf_add(out, buf_slice(&jail->what));
}

void
jail_emit_rules(const struct jail *jail, struct buf *out, const json_t *params)
{
	jail_emit(jail, out, "rules", "allow");
	emit_str(out, "policyHash",
	         sha256_hex(json_slice(json_object_get(params, "policyText"))).text);
	copy_members(jail, out, params, (const char *const[]){ "allow", NULL });
}

void
jail_emit_report(const struct jail *jail, struct buf *out, const json_t *report)
{
	copy_members(jail, out, report, report_members);
}
