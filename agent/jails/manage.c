/* What an operator does with running jails: listing them, and stopping them. */
#include "agent/jails/jail.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/emit.h"
#include "gateway/quota.h"

#define STOP_PATIENCE_MS (10 * SECOND_MS)

struct stop {
	LIST_ENTRY(stop) link;
	struct op *op;
	json_t *ids;
	json_t *joins; /* the held jail that outlasts it; or NULL */
	int64_t deadline;
};

static json_t *
describe(const struct jail *jail)
{
	autobuf struct buf text = { 0 };
	int64_t age = clock_now() - jail->started;

	buf_putc(&text, '{');
	emit_str(&text, "id", jail->id);
	emit_time(&text, "startedAt", jail->started);
	emit_int(&text, "ageMs", age > 0 ? age : 0);
	if (jail->released)
		emit_bool(&text, "released", true);
	buf_printf(&text, ",%s,%s}", buf_str(&jail->who), buf_str(&jail->what));
	return json_parse(buf_slice(&text), NULL);
}

void
jails_list(struct op *op)
{
	json_t *all = json_array();
	const struct jail *jail;

	TAILQ_FOREACH (jail, &jails_of(op)->all, link)
		if (!jail->ended)
			json_array_append_new(all, describe(jail));
	op_done(op, json_pack("{s:o}", "jails", all));
}

/* The first of its jails that has not ended, or NULL. */
static const struct jail *
first_running(const struct stop *stop)
{
	for (size_t i = 0; i < json_array_size(stop->ids); i++) {
		const struct jail *jail =
		    jail_find(jails_of(stop->op), json_string_value(json_array_get(stop->ids, i)));

		if (jail && !jail->ended)
			return jail;
	}
	return NULL;
}

/* False while it must wait. */
static bool
answer(const struct stop *stop)
{
	const struct jail *running = first_running(stop);
	struct op *op = stop->op;
	struct error err;

	/* A daemon that stops forgets its jails, which does not show that they have ended. */
	if (*jails_of(op)->env.stopping)
		op_fail(
		    op,
		    error_fill(&err, REASON_NO_DAEMON, 0,
		               "gatelatch is stopping; see `gatelatch jail list` once it is back"));
	else if (!running)
		op_done(op, json_pack("{ss* sO sb sO*}", "id", json_get_str(op->params, "id"),
		                      "jails", stop->ids, "stopped", true, "joins", stop->joins));
	else if (clock_steady() > stop->deadline)
		op_fail(op,
		        error_fill(&err, "timeout", 0,
		                   "the launcher of jail %s does not answer, and may be suspended; "
		                   "`kill -KILL %d` ends the jail too",
		                   running->id, running->launch->peer.pid));
	else
		return false;
	return true;
}

void
jails_answer_stops(struct jails *jails)
{
	for (struct stop *next, *stop = LIST_FIRST(&jails->stops); stop; stop = next) {
		next = LIST_NEXT(stop, link);
		if (!answer(stop))
			continue;
		LIST_REMOVE(stop, link);
		json_decref(stop->ids);
		json_decref(stop->joins);
		free(stop);
	}
}

/* Stopping is never refused for the log's sake, so its record is not waited for. */
void
jail_order_stop(struct jail *jail, const char *user)
{
	autobuf struct buf members = { 0 };

	jail_emit(jail, &members, "stop", "allow");
	emit_str(&members, "stoppedBy", user);
	quota_persist(jail->jails->env.throttle, jail->subject, "jail", buf_slice(&members));
	jail->stopped = true;
	op_item(jail->launch, SLICE("{\"stop\":true}"));
}

void
jails_stop(struct op *op)
{
	const char *id = json_get_str(op->params, "id");
	bool all = json_is_true(json_object_get(op->params, "all"));
	struct jail *jail = jail_find(jails_of(op), id);
	struct error err;

	if (!all && (!jail || jail->ended)) {
		op_fail(op, error_fill(&err, REASON_NOT_FOUND, 0,
		                       "no running jail has that id; see `gatelatch jail list`"));
		return;
	}
	struct stop *stop = NEW(struct stop);
	struct jail *each;

	*stop = (struct stop){
		.op = op,
		.ids = json_array(),
		.joins = all ? NULL : json_incref(json_object_get(jail->launch->params, "joins")),
		.deadline = clock_steady() + STOP_PATIENCE_MS
	};
	TAILQ_FOREACH (each, &jails_of(op)->all, link) {
		if (each->ended || (!all && each != jail))
			continue;
		jail_order_stop(each, op->user);
		json_array_append_new(stop->ids, json_string(each->id));
	}
	LIST_INSERT_HEAD(&jails_of(op)->stops, stop, link);
	jails_answer_stops(jails_of(op));
}
