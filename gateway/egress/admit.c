/* What stands between a rule's yes and the network: lockdown, the log, a person, and the rate. */
#include <stdio.h>

#include "base/alloc.h"
#include "base/emit.h"
#include "base/json_path.h"
#include "gateway/egress/outlet.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"
#include "policies/tools.h"
#include "scopes/tokens.h"

/* A person's answer about one host and port, for the life of a jail. */
struct permit {
	LIST_ENTRY(permit) link;
	struct outlet *outlet;
	struct destination to;
	struct waiter waiter;
	char approval[APPROVAL_ID_SIZE];
	bool granted;
};

static void
stop_waiting(struct plea *plea)
{
	memcpy(plea->approval, TAKE(plea->permit)->approval, sizeof(plea->approval));
	LIST_REMOVE(plea, link);
	timer_stop(&plea->patience);
}

void
plea_hurry(struct plea *plea)
{
	if (!plea->permit)
		return;
	stop_waiting(plea);
	plea_refuse(plea, 403, REASON_PENDING,
	            "%s needs a person's approval: request %s. Try again once it is approved",
	            destination_format(&plea->attempt.to, 0).text, plea->approval);
	plea->answered(plea);
}

static void
on_impatient(void *ctx)
{
	plea_hurry(ctx);
}

static void
start_patience(struct plea *plea)
{
	const struct daemon *daemon = plea->outlet->egress->daemon;

	timer_start(&plea->patience, daemon->loop, daemon->policy->tools->wait, on_impatient, plea);
}

static struct plea *
next_waiting(const struct permit *permit)
{
	struct plea *plea;

	LIST_FOREACH (plea, &permit->outlet->egress->pleas, link)
		if (plea->permit == permit)
			break;
	return plea;
}

static void
permit_free(struct permit *permit)
{
	for (struct plea *plea; (plea = next_waiting(permit));)
		plea_hurry(plea);
	waiter_detach(&permit->waiter);
	LIST_REMOVE(permit, link);
	free(permit);
}

void
permits_free(struct outlet *outlet)
{
	for (struct permit *next, *permit = LIST_FIRST(&outlet->permits); permit; permit = next) {
		next = LIST_NEXT(permit, link);
		permit_free(permit);
	}
}

/* The wait starts only now, so that a refusal always has the request's id. */
static void
on_held(struct waiter *waiter, const char *id)
{
	struct permit *permit = CONTAINER(waiter, struct permit, waiter);
	struct plea *plea;

	snprintf(permit->approval, sizeof(permit->approval), "%s", id);
	LIST_FOREACH (plea, &permit->outlet->egress->pleas, link)
		if (plea->permit == permit)
			start_patience(plea);
}

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct permit *permit = CONTAINER(waiter, struct permit, waiter);

	if (outcome->id)
		on_held(waiter, outcome->id);
	permit->granted = outcome->ok;
	for (struct plea *plea; (plea = next_waiting(permit));) {
		stop_waiting(plea);
		if (outcome->ok) {
			plea_admit(plea);
			continue;
		}
		plea_refuse(plea, 403, outcome->reason ? outcome->reason : REASON_APPROVAL_DENIED,
		            "%s", outcome->message ? outcome->message : "it was not approved");
		plea->answered(plea);
	}
	if (!outcome->ok)
		permit_free(permit);
}

static bool
ask_person(const struct plea *plea, struct waiter *waiter, struct error *err)
{
	const struct op *launch = plea->outlet->launch;
	const struct destination *to = &plea->attempt.to;
	const char *agent = json_str_at(launch->params, "labels.agent");
	struct verdict verdict = {
		.decision = DECISION_HOLD, .change = true, .effect = "network", .effects = "network"
	};
	json_auto_t *asked = json_pack("{ss si}", "host", to->host, "port", to->port);
	autobuf struct buf params = { 0 };
	autobuf struct buf members = { 0 };

	snprintf(verdict.rule, sizeof(verdict.rule), "network.%s", plea->rule->name);
	snprintf(verdict.agent, sizeof(verdict.agent), "%s", agent ? agent : "");
	snprintf(verdict.resource, sizeof(verdict.resource), "%.*s",
	         (int)sizeof(verdict.resource) - 1, destination_format(to, 0).text);
	json_append(&params, asked);
	emit_str(&members, "jail", json_get_str(launch->params, "jail"));
	emit_slice(&members, "program", json_slice(json_array_get(plea->attempt.programs, 0)));

	struct ask ask = {
		.request = { plea->outlet->subject, NULL, SLICE("egress.connect"),
		             buf_slice(&params) },
		.verdict = &verdict,
		.applier = APPLY_BY_ASKER,
		.members = buf_slice(&members),
	};

	return approvals_hold(launch->daemon->approvals, &ask, waiter, err);
}

/* The one that exists, or a new one that is being asked for. NULL if the queue refuses. */
static struct permit *
permit_for(struct plea *plea)
{
	struct permit *permit;

	LIST_FOREACH (permit, &plea->outlet->permits, link)
		if (destination_eq(&permit->to, &plea->attempt.to))
			return permit;
	if (plea->never_asks) {
		plea_refuse(plea, 403, "not_approved",
		            "%s is not approved, and a preview asks nobody",
		            destination_format(&plea->attempt.to, 0).text);
		return NULL;
	}
	permit = NEW(struct permit);
	permit->outlet = plea->outlet;
	permit->to = plea->attempt.to;
	permit->waiter = (struct waiter){ .held = on_held, .done = on_outcome };
	if (ask_person(plea, &permit->waiter, &plea->why)) {
		LIST_INSERT_HEAD(&plea->outlet->permits, permit, link);
		return permit;
	}
	free(permit);
	plea->status = 403;
	return NULL;
}

static bool
is_permitted(struct plea *plea)
{
	struct egress *egress = plea->outlet->egress;
	struct permit *permit = permit_for(plea);

	if (!permit)
		return false;
	if (permit->granted) {
		memcpy(plea->approval, permit->approval, sizeof(plea->approval));
		return true;
	}
	plea->permit = permit;
	LIST_INSERT_HEAD(&egress->pleas, plea, link);
	if (permit->approval[0])
		start_patience(plea);
	return false;
}

static bool
is_open(struct plea *plea)
{
	const struct outlet *outlet = plea->outlet;
	struct daemon *daemon = outlet->egress->daemon;

	if (!outlet->launch)
		return plea_refuse(plea, 503, "jail_ended", "the jail has ended");
	if (tokens_locked_down(daemon->tokens))
		return plea_refuse(plea, 403, "lockdown",
		                   "gatelatch is in lockdown, and no jail has network until an "
		                   "administrator lifts it");
	if (outlet->token && !token_live(outlet->token, &plea->why))
		plea->status = 401;
	return plea->status == 0;
}

static bool
can_be_recorded(struct plea *plea)
{
	const struct outlet *outlet = plea->outlet;
	struct daemon *daemon = outlet->egress->daemon;

	if (!store_writable(daemon->store, &plea->why))
		plea->status = 503;
	else if (!throttle_log(daemon, outlet->subject, &plea->why))
		plea->status = 429;
	return plea->status == 0;
}

/* Asked for each request, since agents share a policy and each needs the rest of its rules. */
static bool
may_use_credential(struct plea *plea)
{
	const struct op *launch = plea->outlet->launch;

	if (plea->credential &&
	    !credential_permits(plea->credential, launch->daemon->config, launch->peer.uid,
	                        launch->peer.gid, json_str_at(launch->params, "labels.agent"),
	                        &plea->why))
		plea->status = 403;
	return plea->status == 0;
}

static bool
is_within_caps(struct plea *plea)
{
	const struct egress_rule *rule = plea->rule;
	struct bucket *bucket = &plea->outlet->usage[rule - plea->outlet->rules.items].requests;
	int64_t now = clock_steady();

	/* The name goes to a resolver, and under a wildcard it can carry data. */
	if (bucket_take(bucket, rule->rate, now))
		return plea_spend(plea, strlen(plea->attempt.to.host));
	plea_refuse(plea, 429, REASON_RATE_LIMITED,
	            "the rule %s allows %s; wait, or raise its rate", rule->name,
	            json_get_str(rule->written, "rate"));
	plea->why.retry_ms = bucket_wait(bucket, rule->rate, now);
	return false;
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct plea *plea = ctx;

	/* It may have closed during the wait for the disk. */
	if (is_open(plea) && err)
		plea_refuse(plea, 503, REASON_AUDIT_UNAVAILABLE, "%s", err->text);
	plea->answered(plea);
}

static void
record_admission(struct plea *plea)
{
	struct daemon *daemon = plea->outlet->egress->daemon;
	autobuf struct buf members = { 0 };

	plea_emit(plea, &members, plea->event);
	emit_str(&members, "decision", "allow");
	emit_str(&members, "credential", plea->credential ? plea->credential->name : NULL);
	if (!plea->plain_read || daemon->config->wait_for_all) {
		quota_commit(daemon, plea->outlet->subject, "egress", buf_slice(&members),
		             on_recorded, plea);
		return;
	}
	if (!outlet_append(plea->outlet, &members))
		plea_refuse(plea, 503, REASON_AUDIT_UNAVAILABLE, "the log cannot be written");
	plea->answered(plea);
}

void
plea_admit(struct plea *plea)
{
	const struct egress_rule *rule = plea->rule;

	if (is_open(plea) && can_be_recorded(plea) && may_use_credential(plea) &&
	    (!rule || ((!rule->hold || is_permitted(plea)) && is_within_caps(plea))))
		record_admission(plea);
	else if (!plea->permit)
		plea->answered(plea);
}
