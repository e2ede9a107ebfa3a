#include "daemon/reload.h"

#include "agent/network.h"
#include "audit/redact.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "console/console.h"
#include "gateway/listener.h"
#include "gateway/upstream.h"

void
daemon_record_policy(struct daemon *daemon, const char *event, const char *problem)
{
	struct digest_text hash = sha256_hex(buf_slice(&daemon->policy->text));
	autobuf struct buf members = { 0 };

	emit_str(&members, "event", event);
	emit_str(&members, "file", daemon->config->policy);
	emit_str(&members, "sha256", hash.text);
	emit_str(&members, "message", problem);
	store_append(daemon->store, "policy", buf_slice(&members));
}

bool
daemon_reload(struct daemon *daemon, struct error *err)
{
	CLEANUP(policy_cleanup) struct policy *other = policy_load(daemon->config->policy, err);

	if (other == NULL) {
		daemon_record_policy(daemon, "refused", err->text);
		daemon_warn("the old policy stays in force: %s", err->text);
		return false;
	}

	/* In place, since every module points to it. */
	struct policy old = *daemon->policy;

	*daemon->policy = *other;
	*other = old;
	daemon_record_policy(daemon, "reloaded", NULL);
	redactor_keep_chat(daemon->redactor, daemon->policy->chat_bytes);
	upstream_reload(daemon->upstream);
	console_reload(daemon->console);
	networks_reload(daemon->networks);
	listener_reload(daemon->listener);
	daemon_say("reloaded the policy from %s", daemon->config->policy);
	return true;
}
