/* Telling an owner's one-shot reminder from every other job. */
#include "policies/tools.h"

static bool
has_only(const json_t *object, const char *const *keys)
{
	size_t known = 0;

	for (size_t i = 0; keys[i]; i++)
		known += json_object_get(object, keys[i]) != NULL;
	return json_is_object(object) && known == json_object_size(object);
}

static bool
member_is(const json_t *object, const char *key, const char *text)
{
	const char *value = json_get_str(object, key);

	return value && text && strcmp(value, text) == 0;
}

static bool
fires_once(const json_t *schedule)
{
	return has_only(schedule, (const char *const[]){ "kind", "at", NULL }) &&
	       member_is(schedule, "kind", "at");
}

static bool
only_speaks_here(const json_t *job)
{
	const json_t *payload = json_object_get(job, "payload");
	const json_t *delivery = json_object_get(job, "delivery");

	if (delivery && !(has_only(delivery, (const char *const[]){ "mode", NULL }) &&
	                  member_is(delivery, "mode", "announce")))
		return false;
	if (member_is(payload, "kind", "systemEvent"))
		return has_only(payload, (const char *const[]){ "kind", "text", NULL }) &&
		       member_is(job, "sessionTarget", "main");
	return member_is(payload, "kind", "agentTurn") &&
	       has_only(payload, (const char *const[]){ "kind", "message", NULL }) &&
	       member_is(job, "sessionTarget", "current");
}

bool
tools_pass_reminder(const struct tool_rules *tools, const struct tool_call *call)
{
	static const char *const keys[] = { "name",     "description",    "enabled",
		                            "agentId",  "sessionKey",     "sessionTarget",
		                            "wakeMode", "deleteAfterRun", "schedule",
		                            "payload",  "delivery",       NULL };
	const json_t *job = call->params;

	return tools->reminders && call->turn == TURN_OWNER && has_only(job, keys) &&
	       member_is(job, "agentId", call->agent) &&
	       member_is(job, "sessionKey", call->session) &&
	       fires_once(json_object_get(job, "schedule")) && only_speaks_here(job);
}
