/* How a resource differs from its approved state, for a record or a list. */
#include "history/state.h"

json_t *
drift_members(const json_t *head)
{
	const char *const copied[] = { "resource", "agent", "name", "version", "time" };
	json_t *drift = json_object();

	for (size_t i = 0; i < COUNT(copied); i++)
		json_object_set(drift, copied[i],
		                json_object_get(json_object_get(head, "latest"), copied[i]));
	return drift;
}

json_t *
drift_describe(const json_t *head)
{
	json_t *approved = json_object_get(head, "approved");
	json_t *content = json_object_get(head, "content");
	json_t *drift = drift_members(head);
	const char *change = json_is_null(approved) ? "created" : "changed";

	json_object_set_new(drift, "change",
	                    json_string(json_is_null(content) ? "deleted" : change));
	json_object_set(drift, "switchedOff", json_object_get(head, "suspended"));
	json_object_set_new(drift, "diff", content_diff(approved, content));
	return drift;
}
