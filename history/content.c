/* What is kept of a file, a job or the config, and how it is shown. */
#include "approvals/diff.h"
#include "history/state.h"

json_t *
job_definition(const json_t *job)
{
	/* What cron.add takes. */
	static const char *const keys[] = {
		"name",       "declarationKey", "displayName",   "owner",          "agentId",
		"sessionKey", "description",    "enabled",       "deleteAfterRun", "schedule",
		"pacing",     "trigger",        "sessionTarget", "wakeMode",       "payload",
		"delivery",   "failureAlert",
	};
	json_t *definition = json_object();

	for (size_t i = 0; i < COUNT(keys); i++)
		json_object_set(definition, keys[i], json_object_get(job, keys[i]));
	return definition;
}

void
content_text(struct buf *out, const json_t *content)
{
	if (json_is_object(content)) {
		autofree char *text = json_dumps(content, JSON_INDENT(2) | JSON_SORT_KEYS);

		buf_printf(out, "%s\n", text);
	} else {
		buf_add(out, json_slice(content));
	}
}

json_t *
content_diff(const json_t *before, const json_t *after)
{
	autobuf struct buf old = { 0 };
	autobuf struct buf new = { 0 };
	autobuf struct buf diff = { 0 };

	content_text(&old, before);
	content_text(&new, after);
	diff_unified(&diff, buf_slice(&old), buf_slice(&new));
	return json_text(buf_slice(&diff));
}
