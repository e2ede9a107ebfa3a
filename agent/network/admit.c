/* The checks that follow a matching rule: lockdown, the log, an approval and the rate. */
#include <stdio.h>

#include "agent/network/private.h"
#include "base/alloc.h"
#include "base/emit.h"
#include "base/json_path.h"
#include "gateway/quota.h"
#include "gateway/throttle.h"
#include "policies/tools.h"
#include "scopes/lockdown.h"
#include "scopes/tokens.h"

#define MAX_LENT 64

/* A person's answer about one host and port, or one set of rules, for the life of a jail. */
struct permit {
	LIST_ENTRY(permit) link;
	struct jail_network *network;
	struct destination to;
	char set[EGRESS_SET_SIZE]; /* or empty */
	struct waiter waiter;
	char approval[APPROVAL_ID_SIZE];
	bool granted;
	char *denial;              /* that nobody has heard yet; or NULL */
	char grant[GRANT_ID_SIZE]; /* that it ends with; or empty */
};

static void
stop_waiting(struct admission *admission)
{
	memcpy(admission->approval, TAKE(admission->permit)->approval, sizeof(admission->approval));
	LIST_REMOVE(admission, link);
	timer_stop(&admission->patience);
}

void
admission_hurry(struct admission *admission)
{
	if (!admission->permit)
		return;
	stop_waiting(admission);
	egress_refuse(&admission->request, 403, REASON_PENDING,
	              "%s needs a person's approval: request %s. Try again once it is approved",
	              destination_format(&admission->request.attempt.to, 0).text,
	              admission->approval);
	admission->answered(admission);
}

static void
on_impatient(void *ctx)
{
	admission_hurry(ctx);
}

static void
start_patience(struct admission *admission)
{
	const struct networks_env *env = &admission->network->networks->env;

	timer_start(&admission->patience, env->loop, env->policy->tools->wait, on_impatient,
	            admission);
}

static struct admission *
next_waiting(const struct permit *permit)
{
	struct admission *admission;

	LIST_FOREACH (admission, &permit->network->networks->waiting, link)
		if (admission->permit == permit)
			break;
	return admission;
}

static void
permit_free(struct permit *permit)
{
	for (struct admission *admission; (admission = next_waiting(permit));)
		admission_hurry(admission);
	waiter_detach(&permit->waiter);
	LIST_REMOVE(permit, link);
	free(permit->denial);
	free(permit);
}

void
permits_move(struct jail_network *from, struct jail_network *to)
{
	for (struct permit *permit; (permit = LIST_FIRST(&from->permits));) {
		LIST_REMOVE(permit, link);
		permit->network = to;
		LIST_INSERT_HEAD(&to->permits, permit, link);
	}
}

void
permits_free(struct jail_network *network)
{
	for (struct permit *next, *permit = LIST_FIRST(&network->permits); permit; permit = next) {
		next = LIST_NEXT(permit, link);
		permit_free(permit);
	}
}

/* The wait starts only now, so that a refusal always has the request's id. */
static void
on_held(struct waiter *waiter, const char *id)
{
	struct permit *permit = CONTAINER(waiter, struct permit, waiter);
	struct admission *admission;

	snprintf(permit->approval, sizeof(permit->approval), "%s", id);
	LIST_FOREACH (admission, &permit->network->networks->waiting, link)
		if (admission->permit == permit)
			start_patience(admission);
}

static void
on_outcome(struct waiter *waiter, const struct outcome *outcome)
{
	struct permit *permit = CONTAINER(waiter, struct permit, waiter);

	if (outcome->id)
		on_held(waiter, outcome->id);
	/* Those who asked have given up waiting, so the next to try is told why. */
	if (slice_is(slice_of(outcome->reason), REASON_APPROVAL_DENIED) && !next_waiting(permit)) {
		permit->denial = xstrdup(outcome->message);
		return;
	}
	permit->granted = outcome->ok;
	snprintf(permit->grant, sizeof(permit->grant), "%s", outcome->grant ?: "");
	for (struct admission *admission; (admission = next_waiting(permit));) {
		stop_waiting(admission);
		if (outcome->ok) {
			admission_start(admission);
			continue;
		}
		egress_refuse(&admission->request, 403,
		              outcome->reason ? outcome->reason : REASON_APPROVAL_DENIED, "%s",
		              outcome->message ? outcome->message : "it was not approved");
		admission->answered(admission);
	}
	if (!outcome->ok)
		permit_free(permit);
}

/* A new {set, allows}, with a line for each of the jail's rules of that set. */
static json_t *
describe_set(const struct egress_rules *rules, const char *set, struct buf *hosts)
{
	json_t *allows = json_array();
	const char *last = "";

	for (size_t i = 0; i < rules->count; i++) {
		const struct egress_rule *rule = &rules->items[i];
		autobuf struct buf line = { 0 };

		if (strcmp(rule->set, set) != 0)
			continue;
		for (size_t j = 0; j < json_array_size(rule->methods); j++)
			buf_printf(&line, "%s ",
			           json_string_value(json_array_get(rule->methods, j)));
		buf_printf(&line, "%s%s", rule->host,
		           json_string_value(json_array_get(rule->paths, 0)) ?: "");
		json_array_append_new(allows, json_text(buf_slice(&line)));
		if (strcmp(rule->host, last) != 0)
			buf_printf(hosts, "%s%s", hosts->len ? ", " : "", rule->host);
		last = rule->host;
	}
	return json_pack("{ss so}", "set", set, "allows", allows);
}

static bool
ask_person(const struct admission *admission, struct waiter *waiter, struct error *err)
{
	const struct op *launch = admission->network->launch;
	const struct destination *to = &admission->request.attempt.to;
	const struct egress_rule *rule = admission->request.rule;
	const char *agent = json_str_at(launch->params, "labels.agent");
	struct verdict verdict = {
		.decision = DECISION_HOLD, .change = true, .effect = "network", .effects = "network"
	};
	autobuf struct buf hosts = { 0 };
	json_auto_t *asked =
	    rule->set[0] ? describe_set(&admission->network->allowance.rules, rule->set, &hosts)
	                 : json_pack("{ss si}", "host", to->host, "port", to->port);
	autobuf struct buf params = { 0 };
	autobuf struct buf members = { 0 };
	autobuf struct buf source = { 0 };

	snprintf(verdict.rule, sizeof(verdict.rule), "network.%s",
	         rule->set[0] ? rule->set : rule->name);
	snprintf(verdict.agent, sizeof(verdict.agent), "%s", agent ? agent : "");
	snprintf(verdict.resource, sizeof(verdict.resource), "%.*s",
	         (int)sizeof(verdict.resource) - 1, hosts.data ?: destination_format(to, 0).text);
	json_append(&params, asked);
	readers_source(admission, &source);
	emit_str(&members, "jail", json_get_str(launch->params, "jail"));
	emit_slice(&members, "program",
	           json_slice(json_array_get(admission->request.attempt.programs, 0)));

	struct ask ask = {
		.request = { admission->network->subject, NULL, SLICE("egress.connect"),
		             buf_slice(&params) },
		.verdict = &verdict,
		.applier = APPLY_BY_ASKER,
		.tool.untrusted = buf_str(&source),
		.members = buf_slice(&members),
	};

	return approvals_hold(admission->network->networks->env.approvals, &ask, waiter, err);
}

static bool
is_revoked(const struct permit *permit)
{
	return permit->grant[0] &&
	       !approvals_have_grant(permit->network->networks->env.approvals, permit->grant);
}

/* The one that exists, or a new one that is being asked for. NULL if the queue refuses. */
static struct permit *
permit_for(struct admission *admission)
{
	const char *set = admission->request.rule->set;
	struct permit *permit;

	LIST_FOREACH (permit, &admission->network->permits, link)
		if (strcmp(permit->set, set) == 0 &&
		    (set[0] || destination_eq(&permit->to, &admission->request.attempt.to)))
			break;
	if (permit && !is_revoked(permit))
		return permit;
	if (permit)
		permit_free(permit);
	if (admission->never_asks) {
		egress_refuse(&admission->request, 403, "not_approved",
		              "%s is not approved, and a preview asks nobody",
		              destination_format(&admission->request.attempt.to, 0).text);
		return NULL;
	}
	permit = NEW(struct permit);
	permit->network = admission->network;
	permit->to = admission->request.attempt.to;
	memcpy(permit->set, set, sizeof(permit->set));
	permit->waiter = (struct waiter){ .held = on_held, .done = on_outcome };
	if (ask_person(admission, &permit->waiter, &admission->request.why)) {
		LIST_INSERT_HEAD(&admission->network->permits, permit, link);
		return permit;
	}
	free(permit);
	admission->request.status = 403;
	return NULL;
}

void
admission_lend(const struct admission *admission)
{
	const struct jail_network *agent = admission->network;
	const struct egress_rule *rule = admission->request.rule;
	struct jail_network *gateway =
	    agent->launch
	        ? network_find(agent->networks, "serves", "gateway", agent->launch->peer.uid)
	        : NULL;

	/* The gateway gets a tunnel, which is more than such a rule gives. */
	if (!gateway || egress_rule_inspects(rule) || rule->max_sent || rule->rate.count)
		return;
	if (!gateway->lent)
		gateway->lent = xcalloc(MAX_LENT, sizeof(*gateway->lent));
	gateway->lent[gateway->lent_count++ % MAX_LENT] = admission->request.attempt.to;
}

static bool
is_lent(const struct admission *admission)
{
	const struct destination *lent = admission->network->lent;

	for (size_t i = 0; lent && i < MAX_LENT; i++)
		if (destination_eq(&lent[i], &admission->request.attempt.to))
			return true;
	return false;
}

static bool
is_permitted(struct admission *admission)
{
	struct networks *networks = admission->network->networks;
	struct permit *permit = permit_for(admission);

	if (!permit)
		return false;
	if (permit->denial) {
		memcpy(admission->approval, permit->approval, sizeof(admission->approval));
		egress_refuse(&admission->request, 403, REASON_APPROVAL_DENIED, "%s",
		              permit->denial);
		permit_free(permit);
		return false;
	}
	if (permit->granted) {
		memcpy(admission->approval, permit->approval, sizeof(admission->approval));
		return true;
	}
	admission->permit = permit;
	LIST_INSERT_HEAD(&networks->waiting, admission, link);
	if (permit->approval[0])
		start_patience(admission);
	return false;
}

bool
admission_is_open(struct admission *admission)
{
	const struct jail_network *network = admission->network;
	const struct networks_env *env = &network->networks->env;

	if (!network->launch)
		return egress_refuse(&admission->request, 503, "jail_ended", "the jail has ended");
	if (tokens_locked_down(env->tokens))
		return egress_refuse(&admission->request, 403, "lockdown",
		                     "gatelatch is in lockdown, and no jail has network until an "
		                     "administrator lifts it");
	if (network->token && !token_live(network->token, &admission->request.why))
		admission->request.status = 401;
	return admission->request.status == 0;
}

static bool
can_be_recorded(struct admission *admission)
{
	const struct jail_network *network = admission->network;
	const struct networks_env *env = &network->networks->env;

	if (!store_writable(env->store, &admission->request.why))
		admission->request.status = 503;
	else if (!throttle_log(env->throttle, network->subject, &admission->request.why))
		admission->request.status = 429;
	return admission->request.status == 0;
}

/* Asked for each request, since agents share a policy and each needs the rest of its rules. */
bool
admission_may_use_credential(struct admission *admission)
{
	const struct op *launch = admission->network->launch;

	if (admission->credential &&
	    !credential_permits(admission->credential,
	                        &admission->network->networks->env.config->users, launch->peer.uid,
	                        launch->peer.gid, json_str_at(launch->params, "labels.agent"),
	                        &admission->request.why))
		admission->request.status = 403;
	return admission->request.status == 0;
}

static bool
is_within_caps(struct admission *admission)
{
	const struct egress_rule *rule = admission->request.rule;
	struct bucket *bucket =
	    &admission->network->requests[rule - admission->network->allowance.rules.items];
	int64_t now = clock_steady();

	/* The name goes to a resolver, and under a wildcard it can carry data. */
	if (bucket_take(bucket, rule->rate, now))
		return egress_spend(&admission->request,
		                    strlen(admission->request.attempt.to.host));
	egress_refuse(&admission->request, 429, REASON_RATE_LIMITED,
	              "the rule %s allows %s; wait, or raise its rate", rule->name,
	              json_get_str(rule->written, "rate"));
	admission->request.why.retry_ms = bucket_wait(bucket, rule->rate, now);
	return false;
}

static void
on_recorded(void *ctx, const struct error *err)
{
	struct admission *admission = ctx;

	/* It may have closed during the wait for the disk. */
	if (admission_is_open(admission) && err)
		egress_refuse(&admission->request, 503, REASON_AUDIT_UNAVAILABLE, "%s", err->text);
	admission->answered(admission);
}

/* Telegram's bot asks for news twice a minute, which would bury every other record. */
static bool
is_repeated_poll(const struct admission *admission)
{
	static const struct rate recorded = { 1, 60 * MINUTE_MS };
	const struct credential *key = admission->credential;

	if (!key || key->swap != SWAP_PATH)
		return false;

	autofree char *poll = xasprintf("/bot" PLACEHOLDER_PREFIX "%s/getUpdates", key->name);

	return slice_is(slice_of(admission->request.attempt.path), poll) &&
	       !bucket_take(&admission->network->polls, recorded, clock_steady());
}

static void
record_admission(struct admission *admission)
{
	const struct networks_env *env = &admission->network->networks->env;
	autobuf struct buf members = { 0 };

	if (is_repeated_poll(admission)) {
		admission->answered(admission);
		return;
	}
	/* The session's next call must find it. */
	if (!admission->by_gateway && readers_note(admission))
		admission->plain_read = false;
	admission_emit(admission, &members, admission->event);
	emit_str(&members, "decision", "allow");
	emit_str(&members, "credential",
	         admission->credential ? admission->credential->name : NULL);
	if (!admission->plain_read || env->config->wait_for_all) {
		quota_commit(env->throttle, admission->network->subject, "egress",
		             buf_slice(&members), on_recorded, admission);
		return;
	}
	if (!network_append(admission->network, &members))
		egress_refuse(&admission->request, 503, REASON_AUDIT_UNAVAILABLE,
		              "the log cannot be written");
	admission->answered(admission);
}

void
admission_start(struct admission *admission)
{
	const struct egress_rule *rule = admission->request.rule;

	if (admission_is_open(admission) && can_be_recorded(admission) &&
	    admission_may_use_credential(admission) &&
	    (!rule || ((!rule->hold || is_lent(admission) || is_permitted(admission)) &&
	               is_within_caps(admission))))
		record_admission(admission);
	else if (!admission->permit)
		admission->answered(admission);
}
