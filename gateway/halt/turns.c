/* Ending what runs in the gateway, whoever started it. */
#include "base/clock.h"
#include "gateway/halt/private.h"

#define REFUSAL_MS (10 * SECOND_MS)

static void
record_end(const struct step *step, const char *event, const char *key, const char *param)
{
	struct change change = { .persist = true };

	halt_record(step->halt, &change, event, key, json_get_str(step->params, param));
	store_commit(step->halt->env.store, &change, NULL, NULL);
}

static void
on_aborted(const struct step *step, UNUSED bool ok, const json_t *body)
{
	if (json_member_is(body, "status", "aborted"))
		record_end(step, "turn_ended", "session", "key");
}

/* The plugin's refusal tells a turn's sender why. An abort that came first would say nothing. */
static bool
spare(struct halt *halt, const json_t *spared_before, const char *key)
{
	if (!key || !halt->swept || !halt->env.has_plugin(halt->env.ctx))
		return false;

	int64_t since = json_get_int(spared_before, key, clock_steady());

	json_object_set_new(halt->spared, key, json_integer(since));
	return clock_steady() - since < REFUSAL_MS;
}

static void
on_sessions(const struct step *step, UNUSED bool ok, const json_t *body)
{
	struct halt *halt = step->halt;
	json_auto_t *spared_before = halt->spared;
	const json_t *session;
	size_t i;

	halt->spared = json_object();
	json_array_foreach (json_object_get(body, "sessions"), i, session) {
		const char *key = json_get_str(session, "key");

		/* Older releases cannot leave the idle ones out. */
		if (json_is_false(json_object_get(session, "hasActiveRun")))
			continue;
		halt->busy = true;
		if (spare(halt, spared_before, key))
			continue;

		/* Without clearQueued, the next waiting message would start a turn. */
		json_t *params = json_pack("{ss* ss* sb}", "key", key, "agentId",
		                           json_get_str(session, "agentId"), "clearQueued", true);

		step_send(
		    (struct step){ halt, "sessions.abort", params, NATIVE_ADMIN, on_aborted });
	}
}

static void
on_cancelled(const struct step *step, UNUSED bool ok, const json_t *body)
{
	if (json_is_true(json_object_get(body, "cancelled")))
		record_end(step, "task_ended", "task", "taskId");
}

static void
on_tasks(const struct step *step, UNUSED bool ok, const json_t *body)
{
	const json_t *task;
	size_t i;

	json_array_foreach (json_object_get(body, "tasks"), i, task) {
		json_t *params = json_pack("{ss*}", "taskId", json_get_str(task, "id"));

		step->halt->busy = true;
		step_send((struct step){ step->halt, "tasks.cancel", params, NATIVE_ADMIN,
		                         on_cancelled });
	}
}

/* Tasks are the runs of jobs and sub-agents. Some have no session, such as a host command's. */
void
turns_end(struct halt *halt)
{
	json_t *sessions = json_pack("{sb sb sb}", "activeOnly", true, "includeGlobal", true,
	                             "includeUnknown", true);
	json_t *tasks = json_pack("{s[ss]}", "status", "queued", "running");

	step_send((struct step){ halt, "sessions.list", sessions, NATIVE_READ, on_sessions });
	step_send((struct step){ halt, "tasks.list", tasks, NATIVE_READ, on_tasks });
}
