/* A write to a persona file, or to another of a workspace: a diff against the live text. */
#include "approvals/diff.h"
#include "approvals/preview/previewer.h"
#include "policies/decide.h"

static json_t *
look(const struct live_state *live, const char **method)
{
	static const char *const naming[] = { "agentId", "name", "sessionKey", "path" };

	if (json_array_size(live->answers) > 0)
		return NULL;

	json_t *params = json_object();

	*method = live_state_is_for(live, "agents.files.set")     ? "agents.files.get"
	          : live_state_is_for(live, "sessions.files.set") ? "sessions.files.get"
	                                                          : "workspace.files.get";
	for (size_t i = 0; i < COUNT(naming); i++)
		json_object_set(params, naming[i], json_object_get(live->params, naming[i]));
	return params;
}

static bool
read_file(struct live_state *live, struct error *err)
{
	json_t *file = json_object_get(json_array_get(live->answers, 0), "file");
	json_t *content = json_object_get(live->params, "content");
	json_t *hash = json_object_get(file, "hash");
	bool missing = json_is_true(json_object_get(file, "missing"));

	if (!json_is_string(content) &&
	    !(json_is_null(content) && live_state_is_for(live, "workspace.files.set")))
		return error_as(err, REASON_BAD_REQUEST, "`content` must be the file's new text");
	if (!missing && !json_is_string(json_object_get(file, "content")))
		return error_as(
		    err, REASON_BAD_REQUEST,
		    "the gateway does not give this file's text, so the change cannot be "
		    "shown to an approver");
	live->before = missing ? NULL : json_incref(json_object_get(file, "content"));
	live->after = json_is_null(content) ? NULL : json_incref(content);
	live->guard_key = "expectedHash";
	live->guard = !missing && json_is_string(hash) ? json_incref(hash) : NULL;
	/* With its path, since a config change can move the workspace. */
	live_state_rest_on(live, json_pack("[O? O? O?]", json_object_get(file, "path"), live->guard,
	                                   live->before));
	return true;
}

static size_t
count_lines(struct slice diff, const char *sign)
{
	struct slice line;
	size_t count = 0;

	while (slice_split(&diff, '\n', &line))
		count += slice_starts(line, sign);
	return count;
}

static void
name_file(struct buf *out, const json_t *params)
{
	const char *name = json_get_str(params, "name");
	const char *agent = json_get_str(params, "agentId");

	if (name)
		buf_printf(out, "%s of agent %s", name, agent ? agent : "(default)");
	else
		buf_printf(out, "%.*s in the workspace of session %.*s",
		           SLICE_ARG(json_slice(json_object_get(params, "path"))),
		           SLICE_ARG(json_slice(json_object_get(params, "sessionKey"))));
}

static void
show(const struct live_state *live, struct page *page)
{
	json_auto_t *before = page_redact(page->redactor, live->before, NULL);
	json_auto_t *after = page_redact(page->redactor, live->after, NULL);
	const char *verb = !after ? "Delete" : !before ? "Create" : "Change";
	autobuf struct buf name = { 0 };
	autobuf struct buf diff = { 0 };

	name_file(&name, page->params);
	diff_unified(&diff, json_slice(before), json_slice(after));
	if (json_equal(live->before, live->after))
		page_summary(page, "Write %s with the text that it already has", buf_str(&name));
	else if (json_equal(before, after))
		page_summary(page, "Change %s, only in what is hidden", buf_str(&name));
	else
		page_summary(page, "%s %s (+%zu -%zu)", verb, buf_str(&name),
		             count_lines(buf_slice(&diff), "+"),
		             count_lines(buf_slice(&diff), "-"));
	if (diff.len > 0)
		page_diff(page, buf_str(&name), buf_slice(&diff));
	warn_of_text(page, before, after);
}

const struct previewer file_previewer = {
	.kind = "file",
	.changed = "the file has changed",
	.look = look,
	.read = read_file,
	.show = show,
};
