/* What to restore: one resource's version, or all that was an agent's at some time. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json_path.h"
#include "history/history.h"
#include "history/state.h"

/* An entry of a METHOD_RESTORE's `resources`. The contents stay in the store. */
static json_t *
order_of(const json_t *head, const char *which)
{
	return json_pack("{sO ss}", "seen", json_at(head, "latest.version"), "version", which);
}

static void
make_request(json_t *plan, json_t *agent, const char *time, bool partial, json_t *orders)
{
	json_object_set_new(plan, "method", json_string(METHOD_RESTORE));
	json_object_set_new(plan, "params",
	                    json_pack("{sO* ss* sb sO}", "agentId", agent, "to", time, "partial",
	                              partial, "resources", orders));
}

/* Once drift has been undone, the version before the latest is the tampered one. */
static bool
would_revive_drift(const json_t *head, const json_t *previous)
{
	return !json_object_get(head, "approved") &&
	       (json_member_is(previous, "origin", "drift") ||
	        slice_is(json_slice(json_at(head, "latest.subject")), RESTORE_SUBJECT));
}

static bool
is_worth_asking(const json_t *head, const json_t *version, const char *which, struct error *err)
{
	const char *resource = head_name(head);

	if (!which && would_revive_drift(head, version))
		return error_set(
		    err,
		    "%s has no drift to undo, and the version before this one was drift or was "
		    "undone; to have it back anyway, name it: `gatelatch restore %s %" PRId64 "`",
		    resource, resource, json_get_int(version, "version", 0));
	if (!json_equal(json_object_get(head, "content"), json_object_get(version, "content")))
		return true;
	if (which && strcmp(which, "approved") == 0)
		return error_set(err, "%s is as approved; its drift has been dealt with", resource);
	return error_set(err, "%s is already as that version has it", resource);
}

/* A held call shows a job's env, so a job's secrets are put in only as it is sent. */
static bool
is_historys_to_send(const struct history *history, const json_t *plan)
{
	const char *resource = json_get_str(plan, "resource");
	json_auto_t *revealed = resource && is_job(resource) ? history_reveal(history, plan) : NULL;

	return json_member_is(plan, "method", METHOD_PLUGIN_WRITE) ||
	       (revealed && !json_equal(revealed, json_object_get(plan, "params")));
}

json_t *
history_plan_restore(const struct history *history, const char *resource, const char *which,
                     bool partial, struct error *err)
{
	json_auto_t *head = head_find(history, resource, err);
	autofree char *previous = default_version(head);
	json_auto_t *version = head ? version_find(history, head, which ?: previous, err) : NULL;

	if (!version || !is_worth_asking(head, version, which, err))
		return NULL;

	json_t *plan = step_plan(history, head, json_object_get(version, "content"), partial, err);

	json_object_set(plan, "version", json_object_get(version, "version"));
	if (is_historys_to_send(history, plan)) {
		json_auto_t *orders =
		    json_pack("{so}", head_name(head), order_of(head, which ?: previous));

		make_request(plan, json_at(head, "latest.agent"), NULL, partial, orders);
	}
	return plan;
}

/* With `before` and `after`. */
static json_t *
step_of(const struct history *history, const json_t *head, const json_t *version, bool partial,
        struct error *err)
{
	json_t *wanted = json_object_get(version, "content");
	json_t *step = step_plan(history, head, wanted, partial, err);

	json_object_set(step, "version", json_object_get(version, "version"));
	json_object_set(step, "before", json_object_get(head, "content"));
	json_object_set(step, "after", wanted);
	return step;
}

json_t *
history_restore_steps(const struct history *history, struct slice params, struct error *err)
{
	json_auto_t *request = json_parse(params, err);
	json_auto_t *steps = request ? json_array() : NULL;
	bool partial = json_is_true(json_object_get(request, "partial"));
	const char *resource;
	json_t *order;

	json_object_foreach (json_object_get(request, "resources"), resource, order) {
		if (!history_is_at(history, resource, json_get_int(order, "seen", 0), err))
			return NULL;

		json_auto_t *head = head_find(history, resource, err);
		json_auto_t *version =
		    head ? version_find(history, head, json_get_str(order, "version") ?: "", err)
		         : NULL;

		if (!version ||
		    json_array_append_new(steps, step_of(history, head, version, partial, err)))
			return NULL;
	}
	return TAKE(steps);
}

struct rewinding {
	const struct history *history;
	const struct rewind *asked;
	int64_t time;
	json_t *steps, *orders, *notes;
	size_t known;   /* resources that have a version from then */
	size_t unknown; /* and those that were first seen later, as a baseline */
};

static bool
is_agents(const struct rewinding *r, const json_t *version)
{
	const char *agent = json_get_str(version, "agent");

	if (agent)
		return slice_is_nocase(slice_of(agent), r->asked->agent);
	return r->asked->is_default && is_job(json_get_str(version, "resource")) &&
	       json_get_int(version, "version", 0) > 0;
}

/* The gateway looks after its own jobs, and a reminder whose time has passed would fire now. */
static bool
is_left_alone(const json_t *now, const json_t *then)
{
	int64_t at;

	return (is_gateways_job(now) && is_gateways_job(then)) ||
	       (clock_parse(json_slice(json_at(then, "schedule.at")), &at) && at <= clock_now());
}

/* A job that an earlier restore brought back has a new id. The two steps would undo each other. */
static bool
cancels_earlier(struct rewinding *r, const json_t *now, const json_t *then)
{
	json_t *step;
	size_t i;

	json_array_foreach (r->steps, i, step) {
		if (is_job(json_get_str(step, "resource")) &&
		    (json_is_null(now) || json_is_null(then)) &&
		    json_equal(json_object_get(step, "before"), then) &&
		    json_equal(json_object_get(step, "after"), now)) {
			json_object_del(r->orders, json_get_str(step, "resource"));
			return json_array_remove(r->steps, i) == 0;
		}
	}
	return false;
}

static bool
add_step(struct rewinding *r, const json_t *head, const json_t *version, const char *which,
         struct error *err)
{
	const json_t *now = json_object_get(head, "content");
	const json_t *then = json_object_get(version, "content");

	if (json_equal(now, then) || (is_job(head_name(head)) &&
	                              (is_left_alone(now, then) || cancels_earlier(r, now, then))))
		return true;
	if (json_array_append_new(r->steps,
	                          step_of(r->history, head, version, r->asked->partial, err)) == 0)
		return json_object_set_new(r->orders, head_name(head), order_of(head, which)) == 0;
	if (r->asked->partial)
		return json_array_append_new(r->notes, json_sprintf("Left out: %s.", err->text)) ==
		       0;
	return strstr(err->text, "--partial") ? false
	                                      : error_wrap(err, "--partial would restore the rest");
}

static bool
rewind_one(struct rewinding *r, const json_t *latest, struct error *err)
{
	const char *resource = json_get_str(latest, "resource");

	/* A job may have been given to another agent since. */
	if (!is_agents(r, latest) && !is_job(resource))
		return true;

	int64_t number = version_at(r->history, latest, r->time, err);

	r->known += number > 0 && is_agents(r, latest);
	if (number < 0 || number == json_get_int(latest, "version", 0))
		return number >= 0;

	autofree char *which = xasprintf("%" PRId64, number);
	json_auto_t *head = head_load(r->history, resource, err);
	json_auto_t *version = head ? version_find(r->history, head, which, err) : NULL;

	if (!version) {
		r->unknown += is_agents(r, latest);
		return head && strcmp(err->reason, REASON_NOT_FOUND) == 0;
	}
	return !(is_agents(r, latest) || is_agents(r, version)) ||
	       add_step(r, head, version, which, err);
}

static bool
gather(struct rewinding *r, struct error *err)
{
	json_auto_t *all = latest_load(r->history, err);
	const char *agent = r->asked->agent;
	json_t *latest;
	size_t i;

	if (!all)
		return false;
	if (!clock_parse(slice_of(r->asked->time), &r->time))
		return error_as(err, REASON_USAGE, "`to` must be a time in RFC 3339");
	json_array_foreach (all, i, latest)
		if (!rewind_one(r, latest, err))
			return false;
	if (r->known == 0 && (r->unknown > 0 || json_array_size(r->steps) == 0))
		return error_as(err, REASON_NOT_FOUND,
		                "there is no history of an agent \"%s\" at %s; `gatelatch history` "
		                "lists what there is",
		                agent, r->asked->time);
	if (json_array_size(r->steps) == 0 && json_array_size(r->notes) > 0)
		return error_set(err, "nothing can be restored. %s",
		                 json_string_value(json_array_get(r->notes, 0)));
	if (r->unknown > 0)
		json_array_append_new(
		    r->notes,
		    json_sprintf("Left as they are: %zu whose history starts later.", r->unknown));
	return json_array_size(r->steps) > 0 ||
	       error_set(err, "agent %s is already as it was at %s", agent, r->asked->time);
}

json_t *
history_plan_rewind(const struct history *history, const struct rewind *rewind, struct error *err)
{
	json_auto_t *steps = json_array();
	json_auto_t *orders = json_object();
	json_auto_t *notes = json_array();
	json_auto_t *agent = json_text(slice_of(rewind->agent));
	struct rewinding r = { history, rewind, .steps = steps, .orders = orders, .notes = notes };
	json_t *resources, *step, *note;
	size_t i, j;

	if (!gather(&r, err))
		return NULL;
	resources = json_array();
	json_array_foreach (steps, i, step) {
		json_array_append_new(resources,
		                      json_pack("{sO sO* sO sO}", "resource",
		                                json_object_get(step, "resource"), "name",
		                                json_object_get(step, "name"), "version",
		                                json_object_get(step, "version"), "diff",
		                                json_object_get(step, "diff")));
		json_array_foreach (json_object_get(step, "notes"), j, note)
			if (!json_has_str(notes, json_string_value(note)))
				json_array_append(notes, note);
	}

	json_t *plan = json_pack("{sO ss so sO}", "agent", agent, "to", rewind->time, "resources",
	                         resources, "notes", notes);

	make_request(plan, agent, rewind->time, rewind->partial, orders);
	return plan;
}
