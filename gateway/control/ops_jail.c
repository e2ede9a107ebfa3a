/*
 * The daemon's side of jails. A launcher stays in the call jail.launch while its jail lives, so the
 * open calls are the list of jails, and one that breaks off is a launcher that was killed.
 */
#include <sys/queue.h>

#include "audit/redact.h"
#include "audit/store.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/crypto.h"
#include "base/emit.h"
#include "gateway/control/op.h"
#include "gateway/daemon.h"
#include "gateway/egress/egress.h"
#include "gateway/plugin.h"
#include "gateway/wiring.h"
#include "policies/jail/protected.h"
#include "scopes/tokens.h"

#define MAX_ID 32
#define STOP_PATIENCE_MS (10 * SECOND_MS)

struct jail {
	TAILQ_ENTRY(jail) link;
	struct daemon *daemon;
	struct op *launch;
	struct op *stopper;    /* a jail.stop that waits for the end */
	struct outlet *outlet; /* its way out, or NULL */
	char id[MAX_ID + 1];
	struct buf who;  /* the members of all its records */
	struct buf what; /* those of its launch */
	int64_t started;
	int64_t stop_asked;
	bool stopped;
	bool ended;
	bool writing; /* the launch's commit holds a pointer to this */
};

TAILQ_HEAD(jails, jail);

static const char *const launch_members[] = {
	"command", "policy", "mounts", "limits", "landlockAbi",
	"holds",   "joins",  "allow",  "role",   NULL,
};
static const char *const label_members[] = { "agent", "session", "tool", NULL };
static const char *const report_members[] = {
	"syscall", "limit", "path",     "problem", "onHost",    "status", "signal", "reason",
	"wallMs",  "cpuMs", "maxRssKb", "blocked", "limitsHit", "paths",  NULL,
};

static void
copy_members(struct daemon *daemon, struct buf *out, const json_t *from, const char *const *names)
{
	for (size_t i = 0; names[i]; i++) {
		const json_t *value = json_object_get(from, names[i]);
		autobuf struct buf text = { 0 };

		if (!value)
			continue;
		json_append(&text, value);
		redact_emit(daemon->redactor, out, names[i], buf_slice(&text), NULL);
	}
}

static void
begin_record(const struct jail *jail, struct buf *out, const char *event, const char *decision)
{
	emit_str(out, "event", event);
	emit_str(out, "decision", decision);
	buf_putc(out, ',');
	buf_add(out, buf_slice(&jail->who));
}

static void
commit(struct jail *jail, const struct buf *members, bool persist, change_done_fn *done)
{
	struct change change = { .persist = persist };

	change_record(&change, "jail", buf_slice(members));
	store_commit(jail->daemon->store, &change, done, jail);
}

static struct jail *
find(const struct daemon *daemon, const char *id)
{
	struct jail *jail;

	TAILQ_FOREACH (jail, daemon->jails, link)
		if (id && strcmp(jail->id, id) == 0)
			return jail;
	return NULL;
}

static void
jail_free(struct jail *jail)
{
	buf_free(&jail->who);
	buf_free(&jail->what);
	free(jail);
}

/* Answers all who wait on a jail that has ended, once its launch is written. */
static void
settle(struct jail *jail)
{
	if (!jail->ended || jail->writing)
		return;
	TAILQ_REMOVE(jail->daemon->jails, jail, link);
	if (jail->stopper)
		op_done(jail->stopper, json_pack("{s:s, s:b}", "id", jail->id, "stopped", true));
	if (jail->launch)
		op_done(jail->launch, NULL);
	jail_free(jail);
}

/* No action depends on an exit's record, so no one waits for the disk. */
static void
end(struct jail *jail, const char *outcome, const json_t *report)
{
	autobuf struct buf members = { 0 };

	begin_record(jail, &members, "exit", "allow");
	emit_str(&members, "outcome", jail->stopped ? "stopped" : outcome);
	copy_members(jail->daemon, &members, report, report_members);
	jail->ended = true;
	outlet_close(TAKE(jail->outlet));
	commit(jail, &members, true, NULL);
	settle(jail);
}

static void
launcher_gone(struct op *op)
{
	struct jail *jail = op->data;

	outlet_close(TAKE(jail->outlet));
	op_done(TAKE(jail->launch), NULL);
	/* A daemon that stops drops every connection, and its jails run on for the next. */
	if (jail->daemon->stopping)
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
	outlet_offer(jail->outlet, &item);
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
		outlet_close(TAKE(jail->outlet));
	if (jail->launch && err)
		op_fail(TAKE(jail->launch), err);
	else if (jail->launch)
		confirm(jail);
	settle(jail);
}

static void
protect(struct protected_set *set, const struct config *config)
{
	const struct secret_source *secret = &config->upstream.secret;

	protected_add(set, config->home, "gatelatch's state");
	protected_add(set, config->sockets, "gatelatch's sockets");
	protected_add(set, config->policy, "gatelatch's policy");
	protected_add(set, config->listen.key, "gatelatch's TLS key");
	protected_add(set, config->console.key, "gatelatch's TLS key");
	for (size_t i = 0; i < config->credentials.count; i++)
		protected_add(set, config->credentials.items[i].file, "a credential");
	if (secret->origin == SECRET_FILE)
		protected_add(set, secret->where, "the gateway's token");
	if (secret->origin == SECRET_OPENCLAW)
		protected_add_openclaw_config(set, secret->where);
	else if (config->upstream.openclaw_config)
		protected_add_openclaw_config(set, config->upstream.openclaw_config);
}

static bool
may_launch(const struct op *op, struct error *err)
{
	CLEANUP(protected_free) struct protected_set set = { 0 };
	const json_t *mounts = json_object_get(op->params, "mounts");

	if (tokens_locked_down(op->daemon->tokens))
		return error_as(err, "lockdown",
		                "gatelatch is in lockdown, and starts no jail until an "
		                "administrator lifts it");
	if (json_array_size(mounts) > 0)
		protect(&set, op->daemon->config);
	for (size_t i = 0; i < json_array_size(mounts); i++) {
		const char *source = json_get_str(json_array_get(mounts, i), "source");

		if (!source || source[0] != '/')
			return error_as(err, "bad_request", "each mount needs an absolute source");
		if (!protected_check(&set, source, err))
			return false;
	}
	return true;
}

static struct jail *
jail_new(struct op *op, const char *id)
{
	struct jail *jail = NEW(struct jail);
	const json_t *labels = json_object_get(op->params, "labels");
	const char *agent = json_get_str(labels, "agent");
	const char *run = json_get_str(labels, "run");

	jail->daemon = op->daemon;
	jail->started = json_get_int(op->params, "startedAt", 0);
	if (jail->started <= 0 || jail->started > clock_now())
		jail->started = clock_now();
	memcpy(jail->id, id, strlen(id));
	emit_str(&jail->who, "jail", id);
	emit_str(&jail->who, "user", op->user);
	copy_members(op->daemon, &jail->who, labels, label_members);
	if (agent)
		plugin_turn_emit(op->daemon->plugin, &jail->who, run, agent);
	else
		redact_emit_text(op->daemon->redactor, &jail->who, "run", slice_of(run));

	emit_int(&jail->what, "pid", op->peer.pid);
	emit_str(&jail->what, "policyHash",
	         sha256_hex(json_slice(json_object_get(op->params, "policyText"))).text);
	copy_members(op->daemon, &jail->what, op->params, launch_members);
	return jail;
}

static void
describe_launch(const struct jail *jail, struct buf *out, const char *event, const char *decision)
{
	begin_record(jail, out, event, decision);
	buf_putc(out, ',');
	buf_add(out, buf_slice(&jail->what));
}

static void
refuse(struct op *op, struct jail *jail, const struct error *err)
{
	autobuf struct buf members = { 0 };

	describe_launch(jail, &members, "launch", "deny");
	emit_str(&members, "reason", err->reason);
	commit(jail, &members, false, NULL);
	jail_free(jail);
	op_fail(op, err);
}

static bool
check_id(const struct daemon *daemon, const char *id, struct error *err)
{
	if (!id || !id[0] || strlen(id) > MAX_ID ||
	    id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789")])
		return error_as(err, "bad_request", "jail is 1 to %d small letters and digits",
		                MAX_ID);
	if (find(daemon, id))
		return error_as(err, "bad_request", "jail %s is already running", id);
	return true;
}

static void
launch(struct op *op)
{
	const char *id = json_get_str(op->params, "jail");
	/* A jail that outlived the last daemon. Refusing it would only hide it. */
	bool resumes = slice_is(json_slice(json_object_get(op->params, "event")), "resume");
	autobuf struct buf members = { 0 };
	struct error err;

	if (!check_id(op->daemon, id, &err)) {
		op_fail(op, &err);
		return;
	}
	struct jail *jail = jail_new(op, id);

	bool admitted = (resumes || may_launch(op, &err)) &&
	                outlet_open(op, buf_slice(&jail->who), &jail->outlet, &err);

	if (!admitted && !resumes) {
		refuse(op, jail, &err);
		return;
	}
	jail->launch = op;
	op->data = jail;
	TAILQ_INSERT_TAIL(op->daemon->jails, jail, link);
	op_on_gone(op, launcher_gone);
	describe_launch(jail, &members, resumes ? "resume" : "launch", "allow");
	jail->writing = true;
	commit(jail, &members, false, launch_written);
}

static void
fail(struct op *op, const char *reason, const char *text)
{
	struct error err;

	error_as(&err, reason, "%s", text);
	op_fail(op, &err);
}

static void
report(struct op *op)
{
	struct jail *jail = find(op->daemon, json_get_str(op->params, "jail"));
	const char *event = json_get_str(op->params, "event");
	const char *outcome = json_get_str(op->params, "outcome");
	struct slice kind = slice_of(event);
	struct slice how = slice_of(outcome);
	autobuf struct buf members = { 0 };

	if (!jail || jail->ended || jail->launch->peer.pid != op->peer.pid ||
	    jail->launch->peer.uid != op->peer.uid) {
		fail(op, "not_found", "only a running jail's launcher can report on it");
	} else if (slice_is(kind, "exit") && (slice_is(how, "exited") || slice_is(how, "killed") ||
	                                      slice_is(how, "failed"))) {
		end(jail, outcome, op->params);
		op_done(op, NULL);
	} else if (slice_is(kind, "blocked") || slice_is(kind, "limit") || slice_is(kind, "path")) {
		begin_record(jail, &members, event, "deny");
		copy_members(op->daemon, &members, op->params, report_members);
		store_append(op->daemon->store, "jail", buf_slice(&members));
		op_done(op, NULL);
	} else {
		fail(op, "bad_request", "event is blocked, limit, path, or exit with an outcome");
	}
}

static json_t *
describe(const struct jail *jail)
{
	autobuf struct buf text = { 0 };
	int64_t age = clock_now() - jail->started;

	buf_putc(&text, '{');
	emit_str(&text, "id", jail->id);
	emit_time(&text, "startedAt", jail->started);
	emit_int(&text, "ageMs", age > 0 ? age : 0);
	buf_printf(&text, ",%s,%s}", buf_str(&jail->who), buf_str(&jail->what));
	return json_parse(buf_slice(&text), NULL);
}

static void
list(struct op *op)
{
	json_t *all = json_array();
	const struct jail *jail;

	TAILQ_FOREACH (jail, op->daemon->jails, link)
		if (!jail->ended)
			json_array_append_new(all, describe(jail));
	op_done(op, json_pack("{s:o}", "jails", all));
}

static void
stop(struct op *op)
{
	struct jail *jail = find(op->daemon, json_get_str(op->params, "id"));
	autobuf struct buf members = { 0 };

	if (!jail || jail->ended) {
		fail(op, "not_found", "no running jail has that id; see `gatelatch jail list`");
	} else if (jail->stopper) {
		fail(op, "bad_request", "that jail is already being stopped");
	} else {
		begin_record(jail, &members, "stop", "allow");
		emit_str(&members, "stoppedBy", op->user);
		commit(jail, &members, true, NULL);
		jail->stopper = op;
		jail->stopped = true;
		jail->stop_asked = clock_steady();
		op_item(jail->launch, SLICE("{\"stop\":true}"));
	}
}

const struct op_type jail_ops[] = {
	{ "jail.launch", RIGHT_AGENT, launch },
	{ "jail.report", RIGHT_AGENT, report },
	{ "jail.list", RIGHT_AUDIT, list },
	{ "jail.stop", RIGHT_ADMIN, stop },
	{ 0 },
};

static bool
jails_open(struct daemon *daemon, UNUSED struct error *err)
{
	daemon->jails = NEW(struct jails);
	TAILQ_INIT(daemon->jails);
	return true;
}

static void
jails_tick(struct daemon *daemon)
{
	struct jail *jail;

	TAILQ_FOREACH (jail, daemon->jails, link)
		if (jail->stopper && clock_steady() - jail->stop_asked > STOP_PATIENCE_MS)
			fail(TAKE(jail->stopper), "timeout",
			     "the jail's launcher does not answer, and may be suspended; killing "
			     "its "
			     "pid, which `gatelatch jail list --json` shows, ends the jail too");
}

static void
jails_close(struct daemon *daemon)
{
	free(TAKE(daemon->jails));
}

const struct service jails_service = {
	.open = jails_open,
	.tick = jails_tick,
	.close = jails_close,
};
