/* A jail's life: its launch, its launcher's reports, and its end. */
#include "agent/jails/jail.h"
#include "agent/network.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "gateway/quota.h"
#include "scopes/revoke.h"
#include "scopes/tokens.h"

struct jail *
jail_find(const struct jails *jails, const char *id)
{
	struct jail *jail;

	TAILQ_FOREACH (jail, &jails->all, link)
		if (id && strcmp(jail->id, id) == 0)
			return jail;
	return NULL;
}

static struct jail *
jail_new(const struct op *launch, const char *id)
{
	struct jail *jail = NEW(struct jail);

	jail->jails = jails_of(launch);
	jail->started = json_get_int(launch->params, "startedAt", 0);
	if (jail->started <= 0 || jail->started > clock_now())
		jail->started = clock_now();
	memcpy(jail->id, id, strlen(id));
	jail->released = json_is_true(json_object_get(launch->params, "released"));
	jail_describe(jail, launch);
	return jail;
}

static void
jail_free(struct jail *jail)
{
	free(jail->subject);
	buf_free(&jail->who);
	buf_free(&jail->what);
	free(jail);
}

/* Forgets a jail that has ended, once its launch is written. */
static void
settle(struct jail *jail)
{
	if (!jail->ended || jail->writing)
		return;
	TAILQ_REMOVE(&jail->jails->all, jail, link);
	jails_answer_stops(jail->jails);
	if (jail->launch)
		op_done(jail->launch, NULL);
	jail_free(jail);
}

/* No action depends on an exit's record, so no one waits for the disk. */
static void
end(struct jail *jail, const char *outcome, const json_t *report)
{
	autobuf struct buf members = { 0 };

	jail_emit(jail, &members, "exit", "allow");
	emit_str(&members, "outcome", jail->stopped ? "stopped" : outcome);
	jail_emit_report(jail, &members, report);
	jail->ended = true;
	network_close(TAKE(jail->network));
	quota_persist(jail->jails->env.throttle, jail->subject, "jail", buf_slice(&members));
	settle(jail);
}

static void
launcher_gone(struct op *op)
{
	struct jail *jail = op->data;

	network_close(TAKE(jail->network));
	op_done(TAKE(jail->launch), NULL);
	/* A daemon that stops drops every connection, and its jails run on for the next. */
	if (*jail->jails->env.stopping)
		jail->ended = true;
	if (jail->ended)
		settle(jail);
	else
		end(jail, "lost", NULL);
}

static void
confirm(const struct jail *jail)
{
	autobuf struct buf item = { 0 };

	buf_puts(&item, "{\"recorded\":true");
	network_offer(jail->network, &item);
	buf_putc(&item, '}');
	op_item(jail->launch, buf_slice(&item));
}

static void
launch_written(void *ctx, const struct error *err)
{
	struct jail *jail = ctx;

	jail->writing = false;
	jail->ended |= err != NULL;
	if (err)
		network_close(TAKE(jail->network));
	if (jail->launch && err)
		op_fail(TAKE(jail->launch), err);
	else if (jail->launch)
		confirm(jail);
	settle(jail);
}

static bool
open_network(struct jail *jail, struct op *op, struct error *err)
{
	return network_open(jail->jails->env.networks, op, jail->subject, buf_slice(&jail->who),
	                    &jail->network, err);
}

static bool
admit(struct jail *jail, struct op *op, struct error *err)
{
	autobuf struct buf members = { 0 };

	if (!quota_has_room(jails_of(op)->env.throttle, jail->subject, err))
		return false;
	networks_refresh(jails_of(op)->env.networks);
	if (jail_admit(op, err) && open_network(jail, op, err))
		return true;
	jail_emit_launch(jail, &members, "launch", "deny");
	emit_str(&members, "reason", err->reason);
	quota_commit(jails_of(op)->env.throttle, jail->subject, "jail", buf_slice(&members), NULL,
	             NULL);
	return false;
}

static void
enlist(struct jail *jail, struct op *op)
{
	jail->launch = op;
	op->data = jail;
	TAILQ_INSERT_TAIL(&jails_of(op)->all, jail, link);
	op_on_gone(op, launcher_gone);
}

/* A session has one worker. The last one may also be away, as after a restart of the daemon. */
static void
replace_worker(const struct jail *jail, const struct op *op)
{
	const struct token *token = network_token(jail->network);
	struct jail *each;

	if (!token || !token->session || json_is_true(json_object_get(op->params, "fails")))
		return;
	tokens_supersede(jail->jails->env.tokens, token, &(struct actor){ op->user });
	TAILQ_FOREACH (each, &jail->jails->all, link) {
		const struct token *old = network_token(each->network);

		if (old && token_shares_session(old, token) && !token_live(old, NULL))
			jail_order_stop(each, op->user);
	}
}

static void
begin(struct jail *jail, struct op *op)
{
	autobuf struct buf members = { 0 };
	struct error err;

	if (!admit(jail, op, &err)) {
		jail_free(jail);
		op_fail(op, &err);
		return;
	}
	replace_worker(jail, op);
	enlist(jail, op);
	jail_emit_launch(jail, &members, "launch", "allow");
	jail->writing = true;
	quota_commit(jails_of(op)->env.throttle, jail->subject, "jail", buf_slice(&members),
	             launch_written, jail);
}

/*
 * A jail that outlived the last daemon. To refuse it, or to wait for its record, would only hide it
 * from those who might stop it.
 */
static void
resume(struct jail *jail, struct op *op)
{
	autobuf struct buf members = { 0 };
	struct error err;

	if (!open_network(jail, op, &err))
		daemon_warn("jail %s resumes without its network: %s", jail->id, err.text);
	enlist(jail, op);
	jail_emit_launch(jail, &members, "resume", "allow");
	quota_persist(jails_of(op)->env.throttle, jail->subject, "jail", buf_slice(&members));
	confirm(jail);
}

static bool
check_id(const struct jails *jails, const char *id, struct error *err)
{
	if (!id || !id[0] || strlen(id) > JAIL_ID_MAX ||
	    id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789")])
		return error_as(err, "bad_request", "jail is 1 to %d small letters and digits",
		                JAIL_ID_MAX);
	if (jail_find(jails, id))
		return error_as(err, "bad_request", "jail %s is already running", id);
	return true;
}

static void
jails_launch(struct op *op)
{
	const char *id = json_get_str(op->params, "jail");
	struct error err;

	if (!check_id(jails_of(op), id, &err))
		op_fail(op, &err);
	else if (json_member_is(op->params, "event", "resume"))
		resume(jail_new(op, id), op);
	else
		begin(jail_new(op, id), op);
}

static bool
take_report(struct jail *jail, const json_t *report, struct error *err)
{
	struct slice event = slice_of(json_get_str(report, "event"));
	struct slice outcome = slice_of(json_get_str(report, "outcome"));
	autobuf struct buf members = { 0 };

	if (slice_is(event, "exit") &&
	    (slice_is(outcome, "exited") || slice_is(outcome, "killed") ||
	     slice_is(outcome, "failed"))) {
		end(jail, outcome.ptr, report);
		return true;
	}

	bool idling = slice_is(event, "release") || slice_is(event, "restore");

	if (idling)
		jail->released = slice_is(event, "release");
	else if (!slice_is(event, "blocked") && !slice_is(event, "limit") &&
	         !slice_is(event, "path"))
		return error_as(
		    err, "bad_request",
		    "event is blocked, limit, path, release, restore, or exit with an outcome");
	jail_emit(jail, &members, event.ptr, idling ? "allow" : "deny");
	jail_emit_report(jail, &members, report);
	quota_append(jail->jails->env.throttle, jail->subject, "jail", buf_slice(&members));
	return true;
}

static struct jail *
own_jail(const struct op *op, struct error *err)
{
	struct jail *jail = jail_find(jails_of(op), json_get_str(op->params, "jail"));

	if (jail && !jail->ended && jail->launch->peer.pid == op->peer.pid &&
	    jail->launch->peer.uid == op->peer.uid)
		return jail;
	error_fill(err, REASON_NOT_FOUND, 0, "only a running jail's launcher can report on it");
	return NULL;
}

static void
jails_report(struct op *op)
{
	struct error err;
	struct jail *jail = own_jail(op, &err);

	if (jail && take_report(jail, op->params, &err))
		op_done(op, NULL);
	else
		op_fail(op, &err);
}

/* It need not wait for its record, which comes before that of each use of the new rules. */
static bool
change_rules(struct jail *jail, const json_t *params, struct error *err)
{
	const struct jails_env *env = &jail->jails->env;
	const json_t *launch = jail->launch->params;
	autobuf struct buf members = { 0 };

	if ((!json_get_str(launch, "holds") && !json_get_str(launch, "serves")) ||
	    json_get_str(launch, "token"))
		return error_as(err, "bad_request", "only a held jail's rules can change");
	networks_refresh(env->networks);
	if (!network_change(env->networks, jail->launch, json_object_get(params, "allow"),
	                    jail->subject, buf_slice(&jail->who), &jail->network, err))
		return false;
	jail_emit_rules(jail, &members, params);
	quota_persist(env->throttle, jail->subject, "jail", buf_slice(&members));
	return true;
}

static void
jails_rules(struct op *op)
{
	struct error err;
	struct jail *jail = own_jail(op, &err);
	autobuf struct buf result = { 0 };

	if (!jail || !change_rules(jail, op->params, &err)) {
		op_fail(op, &err);
		return;
	}
	buf_putc(&result, '{');
	network_offer(jail->network, &result);
	buf_putc(&result, '}');
	op_done_text(op, buf_slice(&result));
}

const struct op_type jails_ops[] = {
	{ "jail.launch", RIGHT_AGENT, jails_launch }, { "jail.report", RIGHT_AGENT, jails_report },
	{ "jail.rules", RIGHT_AGENT, jails_rules },   { "jail.list", RIGHT_AUDIT, jails_list },
	{ "jail.stop", RIGHT_ADMIN, jails_stop },     { 0 },
};

struct jails *
jails_open(const struct jails_env *env)
{
	struct jails *jails = NEW(struct jails);

	jails->env = *env;
	TAILQ_INIT(&jails->all);
	return jails;
}

void
jails_close(struct jails *jails)
{
	free(jails);
}
